/** The files that runs begin with, among them what dead writers and other programs leave. */
import type { Start, StartFile } from "../../fuzz/suite/suite.js";
import { sha256 } from "../../impl/durable/names.js";
import { UNUSABLE, type Content, type State } from "../../model/files.js";
import { holding } from "../../model/shared-file.js";
import { FILE, LOG, own, textOf, UNUSABLE_TEXTS } from "./contents.js";
import { dyingOverSave, dyingWithLease } from "./dead-writers.js";
import { makePrivate } from "./systems.js";
import { BAIT, makePlanted, makeSticky, makeTeams, makeUsersOwn, STICKY_MARK } from "./users.js";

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

/** The lock file is there already, so that only the first starts spend steps on making it. */
const containing = (content: Content, others: Record<string, StartFile> = {}): Start<State> => ({
  state: holding(content),
  files: { [FILE]: textOf(content), [own("lock")]: "", ...others },
});
const used = containing("s");
const absent = { state: holding(null) };

export const COMMANDS = ["write", "save", "update", "updateNothing", "read"];
export const CLOSING = ["read", "update", "writeLater", "read"];
const isWrite = (command: string): boolean => command.startsWith("write");

/** The closing actor reads, and then does whichever kind of work the commands may have left unfinished. */
function running(...commands: string[]): Pick<Start<State>, "commands" | "closing"> {
  const system = /@(large|acl|trickle|member)$/.exec(commands[0] ?? "")?.[0] ?? "";
  const closing = commands.every(isWrite)
    ? ["read", "writeLater"]
    : commands.some(isWrite)
      ? CLOSING
      : ["read", "update"];
  return { commands, closing: closing.map((command) => command + system) };
}

/** Without plain writes, nothing comes between a holder's read and its write. */
const locking = { commands: ["update", "appendLocked", "read"], closing: [...CLOSING, "isLocked"] };

/** A holder died with `s+dead` live and the save `saved` displaced. Earlier conflicts lie there, with a gap. */
function tentative(files: Record<string, StartFile>): Start<State> {
  const conflicts = { [own("conflict-1")]: textOf("first"), [own("conflict-3")]: textOf("third") };
  return {
    files: { [own("lock")]: "", ...files, ...conflicts },
    state: {
      ...holding("s+dead"),
      tentative: { shows: "s+dead", hides: "saved", effects: null },
      conflicts: ["first", "third"],
    },
  };
}

const displacedByUpdate = { ...tentative({ [FILE]: textOf("s") }), setup: dyingOverSave };
/** Policy need not be part of the code under test, so its files are laid out as it stores them. */
const displacedByPolicy = tentative({
  [FILE]: textOf("s+dead"),
  [own("merged")]: textOf("saved"),
  [own("journal")]: JSON.stringify({ version: 1, change: { base: digest("s"), next: digest("s+dead") } }),
});

const unusable = (text: string): Start<State> => ({
  state: holding(UNUSABLE),
  files: { [FILE]: text },
  commands: ["update"],
  closing: ["update", "read"],
});

/** No lock file is there yet, so whoever comes first makes it. */
const amongUsers = (setup: NonNullable<Start<State>["setup"]>, others = {}): Start<State> => ({
  state: holding("s"),
  files: { [FILE]: textOf("s"), ...others },
  users: true,
  setup,
});
const STICKY_FILES = { [STICKY_MARK]: "", [BAIT]: "bait" };
const asRoot = { closing: ["update@root@sticky", "read"] };

export const starts: Record<string, Start<State>> = {
  present: { state: holding("s"), files: { [FILE]: textOf("s") } },
  "no folder": { ...absent, ...running("write", "update") },
  locking: { ...used, ...locking },
  "behind a link": {
    state: holding("s"),
    files: {
      "real/data.json": textOf("s"),
      "real/.holdfast.data.json.lock": "",
      [FILE]: { symlink: "../real/data.json" },
    },
    ...running("writeStream", "updateText"),
  },
  "no exchange": { ...used, lacks: ["exchange", "renameNoReplace"], ...running("updateText", "write") },
  "no links": { ...absent, lacks: ["renameNoReplace", "link", "symlink"], ...running("updateText") },
  "not JSON": unusable(UNUSABLE_TEXTS.syntax),
  "long number": unusable(UNUSABLE_TEXTS.number),
  "repeated key": unusable(UNUSABLE_TEXTS.key),
  neighbours: { ...containing("s", NEIGHBOURS), ...running("writeStream", "writeFailing", "updateUnawaited") },
  groups: { ...used, ...running("updateGroup", "updateMode") },
  "long prefix": { ...containing("long+s"), ...running("writeLong@trickle", "updateText@trickle") },
  "displaced by an update": { ...displacedByUpdate, ...running("save", "write", "updateNothing") },
  "displaced by policy": { ...displacedByPolicy, ...running("updateNothing", "hold") },
  "displaced in a large folder": { ...displacedByUpdate, ...running("updateNothing@large") },
  "large folder": { ...used, ...running("write@large", "updateText@large") },
  leased: { ...used, setup: dyingWithLease, ...running("write") },
  private: {
    ...containing("s", { [PRIVATE_MARK]: "" }),
    users: true,
    setup: makePrivate,
    ...running("write@acl", "updateText@acl"),
  },
  narrowed: { ...used, ...running("updateText@narrowed") },
  sticky: { ...amongUsers(makeSticky, STICKY_FILES), ...asRoot, commands: ["update@root@sticky", "plant"] },
  planted: {
    ...amongUsers(makePlanted, STICKY_FILES),
    ...asRoot,
    commands: ["update@root@sticky", "write@root@sticky"],
  },
  "a user's folder": { ...amongUsers(makeUsersOwn), commands: ["update@root"], closing: ["update@owner", "read"] },
  "a team's folder": { ...amongUsers(makeTeams), ...running("update@member") },
  "a log": {
    state: { ...holding(null), lines: [] },
    files: { [LOG]: "s\n", "state/.holdfast.log.lock": "" },
    commands: ["appendLine", "updateLog"],
    closing: ["updateLog"],
  },
  asking: { ...used, commands: ["isLocked"], closing: ["isLocked"] },
  trying: { ...used, commands: ["try", "ask"], closing: ["isLocked"] },
  "public writes": { ...used, ...running("write@sync", "writeStream@async") },
  "public updates": { ...used, ...running("updatePair@async", "appendLocked@sync") },
  "without syncs": { ...used, ...running("updateText@process") },
};

/** The public functions find their own back end, and modes and ACLs are simulated as Linux with the addon has them. */
const needsAddon = (command: string): boolean => /@(async|sync|process|acl|narrowed)$|^updateMode/.test(command);

/** FILES-6 needs an exchange. Without one, no editor saves beside an update, and no save is ever displaced. */
export function withoutExchange(start: Start<State>): Start<State> | null {
  const commands = (start.commands ?? COMMANDS).filter((one) => !needsAddon(one) && one !== "save");
  return start.state.tentative || start.state.lines || start.users || commands.length === 0
    ? null
    : { ...start, commands };
}

/** Windows has no links, ignores letter case, and takes every folder for a large one. */
export function onWindows(start: Start<State>, name: string): Start<State> | null {
  return ["behind a link", "neighbours", "large folder"].includes(name) ? null : withoutExchange(start);
}
