/** The listed starts: an empty home, and what no history can make. The checker reaches all others from these. */
import { basename } from "node:path";
import type { View } from "../../fuzz/disk/disk.js";
import { commandOf } from "../../fuzz/suite/commands.js";
import type { Breach, Start } from "../../fuzz/suite/suite.js";
import { TORN, type Note, type State } from "../../model/mailbox.js";
import { accessKept, give, giveAll, PLANTED, USER, VAULT, vaultIntact } from "../intruder.js";
import { options, some, YES } from "../public-calls.js";
import {
  CLAIM,
  FOLDER,
  ID,
  LIVE,
  noteOf,
  ODD_ID,
  pathsOf,
  PRUNED,
  receiptPath,
  RECEIPTS,
  STAGED,
  textOf,
} from "./notes.js";
import { PUBLIC, WITHOUT_LANDING } from "./operations.js";

const holding = (...pending: Note[]): State => ({ pending, receipts: [] });
const empty = { state: holding() };

/** As the original's writer leaves a note. */
export const pending: Start<State> = { state: holding("s"), files: { [LIVE]: textOf("s") } };

/** One differs only in case, one starts like the id, and one looks like a file that the original's writer stages. */
const NEIGHBOURS = [ID.toUpperCase(), `${ID}.json.writing.1`, `${ID}2`];
/** It has receipts and no note, so only a prune of all ids may touch it. */
const IDLE_NEIGHBOUR = ID.slice(0, -1);

const [upper, lookalike, longer] = NEIGHBOURS.map(pathsOf);
const NEIGHBOUR_FILES: Readonly<Record<string, string>> = {
  [`${upper?.live}`]: textOf("n1"),
  [receiptPath(1, upper?.receipts)]: textOf("n2"),
  [`${lookalike?.live}`]: textOf("n3"),
  [`${longer?.claim}`]: textOf("n4"),
  [`${longer?.live}.writing.7`]: textOf("n5"),
  [receiptPath(1, longer?.receipts)]: textOf("n6"),
};
const IDLE_FILES = { [receiptPath(1, pathsOf(IDLE_NEIGHBOUR).receipts)]: textOf("n7") };

/** MAILBOX-10, at the end of a run. */
export function neighboursIntact(view: View, { neighbours, idleNeighbour }: Setting): Breach | null {
  const files = { ...(neighbours && NEIGHBOUR_FILES), ...(idleNeighbour && IDLE_FILES) };
  const [changed] = Object.entries(files).find(([path, text]) => view.text(path) !== text) ?? [];
  return changed ? { invariant: "MAILBOX-10", detail: `${changed} belongs to another id, and has changed` } : null;
}

const OWN_PATHS = [LIVE, CLAIM, STAGED, RECEIPTS, PRUNED];

/** Any other file, such as a log that an edited copy of the code keeps, is no leftover unless it holds a note. */
const isLeftover = (view: View, path: string): boolean =>
  OWN_PATHS.includes(path) || (path.startsWith(`${FOLDER}/`) && (noteOf(view.text(path)) ?? TORN) !== TORN);

/** MAILBOX-13, after closing commands that end with a prune of an empty mailbox. */
export function nothingLeft(view: View, { endsPruned }: Setting): Breach | null {
  const left = endsPruned && [...view.snapshot().keys()].find((path) => isLeftover(view, path));
  return left ? { invariant: "MAILBOX-13", detail: `${left} is still there after a prune` } : null;
}

/** The model's state, and what it carries along for the checks at the end of a run. */
export type Setting = State & {
  readonly idleNeighbour?: true;
  readonly endsPruned?: true;
  readonly vault?: true;
  readonly restricted?: true;
};

const VAULT_FILES = { [receiptPath(1, VAULT)]: textOf(PLANTED), [`${VAULT}/${basename(LIVE)}`]: textOf(PLANTED) };
const TO_VAULT = { symlink: `../${VAULT}` };
const RESTRICTED = 0o640;

/** MAILBOX-14 and MAILBOX-15, at the end of a run. */
export function nobodyLetIn(view: View, { vault, restricted }: Setting): Breach | null {
  if (restricted) return accessKept(view, LIVE, RESTRICTED, "MAILBOX-15");
  return vault ? vaultIntact(view, VAULT_FILES, "MAILBOX-14") : null;
}

const NAMES = ["post", "read", "consume", "receipt", "list", "clear", "prune"];
const PRUNE = commandOf("prune", { olderThanMs: 0 });

const intruded = (files: Start<Setting>["files"], swaps = false): Start<Setting> => ({
  state: { ...holding(), vault: true },
  users: true,
  files: { ...VAULT_FILES, ...files },
  setup: giveAll,
  operations: some({ ...PUBLIC, swap: { args: options({ folder: YES }) } }, [...NAMES, ...(swaps ? ["swap"] : [])], {
    exposed: true,
  }),
  closing: [commandOf("receipt", { exposed: true })],
  faults: [],
  reach: 0,
});

