import { TABLES } from "./gate/tables.js";
import { DEPTH_LIMIT, ENTRY_LIMIT, GRACE_LIMIT_SECONDS, SKEW_LIMIT_SECONDS, TEXT_LIMIT_BYTES } from "./gate/terms.js";
import { TRAIL_BATCH, TRAIL_KEPT } from "./gate/terms.js";
import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export const gate = {
  name: "gate",
  purpose:
    "Several sessions may work on one piece of work in turn, and one that was taken for dead may wake up and publish " +
    "over its successor. The gate prevents that. The piece of work is a *subject*, and a session is an *actor*. A " +
    "record, the *assignment*, says which actor holds the subject. A log of events, the *liveness*, says who was " +
    "seen lately. A publish checks the work and the hold, and then replaces the subject's *delivery*, a folder, so " +
    "that no takeover can come in between. The files are those of flow-agents 6, a toolkit for coding agents, " +
    "which is called *the original* below.",
  files: {
    "<root>/<subject>/":
      "The subject's folder: `trust.bundle`, a JSON file of claims about the work, and its companions, which seal and sign it. Together they are a *set*. The gate only reads them.",
    "<root>/assignment/<name>.json":
      "The record, with its audit trail. `<name>` is the subject as the original spells it.",
    "<root>/assignment/.holdfast.<hash>.json": "The record of a subject whose `<name>` another subject has taken.",
    "<root>/assignment/.holdfast.<name>.json.trail-v1-*":
      "Older entries of the audit trail. The gate never reads them.",
    "<root>/assignment/.holdfast.<name>.json.lock": "The subject's lock, which the kernel frees when its holder dies.",
    "<root>/liveness/events.jsonl": "The stream: one event a line, for all subjects. It is only ever appended to.",
    "<root>/liveness/.holdfast.events.jsonl.index": "What the stream adds up to, as far as some offset. It is a cache.",
    "<root>/liveness/.holdfast.events.jsonl.lock": "Held by whoever renews the index. Nobody waits for it.",
    "<repo>/delivery/<subject>/": "The delivery: the set that was published last.",
    "<repo>/.holdfast.staging/.git/<random>/": "A set that is being staged, or an old one that is being removed.",
    "<repo>/.holdfast.staging/.git/aside/<subject>/":
      "The old delivery, between the two renames that replace it where there is no exchange.",
    "<repo>/.holdfast.staging/.git/aside/.holdfast.<subject>.lock": "The lock that covers those two renames.",
  },
  operations: {
    claim:
      "Makes the caller the holder and starts its lease, unless another actor holds. The holder's claim refreshes.",
    heartbeat: "Renews the lease of the holder, or of an actor with an open claim event that has not been superseded.",
    release: "Ends the caller's hold and lease. Forced, it ends anyone's, and that actor counts as superseded.",
    supersede:
      "Judges the hold, waits out the grace, and judges again under the lock. It takes over only if the same hold " +
      "was lapsed both times, with no event from its holder between. Forced, it takes over at once.",
    status: "Joins assignment and liveness, by [a table](gate/tables.md#the-join-of-assignment-and-liveness).",
    verify: "Says whether the caller could publish now.",
    takeover: "Advises the caller how to come to hold the subject, and which branch to resume.",
    publish:
      "Replaces the delivery with the subject's set or, given `from`, with that whole folder. Three checks, the " +
      "*tiers*, come first: that there is something to publish (soft), that it is sound (shape), and that the " +
      "caller may publish (hold). For a folder, the caller's own `check` of the copy is the shape tier.",
    readDelivery: "Returns the files of one publish.",
    findDelivery: "Finds the delivery whose commit is a given one, or its nearest ancestor.",
  },
  invariants: {
    "GATE-1": {
      sentence: "A subject has at most one holder, and without force only its holder can release it.",
      check:
        "Two actors claim at once, with one interrupted at every step. Every result must fit some order of whole operations.",
    },
    "GATE-2": {
      sentence:
        "No publish of a caller with a stable identity commits while another actor holds: the check and the commit are one step.",
      check: "A successor takes over at every step of a publish, and then looks at the delivery.",
    },
    "GATE-3": {
      sentence: "A superseded actor cannot publish without a new claim, even after its successor has released.",
      check:
        "The model lists who was superseded. Their publishes must be refused, and `verify` must say so, before and after the successor releases.",
    },
    "GATE-4": {
      sentence: "A delivery is always the whole of one publish, with no file left from another.",
      check: "The files are looked at after every change and every power cut, and readers race with publishers.",
    },
    "GATE-5": {
      sentence: "The bytes that are published are the bytes that passed the shape check.",
      check: "A writer that takes no lock swaps in an unsound bundle at every step. It must never be delivered.",
    },
    "GATE-6": {
      sentence:
        "A publish touches no other subject's delivery or record, and its staging never appears among the deliveries.",
      check:
        "After each run, however it was cut short, a subject with almost the same name must have its delivery and record as they were, and there must be no third delivery. Tests cover names that differ only in letter case, on exFAT.",
    },
    "GATE-7": {
      sentence: "Without force, only a hold that has lapsed and stayed silent through the grace is superseded.",
      check:
        "A heartbeat lands at every step of a supersede, among pauses and clock jumps. Races add releases and claims.",
    },
    "GATE-8": {
      sentence: "Every acknowledged event counts: no torn line, index or failed read makes a fresh actor look stale.",
      check: "Appends are cut short and reads fail. Each status must still be the table's row for the model's events.",
    },
    "GATE-9": {
      sentence: "An acknowledged change or publish survives a power cut, as does the hold that a publish relied on.",
      check: "After a power cut, only writes that nobody was told of may be missing.",
    },
    "GATE-10": {
      sentence: "An operation that meets no fault succeeds or is refused, whatever earlier ones left behind.",
      check: "No error or `busy` is accepted unless a fault explains it, and a fresh actor ends every run.",
    },
    "GATE-11": {
      sentence: "A publish delivers every file of its folder, or warns of those that it left out.",
      check:
        "The subject's folder has a subfolder with a page in it. A publish with `from` must deliver the page, and " +
        "one without must name the subfolder in a warning.",
    },
    "GATE-12": {
      sentence:
        "`readDelivery` finds a delivery that is being replaced, and if a crash left it set aside, the next publish " +
        "into that repository puts it back.",
      check:
        "On a filesystem with no exchange, a publish is killed or loses power at every step, and a reader runs at " +
        "every step. Then another subject is published, and the delivery must be in its place.",
    },
    "GATE-13": {
      sentence:
        "Unless it asks for `advisory`, a caller with no stable identity cannot publish while a person or a stably named actor holds.",
      check:
        "Such a caller verifies and publishes beside each kind of holder, and a named successor takes over at every step of its publish.",
    },
    "GATE-14": {
      sentence: "Two ids are two actors, however long they are and whatever characters they have.",
      check:
        "Pairs of ids that the original spells alike are given outright, as the override, as a session and as Codex threads. One holds, and the other must be refused. Tests generate pairs for every source.",
    },
    "GATE-15": {
      sentence: "Each subfolder of a published folder keeps its mode, whatever the umask.",
      check: "Subfolders for a group and for everybody are published, and compared with their copies.",
    },
    "GATE-16": {
      sentence: "Every change keeps the fields of a record that the gate does not know.",
      check: "The record starts with `work_item_ref`, and must have it after every run.",
    },
    "GATE-17": {
      sentence: "A publish is refused if `delivery` is a link.",
      check:
        "A subject of the same name is published in a second repository whose `delivery` leads to the first one's.",
    },
    "GATE-18": {
      sentence:
        "Nothing changes behind a link under one of the gate's names, even one that is swapped in while root works.",
      check:
        "Root claims and publishes in repositories with a link under each name, and their owner swaps one in for a " +
        "folder at every step. What lies behind the links must be as it was.",
    },
    "GATE-19": {
      sentence:
        "A copy has the ACL of its source. Root's copy in a user's repository is that user's, if the user could read the source.",
      check: "Root publishes a user's folder in which ACLs shut somebody out of a 0644 file and a 0755 subfolder.",
    },
  },
  crashes: [
    "A killed heartbeat or publish has taken effect or never will. So has one that fails with `unconfirmed`.",
    "A claim, release or supersede appends its event and then replaces the record. Killed between the two, it leaves " +
      "the event alone: the caller looks fresh without holding, or lapsed while still holding. Repeat the call.",
    "A killed publish may leave a folder in staging. The next publish into that repository removes it.",
    "Where a delivery takes two renames, a crash between them leaves its folder missing, with the old delivery whole " +
      "in `aside/`. It is put back by the next publish of any subject that gets as far as copying its files, " +
      "unless a reader has it locked at that moment.",
    "A reader may see an event, a record or a delivery that is not yet acknowledged, and a power cut may take it back.",
  ],
  assumptions: [
    ...COMMON_ASSUMPTIONS,
    "Two appends to one file do not mix their bytes, and a failed write-back is reported to every descriptor that " +
      "was open on the file.",
    "Nobody changes the stream in place except by appending. If you do, delete the index.",
    `Clocks agree to within ${SKEW_LIMIT_SECONDS} seconds. Beyond that a live holder may be superseded, and is then fenced.`,
    "Nobody empties the staging folder during a publish, as `git clean -d` would.",
    "Two sessions never have the same id.",
    "The caller's `check` does not change the copy that it is given.",
  ],
  notPromised: [
    "Fencing among callers with no stable identity. Nothing tells such a caller's earlier hold from another's of that " +
      "kind, so the hold tier passes it as `not_evaluated`, with a warning. In strict mode it is refused. (GATE-3)",
    "Whose a hold is if its writer dropped characters of a name. It counts as that of the name which is stored. (GATE-14)",
    "Fencing against an issue tracker. A precomputed state is as old as the moment when it was computed. (GATE-2)",
    "Exclusion of the original's programs. They append and copy under no lock that the gate could take, and a crash " +
      "would leave the lock of their records taken for good. (GATE-2)",
    "That the companions match the bundle, or that a folder which is written during its publish is copied as it was " +
      "at one moment. Their writers take no lock, and no call reads several files at once. The check sees the copy. (GATE-4)",
    "Where the result's `guard` is `two-renames`: that a program which opens the delivery by itself finds it. It may " +
      "be missing for a moment or, after a crash, until the next publish. It is never incomplete. (GATE-12)",
    "GATE-19 if a user swaps a link into a folder of that user's own while root is copying it.",
    "GATE-18 for a link that is swapped in mid-way, on a system other than Linux: only Linux has a path for each descriptor.",
    "Protection from a caller that lies about its key or edits the files. (GATE-1)",
  ],
  limits: [
    "A bundle, a companion or a record has at most 64 MiB, and a bundle or record at most 512 levels of nesting.",
    "An event has at most 1 MiB. The stream has no limit but the disk, and is never shortened. It is read 128 KiB at a time, " +
      "and the index keeps a call's time from growing with it. Without a sound index, one call reads it all.",
    `A key, branch or reason has at most ${TEXT_LIMIT_BYTES} bytes, and the grace at most ${GRACE_LIMIT_SECONDS} seconds.`,
    `A published folder has at most ${ENTRY_LIMIT} entries in ${DEPTH_LIMIT} levels, with names in UTF-8. Its files may have any size, but \`readDelivery\` reads at most 1 GiB.`,
    "`delivery/` must be on the filesystem of the repository root. A delivery in the lower layer of an overlay cannot " +
      "be moved, so it must be removed before the next publish. Both are reported as `unsupported`.",
    "Where the filesystem ignores letter case, only one of two subjects that differ in nothing else can be delivered. " +
      "On Windows a subject must be a legal folder name.",
    `A record keeps its last ${TRAIL_KEPT} audit entries, those that still fence an actor, and fewer than ${TRAIL_BATCH} more. ` +
      "The others are archived. Tests, and not the checker, kill a change at each step of that.",
    "A process that is stopped while it holds a subject's lock makes changes to that subject `busy`.",
  ],
  differences: [
    "The lock is `flock`, so it is never judged stale, and records are replaced atomically.",
    "A claim or supersede appends a `claim` event. A heartbeat takes the lock, and is refused after a release.",
    "Audit entries also carry `from_key`, `to_key` and, when forced, `forced_by`. A holder's repeated claim is counted in `repeats` and `last_at`, in place of a new entry. Old entries leave the record, and `audit_trail_archived` counts them.",
    "A name is kept as it is. A session's or job's key is the original's, unless that would lose characters of the id.",
    "A caller with no stable identity is refused where the hold cannot be its own, and so is a provider with no state. `advisory` gives the original's rule.",
    "A claim keeps every field of the record that it does not know, where the original keeps `work_item_ref`.",
    "With no bundle the command exits 1, as the original's does. The function returns `published: false`, unless it is `strict`.",
    "A record with an unknown `status` is an error, and so are an unreadable stream and a malformed precomputed state.",
    "Stamps are compared as instants. An event does not count if its stamp is not ISO 8601 with a zone, or while it " +
      `is more than ${SKEW_LIMIT_SECONDS} seconds ahead of the clock.`,
    "A bundle must be an object with a list of claims. The manifest and derived statuses are data that the caller " +
      "gives, and without a manifest no command is checked against one.",
    "The repository root is the one given, or else the git work tree around the subject's folder.",
    "A publish removes no other delivery, and leaves the ancestry of its checkpoint to `findDelivery`.",
  ],
  tables: TABLES,
  drawn: ["hold.holder", "hold.superseded", "delivery"],
  terms: {
    "ann, bob, cy": "Actors of the gate. Any of the checker's processes may act as any of them.",
    "dee, dée, eve, ève": "Two pairs of actors whose names agree in their first 64 characters.",
    "flo, fló, gus, güs": "Two sessions whose ids differ by a slash, and two Codex threads of one session.",
    "anon, unstable": "A caller with no stable identity.",
    "visit, swap": "Root claims and publishes in a user's repository, and the user puts a link in a folder's place.",
    copyAccess: "Root publishes a user's folder that has ACLs.",
    linked: "A publish into a repository whose `delivery` is a link.",
    hold: "The assignment: its `holder`, the actors that are `superseded`, and a `serial` that counts its changes.",
    events: "The liveness log. An event is `loose` if it was never acknowledged, so that a power cut may drop it.",
    "work, delivery": "What is ready to be published, and what has been. The work `unsound` fails the shape tier.",
    earlier: "What a power cut may bring back, because the writer that replaced it did not finish.",
    "judge, wait, judgeAgain": "The first look at a hold, a successor's grace, and its second look.",
    "take, append, assign":
      "What carries out a decision: the time of the new hold is read, and then the event and the assignment are written.",
    deliver: "The step of a publish that checks the hold and replaces the delivery.",
    unacknowledged: "The caller never hears of the write before it, because of a kill, a power cut or `unconfirmed`.",
    "whole, checked": "A publish with `from` and `check`, and one with `check` alone.",
    "forceRelease, forceSupersede, read": "A forced release, a forced supersede, and a `readDelivery`.",
    edit: "A writer that takes no lock replaces the bundle with a sound one, or with an unsound one.",
    twin: "A stranger publishes our subject's name in upper case, on a filesystem that ignores letter case.",
    "sync, driver": "The function's Sync form is called, or it runs in a simulated process with the real driver.",
    "tracked, given": "An issue tracker keeps the assignments, and the state that it has computed.",
    neighbour: "The holder of another subject, with almost the same name, publishes that subject.",
  },
} as const satisfies Specification;
