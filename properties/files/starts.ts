/** The listed starts: an empty folder, and what no history can make. The checker reaches all others from these. */
import { commandOf, type Args } from "../../fuzz/suite/commands.js";
import type { Operations, Start, StartFile } from "../../fuzz/suite/suite.js";
import { sha256 } from "../../impl/durable/names.js";
import { UNUSABLE, type Content, type State } from "../../model/files.js";
import { holding } from "../../model/shared-file.js";
import { some } from "../public-calls.js";
import { FILE, LOG, own, textOf, UNUSABLE_TEXTS } from "./contents.js";
import { EDITORS, operations, PUBLIC, STRANGERS, TOGETHER } from "./operations.js";
import { programs } from "./runtime/programs.js";
import { makePrivate } from "./systems.js";
import { BAIT, makePlanted, makeSticky, makeTeams, makeUsersOwn, OWNER, STICKY_MARK } from "./users.js";

const digest = (content: Content): string => sha256(textOf(content));

/** Files with names like ours, and what their own writers have staged. Nothing may touch them. */
export const NEIGHBOURS: Readonly<Record<string, string>> = Object.fromEntries(
  [
    "data.json.tmp",
    "data.json2",
    ".holdfast.data.json2.tmp-0123456789abcdef",
    ".holdfast.data.json2.swap",
    ".holdfast.data.json2.conflict-2",
    ".holdfast.data.json.tmp.tmp-0123456789abcdef",
    ".holdfast.data.json.tmp.new",
    ".holdfast.Data.json.tmp-0123456789abcdef",
    ".data.json.swap",
  ].map((name) => [`state/${name}`, `not ours: ${name}`]),
);

/** Its presence tells the suite that the file began private. */
export const PRIVATE_MARK = "private";

const containing = (content: Content, others: Record<string, StartFile> = {}): Start<State> => ({
  state: holding(content),
  files: { [FILE]: textOf(content), ...others },
});
const present = containing("s");
const unguarded = (state: State): State => ({ ...state, unguarded: true });

const closingWith = (fixed: Args = {}): string[] => [
  "read",
  commandOf("updateJson", fixed),
  commandOf("writeAtomic", { later: true, ...fixed }),
  "read",
];
export const CLOSING = [...closingWith(), "isLocked"];

/** The two forms of a function share their steps, so one is enough away from the main start. */
const CHANGES = ["updateJson", "writeAtomic", "writeStream"];

/** Operations that all have these arguments, the closing ones too. */
const throughout = (fixed: Args, names = CHANGES): Pick<Start<State>, "operations" | "closing"> => ({
  operations: some(operations, names, fixed),
  closing: closingWith(fixed),
});

/** A person has removed the second. */
const CONFLICTS = { [own("conflict-1")]: textOf("first"), [own("conflict-3")]: textOf("third") };
const withConflicts = { ...containing("s", CONFLICTS), state: { ...holding("s"), conflicts: ["first", "third"] } };

const unusable = (text: string): Start<State> => ({
  state: holding(UNUSABLE),
  files: { [FILE]: text },
  operations: some(PUBLIC, ["updateJson"]),
  closing: ["updateJson", "read"],
  faults: [],
  reach: 0,
});

const amongUsers = (setup: NonNullable<Start<State>["setup"]>, others = {}): Start<State> => ({
  ...containing("s", others),
  users: true,
  setup,
  faults: ["kill"],
  reach: 0,
});
const STICKY_FILES = { [STICKY_MARK]: "", [BAIT]: "bait" };
const IN_STICKY = { user: "root", amongStrangers: true };
const inSticky = (others: Operations = {}): Pick<Start<State>, "operations" | "closing"> => ({
  operations: { ...some({}, ["updateJson", "writeAtomic"], IN_STICKY), ...others },
  closing: [commandOf("updateJson", IN_STICKY), "read"],
});

const asking = (among: string, others: Operations = {}): Start<State> => ({
  ...containing("s", { [own("lock")]: "" }),
  operations: { ...some({}, ["isLocked"], { among }), ...others },
  closing: ["isLocked"],
  faults: ["kill"],
  reach: 0,
});

