import { KEY_LIMIT_BYTES, LEASE_MS, OPEN_TICKETS_KEPT, TELEMETRY_DEPTH_LIMIT } from "./sentinel/limits.js";
import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export * from "./sentinel/letters.js";
export * from "./sentinel/limits.js";

export const sentinel = {
  name: "sentinel",
  purpose:
    "A producer prepares text ahead of time, and a consumer uses it once. Each *key*, such as a session's id, has one " +
    "*buffer*. That is two files: the *payload*, which holds the text, and the *sentinel*, which is written afterwards " +
    "to say that the payload is ready. A producer takes a numbered *ticket* before it starts its work, and that number " +
    "becomes the buffer's *token*. The files are those of the prefetch buffer of switchroom, an agent harness that " +
    "this page calls *the original*, so its programs can share them.",
  files: {
    "<name>.buffer.json": "The payload. It has the original's fields, and its own `token` as a decimal string.",
    "<name>.buffer.done": 'The sentinel: `{"schema":1,"token":<integer>,"holdfast":1}`.',
    ".holdfast.<name>.ledger":
      "The *ledger*, which outlives each buffer. It holds the last ticket, the open tickets with their leases, the " +
      "last invalidation, and the *cursor*, which is the token that was taken last.",
    ".holdfast.<name>.lock": "The key's lock, taken with `flock` by every operation that changes something.",
    ".holdfast.<name>.new-*": "A payload, sentinel or ledger that is still being written.",
    ".holdfast.~.floor-v1":
      "The *floor*: the highest ticket or token of any key that was pruned. It has a `.lock` and a `.new` of its own.",
  },
  operations: {
    begin:
      "Opens a ticket. Its number is the clock in Unix nanoseconds, or one more than the key's highest number if the " +
      `clock is not above that. The producer is then *in progress* for a *lease*, by default ${LEASE_MS / 1000} seconds, ` +
      "or until it dies, or its ticket is closed or sealed. A ticket whose lease has ended can still publish, unless its key is pruned.",
    write:
      "Spends an open ticket, closes all older ones, and replaces the payload. Nothing is served until the seal. " +
      "Without an open ticket it is refused (`invalidated`, `superseded` or `unknown-ticket`).",
    seal: "Writes the sentinel for the payload that this ticket wrote, if that is still the payload. A second seal is refused as `superseded`.",
    publish: "A write and its seal, under one hold of the lock.",
    abandon: "Closes a ticket that has nothing to publish, so that nobody waits for it.",
    peek: "Returns the buffer if its token is above a given one, by default the cursor. It changes nothing.",
    take:
      "Returns the buffer if its token is above the cursor, and moves the cursor to it in the same step. If the " +
      "`take` command then cannot write its output, it *gives the buffer back*, so that it can be taken again.",
    wait: "An option of `peek` and `take`. After a miss they look again while a producer is in progress, up to a *cap*.",
    exists: "Says whether a sentinel is there, whatever it holds.",
    invalidate: "Withdraws the buffer and closes every ticket in one step, and then removes the buffer's files.",
    prune:
      "Removes the ledger and lock of each key that has no payload, no sentinel and no running lease, and " +
      "counts those keys. Their old tickets are refused as `invalidated` afterwards.",
  },
  invariants: {
    "SENTINEL-1": {
      sentence: "A payload that we wrote is served only once it is sealed, and only under its own token.",
      check:
        "Every payload in a run is different. Readers run between a write and its seal, and at every step of a publish.",
    },
    "SENTINEL-2": {
      sentence:
        "A key's tokens always rise, even after an invalidation, a prune, a power cut or a clock that is set back.",
      check:
        "The model has no numbers, and serves a reader any buffer but the last that it saw. If a token failed to " +
        "rise, the code would miss where the model serves. A new ticket must also exceed the producer's last token.",
    },
    "SENTINEL-3": {
      sentence: "A producer that is overtaken by one that began later is refused, so a token never falls.",
      check: "Two producers race. Once a ticket is spent, the model refuses it and every older one.",
    },
    "SENTINEL-4": {
      sentence: "After an invalidation, no earlier buffer is served, and no work begun before it can publish.",
      check: "An invalidation runs at every step of a producer and of a consumer. One that fails must say so.",
    },
    "SENTINEL-5": {
      sentence: "A buffer is taken at most once, unless its taker gives it back. Of two consumers, one is served.",
      check: "Takes race, and are killed at every step. No take may return a buffer that another still has.",
    },
    "SENTINEL-6": {
      sentence:
        "A sealed buffer is served whole until it is taken, replaced or invalidated, unless its files are damaged.",
      check:
        "The results of a run must be those that the model gives for some order of its operations. Text, query and " +
        "telemetry must all come back. Runs start from our own files and from the original's.",
    },
    "SENTINEL-7": {
      sentence:
        "A waiter returns a miss as soon as no producer is in progress. While one is, it gives up only at its cap.",
      check:
        "Each miss must agree with the model on whether a producer is in progress, and on whether it slept. A lease " +
        "has ended before a run or outlasts it. Tests, and not the checker, cover one that ends during a wait, and a producer that dies.",
    },
    "SENTINEL-8": {
      sentence: "An acknowledged begin, abandon, write, seal, take, invalidation or prune survives a power cut.",
      check: "After a power cut, the run must go on from a state that is no older than the last such answer.",
    },
    "SENTINEL-9": {
      sentence: "The sentinel comes last: on the disk, it never stands beside an older payload or a torn one.",
      check: "The two files are compared after every change to them, and after every power cut.",
    },
    "SENTINEL-10": {
      sentence:
        "A damaged file is a miss that the next publish repairs, and an operation that meets no fault ends well.",
      check:
        "Runs start from damaged files too. No error, `busy` or endless loop is accepted without a fault. On the " +
        "`windows` disk, a virus scanner opens each new file.",
    },
    "SENTINEL-11": {
      sentence:
        "An acknowledged invalidation leaves no copy of a payload, and where files have modes only its owner can read one.",
      check: "Modes are read at the end of every run. After each invalidation, the folder is searched for payloads.",
    },
    "SENTINEL-12": {
      sentence:
        "A prune removes every key that has not been used since its invalidation, and never a buffer or the ticket of a producer in progress.",
      check: "Prunes race with producers, whose tickets must stay open, and run beside keys that are in use.",
    },
    "SENTINEL-13": {
      sentence: "What is done to one key never shows or changes another's buffer, even where letter case is ignored.",
      check:
        "One start holds keys with similar names and half-written files, which must be unchanged at the end. On the " +
        "`windows` disk, the key `K` must not be served the buffer of `k`.",
    },
    "SENTINEL-14": {
      sentence:
        "No link under one of our names is followed, and in a sticky folder no stranger's file is believed. No " +
        "link keeps a prune from the other keys.",
      check:
        "Root works in a user's folder that holds links, and a rival swaps one in at every step. What lies behind " +
        "them must never change. No answer may hold it, nor what a stranger has planted.",
    },
    "SENTINEL-15": {
      sentence:
        "A replaced file keeps its mode, owner, ACL and extended attributes, but a payload stays closed to all but " +
        "its owner. A folder that exists keeps its mode, unless it is the original's own.",
      check: "A buffer is published and taken in a folder that a group shares. Modes and owners are read at the end.",
    },
  },
  crashes: [
    "A write or publish that is under way, killed or `unconfirmed` may have spent its ticket, and may leave a miss " +
      "where an older buffer was. Begin again.",
    "A take that is killed has either moved the cursor or never will. If it has, the buffer is never served, so " +
      "delivery is at most once.",
    "An invalidation that is killed has withdrawn the buffer and closed the tickets, or done neither. It may leave " +
      "the files, and a prune spares the key until it is invalidated again.",
    "A producer that is killed, or exits with a status other than 0, is no longer in progress for the waiters that " +
      "can see its process: on Linux, those in its pid namespace. For the others it stays in progress until its " +
      "lease ends, a later ticket writes, or the key is invalidated. Its ticket can publish in either case.",
    "A prune that is killed may have removed only some of the keys, and may leave one key's empty lock file for good.",
    "`peek` may show a buffer that is not yet acknowledged, and a power cut may then take it back. Its token is not used again.",
  ],
  assumptions: [
    ...COMMON_ASSUMPTIONS,
    "Nothing but a prune removes a key's ledger or lock, or the floor.",
    "A later Unicode does not change which texts of the [fixed letters](sentinel/formats.md#the-fixed-letters) are plain keys. A test compares each letter.",
  ],
  notPromised: [
    "That a payload which the original wrote is served only under its own token. It carries none. (SENTINEL-1)",
    "Anything while the original's programs run beside ours on one key. They take no lock, keep their own cursor " +
      "and their own faults, and open no ticket, so a waiter does not see them in progress.",
    "Recalling text that is taken. A take is the moment of delivery, so do slow work before it, not after. (SENTINEL-4)",
    "That tokens rise past a ledger that is damaged or removed by hand, if the sentinel is gone too and the clock was " +
      "set back. (SENTINEL-2)",
    "Repairing a folder that stands in a file's place, or a ledger of a later release, since either may be somebody's " +
      "data. Both read as `damaged`, and a change that needs the name fails. (SENTINEL-10)",
    "Pruning a key that is not plain while the original's buffer for it is there. Only its ledger says that this was taken. (SENTINEL-12)",
    "That the original finds what we wrote for a key with a letter that is newer than Unicode 14.0. Such a key is not plain.",
    "That the cap covers waiting for the lock. A take that finds a buffer waits for that up to its own timeout. A " +
      "read also waits for the earlier calls that its own process has made on the key. (SENTINEL-7)",
    "That a lease lasts its full time if the clock is changed. It ends once the clock is that far from its start, either way. (SENTINEL-7)",
  ],
  limits: [
    `A payload has at most 16 MiB as stored, and its telemetry at most ${TELEMETRY_DEPTH_LIMIT} levels of nesting.`,
    `A key is any string of at most ${KEY_LIMIT_BYTES} bytes.`,
    `The newest ${OPEN_TICKETS_KEPT} tickets of a key stay open. Older ones are refused as \`superseded\`.`,
    "A sentinel that the original wrote has a token of at most 30 digits.",
    "An invalidation lists the folder, to find the original's temporary files. A prune lists it too. Other operations do so only for a key with a letter that is newer than Unicode 14.0.",
  ],
  differences: [
    "A producer needs a ticket, and its token is chosen when it begins, not when it seals.",
    "The cursor is kept per key in the ledger. The original's `prefetch_consumed.json` is neither read nor written.",
    "A key that is not plain gets a name with its hash. What the original wrote for it is still served.",
    "`schema` and `session_id` are checked, and a payload needs a `context`.",
    "A failed invalidation is an error, and a successful one also removes temporary files.",
    "Of the folders that exist, only `.hindsight/prefetch-buffer` is set to the mode 0700.",
    "What root writes in a user's own folder is given to that user.",
    "There is no fallback text for a miss. Keep yours under a second key, and invalidate both.",
  ],
  tables: [
    {
      title: "The reasons for a miss",
      columns: ["Reason", "Meaning"],
      rows: [
        ["`absent`", "There is no sentinel."],
        ["`not-newer`", "The token is not above the cursor, or above the one that was given."],
        ["`invalidated`", "An invalidation withdrew the buffer, and has not yet removed its files."],
        ["`unsealed`", "The payload is not the one that the sentinel sealed."],
        ["`other-key`", "The original wrote these files for another key to which it gives the same name."],
        [
          "`damaged`",
          "A file is missing, malformed, over its limit, not a file, or a stranger's. `detail` says which, and how.",
        ],
      ],
    },
    {
      title: "Which invariants hold where",
      limitsPromises: true,
      columns: ["Back end", "Invariants", "What differs"],
      rows: [
        ["With the addon", "All", "Nothing"],
        ["Without the addon", "All", "Nothing"],
        [
          "Windows, and filesystems without modes",
          "All, but for the half of SENTINEL-11 that is about modes",
          "Whoever may read the folder may read a payload. On Windows, a move that meets an open file is tried " +
            "again, up to a deadline.",
        ],
      ],
    },
  ],
  drawn: ["open", "buffer", "buffer.taken"],
  terms: {
    work: "One producer's turn. It stands for a ticket, and for the text that is published with it.",
    open: "The tickets that are begun and not yet written, oldest first.",
    overdue: "The work whose lease has ended.",
    closed: "The tickets that are no longer open, each with the reason that a refusal gives.",
    draft: "Work whose ticket is spent, and which is not yet sealed. Once `stored`, its payload is in place.",
    buffer: "The sealed work, and whether it has been `taken`.",
    retired: "The key was invalidated and has not been used since, so a prune has to remove it.",
    store: "The step of a write that replaces the payload.",
    erase: "The step of an invalidation that removes the files.",
    above: "The last token that a producer knows of.",
    giveBack: "The `take` command undoes its take, because its output could not be written.",
    keepWaiting: "The last look of a `take` that has waited.",
    "exposed, swap": "An operation that root runs where another user plants links and files, and that user's move.",
    "sync, driver": "The function's Sync form is called, or it runs in a simulated process with the real driver.",
  },
} as const satisfies Specification;
