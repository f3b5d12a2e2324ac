import { TABLES } from "./gate/tables.js";
import { GRACE_LIMIT_SECONDS, SKEW_LIMIT_SECONDS, TEXT_LIMIT_BYTES } from "./gate/terms.js";
import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export const gate = {
  name: "gate",
  purpose:
    "Decides who may publish a piece of work. An assignment says durably which actor holds a subject, liveness says " +
    "who was seen lately, and a publish passes three tiers before it replaces the subject's delivery in one fenced " +
    "step. Fencing covers stable identities. The files are those of flow-agents 3.3.0.",
  files: {
    "<root>/<subject>/": "The subject's folder: `trust.bundle` and its companions. The gate only reads it.",
    "<root>/assignment/<name>.json":
      "The record, with its audit trail. `<name>` is the subject as the original spells it.",
    "<root>/assignment/.holdfast.<hash>.json": "The record of a subject whose `<name>` another subject has taken.",
    "<root>/assignment/.holdfast.<name>.json.lock": "The subject's lock, taken with `flock`.",
    "<root>/liveness/events.jsonl": "The stream: one event a line, for all subjects. It is only ever appended to.",
    "<root>/liveness/.holdfast.events.jsonl.index": "What the stream adds up to, as far as some offset. It is a cache.",
    "<repo>/delivery/<subject>/": "The delivery: the set that was published last.",
    "<repo>/.holdfast.staging/.git/<random>/": "A set that is being staged, or an old one that is being removed.",
  },
  operations: {
    claim:
      "Makes the caller the holder and starts its lease, unless another actor holds. The holder's claim refreshes.",
    heartbeat: "Renews the lease of the holder, or of an actor with an open claim event that has not been superseded.",
    release: "Ends the caller's hold and lease. Forced, it ends anyone's, and that actor counts as superseded.",
    supersede:
      "Judges the hold, waits out the grace, and judges again under the lock. It takes over only if the same hold " +
      "was lapsed both times, with no event from its holder between. Forced, it takes over at once.",
    status: "Joins assignment and liveness, by the first table below.",
    verify: "Says whether the caller could publish now.",
    takeover: "Advises the caller how to come to hold the subject, and which branch to resume.",
    publish: "Passes the soft, shape and hold tiers, in that order, and replaces the delivery with the checked set.",
    readDelivery: "Returns the files of one publish.",
    findDelivery: "Finds the delivery whose commit is a given one, or its nearest ancestor.",
  },
  invariants: {
    "GATE-1": {
      sentence: "A subject has at most one holder, and without force only its holder can release it.",
      check: "Claims and releases race, and the history must be linearizable against the model.",
    },
    "GATE-2": {
      sentence: "No publish commits while another actor holds the subject: the check and the commit are one step.",
      check: "A successor takes over at every step of a publish, and then looks at the delivery.",
    },
    "GATE-3": {
      sentence: "A superseded actor cannot publish without a new claim, even after its successor has released.",
      check: "The model lists who was superseded. Their publishes must be refused, and `verify` must say so.",
    },
    "GATE-4": {
      sentence: "A delivery is always the whole of one set, with no companion left from another.",
      check: "The files are looked at after every change and every power cut, and readers race with publishers.",
    },
    "GATE-5": {
      sentence: "The bytes that are published are the bytes that passed the shape check.",
      check: "A writer that takes no lock swaps in an unsound bundle at every step. It must never be delivered.",
    },
    "GATE-6": {
      sentence: "A publish touches no other subject's delivery, and its staging never appears among the deliveries.",
      check:
        "After each run, however it was cut short, another subject's delivery must be as it was, and no third exist.",
    },
    "GATE-7": {
      sentence: "Without force, only a hold that has lapsed and stayed silent through the grace is superseded.",
      check: "Heartbeats, releases and claims land at every step of a supersede, among pauses and clock jumps.",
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
        "A delivery that is being replaced is never lost: `readDelivery` finds it, and if a crash left it set " +
        "aside, the next publish puts it back.",
      check:
        "On a filesystem with no exchange, a publish is killed or loses power at every step, and a reader runs at " +
        "every step. Then another subject is published, and the delivery must be in its place.",
    },
  },
  crashes: [
    "A killed heartbeat or publish has taken effect or never will. So has one that fails with `unconfirmed`.",
    "A claim, release or supersede appends its event and then replaces the record. Killed between the two, it leaves " +
      "the event alone: the caller looks fresh without holding, or lapsed while still holding. Repeat the call.",
    "A killed publish may leave a folder in staging. The next publish into that repository removes it.",
    "A reader may see an event, a record or a delivery that is not yet acknowledged, and a power cut may take it back.",
  ],
  assumptions: [
    ...COMMON_ASSUMPTIONS,
    "Two appends to one file do not mix their bytes, and a failed write-back is reported to every descriptor that " +
      "was open on the file.",
    "Nobody changes the stream in place except by appending. If you do, delete the index.",
    `Clocks agree to within ${SKEW_LIMIT_SECONDS} seconds. Beyond that a live holder may be superseded, and is then fenced.`,
    "Nobody empties the staging folder during a publish, as `git clean -d` would.",
    "Two sessions never share a key.",
  ],
  notPromised: [
    "Fencing of a caller with no stable identity. Its own hold can look like another's, so the hold tier passes it " +
      "as `not_evaluated`, with a warning. In strict mode it is refused.",
    "Fencing against an issue tracker. A precomputed state is as old as the moment when it was computed.",
    "Exclusion of the original's programs. They take another lock to write a record, and none to append or copy.",
    "That the original reads an event which was appended just as another writer died in mid-line. Our reader does.",
    "That the companions match the bundle. They are copied unverified, each as it was when it was read.",
    "Protection from a caller that lies about its key or edits the files.",
  ],
  limits: [
    "A bundle, a companion or a record has at most 64 MiB, and a bundle or record at most 512 levels of nesting.",
    "An event has at most 1 MiB. The stream has no limit, and is never shortened.",
    `A key, branch or reason has at most ${TEXT_LIMIT_BYTES} bytes, and the grace at most ${GRACE_LIMIT_SECONDS} seconds.`,
    "Replacing a delivery needs an atomic exchange, and `delivery/` on the filesystem of the repository root.",
    "A process that is stopped while it holds a subject's lock makes changes to that subject `busy`.",
  ],
  differences: [
    "The lock is `flock`, so it is never judged stale, and records are replaced atomically.",
    "A claim or supersede appends a `claim` event. A heartbeat takes the lock, and is refused after a release.",
    "Audit entries also carry `from_key`, `to_key` and, when forced, `forced_by`.",
    "A given key is kept as it is. Keys from the environment are spelt as the original spells them.",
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
    hold: "The assignment: its `holder`, the actors that are `superseded`, and a `serial` that counts its changes.",
    events: "The liveness log. An event is `loose` if it was never acknowledged, so that a power cut may drop it.",
    "bundle, delivery": "What is ready to be published, and what has been. The bundle `unsound` fails the shape tier.",
    earlier: "What a power cut may bring back, because the writer that replaced it did not finish.",
    "judge, judgeAgain": "The first look at a hold, without the lock, and a successor's second look after the grace.",
    "append, assign": "The two writes that carry out a decision: the event, and then the assignment.",
    commit: "The step of a publish that checks the hold and replaces the delivery.",
    die:
      "The write before it was not acknowledged. Only a kill, a power cut or `unconfirmed` ends an operation " +
      "this way.",
    publishUnconfirmed: "A publish whose last sync fails.",
    "forceRelease, read": "A forced release, and a `readDelivery`.",
    "edit, spoil": "A writer that takes no lock replaces the bundle with a sound one, or with an unsound one.",
  },
} as const satisfies Specification;
