/** The files that runs begin with, among them what recovery, other programs and release 0.1 leave. */
import type { Start, StartFile } from "../../fuzz/suite/suite.js";
import { sha256 } from "../../impl/files/names.js";
import * as sys from "../../impl/io/sys.js";
import { UNUSABLE, type Content, type State } from "../../model/files.js";
import { holding } from "../../model/shared-file.js";
import type { Op } from "../../spec/syscalls.js";
import { FILE, textOf, UNUSABLE_TEXTS } from "./contents.js";
import type { System } from "./systems.js";

export const own = (suffix: string): string => `state/.holdfast.data.json.${suffix}`;
const digest = (content: Content): string => sha256(textOf(content));
const intent = (base: Content, next: Content): StartFile => ({
  symlink: `1-${digest(base).slice(0, 26)}-${digest(next).slice(0, 26)}`,
});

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

export const PRIVATE_MODE = 0o640;
/** Its presence tells the suite that the file began with {@link PRIVATE_MODE}. */
export const PRIVATE_MARK = "private";

function* makePrivate(root: string): Op<void> {
  const fd = yield* sys.open(`${root}/${FILE}`, "read");
  yield* sys.fchmod(fd, PRIVATE_MODE);
  yield* sys.close(fd);
}

const containing = (content: Content, others: Record<string, StartFile> = {}): Start<State> => ({
  state: holding(content),
  files: { [FILE]: textOf(content), ...others },
});
const present = containing("s");
const absent = { state: holding(null) };

export const CLOSING = ["read", "update", "writeLater", "read", "isLocked"];
/** Without plain writes, nothing ignores the lock. */
const LOCKING = ["update", "appendLocked", "read"];

/** Runs the commands, and the closing ones too, on one of the systems. */
function on(system: System, ...commands: string[]): Pick<Start<State>, "commands" | "closing"> {
  const there = (command: string): string => `${command}@${system}`;
  return { commands: commands.map(there), closing: CLOSING.map(there) };
}

/** A holder died with `s+dead` live and the save `saved` displaced. Earlier conflicts lie there, with a gap. */
function tentative(files: Record<string, StartFile>): Start<State> {
  const conflicts = { [own("conflict-1")]: textOf("first"), [own("conflict-3")]: textOf("third") };
  return {
    files: { [FILE]: textOf("s+dead"), ...files, ...conflicts },
    state: {
      ...holding("s+dead"),
      tentative: { shows: "s+dead", hides: "saved", effects: null },
      conflicts: ["first", "third"],
    },
  };
}

const displacedByUpdate = tentative({ [own("swap")]: textOf("saved"), [own("intent")]: intent("s", "s+dead") });
const displacedByPolicy = tentative({
  [own("merged")]: textOf("saved"),
  [own("journal")]: JSON.stringify({ version: 1, change: { base: digest("s"), next: digest("s+dead") } }),
});

const unusable = (text: string): Start<State> => ({
  state: holding(UNUSABLE),
  files: { [FILE]: text },
  commands: ["update"],
  closing: ["update", "read"],
});

export const starts: Record<string, Start<State>> = {
  present,
  "no folder": { ...absent, commands: ["write", "update"] },
  locking: { ...present, commands: LOCKING },
  "behind a link": {
    state: holding("s"),
    files: { "real/data.json": textOf("s"), [FILE]: { symlink: "../real/data.json" } },
    commands: ["write", "update"],
  },
  "no exchange": { ...absent, lacks: ["exchange", "renameNoReplace"], commands: LOCKING },
  "no links": { ...absent, lacks: ["renameNoReplace", "link", "symlink"], commands: ["update"] },
  "not JSON": unusable(UNUSABLE_TEXTS.syntax),
  "long number": unusable(UNUSABLE_TEXTS.number),
  "repeated key": unusable(UNUSABLE_TEXTS.key),
  neighbours: { ...containing("s", NEIGHBOURS), commands: ["writeStream", "updateText", "writeFailing"] },
  groups: { ...present, commands: ["updateGroup", "updateUnawaited", "updateNothing"] },
  "long prefix": { ...containing("long+s"), commands: ["writeLong", "updateText"] },
  "short reads": { ...containing("long+s"), ...on("trickle", "update") },
  "displaced by an update": { ...displacedByUpdate, commands: ["write", "updateNothing"] },
  "displaced by policy": { ...displacedByPolicy, commands: ["write", "updateNothing"] },
  "displaced, then locked": { ...displacedByPolicy, commands: ["appendLocked"] },
  "large folder": { ...present, ...on("large", "write") },
  "displaced in a large folder": { ...displacedByUpdate, ...on("large", "updateNothing") },
  "first release": {
    ...containing("s", {
      [own("tmp")]: '["ha',
      [own("overflow/.holdfast.0123456789abcdef")]: '["ha',
      [own("new")]: '["ha',
      [own("swap")]: textOf("unproven"),
    }),
    // Without an intent, nothing shows that `swap` is not a save.
    state: { ...holding("s"), conflicts: ["unproven"] },
    commands: ["write", "writeAsFirstRelease"],
  },
  "public writes": { ...present, commands: ["write@sync", "writeStream@async"] },
  "public updates": { ...present, commands: ["updateGroup@async", "appendLocked@sync"] },
  "public locks": { ...present, commands: ["hold@async", "hold@sync"] },
  "without syncs": { ...present, commands: ["updateText@process"] },
  private: { ...containing("s", { [PRIVATE_MARK]: "" }), setup: makePrivate, ...on("acl", "write", "update") },
};
