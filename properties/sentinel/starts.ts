import type { Start } from "../../fuzz/suite/suite.js";
import type { State } from "../../model/sentinel.js";
import { FOLDER, LEDGER, ledgerText, LOCK, NUMBERS, PAYLOAD, payloadText, SENTINEL, sentinelText } from "./buffers.js";

const { s, t, u } = NUMBERS;
const NOTHING: State = { open: [], draft: null, buffer: null, exists: false };
const SEALED: State = { ...NOTHING, buffer: { work: "s", taken: false }, exists: true };

const ours = { [LOCK]: "", [PAYLOAD]: payloadText("s", s), [SENTINEL]: sentinelText(s, "ours") };

export const writtenByOriginal: Start<State> = {
  state: SEALED,
  files: { [PAYLOAD]: payloadText("s"), [SENTINEL]: sentinelText(s, "original") },
};

const fetching: Start<State> = {
  state: { ...SEALED, open: ["t", "u"] },
  files: { ...ours, [LEDGER]: ledgerText(s, [t, u]) },
};

/** Each start has only the commands that it puts to a test of their own, which keeps the sweep short. */
export const starts: Record<string, Start<State>> = {
  "two producers fetching": fetching,
  "write, then seal": {
    ...fetching,
    commands: ["write", "abandon", "peekNewer"],
    closing: ["take", "seal", "take", "write"],
  },
  "written, not sealed": {
    state: { ...NOTHING, draft: { work: "u", stored: true }, exists: true },
    files: { ...ours, [PAYLOAD]: payloadText("u", u), [LEDGER]: ledgerText(u, []) },
    commands: ["seal", "wait"],
    closing: ["seal", "take"],
  },
  "no folder": { state: NOTHING, commands: ["begin", "take"], closing: ["take", "begin", "publish", "peek"] },
  "the original's buffer": {
    state: SEALED,
    files: { ...writtenByOriginal.files, [`${FOLDER}/k.buffer.json.tmp.77`]: payloadText("r") },
    commands: ["take", "invalidate"],
    closing: ["exists", "peek", "begin", "publish", "peekPastStart"],
  },
  "damaged ledger": {
    state: { ...NOTHING, exists: true },
    files: { ...ours, [LEDGER]: '{"version":1,"la' },
    commands: ["peek"],
    closing: ["begin", "peek", "publish", "take"],
  },
  "damaged payload": {
    state: { ...NOTHING, exists: true },
    files: { ...ours, [PAYLOAD]: "[]", [LEDGER]: ledgerText(s, []) },
    commands: ["wait"],
    closing: ["begin", "publish", "take"],
  },
};
