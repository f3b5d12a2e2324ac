/** Each start has only the commands that it puts to a test of their own, which keeps the sweep short. */
import { basename } from "node:path";
import type { View } from "../../fuzz/disk/disk.js";
import type { Breach, Start } from "../../fuzz/suite/suite.js";
import { prunedPathOf } from "../../impl/mailbox/layout.js";
import { TORN, type Note, type State } from "../../model/mailbox.js";
import { RECEIPTS_KEPT } from "../../spec/mailbox.js";
import { inBothForms } from "../public-calls.js";
import { accessKept, give, giveAll, PLANTED, USER, VAULT, vaultIntact } from "./intruder.js";
import { CLAIM, FOLDER, ID, LIVE, noteOf, pathsOf, receiptPath, RECEIPTS, STAGED, textOf } from "./notes.js";
import { perform } from "./perform.js";

export const OURS = ["post", "replace", "merge", "read", "consume", "consumeStale", "receipt", "clear"];

const holding = (...pending: Note[]): State => ({ pending, receipts: [] });
const consumed = (...notes: Note[]): State["receipts"] => notes.map((note) => ({ note, consumer: null }));

export const pending: Start<State> = { state: holding("s"), files: { [LIVE]: textOf("s") } };
const stranded: Start<State> = { state: holding("s"), files: { [CLAIM]: textOf("s") } };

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

const OWN_PATHS = [LIVE, CLAIM, STAGED, RECEIPTS, prunedPathOf(RECEIPTS)];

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
const EXPOSED = ["receipt", "read", "list", "consume", "merge", "clear", "prune"].map((name) => `${name}Exposed`);

/** MAILBOX-14 and MAILBOX-15, at the end of a run. */
export function nobodyLetIn(view: View, { vault, restricted }: Setting): Breach | null {
  if (restricted) return accessKept(view, LIVE, RESTRICTED, "MAILBOX-15");
  return vault ? vaultIntact(view, VAULT_FILES, "MAILBOX-14") : null;
}

/** What an intruder can spoil is not modelled, so these run once, and in races. */
const intruded = (files: Start<Setting>["files"], closing: string[]): Start<Setting> => ({
  state: { ...holding(), vault: true },
  users: true,
  files: { ...VAULT_FILES, ...files },
  setup: giveAll,
  commands: [],
  closing,
});

const fullReceipts = ["expiring", "oldest", ...Array<Note>(RECEIPTS_KEPT - 2).fill("r")];

