import type { View } from "../../fuzz/disk/disk.js";
import type { Breach, Start } from "../../fuzz/suite/suite.js";
import { floorOf } from "../../impl/sentinel/layout.js";
import type { State } from "../../model/sentinel.js";
import { accessKept, give, giveAll, PLANTED, USER, VAULT, vaultIntact } from "../mailbox/intruder.js";
import { inBothForms } from "../public-calls.js";
import { DEAD_SINCE_MS, KEY, LEDGER, ledgerText, LOCK, NUMBERS, PAYLOAD, pathsOf, payloadText } from "./buffers.js";
import { FOLDER, SENTINEL, sentinelText, STAGED_PAYLOAD } from "./buffers.js";

/** The model's state, and what it carries along for the checks at the end of a run. */
export type Setting = State & { readonly neighbours?: true; readonly vault?: true; readonly shared?: true };

const { dead, s, t, u } = NUMBERS;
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

/** A key with a sealed buffer, and with the files of two producers that are still writing. */
function neighbour(key: string): Record<string, string> {
  const { lock, ledger, payload, sentinel, stagedPayload, stagedLedger } = pathsOf(key);
  const text = payloadText("n", s, key);
  const staged = { [stagedPayload]: text, [stagedLedger]: "{", [`${payload}.tmp.78`]: text };
  return { [lock]: "", [ledger]: ledgerText(s, []), [payload]: text, [sentinel]: sentinelText(s, "ours"), ...staged };
}

/** One key starts like ours, and one looks like our payload's name. The last has no buffer, and a ticket in progress. */
const NEIGHBOUR_FILES = {
  ...neighbour(`${KEY}2`),
  ...neighbour(`${KEY}.buffer.json`),
  [pathsOf(`x${KEY}`).ledger]: ledgerText(null, [u]),
};

/** SENTINEL-13, at the end of a run. */
export function neighboursIntact(view: View, { neighbours }: Setting): Breach | null {
  const changed = neighbours && Object.entries(NEIGHBOUR_FILES).find(([path, text]) => view.text(path) !== text);
  return changed ? { invariant: "SENTINEL-13", detail: `${changed[0]} belongs to another key, and has changed` } : null;
}

const VAULT_FILES = { [`${VAULT}/payload`]: payloadText(PLANTED, s) };
const TO_VAULT = { symlink: `../${VAULT}/payload` };
const EXPOSED = ["peek", "take", "publish", "invalidate", "prune"].map((name) => `${name}Exposed`);
const SHARED = { [FOLDER]: 0o775, [LEDGER]: 0o640, [SENTINEL]: 0o640 };

/** SENTINEL-14 and SENTINEL-15, at the end of a run. */
export function nobodyLetIn(view: View, { vault, shared }: Setting): Breach | null {
  if (!shared) return vault ? vaultIntact(view, VAULT_FILES, "SENTINEL-14") : null;
  return (
    Object.entries(SHARED)
      .map(([path, mode]) => accessKept(view, path, mode, "SENTINEL-15"))
      .find(Boolean) ?? null
  );
}

/** What an intruder can spoil is not modelled, so these run once, and in races. */
const intruded = (files: Start<Setting>["files"], closing: string[]): Start<Setting> => ({
  state: { ...NOTHING, vault: true },
  users: true,
  files: { ...VAULT_FILES, ...files },
  setup: giveAll,
  commands: [],
  closing,
});

