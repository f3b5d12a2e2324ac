/** The listed starts: no folder, and what no history can make. The checker reaches all others from these. */
import type { View } from "../../fuzz/disk/disk.js";
import { commandOf } from "../../fuzz/suite/commands.js";
import type { Breach, Start } from "../../fuzz/suite/suite.js";
import * as sys from "../../impl/sys/calls.js";
import type { State } from "../../model/sentinel.js";
import { OPEN_TICKETS_KEPT } from "../../spec/sentinel/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { accessKept, give, giveAll, PLANTED, USER, VAULT, vaultIntact } from "../intruder.js";
import { some } from "../public-calls.js";
import {
  FOLDER,
  KEY,
  LEDGER,
  ledgerText,
  LOCK,
  NUMBERS,
  ODD_KEY,
  pathsOf,
  PAYLOAD,
  payloadText,
  SENTINEL,
  sentinelText,
  STAGED_PAYLOAD,
} from "./buffers.js";
import { PUBLIC, WITH_LEASES } from "./operations.js";
import { perform } from "./perform.js";

/** The model's state, and what it carries along for the checks at the end of a run. */
export type Setting = State & {
  readonly neighbours?: true;
  readonly vault?: true;
  readonly shared?: true;
  readonly onWindows?: true;
};

const { s, u } = NUMBERS;
const NOTHING: State = { open: [], draft: null, buffer: null, exists: false };
const SEALED: State = { ...NOTHING, buffer: { work: "s", taken: false }, exists: true };
const empty = { state: NOTHING };

const ours = {
  [LOCK]: "",
  [PAYLOAD]: payloadText("s", s),
  [SENTINEL]: sentinelText(s, "ours"),
  [LEDGER]: ledgerText(s, []),
};

export const writtenByOriginal: Start<State> = {
  state: SEALED,
  files: { [PAYLOAD]: payloadText("s"), [SENTINEL]: sentinelText(s, "original") },
};

/** The code under test publishes `s`. Gives the files that then hold something, whose names are that code's own. */
function* publishing(root: string): Op<string[]> {
  const { ticket = "" } = yield* perform({ op: "begin", work: "s" }, root);
  yield* perform({ op: "publish", work: "s", number: ticket }, root);
  const filled: string[] = [];
  for (const name of yield* sys.readdir(`${root}/${FOLDER}`))
    if ((yield* sys.lstat(`${root}/${FOLDER}/${name}`)).size > 0) filled.push(`${FOLDER}/${name}`);
  return filled;
}

export const DAMAGED_PAYLOAD = "[]";

const damaged = (fits: (path: string) => boolean, text: string): Start<Setting> => ({
  state: { ...NOTHING, exists: true, damaged: true },
  *setup(root) {
    for (const path of (yield* publishing(root)).filter(fits)) {
      const fd = yield* sys.create(`${root}/${path}`, "truncate", 0o600);
      yield* sys.write(fd, Buffer.from(text));
      yield* sys.close(fd);
    }
  },
  operations: some(PUBLIC, ["begin", "take", "peek", "invalidate"]),
  closing: ["begin", "peek", "publish", "take"],
  reach: 1,
});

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
const SHARED = { [FOLDER]: 0o775, [LEDGER]: 0o640, [SENTINEL]: 0o640 };

/** SENTINEL-14 and SENTINEL-15, at the end of a run. */
export function nobodyLetIn(view: View, { vault, shared }: Setting): Breach | null {
  if (!shared) return vault ? vaultIntact(view, VAULT_FILES, "SENTINEL-14") : null;
  return (
    Object.entries(SHARED)
      .filter(([path]) => view.snapshot().has(path))
      .map(([path, mode]) => accessKept(view, path, mode, "SENTINEL-15"))
      .find(Boolean) ?? null
  );
}

/** Its letter came with Unicode 15.0, and holdfast 0.1.0 kept it in the name. */
const NEWER_KEY = `${KEY}\u{31350}`;

const NAMES = ["begin", "publish", "take", "peek", "invalidate", "prune"];
const FLOOR = ["", ".new", ".lock"].map((suffix) => `${FOLDER}/.holdfast.~.floor-v1${suffix}`);

/** A start whose operations, the closing ones too, all have these arguments. */
const throughout = (
  fixed: Record<string, unknown>,
  names: string[],
  closing: string[],
): Pick<Start<Setting>, "operations" | "closing"> => ({
  operations: some(PUBLIC, names, fixed),
  closing: closing.map((name) => commandOf(name, fixed)),
});

