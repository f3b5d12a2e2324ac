import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export const JSON_LIMIT_BYTES = 64 * 1024 * 1024;
/** How often an update starts again because a writer that takes no lock saved first. */
export const UPDATE_ATTEMPT_LIMIT = 16;

/** How many waiting updates share one commit. */
export const GROUP_LIMIT = 1024;
/** How often a write stages its content, when other writers keep removing the staged file. */
export const WRITE_ATTEMPT_LIMIT = 24;
/** The longest that the clean-up spares a file which its writer has staged more than once. */
export const LEASE_LIMIT_MS = 10 * 60 * 1000;
/** For a journal, and the record that it becomes. */
export const RECORD_LIMIT_BYTES = 64 * 1024 * 1024;

export const files = {
  name: "files",
  purpose:
    "Replace a file, update a JSON file, or hold a lock, so that no kill, power cut, failed call or rival writer " +
    "tears the file or loses a change that was acknowledged.",
  files: {
    "<name>": "The user's file.",
    ".holdfast.<name>.lock": "The lock, taken with `flock`. Empty, and never removed.",
    ".holdfast.<name>.tmp": "The content that a `writeAtomic` is staging, locked by its writer.",
    ".holdfast.<name>.overflow/": "The same, for writers that arrive while `tmp` is in use. Removed when empty.",
    ".holdfast.<name>.new": "The content that an `updateJson` is staging.",
    ".holdfast.<name>.swap":
      "The intent while it is being made, then the complete content, and after the exchange whatever that displaced.",
    ".holdfast.<name>.intent": "A symbolic link, `1-<old>-<new>`: a version, and hashes of the two contents.",
    ".holdfast.<name>.conflict-<n>": "A displaced save that could not be put back. Only a person removes it.",
  },
  operations: {
    writeAtomic: "Replaces the file, and makes missing folders. It takes no lock, so it never waits.",
    updateJson:
      "Under the lock, reads the file, calls the update and replaces the file. Returns `value`, `changed`, " +
      "`conflicts` and `guard`. If a writer that takes no lock saved meanwhile, it starts again from that save.",
    withLock: "Runs a function while holding the lock, or fails with `busy` at the deadline.",
  },
  invariants: {
    "FILES-1": {
      sentence: "A reader sees a whole content that somebody wrote, never part of one.",
      check: "After every call that changes the disk, and after every power cut, the file must parse as one value.",
    },
    "FILES-2": {
      sentence: "An acknowledged write survives any later kill or power cut.",
      check: "After a power cut, the history must continue from a state no older than the last acknowledged write.",
    },
    "FILES-3": {
      sentence: "Updates take effect one at a time, each exactly once, and one reported as not applied has no effect.",
      check: "Each update appends its own label to a list, and the history must be linearizable against the model.",
    },
    "FILES-4": {
      sentence: "A lock has at most one holder, however long that holder is paused.",
      check: "Holders read a list, then append to it with a plain write. A second holder would lose an entry.",
    },
    "FILES-5": {
      sentence: "The next operation of the same kind removes what a dead writer staged, and nothing of a live one.",
      check: "After the closing operations, only the files, their locks and conflict files may remain.",
    },
    "FILES-6": {
      sentence: "An update never discards a save that it has not read: the save is put back or kept as a conflict.",
      check: "Plain writes race with updates. Each must be live, overwritten by a plain write, or in a conflict file.",
    },
    "FILES-7": {
      sentence: "An operation that meets no fault succeeds, whatever dead processes have left behind.",
      check: "No error, `busy` or open descriptor is accepted without a fault, and every run ends with a fresh actor.",
    },
    "FILES-8": {
      sentence: "An update refuses a file that it cannot parse, or whose numbers or keys it would change.",
      check: "From such a file, every update must be refused, and the bytes must stay as they are.",
    },
  },
  crashes: [
    "A killed write or update has taken effect or never will. So has one that fails with `unconfirmed`.",
    "A reader may see a write that is not yet acknowledged, and a power cut may then take it back.",
    "A save displaced by an update is out of the live file until that update finishes or the next one runs.",
    "A power cut during an update may leave a needless conflict file, since the removal of the intent may outlast that of `swap`.",
  ],
  assumptions: [...COMMON_ASSUMPTIONS, "Nobody deletes a lock file while it is in use."],
  notPromised: [
    "Linearizability towards a writer that takes no lock. Exchange is not compare-and-swap, so readers may briefly " +
      "see an update that is then undone and made again.",
    "Anything towards an editor that writes through a descriptor which it opened before the exchange.",
    'On a filesystem without exchange (`guard: "reread"`), a save between the last read and the rename is lost.',
    "Other hard links to the file, extended attributes and access control lists: the file gets a new inode.",
    "The owner, when the writer is not allowed to give files away. The writer then becomes the owner.",
    "Removing a dead writer's staged file for a path that is never written again.",
  ],
  limits: [
    "A JSON file has at most 64 MiB and 512 levels of nesting.",
    `An update starts at most ${UPDATE_ATTEMPT_LIMIT} times before it fails with \`busy\`.`,
    "A name has at most 255 bytes. Past 200, our own files use its SHA-256 in place of `<name>`.",
  ],
  differences: [
    "Unlike write-file-atomic: a short write is continued or fails, and the folder is synced.",
    "Unlike write-file-atomic and atomically: a killed writer's staged file is removed by the next write.",
    "Unlike proper-lockfile: a lock is never judged stale. It passes on at once when its holder dies, and never before.",
  ],
  terms: {
    "live, unlocked":
      "The file's content, and whether a write that took no lock put it there. A content lists what was written " +
      "into it, as in `s+a1`.",
    "displaced, conflicts":
      "A save that an update has exchanged out of the live file, and the saves that are kept as conflict files.",
    cut: "There has been a power cut, after which recovery may keep a needless conflict file.",
    "write, read": "A `writeAtomic`, and a plain read.",
    "update, commit, settle":
      "The steps of an `updateJson`: it reads, it replaces the file, and it deals with a save that it displaced.",
    updateNothing: "An update that returns the value as it was.",
    appendLocked: "A read and then a `writeAtomic`, inside `withLock`.",
  },
} as const satisfies Specification;