export const starts: Record<string, Start<Setting>> = {
  pending,
  "no folder": { state: holding() },
  stranded,
  "stranded behind a note": { state: holding("s", "t"), files: { [CLAIM]: textOf("s"), [LIVE]: textOf("t") } },
  // Here and on the poorer filesystems, `land` could not tell what it overwrote.
  "one note under both names": {
    state: holding("s"),
    files: { [CLAIM]: textOf("s"), [LIVE]: { unsyncedLink: CLAIM } },
    commands: [...OURS, "steerRead"],
  },
  "links only": { ...stranded, lacks: ["renameNoReplace", "exchange"], commands: [...OURS, "steerRead"] },
  "no links": {
    ...stranded,
    lacks: ["renameNoReplace", "exchange", "link"],
    commands: ["replace", "read", "consume", "clear"],
    closing: ["read", "consume", "receipt", "post", "read"],
  },
  "unsynced note": {
    state: { ...holding("s"), unsynced: "s" },
    files: { [LIVE]: { unsynced: textOf("s") } },
    commands: ["read", "consume", "receipt"],
  },
  "receipts full": {
    state: { pending: ["s"], receipts: consumed(...fullReceipts) },
    files: {
      [LIVE]: textOf("s"),
      ...Object.fromEntries(fullReceipts.map((note, index) => [receiptPath(index + 1), textOf(note)])),
    },
    commands: ["consume", "receiptOfStart", "receiptByA"],
    closing: ["receipt", "read", "consume", "receiptOfOldest", "receiptByA"],
  },
  "a claim that is also a receipt": {
    state: { pending: [], receipts: consumed("r", "s") },
    files: { [receiptPath(1)]: textOf("r"), [receiptPath(2)]: textOf("s"), [CLAIM]: { link: receiptPath(2) } },
    commands: ["list", "clear", "prune", "steerConsume"],
    closing: ["list", "receipt", "read", "post", "read"],
  },
  "waiting for a note": {
    state: holding(),
    files: { [`${FOLDER}/`]: "" },
    commands: ["wait", "land", "list"],
    closing: ["wait", "list"],
  },
  "leftovers to prune": {
    state: { pending: ["s"], receipts: consumed("q", "r"), endsPruned: true },
    files: {
      [LIVE]: textOf("s"),
      [STAGED]: textOf("killed"),
      [receiptPath(1)]: textOf("q"),
      [receiptPath(2)]: textOf("r"),
      [receiptPath(1, prunedPathOf(RECEIPTS))]: textOf("p"),
    },
    commands: ["consume", "prune", "list"],
    closing: ["receipt", "list", "clear", "prune", "receipt"],
  },
  "consumed, among neighbours": {
    state: { pending: [], receipts: consumed("q", "r"), neighbours: NEIGHBOURS },
    files: { ...NEIGHBOUR_FILES, [receiptPath(1)]: textOf("q"), [receiptPath(2)]: textOf("r") },
    commands: ["prune", "clear"],
    closing: ["receipt", "merge", "list", "read", "consume", "replace", "clear", "prune"],
  },
  "links under our names": intruded(
    {
      [LIVE]: textOf("s"),
      [RECEIPTS]: TO_VAULT,
      [prunedPathOf(RECEIPTS)]: TO_VAULT,
      [STAGED]: { symlink: `../${receiptPath(1, VAULT)}` },
    },
    EXPOSED,
  ),
  "links beside receipts": {
    ...intruded(
      { [receiptPath(1)]: textOf("r"), [prunedPathOf(RECEIPTS)]: TO_VAULT, [pathsOf("a").receipts]: TO_VAULT },
      ["pruneOld", "receipt", "prune", "receipt"],
    ),
    state: { pending: [], receipts: consumed("r"), vault: true },
  },
  "in a user's folder": intruded({ [LIVE]: textOf("s"), [receiptPath(1)]: textOf("r") }, ["receiptExposed"]),
  "consumed, in a user's folder": intruded({ [receiptPath(1)]: textOf("r") }, ["listExposed"]),
  "in a user's home": {
    ...intruded({ [LIVE]: textOf("s") }, ["readExposed"]),
    *setup(root) {
      yield* giveAll(root);
      yield* give(root, USER, 0o755);
    },
  },
  "a stranger's files": {
    ...intruded({ [LIVE]: textOf(PLANTED), [receiptPath(1)]: textOf(PLANTED) }, EXPOSED),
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
    commands: [],
    closing: ["merge", "replace", "read"],
  },
  "a large note": {
    state: holding("large1"),
    files: { [LIVE]: textOf("large1") },
    commands: ["consumeLarge", "consumeLargeStale"],
    closing: ["receipt", "read", "replaceLarge", "read"],
  },
  // A call through a driver is slow to check, so these run once. Three races put faults and rivals into a few.
  "through the public functions": {
    ...pending,
    commands: [],
    closing: [
      "clear",
      ...inBothForms(
        "wait",
        "post",
        "post",
        "merge",
        "replace",
        "list",
        "read",
        "consumeStale",
        "consume",
        "receiptByA",
        "receipt",
        "pruneAlone",
        "post",
        "clear",
      ),
    ],
  },
  "on Windows, among neighbours": {
    disk: "windows",
    state: { ...holding("s"), neighbours: NEIGHBOURS, idleNeighbour: true },
    files: { ...NEIGHBOUR_FILES, ...IDLE_FILES },
    setup: (root) => perform({ op: "post", note: "s" }, root),
    commands: ["replace", "consume", "clear"],
    closing: ["receipt", "list", "read", "consume", "pruneAlone", "post", "read"],
  },
  "on Windows, with an illegal id": {
    disk: "windows",
    state: holding(),
    commands: ["postOdd"],
    closing: ["mergeOdd", "listOdd", "readOdd", "consumeOdd", "receiptOdd", "pruneOdd"],
  },
};

/** A start as it runs on a back end with no exchange, which `land` needs. Null if it has a platform of its own. */
export function withoutExchange(start: Start<Setting>, name: string): Start<Setting> | null {
  if (start.disk || start.lacks || start.users || name === "through the public functions") return null;
  return { ...start, commands: (start.commands ?? [...OURS, "steerRead"]).filter((command) => command !== "land") };
}

/** Neighbours whose names differ only in case cannot be laid out there, which is why two starts are on Windows already. */
export const onWindows = (start: Start<Setting>, name: string): Start<Setting> | null =>
  start.state.neighbours ? null : withoutExchange(start, name);