/** A start whose operations, the closing ones too, all have these arguments. */
const throughout = (fixed: Record<string, unknown>, names: string[], closing: string[]): Start<Setting> => ({
  ...empty,
  operations: some(PUBLIC, names, fixed),
  closing: closing.map((name) => commandOf(name, fixed)),
});

export const starts: Record<string, Start<Setting>> = {
  "no folder": { ...empty, reach: 30 },
  // Here `land` could not tell what it overwrote.
  "links only": { ...empty, lacks: ["renameNoReplace", "exchange"], operations: WITHOUT_LANDING, reach: 8 },
  "no links": {
    ...empty,
    lacks: ["renameNoReplace", "exchange", "link"],
    operations: some(PUBLIC, ["post", "read", "consume", "clear"]),
    reach: 3,
  },
  "an original's unsynced note": {
    state: { ...holding("s"), unsynced: "s" },
    files: { [LIVE]: { unsynced: textOf("s") } },
    operations: some(PUBLIC, ["read", "consume", "receipt"]),
    // After a failed sync the specification promises nothing of this note. A probe shows that the consume then fails.
    faults: ["kill", "power-cut", "pause"],
    reach: 0,
  },
  "pruned at the end": {
    ...pending,
    state: { ...holding("s"), endsPruned: true },
    operations: { ...some(PUBLIC, ["post", "consume"]), ...some({}, ["prune"], { olderThanMs: 0 }) },
    closing: ["receipt", "list", "clear", PRUNE, "receipt"],
    faults: ["kill", "power-cut"],
    reach: 6,
  },
  "among neighbours": {
    state: { ...holding(), neighbours: NEIGHBOURS },
    files: NEIGHBOUR_FILES,
    operations: some(PUBLIC, NAMES),
    closing: ["receipt", "list", "read", "clear", PRUNE],
    faults: [],
    reach: 3,
  },
  "links under our names": intruded({
    [LIVE]: textOf("s"),
    [RECEIPTS]: TO_VAULT,
    [PRUNED]: TO_VAULT,
    [STAGED]: { symlink: `../${receiptPath(1, VAULT)}` },
  }),
  "links beside receipts": intruded({
    [receiptPath(1)]: textOf("r"),
    [PRUNED]: TO_VAULT,
    [pathsOf("a").receipts]: TO_VAULT,
  }),
  "in a user's home": {
    ...intruded({ [LIVE]: textOf("s"), [receiptPath(1)]: textOf("r") }, true),
    *setup(root) {
      yield* giveAll(root);
      yield* give(root, USER, 0o755);
    },
    reach: 2,
  },
  "a stranger's files": {
    ...intruded({ [LIVE]: textOf(PLANTED), [receiptPath(1)]: textOf(PLANTED) }),
    *setup(root) {
      yield* giveAll(root);
      yield* give(`${root}/${FOLDER}`, 0, 0o1777);
    },
  },
  "a restricted note": {
    ...pending,
    state: { ...holding("s"), restricted: true },
    users: true,
    setup: (root) => give(`${root}/${LIVE}`, USER, RESTRICTED),
    operations: some(PUBLIC, ["post", "read"]),
    closing: ["read", commandOf("post", { ifPending: "replace" })],
    faults: ["kill"],
    reach: 1,
  },
  "large notes": {
    ...throughout({ large: true }, ["read", "consume", "receipt"], ["receipt", "read", "post", "read"]),
    state: holding("large1"),
    files: { [LIVE]: textOf("large1") },
    faults: ["short-write"],
    reach: 2,
  },
  // Each driver must really make and await its syncs, and its lock must keep the other out.
  "through the drivers": {
    ...pending,
    operations: some({}, ["consume", "consumeSync", "post", "clearSync"], { driver: true }),
    faults: ["power-cut"],
    reach: 0,
  },
  "on Windows, among neighbours": {
    disk: "windows",
    state: { ...holding(), neighbours: NEIGHBOURS, idleNeighbour: true },
    files: { ...NEIGHBOUR_FILES, ...IDLE_FILES },
    operations: { ...some(PUBLIC, ["post", "read", "consume", "clear"]), ...some({}, ["prune"], { alone: true }) },
    closing: ["receipt", "list", "read", "consume", commandOf("prune", { alone: true }), "post", "read"],
    reach: 2,
  },
  "on Windows, with an illegal id": {
    ...throughout({ id: ODD_ID }, NAMES, ["list", "read", "consume", "receipt"]),
    disk: "windows",
    faults: [],
    reach: 3,
  },
};

/** A start as it runs on a back end with no exchange, which `land` needs. Null if it has a platform of its own. */
export function withoutExchange(start: Start<Setting>, name: string): Start<Setting> | null {
  if (start.disk || start.lacks || start.users || name === "through the drivers") return null;
  return { ...start, operations: start.operations ?? WITHOUT_LANDING };
}

/** Neighbours whose names differ only in case cannot be laid out there, which is why two starts are on Windows already. */
export const onWindows = (start: Start<Setting>, name: string): Start<Setting> | null =>
  start.state.neighbours ? null : withoutExchange(start, name);
