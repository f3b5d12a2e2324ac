import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export const NOTE_LIMIT_BYTES = 16 * 1024 * 1024;
/** So that `<id>.json.consuming` is a legal name. */
export const ID_LIMIT_BYTES = 240;
export const CONSUMER_LIMIT_BYTES = 128;
export const RECEIPTS_KEPT = 16;

export const mailbox = {
  name: "mailbox",
  purpose:
    "A person leaves a note for a running job, which reads it and then consumes it by its hash. No note is lost or " +
    "delivered twice. The files are those of Camus steer notes, so the original's programs can share them.",
  files: {
    "steer/": "Its descriptor is the lock, taken with `flock`, for all ids of one home.",
    "steer/<id>.json": "The pending note: any bytes. Its identity is their SHA-256.",
    "steer/<id>.json.consuming": "The claim: a pending note, moved aside while it is consumed or merged into.",
    "steer/.holdfast.<id>.json.post": "The note that a post is staging.",
    "steer/.holdfast.<id>.json.receipts-v1/": "Consumed notes, as `<number>` or `<number>.<consumer in base64url>`.",
  },
  operations: {
    post:
      "Leaves a note. If one is pending, the post is refused (`pending`) unless it replaces or merges. A replace " +
      "discards the newest pending note. A merge is refused (`stranded`) while two notes are pending.",
    read: "Returns the oldest pending note and its hash, or null. It first puts a stranded claim back.",
    consume: "Removes the oldest pending note if its hash is the one given. Otherwise `absent` or `changed`.",
    receipt: "Returns the note consumed last, or the last with a given hash or consumer.",
    clear: "Discards every pending note, and says whether there was one.",
    "steer-read":
      "The original's reader. Its read halts at a claim that cannot be put back, and its consume at any claim.",
  },
  invariants: {
    "MAILBOX-1": {
      sentence: "A note is consumed at most once, and once consumed it is never pending again.",
      check: "Every note is unique. No operation may see or consume one that a consume has reported taking.",
    },
    "MAILBOX-2": {
      sentence: "A pending note stays pending until it is consumed, cleared or replaced, whoever wrote it.",
      check: "The history must be linearizable against the model, and the closing actor drains the mailbox.",
    },
    "MAILBOX-3": {
      sentence: "A consume removes only the note whose hash it was given.",
      check: "A writer that ignores the lock lands at every step of a consume, and reports what it overwrote.",
    },
    "MAILBOX-4": {
      sentence: "A post overwrites a pending note only if told to, and a merge keeps all that is still pending.",
      check: "Each post carries its own answer key, and each note that is read must hold just the model's keys.",
    },
    "MAILBOX-5": {
      sentence: "A note has a receipt exactly when it has been consumed, even if its consumer died before hearing so.",
      check: "Consumers are killed at every step. The receipt must then name the model's last note and consumer.",
    },
    "MAILBOX-6": {
      sentence: "Recovery can be interrupted and repeated, and an operation that meets no fault always succeeds.",
      check:
        "Faults strike recovery too. No error, halt or `busy` is accepted unless the model or a fault explains it.",
    },
    "MAILBOX-7": {
      sentence: "An acknowledged post, consume or clear, and a receipt once shown, survive a power cut.",
      check: "After a power cut, the history must continue from a state no older than the last such answer.",
    },
    "MAILBOX-8": {
      sentence: "Nobody sees part of a note that we posted, or part of a receipt.",
      check: "Every note that is returned must be, byte for byte, one that was posted or merged.",
    },
    "MAILBOX-9": {
      sentence: "Once a clear has succeeded, no note from before it is pending.",
      check: "Clears race with consumes and with recovery. No later operation may see a note that was cleared.",
    },
  },
  crashes: [
    "A killed post or consume has taken effect or never will. So has one that fails with `unconfirmed`.",
    "A killed clear may have removed only one of two pending notes.",
    "A killed consume or merge may strand the claim. The next operation puts it back. If a writer that ignores the " +
      "lock has landed meanwhile, two notes are pending, and `read` serves the claim and then the newer one.",
    "`read` may show a post that is not yet acknowledged, and a power cut may then take it back.",
  ],
  assumptions: [
    ...COMMON_ASSUMPTIONS,
    "A writer that ignores the lock lands a whole note by renaming it onto the live name, as the original does.",
  ],
  notPromised: [
    "Exactly-once application. The mailbox cannot make your own action atomic with a consume: see the table below.",
    "That a writer which ignores the lock keeps a pending note. Its rename overwrites it before we can look.",
    "Telling two notes with the same bytes apart. A hash from before a clear consumes an identical later note.",
    "Anything while the original's reader runs beside ours: it takes no lock, and keeps its own faults.",
    "That a note whose writer did not sync it is whole after a power cut.",
  ],
  limits: [
    "A note has at most 16 MiB. One that is merged into has at most 512 levels of nesting.",
    `An id is one path component of at most ${ID_LIMIT_BYTES} bytes, and a consumer's name has at most ${CONSUMER_LIMIT_BYTES}.`,
    `The last ${RECEIPTS_KEPT} receipts of each id are kept.`,
    "All ids of one home share a lock, so a process that is stopped while it holds it makes them all `busy`.",
  ],
  differences: [
    "Operations take a lock, so a claim in use is never recovered, and a post during a consume waits for it.",
    "A claim is never deleted when putting it back fails, and is never put back over a newer note.",
    "A consume renames the claim to a receipt, so it reports success only when the note cannot return.",
    "A merge into a note that is not a JSON object is refused. The original discards that note.",
    "A folder, FIFO or symbolic link in a note's place is an error.",
    "The writer honours `CAMUS_HOME` as the reader does. Picking a job from `feats/` is left to the caller.",
  ],
  tables: [
    {
      title: "The order of read, apply and consume",
      columns: ["Order", "If the job dies midway", "Delivery"],
      rows: [
        ["read, apply, consume", "The note is still pending, and is applied again.", "At least once"],
        ["read, consume, apply", "The note is gone, and is never applied.", "At most once"],
        [
          "read, consume, apply, and at start-up apply the receipt unless you have a record of doing so",
          "The receipt gives the note back.",
          "Exactly once, if applying and recording are one atomic step of yours",
        ],
      ],
    },
    {
      title: "The merge rule",
      columns: ["Key", "Result"],
      rows: [
        ["`answers`", "Merged key by key. The newer answer wins."],
        ["`pause`", "Stays true once it is true."],
        ["`writtenAt`", "The time of the merge, in whole Unix seconds."],
        ["`guidance`, or any other", "Replaced if the post has it, and kept if not."],
      ],
    },
  ],
  terms: {
    pending: "The pending notes, oldest first. A note lists what was posted into it, as in `s+a1`.",
    unsynced: "A note whose writer did not sync it. After a power cut it may be `torn`.",
    "replace, merge": "A post that replaces a pending note, and one that merges into it.",
    land:
      "A writer that ignores the lock puts a note in place. So that the check can follow it, it reports what it " +
      "overwrote.",
    consumeStale: "A consume with the hash of a note that is not there.",
    clearRest: "The second removal of a clear that found two notes.",
    "steerRead, steerConsume": "The read and the consume of `steer-read`.",
  },
} as const satisfies Specification;