/** Each start has only the commands that it puts to a test of their own, which keeps the sweep short. */
export const starts: Record<string, Start<Setting>> = {
  // The older producer makes the same calls as the newer, so only races and the closing commands have it.
  "two producers fetching": { ...fetching, commands: ["begin", "publish", "peek", "take", "invalidate"] },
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
    files: { ...writtenByOriginal.files, [`${PAYLOAD}.tmp.77`]: payloadText("r") },
    commands: ["take"],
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
  "a producer that died": {
    state: { ...NOTHING, open: ["dead"], overdue: ["dead"] },
    files: {
      [LOCK]: "",
      [LEDGER]: ledgerText(null, [dead], { last: dead, leases: { [dead]: [DEAD_SINCE_MS, 30_000] } }),
    },
    commands: ["wait", "beginOverdue"],
    closing: ["wait", "publishDead", "take"],
  },
  taken: {
    state: { ...SEALED, buffer: { work: "s", taken: true }, open: ["u"] },
    files: { ...ours, [LEDGER]: ledgerText(s, [u], { cursor: s }) },
    commands: ["giveBack"],
    closing: ["take", "publish", "giveBack", "take"],
  },
  invalidated: {
    state: { ...NOTHING, retired: true, closed: { u: "invalidated" } },
    files: { [LOCK]: "", [LEDGER]: ledgerText(null, [], { fence: u }) },
    commands: ["prune"],
    closing: ["prune", "publish", "begin", "publish", "peekPastStart"],
  },
  "links under our names": intruded({ ...fetching.files, [PAYLOAD]: TO_VAULT, [STAGED_PAYLOAD]: TO_VAULT }, EXPOSED),
  "links beside an invalidated key": {
    ...intruded(
      {
        [LEDGER]: ledgerText(null, [], { fence: u }),
        [pathsOf("a").ledger]: ledgerText(null, [], { fence: u }),
        ...Object.fromEntries([pathsOf("a").lock, ...Object.values(floorOf(FOLDER))].map((path) => [path, TO_VAULT])),
      },
      ["prune", "publish"],
    ),
    state: { ...NOTHING, retired: true, closed: { u: "invalidated" }, vault: true },
  },
  "in a user's folder": intruded(fetching.files, ["publishExposed"]),
  "a stranger's files": {
    ...intruded({ ...fetching.files, [PAYLOAD]: payloadText(PLANTED, s) }, EXPOSED),
    *setup(root) {
      yield* give(`${root}/${FOLDER}`, 0, 0o1777);
      for (const path of [LOCK, LEDGER]) yield* give(`${root}/${path}`, 0, 0o600);
      for (const path of [PAYLOAD, SENTINEL]) yield* give(`${root}/${path}`, USER, 0o600);
    },
  },
  "shared with a group": {
    ...fetching,
    state: { ...fetching.state, shared: true },
    users: true,
    *setup(root) {
      for (const [path, mode] of Object.entries(SHARED)) yield* give(`${root}/${path}`, USER, mode);
    },
    commands: [],
    closing: ["publish", "take"],
  },
  "among neighbours": {
    state: { ...SEALED, neighbours: true },
    files: { ...ours, ...NEIGHBOUR_FILES, [LEDGER]: ledgerText(s, []), [STAGED_PAYLOAD]: payloadText("r") },
    commands: ["peek"],
    closing: ["take", "invalidate", "prune", "beginLarge", "publish", "take"],
  },
  // A call through a driver is slow to check, so these run once. Three races put faults and rivals into a few.
  "through the public functions": {
    ...fetching,
    commands: [],
    closing: [
      "invalidate",
      ...inBothForms(
        "beginOverdue",
        "wait",
        "begin",
        "wait",
        "peekWaiting",
        "write",
        "seal",
        "exists",
        "take",
        "peekPastStart",
        "begin",
        "abandon",
        "begin",
        "publish",
        "invalidate",
        "prune",
      ),
    ],
  },
  "on Windows, beside a key in another case": {
    disk: "windows",
    state: NOTHING,
    files: { ...ours, [LEDGER]: ledgerText(s, []) },
    commands: ["beginOdd"],
    closing: ["takeOdd", "beginOdd", "publishOdd", "takeOdd", "invalidateOdd", "pruneOdd"],
  },
};

/** Null for a start that has a platform of its own. */
export const unlessPlaced = (start: Start<Setting>, name: string): Start<Setting> | null =>
  start.disk || start.users || name === "through the public functions" ? null : start;