const intruded = (files: Start<Setting>["files"], ...more: string[]): Start<Setting> => ({
  state: { ...NOTHING, vault: true },
  users: true,
  files: { ...VAULT_FILES, ...files },
  setup: giveAll,
  ...throughout({ exposed: true }, [...NAMES, ...more], ["begin", "publish", "take"]),
  faults: [],
  reach: 0,
});

export const starts: Record<string, Start<Setting>> = {
  "no folder": { ...empty, reach: 30, repeats: OPEN_TICKETS_KEPT + 1 },
  "with leases": { ...empty, operations: WITH_LEASES, closing: ["peek"], faults: [], reach: 3 },
  "the original's buffer": {
    state: SEALED,
    files: { ...writtenByOriginal.files, [`${PAYLOAD}.tmp.77`]: payloadText("r") },
    operations: some(PUBLIC, NAMES),
    reach: 3,
  },
  "damaged ledger": damaged((path) => path !== PAYLOAD && path !== SENTINEL, '{"version":1,"la'),
  "damaged payload": damaged((path) => path === PAYLOAD, DAMAGED_PAYLOAD),
  "links under our names": intruded({ ...ours, [PAYLOAD]: TO_VAULT, [STAGED_PAYLOAD]: TO_VAULT }),
  "links beside an invalidated key": intruded({
    [LEDGER]: ledgerText(null, [], { fence: u }),
    [pathsOf("a").ledger]: ledgerText(null, [], { fence: u }),
    ...Object.fromEntries([pathsOf("a").lock, ...FLOOR].map((path) => [path, TO_VAULT])),
  }),
  "in a user's folder": intruded(ours, "swap"),
  "a stranger's files": {
    ...intruded({ ...ours, [PAYLOAD]: payloadText(PLANTED, s) }),
    *setup(root) {
      yield* give(`${root}/${FOLDER}`, 0, 0o1777);
      for (const path of [LOCK, LEDGER]) yield* give(`${root}/${path}`, 0, 0o600);
      for (const path of [PAYLOAD, SENTINEL]) yield* give(`${root}/${path}`, USER, 0o600);
    },
  },
  "shared with a group": {
    state: { ...SEALED, shared: true },
    users: true,
    *setup(root) {
      for (const path of [...(yield* publishing(root)), FOLDER])
        yield* give(`${root}/${path}`, USER, SHARED[path] ?? 0o640);
    },
    operations: some(PUBLIC, ["begin", "take"]),
    closing: ["begin", "publish", "take"],
    faults: [],
    reach: 0,
  },
  "among neighbours": {
    state: { ...NOTHING, neighbours: true },
    files: NEIGHBOUR_FILES,
    ...throughout({ large: true }, NAMES, ["take", "invalidate", "prune"]),
    faults: [],
    reach: 3,
  },
  "under a former name": {
    state: SEALED,
    files: {
      [pathsOf(NEWER_KEY).lock]: "",
      [pathsOf(NEWER_KEY).payload]: payloadText("s", s, NEWER_KEY),
      [pathsOf(NEWER_KEY).sentinel]: sentinelText(s, "ours"),
      [pathsOf(NEWER_KEY).ledger]: ledgerText(s, []),
    },
    ...throughout({ key: NEWER_KEY }, NAMES, ["take", "begin", "publish", "take"]),
    faults: ["kill"],
    reach: 2,
  },
  // Each driver must really make and await its syncs, and its lock must keep the other out.
  "through the drivers": {
    state: SEALED,
    setup: publishing,
    operations: some({}, ["take", "takeSync", "invalidate"], { driver: true }),
    faults: ["power-cut"],
    reach: 0,
  },
  "on Windows, beside a key in another case": {
    state: { ...NOTHING, onWindows: true },
    disk: "windows",
    files: ours,
    ...throughout({ key: ODD_KEY }, ["begin", "publish", "take", "invalidate"], ["take", "begin", "publish", "take"]),
    faults: ["kill"],
    reach: 2,
  },
};

/** Null for a start that has a platform of its own. */
export const unlessPlaced = (start: Start<Setting>, name: string): Start<Setting> | null =>
  start.disk || start.users || name === "through the drivers" ? null : start;

/** Files have no modes there. */
export const onWindows = (start: Start<Setting>, name: string): Start<Setting> | null =>
  unlessPlaced({ ...start, state: { ...start.state, onWindows: true } }, name);