export const starts: Record<string, Start<State>> = {
  "empty folder": { state: holding(null), files: { "state/": "" }, reach: 16 },
  "no folder": { state: holding(null), ...throughout({}, ["updateJson", "writeAtomic"]), reach: 0 },
  "earlier conflicts": {
    ...withConflicts,
    ...throughout({}, Object.keys(EDITORS)),
    faults: ["kill", "power-cut"],
    reach: 14,
  },
  "large folder": {
    ...withConflicts,
    ...throughout({ on: "large" }, [...CHANGES, "updateSaved"]),
    faults: ["kill", "error"],
    reach: 4,
  },
  "behind a link": {
    state: holding("s"),
    files: { "real/data.json": textOf("s"), [FILE]: { symlink: "../real/data.json" } },
    operations: { ...some(PUBLIC, ["updateJson"]), ...some({}, ["writeAtomic", "lock"]) },
    faults: ["power-cut"],
    reach: 0,
  },
  "no exchange": {
    ...present,
    state: unguarded(present.state),
    lacks: ["exchange", "renameNoReplace"],
    ...throughout({}, [...CHANGES, "save", "updateSaved"]),
    reach: 1,
  },
  "no links": {
    state: unguarded(holding(null)),
    files: { "state/": "" },
    lacks: ["exchange", "renameNoReplace", "link", "symlink"],
    ...throughout({}, ["updateJson", "writeAtomic"]),
    faults: ["kill", "power-cut"],
    reach: 0,
  },
  "not JSON": unusable(UNUSABLE_TEXTS.syntax),
  "long number": unusable(UNUSABLE_TEXTS.number),
  "repeated key": unusable(UNUSABLE_TEXTS.key),
  neighbours: { ...containing("s", NEIGHBOURS), ...throughout({}), faults: ["kill"], reach: 0 },
  "long prefix": {
    ...containing("long+s"),
    ...throughout({ prefix: "long", on: "trickle" }, ["updateText", "writeAtomic"]),
    faults: ["short-write"],
    reach: 0,
  },
  // Policy need not be part of the code under test, so its files are laid out as it stores them.
  "displaced by policy": {
    files: {
      [FILE]: textOf("s+dead"),
      [own("kept/merged")]: textOf("saved"),
      [own("journal")]: JSON.stringify({ version: 3, replace: { base: digest("s"), next: digest("s+dead") } }),
    },
    state: { ...holding("s+dead"), tentative: { shows: "s+dead", hides: "saved", effects: null }, byPolicy: true },
    operations: some({}, ["updateJson", "writeAtomic", "withLock", "lock"]),
    faults: ["kill", "power-cut"],
    reach: 3,
  },
  private: {
    ...containing("s", { [PRIVATE_MARK]: "" }),
    users: true,
    setup: makePrivate,
    ...throughout({ on: "acl" }),
    faults: ["kill", "error"],
    reach: 0,
  },
  narrowed: { ...present, operations: some({}, ["updateText"], { on: "narrowed" }), faults: [], reach: 0 },
  "with a mode and an owner": {
    ...amongUsers(makeUsersOwn),
    operations: some(PUBLIC, CHANGES, { user: "root", mode: 0o640, chown: { uid: OWNER + 1, gid: OWNER } }),
    closing: closingWith({ user: "root" }),
    faults: ["kill", "error"],
  },
  "without syncs": { ...present, ...throughout({ durability: "process" }), faults: ["kill"], reach: 0 },
  sticky: { ...amongUsers(makeSticky, STICKY_FILES), ...inSticky(STRANGERS) },
  planted: { ...amongUsers(makePlanted, STICKY_FILES), ...inSticky() },
  "a user's folder": {
    ...amongUsers(makeUsersOwn),
    operations: some({}, ["updateJson", "writeAtomic"], { user: "root" }),
    closing: closingWith({ user: "owner" }),
  },
  "a team's folder": { ...amongUsers(makeTeams), ...throughout({ user: "member" }, ["updateJson", "writeAtomic"]) },
  "a log": {
    state: { ...holding(null), lines: [] },
    files: { [LOG]: "s\n" },
    operations: { appendLine: {}, updateLog: {} },
    closing: ["updateLog"],
    faults: ["kill"],
    reach: 0,
  },
  asking: asking("askers"),
  trying: asking("one who tries", some({}, ["lock"], { among: "one who tries", timeoutMs: 0 })),
  // Each driver must really make and await its syncs, and its lock must keep the other out.
  "through the drivers": {
    ...present,
    operations: { ...TOGETHER, ...some({}, ["writeAtomicSync"], { driver: true }), save: {} },
    closing: ["read", "updateJson", commandOf("writeAtomic", { later: true })],
    faults: ["power-cut"],
    reach: 0,
  },
  // No closing write, which would be a new process's and clean up after all.
  "in a lasting process": {
    ...present,
    operations: some({}, ["writeAtomic"], { lasting: true }),
    closing: ["read"],
    faults: [],
    reach: 0,
  },
  "in one process": {
    state: holding(null),
    operations: { tasks: { args: programs } },
    closing: [],
    faults: [],
    alone: 400,
  },
};

/** Modes and ACLs are simulated as Linux with the addon has them, and a driver finds its own back end. */
const ON_LINUX = ["narrowed", "through the drivers", "in a lasting process", "in one process"];

/** No save is ever displaced there. */
export function withoutExchange(start: Start<State>, name: string): Start<State> | null {
  if (start.state.tentative || start.state.lines || start.users || ON_LINUX.includes(name)) return null;
  return { ...start, state: unguarded(start.state), reach: Math.min(start.reach ?? 0, 2) };
}

/** Windows has no links, ignores letter case, and takes every folder for a large one. */
export function onWindows(start: Start<State>, name: string): Start<State> | null {
  const moved = ["behind a link", "neighbours", "large folder"].includes(name) ? null : withoutExchange(start, name);
  return moved && { ...moved, state: { ...moved.state, onWindows: true } };
}
