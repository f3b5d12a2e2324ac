import { CONSUMER_LIMIT_BYTES, ID_LIMIT_BYTES, RECEIPTS_KEPT } from "./mailbox/limits.js";
import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export * from "./mailbox/limits.js";

export const mailbox = {
  name: "mailbox",
  purpose:
    "A person leaves a note for a running job, under the job's id. The job reads the note, and then consumes it by " +
    "giving its hash, so that a note which changed in between stays where it is. A note is *pending* from its post " +
    "until it is consumed. The files are those of the steer notes of Camus, an agent harness that this page calls " +
    "*the original*, so its programs can share them.",
  files: {
    "steer/": "Holds the notes of all ids. The folder itself is their lock, taken with `flock`.",
    "steer/<id>.json": "The pending note. It may hold any bytes, and its hash is their SHA-256.",
    "steer/<id>.json.consuming":
      "The *claim*: a pending note that has been moved aside while it is consumed or merged into. If its process " +
      "dies, the claim is *stranded*.",
    "steer/.holdfast.<id>.json.post": "A note that a post is still writing.",
    "steer/.holdfast.<id>.json.receipts-v1/":
      "The *receipts*: consumed notes, named `<number>` or `<number>.<consumer in base64url>`.",
    "steer/.holdfast.<id>.json.pruned-v1/": "Receipts that a prune is deleting.",
    "steer/.holdfast.<id>~<hash>.*":
      "The same files under escaped names, which end in `note-v1`, `claim-v1`, `post`, `receipts-v1` and " +
      "`pruned-v1`. [The formats](mailbox/formats.md#how-an-id-becomes-a-name) say when an id gets them.",
  },
  operations: {
    post:
      "Leaves a note. If one is pending, the post is refused (`pending`) unless it replaces or merges. A replace " +
      "discards the newest pending note. A merge is refused (`stranded`) while two notes are pending.",
    read:
      "Returns the oldest pending note and its hash, or null. It first puts a stranded claim back. With `waitMs`, " +
      "it keeps looking until it finds a note or that time has passed.",
    consume:
      "Removes the oldest pending note if it has the hash that was given, and keeps it as a receipt. Otherwise it " +
      "answers `absent`, or `changed` with the hash that it found.",
    receipt: "Returns the note that was consumed last, or the last one with a given hash or consumer.",
    clear: "Discards every pending note of the id, and says whether there was one.",
    list: "Returns the ids that have a pending note, in sorted order.",
    prune:
      "Deletes the receipts of the ids that have no pending note, and counts those ids. It can be limited to one id, " +
      "or to ids whose last consume is old enough: with neither, seven days. " +
      "It also deletes the files that killed posts and prunes have left: with an id, only that id's.",
    "steer-read":
      "Stands in for the original's reader. Like that, its read halts with an error at a claim that cannot be put " +
      "back, and its consume halts at any claim.",
  },
  invariants: {
    "MAILBOX-1": {
      sentence: "A note is consumed at most once, and once consumed it is never pending again.",
      check:
        "Every note in a run is different. No operation may see or consume one that a consume has reported taking.",
    },
    "MAILBOX-2": {
      sentence:
        "A pending note stays pending until it is consumed, cleared or replaced, unless a writer that ignores the " +
        "lock overwrites it or a power cut takes it before it is acknowledged.",
      check:
        "The results of a run must be those that the model gives for some order of its operations. A last actor then " +
        "reads and consumes whatever is left.",
    },
    "MAILBOX-3": {
      sentence: "A consume removes only the note whose hash it was given.",
      check:
        "A writer that ignores the lock puts a note in place at every step of a consume. One start has a note of " +
        "over 64 KiB, and a consumer whose note differed from it only at the end.",
    },
    "MAILBOX-4": {
      sentence: "A post overwrites a pending note only if told to, and a merge keeps all that the merge rule keeps.",
      check:
        "Each post carries its own answer, guidance and pause. Each note that is read, and each hash that a post " +
        "returns, must be exactly what the merge rule gives.",
    },
    "MAILBOX-5": {
      sentence:
        "A note gets a receipt exactly when it is consumed, even if its consumer dies before hearing so. The receipt " +
        `stays until it is pruned or ${RECEIPTS_KEPT} newer ones follow it.`,
      check:
        "Consumers are killed at every step. Receipts are then asked for, plainly and by hash and by consumer, and " +
        "must name the model's note and consumer.",
    },
    "MAILBOX-6": {
      sentence: "Recovery can be interrupted and repeated, and an operation that meets no fault always succeeds.",
      check:
        "Faults are injected into recovery too. An error, a halt or `busy` is accepted only if the model or a fault " +
        "explains it. On the `windows` disk, a virus scanner opens each new file.",
    },
    "MAILBOX-7": {
      sentence: "An acknowledged post, consume, clear or prune, and a receipt once shown, survive a power cut.",
      check: "After a power cut, the run must go on from a state that is no older than the last such answer.",
    },
    "MAILBOX-8": {
      sentence: "Nobody sees part of a note that we posted, or part of a receipt.",
      check: "Every note that is returned must be, byte for byte, one that was posted or merged, with its own hash.",
    },
    "MAILBOX-9": {
      sentence: "Once a clear has succeeded, no note from before it is pending.",
      check: "Clears race with consumes and with recovery. No later operation may see a note that was cleared.",
    },
    "MAILBOX-10": {
      sentence: "What is done to one id never shows or changes another's notes, even where letter case is ignored.",
      check:
        "Two starts hold ids with similar names, one of them in upper case. Their files must be unchanged at the " +
        "end, and their notes never returned. One of these starts is on the `windows` disk.",
    },
    "MAILBOX-11": {
      sentence: "A read that waits returns a pending note at once, and returns no note only when its time has passed.",
      check: "A note arrives at every step of a wait. Each result must agree with the model on the note and the time.",
    },
    "MAILBOX-12": {
      sentence: "A list holds exactly the ids for which a read at that moment would return a note.",
      check:
        "Lists race with consumes, and run after kills and power cuts, among neighbours that have notes or claims.",
    },
    "MAILBOX-13": {
      sentence:
        "A prune removes all of an id's receipts or none, and none while the id has a pending note. Given neither an id nor an age, it keeps recent receipts.",
      check:
        "Prunes are killed at every step, and the receipt must then be the newest or none. After a last prune, the " +
        "folder must hold nothing of the id. Tests, and not the checker, cover receipts that have grown old.",
    },
    "MAILBOX-14": {
      sentence:
        "No link under one of our names is followed, and in a sticky folder no stranger's note or receipt is " +
        "believed. Neither keeps a prune from the other ids.",
      check:
        "Root works in a user's folder that holds links, and a rival swaps one in at every step. What lies behind " +
        "them must never change. No answer may hold it, nor what a stranger has planted.",
    },
    "MAILBOX-15": {
      sentence: "A note that is replaced or merged keeps its mode, owner, ACL and extended attributes.",
      check:
        "Another user's note is merged into and replaced, and its mode and owner are read at the end. Tests, and not " +
        "the checker, cover the ACL and a mode that changes during the post.",
    },
  },
  crashes: [
    "A post or consume that is killed has either taken effect or never will. The same holds if it fails with `unconfirmed`.",
    "A clear that is killed may have removed only one of two pending notes.",
    "A consume or merge that is killed may strand the claim, and the next operation puts it back. If a writer that " +
      "ignores the lock has posted meanwhile, two notes are pending. `read` then serves the claim first.",
    "A power cut during a consume may leave one file as both the claim and the newest receipt. That note is " +
      "consumed, and the next operation removes the claim.",
    "A prune that is killed may have pruned only some of the ids. The next prune of all ids deletes what it left, and a prune of one id deletes that id's part.",
    "A killed writer of the original's leaves `<id>.json.writing.<pid>`, which is never read. A clear of that id removes it " +
      "if the folder is small, up to about 600 names. A prune of all ids removes it once it is an hour old, and the id has no pending note.",
    "`read` and `list` may show a post that is not yet acknowledged, and a power cut may then take it back.",
  ],
  assumptions: [
    ...COMMON_ASSUMPTIONS,
    "A writer that ignores the lock puts a whole note in place by renaming it onto `<id>.json`, as the original does.",
    "`steer/` treats letter case as the folder that holds it does, and is not moved to a filesystem that differs.",
  ],
  notPromised: [
    "That a note is applied exactly once. The mailbox cannot make your own action atomic with a consume: see " +
      "[the order of the three](mailbox/tables.md#the-order-of-read-apply-and-consume). (MAILBOX-1)",
    "That a writer which ignores the lock keeps a pending note. Its rename overwrites the note before we can look. (MAILBOX-2)",
    "Telling two notes with the same bytes apart. A hash from before a clear consumes an identical later note. (MAILBOX-3)",
    "Anything while the original's reader runs beside ours. It takes no lock, and keeps its own faults.",
    "That a note is whole after a power cut if its writer did not sync it. A consume syncs it, but once one sync of a " +
      "file has failed, the next can succeed without its data. (MAILBOX-8)",
    "That the original finds an id under its escaped names.",
    "Keeping apart two Unicode spellings of one id on HFS+, or on a filesystem that ignores the spelling and minds case. (MAILBOX-10)",
    "MAILBOX-14 for a link that is swapped in mid-way, on a system other than Linux: only Linux has a path for each descriptor.",
    "That `waitMs` covers waiting for the lock. Each look waits for that up to `timeoutMs`. (MAILBOX-11)",
  ],
  limits: [
    "A note has at most 16 MiB, also after a merge. One that is merged has at most 512 levels of nesting.",
    `An id is one path component of at most ${ID_LIMIT_BYTES} bytes, and a consumer's name has at most ${CONSUMER_LIMIT_BYTES}.`,
    "An id that needs escaped names has at most 216 bytes, where `%` and each forbidden character count as three. " +
      "A longer one is refused with `bad-input`.",
    `The last ${RECEIPTS_KEPT} receipts of each id are kept.`,
    "All ids of one home share a lock, so a process that is stopped while it holds the lock makes them all `busy`.",
    "Where letter case is ignored, each operation lists the folder once. Elsewhere only `list` and a prune of all ids list a large one.",
  ],
  differences: [
    "Operations take a lock, so a claim that is in use is never put back, and a post waits for a consume to end.",
    "A claim is never deleted when putting it back fails, and is never put back over a newer note.",
    "A consume renames the claim to a receipt, so it reports success only when the note cannot return.",
    "A merge into a note that is not a JSON object is refused. The original discards that note.",
    "A folder, FIFO or symbolic link in a note's place is an error, and so is a link in the place of `steer/`.",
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
      limitsPromises: true,
      columns: ["Key", "Result"],
      rows: [
        ["`answers`", "Merged key by key. The newer answer wins."],
        ["`pause`", "Stays true once it is true."],
        ["`writtenAt`", "The time of the merge, in whole Unix seconds."],
        ["`guidance`, or any other", "Replaced if the post has it, and kept if not."],
      ],
    },
    {
      title: "Which invariants hold where",
      limitsPromises: true,
      columns: ["Back end", "Invariants", "What differs"],
      rows: [
        ["With the addon", "All", "Nothing"],
        ["Without the addon", "All", "A note is put in place, and a claim put back, by a hard link and an unlink."],
        ["Windows", "All", "As without the addon. A move that meets an open file is tried again, up to a deadline."],
        [
          "Any of these, with neither hard links nor a rename that refuses to overwrite",
          "All, among writers that take the lock",
          "A first post looks and then renames. It overwrites a note that a writer which ignores the lock lands in between.",
        ],
      ],
    },
  ],
  terms: {
    pending: "The pending notes, oldest first. A note is named by what was posted into it, as in `s+a1`.",
    receipts: "The consumed notes, oldest first, each with its consumer.",
    unsynced: "A note whose writer did not sync it. After a power cut it may be `torn`.",
    neighbours: "Other ids in the same folder that have a note. `listed` says whether a list holds the id itself.",
    "replace, merge": "A post that replaces a pending note, and one that merges into it.",
    land:
      "A writer that ignores the lock puts a note in place. So that the check can follow it, it reports what it " +
      "overwrote.",
    "wait, keepWaiting": "A read with `waitMs`, and its last look.",
    clearRest: "The second removal of a clear that found two notes.",
    "steerRead, steerConsume": "The read and the consume of `steer-read`.",
    "alone, ageMs": "A prune of our id only, and how old the receipts' folders are.",
    "exposed, swap": "An operation that root runs where another user plants links and files, and that user's move.",
    "sync, driver": "The function's Sync form is called, or it runs in a simulated process with the real driver.",
  },
  drawn: ["pending"],
} as const satisfies Specification;
