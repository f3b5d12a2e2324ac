import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export const PAYLOAD_LIMIT_BYTES = 16 * 1024 * 1024;
export const KEY_LIMIT_BYTES = 4096;
export const PLAIN_KEY_LIMIT_BYTES = 200;
export const TELEMETRY_DEPTH_LIMIT = 64;
export const OPEN_TICKETS_KEPT = 256;

export const sentinel = {
  name: "sentinel",
  purpose:
    "A producer prepares text ahead of time, and a consumer uses it once. A buffer is a payload, published by a " +
    "sentinel that is written after it. The files are those of switchroom's prefetch buffer, so the original's " +
    "programs can share them.",
  files: {
    "<name>.buffer.json": "The payload, with the original's fields and, as a decimal string, its own `token`.",
    "<name>.buffer.done": 'The sentinel: `{"schema":1,"token":<integer>,"holdfast":1}`.',
    ".holdfast.<name>.ledger":
      "What outlives a buffer: the last ticket, the open ones, the last invalidation and the consumer's cursor.",
    ".holdfast.<name>.lock": "The key's lock, taken with `flock` by every operation that changes something.",
    ".holdfast.<name>.new-*": "A payload, sentinel or ledger that is being staged.",
  },
  operations: {
    begin:
      "Opens a ticket, before the producer fetches. It is the clock in Unix nanoseconds, or one more than the key's " +
      "highest ticket or token if the clock is not above that. It becomes the token of what is published with it.",
    write:
      "Spends an open ticket, closes all older ones, and replaces the payload. Nothing is served until the seal. " +
      "Without an open ticket it is refused (`invalidated`, `superseded` or `unknown-ticket`).",
    seal: "Writes the sentinel for the payload that this ticket wrote, if that is still the payload.",
    publish: "A write and its seal, under one hold of the lock.",
    abandon: "Closes a ticket that has nothing to publish, so that nobody waits for it.",
    peek: "Returns the buffer if its token is above a given one, by default the cursor. It changes nothing.",
    take: "Returns the buffer if its token is above the cursor, and moves the cursor to it in the same step.",
    wait: "An option of `peek` and `take`: after a miss, look again for as long as a ticket is in progress, up to a cap.",
    exists: "Whether a sentinel is there, whatever it holds.",
    invalidate: "Withdraws the buffer and closes every ticket in one step, and then removes the buffer's files.",
  },
  invariants: {
    "SENTINEL-1": {
      sentence: "A payload of ours is served only once it is sealed, and only under its own token.",
      check: "Every payload is unique. Readers run between each write and its seal, and at every step of a publish.",
    },
    "SENTINEL-2": {
      sentence:
        "Tokens rise strictly, across invalidation, a clock set back and a power cut, so a new buffer is always newer.",
      check: "The model has no numbers: it serves any buffer but the reader's last. A token that fails to rise misses.",
    },
    "SENTINEL-3": {
      sentence: "A producer that is overtaken by one that began later is refused, so a token never falls.",
      check: "Two producers race. Once a ticket is spent, the model refuses it and every older one.",
    },
    "SENTINEL-4": {
      sentence: "After an invalidation, no earlier buffer is served, and no work begun before it can publish.",
      check: "An invalidation lands at every step of a producer and of a consumer. One that fails must say so.",
    },
    "SENTINEL-5": {
      sentence: "A buffer is taken at most once: of two consumers, one is served.",
      check: "Takes race and are killed at every step. No take may return a buffer that another has returned.",
    },
    "SENTINEL-6": {
      sentence: "A sealed buffer is served whole until it is taken, replaced or invalidated, whoever wrote it.",
      check: "The history must be linearizable against the model, from our own files and from the original's.",
    },
    "SENTINEL-7": {
      sentence: "A waiter returns at once if no ticket is in progress, and otherwise gives up only at its cap.",
      check: "Each miss must agree with the model on whether a ticket is in progress, and on whether it slept.",
    },
    "SENTINEL-8": {
      sentence: "An acknowledged begin, abandon, write, seal, take or invalidation survives a power cut.",
      check: "After a power cut, the history must continue from a state no older than the last such answer.",
    },
    "SENTINEL-9": {
      sentence: "The sentinel comes last: on the disk, it never stands before an older payload or a torn one.",
      check: "The two files are compared after every change to them, and after every power cut.",
    },
    "SENTINEL-10": {
      sentence: "Damage is a miss, the next publish repairs it, and an operation that meets no fault always ends well.",
      check: "Runs start from damaged files too. No error, `busy` or endless loop is accepted without a fault.",
    },
    "SENTINEL-11": {
      sentence: "Only its owner can read a payload, and an acknowledged invalidation leaves no copy of one.",
      check: "Modes are read at the end of every run. After each invalidation, the folder is searched for payloads.",
    },
  },
  crashes: [
    "A write or publish that is in progress, killed or `unconfirmed` may have spent its ticket, and may leave a miss " +
      "where an older buffer was. Begin again.",
    "A killed take has moved the cursor or never will. If it has, the buffer is never served: delivery is at most once.",
    "A killed invalidation has withdrawn the buffer and closed the tickets, or done neither. It may leave the files.",
    "A ticket whose producer died stays in progress until a later ticket publishes or the key is invalidated.",
    "`peek` may show a buffer that is not yet acknowledged, and a power cut may then take it back. Its token is not used again.",
  ],
  assumptions: [...COMMON_ASSUMPTIONS, "Nobody removes a key's ledger or lock while the key is in use."],
  notPromised: [
    "That a payload which the original wrote is served only under its own token. It carries none.",
    "Anything while the original's programs run beside ours on one key. They take no lock, keep their own cursor " +
      "and their own faults, and open no ticket, so a waiter does not see them in progress.",
    "Recalling text that is taken. A take is the moment of delivery, so do slow work before it, not after.",
    "That tokens rise past a ledger that is damaged or removed, if the sentinel is gone too and the clock was set back.",
    "That the cap covers waiting for the lock. A take that finds a buffer waits for that up to its own timeout.",
  ],
  limits: [
    `A payload has at most 16 MiB as stored, and its telemetry at most ${TELEMETRY_DEPTH_LIMIT} levels of nesting.`,
    `A key is any string of at most ${KEY_LIMIT_BYTES} bytes.`,
    `The newest ${OPEN_TICKETS_KEPT} tickets of a key stay open. Older ones are refused as \`superseded\`.`,
    "A sentinel that the original wrote has a token of at most 30 digits.",
    "An invalidation lists the folder once, to find the original's temporary files. No other operation does.",
  ],
  differences: [
    "A producer needs a ticket, and its token is chosen when it begins, not when it seals.",
    "The cursor is kept per key in the ledger. The original's `prefetch_consumed.json` is neither read nor written.",
    "A key that is not plain gets a name with its hash. What the original wrote for it is still served.",
    "`schema` and `session_id` are checked, and a payload needs a `context`.",
    "A failed invalidation is an error, and a successful one also removes temporary files.",
    "A folder with the sticky bit, such as `/tmp`, keeps its mode.",
    "There is no fallback text for a miss. Keep yours under a second key, and invalidate both.",
  ],
  tables: [
    {
      title: "The reasons for a miss",
      columns: ["Reason", "Meaning"],
      rows: [
        ["`absent`", "There is no sentinel."],
        ["`not-newer`", "The token is not above the cursor, or the one that was given."],
        ["`invalidated`", "An invalidation withdrew the buffer, and has not yet removed its files."],
        ["`unsealed`", "The payload is not the one that the sentinel sealed."],
        ["`other-key`", "The original wrote these files for another key that it gives the same name."],
        ["`damaged`", "A file is missing, malformed, over its limit or not a file. `detail` says which, and how."],
      ],
    },
    {
      title: "The name of a key",
      columns: ["Key", "Name"],
      rows: [
        [
          `Plain: 1 to ${PLAIN_KEY_LIMIT_BYTES} bytes of letters, numbers, \`-\`, \`_\` and \`.\`, without \`..\`, in ` +
            "lower case, and unchanged by Unicode normalisation (NFKC) and case folding",
          "The key itself, as in the original.",
        ],
        ["Any other", "Up to 32 characters as a hint, then `~`, then the SHA-256 of the key as a JSON string."],
      ],
    },
  ],
  drawn: ["open", "buffer", "buffer.taken"],
  terms: {
    work: "One producer's turn. It stands for a ticket, and for the text that is published with it.",
    open: "The tickets that are begun and not yet written, oldest first.",
    draft: "Work whose ticket is spent, and which is not yet sealed. Once `stored`, its payload is in place.",
    buffer: "The sealed work, and whether it has been `taken`.",
    store: "The step of a write that replaces the payload.",
    erase: "The step of an invalidation that removes the files. `copies` counts the payloads that it leaves.",
    keepWaiting: "The last look of a `take` that has waited.",
    publishOlder: "A publish by the producer that has the older ticket.",
    "peekNewer, peekPastStart":
      "A peek above the token that the reader saw last, and above the token of the start's buffer.",
  },
} as const satisfies Specification;
