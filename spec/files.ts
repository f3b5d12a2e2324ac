import {
  GROUP_LIMIT,
  LISTING_AGE_MS,
  UPDATE_ATTEMPT_LIMIT,
  WRITE_ATTEMPT_LIMIT,
  WRITER_WAIT_MS,
} from "./files/limits.js";
import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export * from "./files/limits.js";

export const files = {
  name: "files",
  purpose:
    "Replace a file, update a JSON or text file, or hold a lock, so that no kill, power cut, failed call or rival " +
    "writer tears the file or loses a change that was acknowledged. An *editor* here is any program that saves the " +
    "file without holdfast and without its lock.",
  files: {
    "<name>": "The user's file.",
    ".holdfast.<name>.lock":
      "The lock, taken with `flock`. It is empty, and is never removed. Those who may read the file, or write in its " +
      "folder, may open it.",
    ".holdfast.<name>.tmp-<random>":
      "The content that a `writeAtomic` is staging. Under this name it is *announced*: it may be renamed into place " +
      "at any moment, and an update removes it before its own commit.",
    ".holdfast.<name>.tmp-<random>-<time>":
      "The same before it is announced. The time is a lease, until which other writers leave the file alone, or 0. " +
      "A file that is announced while it has a lease keeps it, as `tmp-<random>+<time>`.",
    ".holdfast.staging/":
      "Holds those staged files in a folder of more than about 600 names, or whose size is unknown, as on Windows " +
      "and on an overlay. They can then be found without listing the folder. It is removed when empty.",
    ".holdfast.<name>.tmp, .holdfast.<name>.overflow/":
      "Leftovers of an older layout. A write that comes across them removes them.",
    ".holdfast.<name>.new": "The content that an update is staging.",
    ".holdfast.<name>.swap":
      "That content once it is complete. It is exchanged with the file, and then holds whatever the file held. The " +
      "intent also passes through this name when it is removed.",
    ".holdfast.<name>.intent":
      "A symbolic link, `1-<old>-<new>`: a version, and hashes of the two contents. It tells recovery whether `swap` " +
      "holds an editor's save. A `<new>` of zeros stands for the removal of the file.",
    ".holdfast.<name>.conflict-<n>":
      "An editor's save that could not be put back, or the old file while an editor still had it open for writing. Only a person removes it.",
  },
  operations: {
    writeAtomic:
      "Replaces the file with text, bytes or a stream, and makes missing folders. It takes the lock only if it " +
      "finds a change staged or under way, so it does not wait for a section or for an update's callback. A stream " +
      "is read from the moment of the call, and if it fails, the old file stays.",
    updateJson:
      "Under the lock, reads the file, calls the update and replaces the file. Returns `value`, `changed`, " +
      "`conflicts` and `guard`. If an editor saved meanwhile, it starts again from that save. Updates that wait " +
      "behind one another in one process may share one write and its syncs.",
    updateText: "The same, for UTF-8 text.",
    withLock: "Runs a function while holding the lock, or fails with `busy` at the deadline.",
    lock: "Takes the lock, and holds it until `release` is called or the process ends.",
    isLocked: "Tells whether anyone holds the lock. It creates nothing, and keeps no caller from the lock.",
  },
  invariants: {
    "FILES-1": {
      sentence: "A reader sees a whole content that somebody wrote, never part of one.",
      check:
        "After every call that changes the disk, and after every power cut, the file must parse as one value. A " +
        "write from a stream that fails halfway must have no effect.",
    },
    "FILES-2": {
      sentence: "An acknowledged write survives any later kill or power cut.",
      check:
        "After a power cut, the history must continue from a state no older than the last acknowledged write. An " +
        "update that changed nothing counts too, since its caller may rely on the value that it saw. An operation " +
        "that succeeds although a call failed is followed by a power cut.",
    },
    "FILES-3": {
      sentence: "Updates take effect one at a time, each exactly once, and one reported as not applied has no effect.",
      check:
        "Each update adds its own label to a list, and the results must fit some order of the calls. In a group " +
        "that shares a commit, one update changes its value in place and then throws: no other may see that.",
    },
    "FILES-4": {
      sentence: "A lock has at most one holder, however long that holder is paused.",
      check:
        "Holders read a list, then add to it with a plain write, so a second holder would lose an entry. `isLocked` " +
        "must be true for a holder, and false once everyone has ended or died. Among the tasks of one process, no " +
        "callback may begin while another has the lock, unless it is inside that section.",
    },
    "FILES-5": {
      sentence:
        "The next operation of the same kind removes what a dead writer staged, once its lease is over, and touches " +
        `nothing of another file's. A write may miss what was staged in the ${LISTING_AGE_MS} ms before it, if its process ` +
        "has written into that folder in that time.",
      check:
        "After the closing operations, no staged file or other copy of a content may remain. Files with " +
        "similar names, and what is staged for them, must be unchanged. A process that wrote into the folder before " +
        "another writer died there must remove that one's file when it writes again after that time.",
    },
    "FILES-6": {
      sentence:
        "Where files can be exchanged, an update never discards a save that it has not read: the save is put back " +
        "or, if a second one has followed, kept as a conflict and reported.",
      check:
        "Editors' saves race with updates. Each must be live, overwritten by a later save or write, or in a conflict " +
        "file, and there may be no other conflict file. Of two saves, the newer must be live once an update has " +
        "returned. A line that an editor appends must be in the file or in a conflict file. Runs also start from the " +
        "save that a dead update or policy merge displaced. Without exchange, an update must report the guard " +
        "`reread`, and may lose only a save that follows its callback.",
    },
    "FILES-7": {
      sentence: "An operation that meets no fault succeeds, whatever dead processes have left behind.",
      check: "No error, `busy` or open descriptor is accepted without a fault, and every run ends with a fresh actor.",
    },
    "FILES-8": {
      sentence:
        "An update refuses a file that it cannot parse or whose numbers or keys it would change, and a value that JSON cannot hold.",
      check:
        "From such a file, or with a promise in the new value, the update must be refused and the file must stay as it is.",
    },
    "FILES-9": {
      sentence:
        "A replaced file keeps the mode, owner, ACL and extended attributes that it had just before, and no staged " +
        "copy is more open than the file.",
      check:
        "From a private file, the mode of every copy is looked at after each call, and its ACL and attributes must be " +
        "on the staged file before that goes into place. A mode that is narrowed during the staging must stay so.",
    },
    "FILES-10": {
      sentence:
        "Only those who could have written a file are trusted with it: its owner, root, and whoever may replace names " +
        "in its folder. Nobody else's file or link decides what it holds or who reads it, none of our own files is " +
        "more open than what it serves, and none is reached through a link.",
      check:
        "In a sticky folder, a stranger forges a dead update's files and links the staging folder elsewhere, before " +
        "root's update or during it. A call may be refused, but the forged content is never live, nothing behind the " +
        "link is removed, and the stranger cannot open the lock. After root has worked in a user's folder, or one " +
        "member in a team's, the others must succeed, wherever it was killed.",
    },
    "FILES-11": {
      sentence: "On every back end, no update undoes an acknowledged write, and no write is ever hidden by an update.",
      check:
        "Writes and updates race with and without exchange, on Windows and in a large folder. Their results, and all " +
        "that readers see, must fit some order of the calls, and no conflict file may arise.",
    },
    "FILES-12": {
      sentence: "Asking `isLocked` changes no answer that another caller gets.",
      check:
        "With no holder, `isLocked` must be false beside another `isLocked`, and a try that does not wait must get " +
        "the lock beside one.",
    },
    "FILES-13": {
      sentence:
        "The calls of one process on one file take effect in the order made, by any spelling of its path. Only these " +
        "go ahead of a call that waits: those inside a callback for that file, a write while a handle has the lock, " +
        "and a Sync call with the writes before it.",
      check:
        "Generated programs of up to three tasks make calls inside each other's callbacks, while the thread pool " +
        "answers in any order. Each change is noted when a reader could first see it.",
    },
    "FILES-14": {
      sentence:
        "A call inside a section uses that section's lock, which is kept until the call has ended, awaited or not.",
      check: "In those programs, no call may wait for a section that it is inside, and no other task may come between.",
    },
    "FILES-15": {
      sentence:
        "A signal or a deadline ends the wait of its own call at once, and of no other. An aborted call has no effect.",
      check:
        "Signals fire before a call and at each of its first turns of the event loop, while other tasks or another " +
        "process hold the lock.",
    },
  },
  crashes: [
    "A killed write or update has taken effect or never will. So has one that fails with `unconfirmed`.",
    "A reader, or the next holder of the lock, may see a change that is not yet acknowledged. A power cut may then take it back.",
    "A save that an update has displaced is out of the live file until that update finishes, or somebody next takes the lock.",
    "A process that cannot exchange files keeps such a save as a conflict, and does not put it back.",
    "An update that dies between two rival saves can leave the older one live, and the newer one as the conflict file.",
    "A `swap` that is found without its `intent` is kept as a conflict file, since nothing shows that it is not a save.",
  ],
  assumptions: [
    ...COMMON_ASSUMPTIONS,
    "Nobody deletes a lock file while it is in use.",
    "A folder does not grow from under about 600 names to over twice that while a write into it stands still between its last look and its rename. Such a write counts as an editor's.",
  ],
  notPromised: [
    "That an editor never sees an update which is then undone. An exchange is not a compare-and-swap, so readers " +
      "may briefly see an update made on stale content, before it is made again. (FILES-3)",
    'Without exchange (`guard: "reread"`), a save between the last read and the rename is lost. No other call can close that gap. The table "A save that is lost" shows the trace. (FILES-6)',
    "That a line is kept which an editor appends through a descriptor opened before the exchange, where the kernel " +
      "will not say that the file is open: anywhere but on Linux with the addon, for a file that is neither ours nor " +
      "written by root, and while the editor's `open` has found the old file but has not yet returned. " +
      'The table "A line that is lost" shows the trace. (FILES-6)',
    "Other hard links to the file. They keep the old content, since the file gets a new inode. (FILES-9)",
    "A change of mode, owner or ACL between our last look and the commit, which no system lets us make one step. (FILES-9)",
    "Attributes that vouch for the old content, such as file capabilities, and those that the writer may not read " +
      "or set. Without the addon no extended attribute but the ACL is kept, and on Windows no alternate data stream. (FILES-9)",
    "The owner, when the writer is not allowed to give files away. The writer then becomes the owner. If the group " +
      "cannot be kept either, group and others each get only what both had. (FILES-9)",
    "That a stranger cannot make a call fail in a sticky folder, by taking one of its names first. The call is then " +
      "refused with `untrusted`. (FILES-7)",
    "That one who may replace names in a folder cannot redirect a step of root's there by winning a race, on a " +
      "system other than Linux. Node has no `openat`, and only Linux has a path for each descriptor. (FILES-10)",
    "That root follows no link of a user's among the folders above a file. They are resolved as for any program. (FILES-10)",
    "That an ACL keeps a user from holding the lock, if it is newer than the lock file or the addon is missing. A " +
      "lock file may never be replaced, and it holds nothing to read. (FILES-10)",
    "That a program which tries the lock with a bare `flock -n` never meets the instant in which `isLocked` looks. " +
      "No system says whether a `flock` is held without taking a share of it. (FILES-12)",
    "Removing a dead writer's staged file for a path that is never written again, or in a folder that has grown " +
      "from under about 600 names to over twice that since, or whose `.holdfast.staging` was another user's. (FILES-5)",
    "One lock for two spellings of a path, on a FUSE filesystem that ignores letter case, such as exfat-fuse. The " +
      "kernel takes them for two files, so spell the path the same way everywhere. (FILES-4)",
    "On Windows, that a write from a stream survives being overtaken by another process's write. It fails with " +
      "`busy`, and nothing is changed. (FILES-7)",
  ],
  limits: [
    "A file that is updated has at most 64 MiB, before and after. JSON has at most 512 levels of nesting.",
    `An update starts at most ${UPDATE_ATTEMPT_LIMIT} times, and a write stages at most ${WRITE_ATTEMPT_LIMIT} times, before it fails with \`busy\`.`,
    `At most ${GROUP_LIMIT} updates share one commit, and fewer if they would parse over 256 KiB between them. A lease lasts about twice as long as the staging, and at most ten minutes.`,
    `A change waits up to ${WRITER_WAIT_MS} ms for an editor to close the file, before its commit and again after it.`,
    "A name has at most 255 bytes. Past 200, our own files use its SHA-256 in place of `<name>`.",
    "In a folder of more than about 150 names, on an overlay and on Windows, a conflict file is not reported if the eight numbers before its own are all free.",
  ],
  differences: [
    "Unlike write-file-atomic: a short write is continued or fails, and the folder is synced.",
    "Unlike write-file-atomic and atomically: a killed writer's staged file is removed by the next write.",
    "Unlike proper-lockfile: a lock is never judged stale. It passes on at once when its holder dies, and never before.",
  ],
  tables: [
    {
      title: "Which invariants hold where",
      limitsPromises: true,
      columns: ["Invariant", "With the addon", "Without it", "Windows"],
      rows: [
        ["FILES-1 to FILES-5, FILES-7, FILES-8, FILES-11 to FILES-15", "Yes", "Yes", "Yes"],
        ["FILES-6", "Yes, if the filesystem can exchange", 'No: `guard` is `"reread"`', 'No: `guard` is `"reread"`'],
        [
          "FILES-9",
          "Yes",
          "The mode and owner are kept. An ACL is kept too, or else the call is refused with `unsupported`",
          "The ACL is kept with the addon. Without it, a file whose ACL is not its folder's is refused",
        ],
        ["FILES-10", "Yes", "Yes", "Links and junctions only: the folder's ACL decides the rest"],
      ],
    },
    {
      title: "A save that is lost",
      limitsPromises: true,
      columns: ["An update without exchange", "An editor", "The file then holds"],
      rows: [
        ["`read` f", "", "old"],
        ["`close` f", "", "old"],
        ["", "`rename` draft → f", "saved"],
        ["`rename` .holdfast.f.new → f", "", "old+update"],
      ],
    },
    {
      title: "A line that is lost",
      limitsPromises: true,
      columns: ["An update that cannot see who has the file open", "An editor", "The file then holds"],
      rows: [
        ["", "`open` f", "old"],
        ["`exchange` .holdfast.f.swap → f", "", "old+update"],
        ["`read` .holdfast.f.swap", "", "old+update"],
        ["`unlink` .holdfast.f.swap", "", "old+update"],
        ["", "`write` f", "old+update"],
      ],
    },
  ],
  terms: {
    "live, byEditor":
      "The file's content, and whether an editor put it there. A content lists what was written into it, as in `s+a1`.",
    "tentative, conflicts":
      "An update that `shows` although it was made on stale content, with the save that it `hides`; and the saves " +
      "that are kept as conflict files.",
    "write, read": "A `writeAtomic`, and a plain read. With `streams` it is from a stream.",
    save: "An editor's save, by rename.",
    "appendLine, updateLog, lines": "An editor's `>>` to a second file, an update of that file, and what was appended.",
    plant: "A stranger forges our files in a sticky folder. `amongStrangers` marks a call that may then be refused.",
    uid: "The user who makes the call.",
    "giveBack, answer": "An update that has put a save back over a later one exchanges them again, and then returns.",
    writeFailing: "A `writeAtomic` from a stream that fails halfway.",
    "update, apply, decide":
      "The steps of an update: it reads, it replaces the file, and it learns whether a tentative change stands.",
    edits: "What each update of a group does: it adds a label, changes nothing (null), or fails (false).",
    "meets, meet": "An editor saves in the middle of an update: during its callback, or just before its commit.",
    "together, told": "Updates that one process calls at once, and what those that have ended were told.",
    "appendLocked, writeHeld, holder":
      "A read and then a `writeAtomic` under the lock, and whoever is between the two.",
    hold: "An `isLocked` under the lock. That is taken by `withLock`, unless `by` says `lock`.",
    "tries, alone": "A call with `timeoutMs: 0`, and one that cannot meet another caller.",
    unguarded: "Files cannot be exchanged here.",
    overtaken: "Another writer's clean-up removes the staged file just before its rename.",
    tasks: "The tasks of one process, each a list of calls. `inside` has the calls that a callback makes.",
    "sync, driver": "The function's Sync form is called, or it runs in a simulated process with the real driver.",
    on: "What the folder or file is like: `large`, with an `acl`, `narrowed` to 0600 meanwhile, or giving its bytes in a `trickle` of short reads.",
  },
} as const satisfies Specification;
