import { GRADING_RULES, PENALTIES } from "./policy/grading.js";
import {
  BLANK_AGE_MS,
  MERGE_ATTEMPT_LIMIT,
  PARSED_LIMIT_MARKS,
  PART_LIMIT,
  POLICY_DEPTH_LIMIT,
  TARGET_LIMIT,
} from "./policy/limits.js";
import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export const policy = {
  name: "policy",
  purpose:
    "A tool needs entries in configuration files that belong to someone else, the operator. A policy lists those " +
    "entries, and a merge makes one file agree with it. An install is a merge of several files, all or none. Neither " +
    "loses the operator's work to a rival tool, an editor that takes no lock, a kill or a power cut.",
  files: {
    "<name>": "The operator's file: JSON, TOML, YAML, or text with marked blocks.",
    ".holdfast.<name>.lock": "The lock, which `updateJson` and `withLock` share.",
    ".holdfast.<name>.ledger":
      "The ledger's stub: the name of the next ledger, and audit lines that are not yet in their log. In versions 1 and 2, the whole ledger.",
    ".holdfast.<name>.journal": "The next stub, with the hashes of the file before and after, during a change.",
    ".holdfast.<name>.merged":
      "The new content, just before a rename publishes it. Earlier releases staged every change here.",
    ".holdfast.<name>.record": "A stub, journal or note that is being written.",
    ".holdfast.<name>.install":
      "A note that lists the files of an install, and names the job for this one. The install is committed " +
      "while the first file's note exists.",
    ".holdfast.<name>.kept/":
      "Holds every record that has a value, and a `.gitignore` that ignores all of it. Only those who may write beside the file can enter.",
    ".holdfast.<name>.kept/merged": "The new content, and after the exchange whatever it displaced.",
    ".holdfast.<name>.kept/ledger":
      "Each install's identity and claims, and the overwritten values that a removal puts back.",
    ".holdfast.<name>.kept/next-<id>": "The next ledger. It counts once the stub names it, and is then renamed.",
    ".holdfast.<name>.kept/job-<id>": "What an unfinished install is to do to the file.",
    ".holdfast.<name>.kept/copy-<digest>": "What a change took from the operator. Only a person removes it.",
    ".holdfast.<name>.kept/conflict-<n>": "A displaced save that could not be put back. Only a person removes it.",
    ".holdfast.<name>.conflict-<n>": "The same, from another kind of update, until a merge moves it there.",
    "<state>/ownership.json": "The manifest: a digest of each surface. It is output only.",
    "<state>/audit/harness-mutations.jsonl":
      "The audit log: one line for each action that changed something. The `id`s of one change are equal up to their `-`.",
    "<state>/config.json": "The flags, under `hooks`.",
  },
  operations: {
    status: "Plans, and reports each difference as drift. It writes nothing.",
    plan: "Plans, and returns the actions and a diff. It writes nothing.",
    assert:
      "Locks each file, finishes what a dead run left, plans every change, and then makes them. If an editor saved a " +
      "file meanwhile, that file is planned again from the save. Returns `ok`, `changed`, `actions`, `conflicts` and `pending`.",
    restore:
      "An assert that also resets the seeds, entries and blocks that the operator changed, and registers again the hooks that were disabled.",
    remove:
      "An assert of the empty policy: it takes out what this install added and no other claims. It deletes a file that a merge made, if nobody else has saved it.",
    harden: "An assert, followed by a grade for the file's folder.",
    flags: "An assert of one value per flag on `config.json`, with no claim.",
  },
  invariants: {
    "POLICY-1": {
      sentence: "A file is never torn, and a file that the operator made is never absent.",
      check: "After every call that changes the disk, and after every power cut, it must be there and parse.",
    },
    "POLICY-2": {
      sentence:
        "An operator's save is never lost to a merge: it is merged again, or kept as a conflict file. The exceptions " +
        "are a save through an earlier descriptor that the system does not show us and, without an exchange, one just before the rename.",
      check: "An editor with no lock races with merges. Each save must be live, saved over by it, or in a conflict.",
    },
    "POLICY-3": {
      sentence: "After recovery, the audit log has each committed change exactly once, and no other.",
      check:
        "After the closing operations, each owner's log must be the model's list of that owner's changes, at least up " +
        "to its last merge that returned.",
    },
    "POLICY-4": {
      sentence: "Rival merges give the outcome of some serial order, and one reported as not applied has no effect.",
      check: "The history of asserts, removals and reads by two owners must be linearizable against the model.",
    },
    "POLICY-5": {
      sentence: "An acknowledged merge survives any later kill or power cut, and so do its claims.",
      check: "After a power cut, the history must continue from a state no older than the last acknowledged merge.",
    },
    "POLICY-6": {
      sentence: "A removal takes exactly the entries that its owner added and no other owner claims.",
      check: "Two owners share an entry, and the operator has one already. The file is read after each removal.",
    },
    "POLICY-7": {
      sentence: "A file that cannot be read in its format is never written.",
      check: "From a half-written file, every merge must be refused, and the bytes must stay as they are.",
    },
    "POLICY-8": {
      sentence: "A merge that meets no fault succeeds, and removes whatever dead runs have staged.",
      check:
        "No error or open descriptor is accepted without a fault, and no file with a staged name may remain at the end. The records of a file with a similar name must be untouched.",
    },
    "POLICY-9": {
      sentence: "After an owner's merge, the manifest has the digest of each of its surfaces as the file holds them.",
      check: "After the closing operations, the digest of one surface, the list, is computed again from the file.",
    },
    "POLICY-10": {
      sentence: "No value from the file appears in the audit log.",
      check: "After the closing operations, the logs are searched for every value that the file has held.",
    },
    "POLICY-11": {
      sentence:
        "An install changes all of its files or none: one refusal changes none, and after a crash the next merge of " +
        "any of them finishes it. The exception is a file that an editor makes unfit for the merge after the commit.",
      check:
        "An install of a JSON and a TOML file is killed, fails or loses power at every step. Another owner then merges one " +
        "of them, and both are read. An install that includes a half-written file must leave the other as it is.",
    },
    "POLICY-12": {
      sentence:
        "No link under a name of ours is followed, and no record is believed about a file that its owner could not " +
        "have written.",
      check:
        "A ledger that claims the operator's entries is a link, or a stranger's in a sticky folder. Every merge must " +
        "be refused, and the entries must stay.",
    },
    "POLICY-13": {
      sentence:
        "A changed file keeps the mode, owner, access control list and extended attributes that it has just before " +
        "the commit, and after a merge its records are no more open than it.",
      check:
        "The operator makes the file private while a change is staged, or between a kill and the recovery. It must " +
        "end private, and so must each record that quotes it.",
    },
    "POLICY-14": {
      sentence: "An acknowledged `writeAtomic` of a file is never undone by a merge, on any back end.",
      check:
        "A write races with an assert, a removal and an install, also with no exchange. The history must be linearizable.",
    },
    "POLICY-15": {
      sentence:
        "A merge changes only the files of its own install, and takes out no entry that another install wants. Two " +
        "scopes, two projects, and a project and its copy are each two installs.",
      check:
        "One owner has a plain, a scoped and a project install in the same files. The project is copied, and an " +
        "upgrade in the copy drops a file, also under a kill. The files of both projects are then read.",
    },
    "POLICY-16": {
      sentence:
        "A plan shows no value of the operator's. Every record that has a value, theirs or a policy's, lies where any " +
        "repository ignores it, even a later one, and only those who may write the file can read it. So does the " +
        "staged content, until it must be renamed into place: then the repository that it is in excludes it.",
      check:
        "A merge overwrites a secret, a removal is planned, and it is put back. The diff must not have it. After every " +
        "call and power cut of that and of an install, and at the end of all runs, any record that has a value must lie " +
        "beside a `.gitignore` and be closed to mere readers. Content that awaits its rename must be in `info/exclude`.",
    },
  },
  crashes: [
    "A killed merge has taken effect or never will. So has one that fails with `unconfirmed`.",
    "The next merge of the file, by any owner, decides which. It needs only the journal and the staged name, so it " +
      "decides rightly even if the operator has edited the file since.",
    "While an install runs, and after a crash until the next merge, a reader may see some of its files changed and " +
      "others not yet. Each file is whole, and none changes before the install is committed.",
    "`updateJson`, `updateText` and `withLock` also publish what a committed install has staged. A file that an editor " +
      "has saved since the plan needs the policy's planner, so it waits for the next merge.",
    "If an editor leaves a file unreadable after the commit, the others are finished, and its own part waits until " +
      "it is mended. If a surface of it is then refused, the rest of that file is still merged.",
    "A save displaced by a merge is out of the live file until that merge finishes or the next one runs.",
    "The audit lines of a committed change wait in the ledger until the next merge with the same state folder.",
    "If the log or manifest cannot be written, the change stands and is reported with `pending`.",
    "A power cut may leave a fragment of a line in the log. The whole line follows, on a line of its own.",
  ],
  assumptions: [...COMMON_ASSUMPTIONS, "Nobody deletes a `.holdfast` file while a change is unfinished."],
  notPromised: [
    "Linearizability towards a writer that takes no lock. Exchange is not compare-and-swap, so readers may briefly " +
      "see a merge that is then undone and made again. (POLICY-4)",
    "A write through a descriptor that was opened before the exchange, where the system does not show open writers. (POLICY-2)",
    "On a filesystem without exchange, a save between the last read and the rename. A warning says so. (POLICY-2)",
    "That an editor keeps our entries. One that saves a stale buffer drops them, until the next assert. (POLICY-5)",
    "Ownership of entries that an editor read from a merge which was then undone, and saved: they count as its own. (POLICY-6)",
    "A line that another program appends to the audit log while recovery is rewriting it. (POLICY-3)",
    "Extended attributes without the addon, and a change of access between the last look and the exchange. (POLICY-13)",
    "That a kept record is closed to a former writer of the file before the next merge by its owner or by root. (POLICY-16)",
    "That an audit line which waited in a ledger is true. Whoever may write the file may write its ledger. (POLICY-3)",
    "Where the folders above a file or the state folder lead. They are the caller's path, and their links are followed. (POLICY-12)",
    `The content of a program that empties a file and takes over ${BLANK_AGE_MS / 1000} s to fill it. The file then counts as having no settings. (POLICY-2)`,
    "For a new file, or without exchange: that content which a crash has left just before its rename is hidden from a repository " +
      "that is made afterwards, or follows a later `chmod`. The next merge removes it. It cannot be renamed straight from the kept folder: a power cut may leave " +
      "such a file under both names, and after an editor's save nothing would show whether the merge had happened. (POLICY-16)",
    "That a clone knows which entries are an install's, or can put back an overwritten value. No ledger is in the repository, so a removal there leaves all but blocks until `claim`. (POLICY-6)",
    "On Windows, that a kept record is closed to the file's readers, or follows a later change of the file's access control list. (POLICY-16)",
    "That a value which is put back or copied stays out of a backup or an archive of the folder. (POLICY-16)",
    "Exclusion of a process that is running while `remove --purge` deletes the lock files. (POLICY-4)",
  ],
  limits: [
    "A JSON or text file has at most 256 MiB, and a TOML or YAML file 4 MiB, before and after a merge. Each has at most 512 levels of nesting.",
    `A TOML or YAML file has at most ${PARSED_LIMIT_MARKS} comments and signs that start or part keys and values.`,
    `A text file has at most ${PART_LIMIT} lines, and as many backslashes. A JSON file has as many comments, and as many values in the objects and arrays that a policy reaches.`,
    `A command that is compared with a policy's has at most ${PART_LIMIT} escapes, quotes and separators.`,
    `A policy has at most 8 MiB, ${TARGET_LIMIT} targets and ${POLICY_DEPTH_LIMIT} levels of nesting.`,
    `A merge starts at most ${MERGE_ATTEMPT_LIMIT} times before it fails with \`busy\`.`,
    "Recovery reads an audit log of at most 256 MiB. Past that, lines stay pending until the log is rotated.",
  ],
  differences: [
    "Unlike arkaos, the installer whose state folder this protocol shares: policies are data, every kind works at any path, and there is a `plan` and a `remove`.",
    "Unlike arkaos: the text is edited, so comments, layout, number spelling and repeated keys survive.",
    "Unlike arkaos: a script's base name proves nothing. An entry is ours by the ledger or by an exact match.",
    "Unlike arkaos: null is an operator's value everywhere, and a list is only ever appended to.",
    'Unlike arkaos: a new `autoMode` list starts with `"$defaults"`, and `CLAUDE_CONFIG_DIR` is honoured.',
    "Unlike arkaos: a run that finds nothing to do writes nothing, so a refusal is logged when it first appears.",
    "Unlike arkaos: a folder with a file that could not be scanned gets an F.",
  ],
  tables: [
    {
      title: "Policies",
      columns: ["Policy", "Absent", "Another value", "On remove"],
      rows: [
        ["`own`", "Created", "Overwritten", "Removed, or the overwritten value is put back"],
        ["`own-subset`", "Ours are added", "Ours are added, and theirs stay", "Those that we added are removed"],
        ["`seed`", "Created", "Adopted, until `restore`", "Removed, unless the operator has changed it"],
        ["`entry`", "Created", "Merged three ways", "Removed whole, with a copy of what the operator added"],
        [
          "`block`",
          "Placed where it runs",
          "Merged three ways, by lines",
          "Removed whole, with a copy if it was edited",
        ],
        ["`operator`", "Left", "Left", "Left"],
      ],
    },
    {
      title: "Which invariants hold on which back end",
      limitsPromises: true,
      columns: ["Back end", "Holds", "Weaker"],
      rows: [
        ["With the addon, on a filesystem with exchange", "All", "None"],
        [
          "Without the addon or the exchange, and on Windows",
          "All others",
          "POLICY-2: a save between the last read and the rename is lost. A warning says so",
        ],
        [
          "Windows",
          "As above",
          "POLICY-13, POLICY-16: a kept record has the access control list that the file had when the record was written",
        ],
      ],
    },
    {
      title: "Laws of the merge, tested in every format over generated documents, layouts and policies",
      columns: ["Law", "Statement"],
      rows: [
        ["Idempotence", "A second assert writes nothing."],
        ["Honest status", "If status finds no drift, an assert leaves the file alone."],
        ["Honest plan", "A plan's actions and diff are those of the assert that follows it."],
        ["Operator's bytes", "Unless a value is overwritten, an assert only inserts text."],
        [
          "Inverse",
          "A removal after any asserts gives back the original bytes, with overwritten values as they were spelled.",
        ],
        ["Reload", "What is written parses again, is strict JSON if the original was, and meets the policy."],
        [
          "Overlap",
          "Owners whose paths lie inside one another are refused or merged, and leave in any order without loss.",
        ],
        [
          "No revival",
          "A removal never puts back a value that the same owner wrote, and keeps a copy of what it takes from the operator.",
        ],
        [
          "Installs apart",
          "Through installs, upgrades, edits, copies and removals, none changes another's files, and removing all gives back the operator's bytes.",
        ],
        ["Values are data", "A variable's value is never run by a shell, whatever quotes surround it."],
      ],
    },
    {
      title: "Grading: from 100, A is 90 or more, B 80, C 70 and D 60. A critical finding or an unscanned file is an F",
      columns: ["Rule", "Severity", "Points", "Fires when"],
      rows: Object.entries(GRADING_RULES).map(([rule, [severity, when]]) => [
        `\`${rule}\``,
        severity,
        String(PENALTIES[severity]),
        when,
      ]),
    },
  ],
  terms: {
    "settings, rules": "The two files. Most runs use only the first.",
    live:
      "The entries of a file, as in `s+x`. Policies ask for the items `x` and `y`, and for `own`, `seed`, `entry` and " +
      "`hook`, one of each kind of surface. The others are the operator's.",
    claims:
      "By install, such as `acme` or `acme/second`: the entries that its policy has `wanted`, and those that it `added` and must remove when it leaves.",
    "changes, logged": "By owner: what each of its changes did, and how many of those are sure to be in its audit log.",
    made: "What we last wrote to a file that we made. If it still holds that when the last owner leaves, it is deleted.",
    "tentative, conflicts":
      "A change that was made on stale content and hides an editor's save, and the saves that are kept as conflict files.",
    "behind, fresh":
      "Of an install that will be whole: the files that do not show it yet, and those that have had no merge since.",
    merge: "An assert or a removal, of one file or of both. A removal is a merge that wants nothing.",
    "assertBeta, removeBeta": "The same for a second owner, `beta`. The first is `acme`.",
    "install, uninstall": "An assert and a removal of both files.",
    "assertScoped, removeScoped": "The same for a second install of `acme`, with the `scope` `second`.",
    "installProject, upgradeProject, uninstallProject":
      "The same for a third, in the working folder. The upgrade has `dropped` the second file.",
    copy: "Copies both files with their records. An operation that ends in `Copy`, or has `inCopy`, is done there.",
    write: "A `writeAtomic` of the file.",
    isPlanted: "A link, or a file of a stranger's, stands under the name of a record.",
    "edit, save": "An editor that takes no lock reads the file, and later saves what it read with an entry added.",
  },
  drawn: ["settings.file.live"],
} as const satisfies Specification;
