import { UsageError } from "../../fuzz/base/errors.js";
import type { Entry } from "../../fuzz/suite/events.js";
import { defineSuite, type Mismatch, type Race } from "../../fuzz/suite/suite.js";
import { laws, model, UNUSABLE, type Result, type State } from "../../model/files.js";
import { files } from "../../spec/files.js";
import { cutAfter, isOneOf, made, raced, someEntry, spoiled } from "../stories.js";
import { atEnd, watch } from "./audit.js";
import { oneGroupOf } from "./groups.js";
import type { Form, Operation } from "./operations.js";
import { MISREPORTS, perform } from "./perform.js";
import { CLOSING, COMMANDS, onWindows, starts, withoutExchange } from "./starts.js";
import type { System } from "./systems.js";
import { userNamed } from "./users.js";
import { variants } from "./variants.js";

const OPERATIONS: Record<string, (label: string, actor: string) => Operation> = {
  save: (label) => ({ op: "save", label }),
  appendLine: (label) => ({ op: "appendLine", label }),
  updateLog: (label) => ({ op: "updateLog", label }),
  plant: () => ({ op: "plant" }),
  // Only one actor tries the lock, so nothing but a question could make it fail.
  try: (_, actor) => ({ op: "isLocked", by: actor === "A" ? "trying" : "unheeded" }),
  ask: () => ({ op: "isLocked", by: "unheeded" }),
  read: () => ({ op: "read" }),
  isLocked: () => ({ op: "isLocked" }),
  hold: () => ({ op: "hold" }),
  write: (label) => ({ op: "write", label }),
  writeLong: (label) => ({ op: "write", label: `long+${label}` }),
  writeHuge: (label) => ({ op: "write", label: `huge+${label}` }),
  writeStream: (label) => ({ op: "write", label, by: "stream" }),
  writeLater: (label) => ({ op: "write", label, by: "waiting" }),
  writeFailing: () => ({ op: "writeFailing" }),
  appendLocked: (label) => ({ op: "appendLocked", label }),
  update: (label) => ({ op: "update", edits: [label] }),
  updateText: (label) => ({ op: "update", edits: [label], by: "text" }),
  updateNothing: () => ({ op: "update", edits: [null] }),
  updateUnawaited: () => ({ op: "update", edits: [false], by: "promise" }),
  updateMode: () => ({ op: "update", edits: [null], by: "mode" }),
  updatePair: (label) => ({ op: "update", edits: oneGroupOf(label, `${label}é`) }),
  updateGroup: (label) => ({ op: "update", edits: oneGroupOf(label, false, null, `${label}é`) }),
};

const FORMS: readonly string[] = ["async", "sync", "process"] satisfies Form[];

function qualified(operation: Operation, word: string, actor: string): Operation {
  const uid = userNamed(word, actor);
  if (uid !== undefined) return { ...operation, uid };
  if (word === "sticky") return { ...operation, amongStrangers: true };
  return FORMS.includes(word) ? { ...operation, through: word as Form } : { ...operation, on: word as System };
}

/** After each `@`, a command names a system (`write@large`), a user (`write@root`) or a public form (`write@sync`). */
function bind(command: string, label: string, actor: string): Operation {
  const [name = "", ...words] = command.split("@");
  const operation = OPERATIONS[name]?.(label, actor);
  if (!operation) throw new UsageError(`the suite files has no command named "${command}"`);
  return words.reduce((one, word) => qualified(one, word, actor), operation);
}

const is = isOneOf<Operation>;
type Done = Readonly<Entry<Operation, Result>>;

function blame(mismatch: Mismatch<State, Operation, Result>): string {
  const { operation, result, expected, states, history } = mismatch;
  if ("content" in result && (result.content === MISREPORTS.exposed || result.content === MISREPORTS.mode))
    return "FILES-9";
  if ("content" in result && result.content === MISREPORTS.guard) return "FILES-6";
  if (operation.by === "promise" || states.some(({ live }) => live === UNUSABLE)) return "FILES-8";
  if (operation.op === "writeFailing") return "FILES-1";
  if (history.every(is("isLocked"))) return "FILES-12";
  if ("locked" in result || raced(mismatch, is("appendLocked"), () => true)) return "FILES-4";
  const hasSaves = states.some(({ conflicts, tentative }) => conflicts.length > 0 || tentative !== null);
  const miscounts =
    "values" in result && expected.some((one) => "values" in one && one.values.join() === result.values.join());
  if (hasSaves || miscounts || raced(mismatch, is("save"), is("update"))) return "FILES-6";
  return raced(mismatch, is("write"), is("update")) ? "FILES-11" : "FILES-3";
}

const exchanges = ({ calls }: Done): number => calls.filter(({ call }) => call.name === "exchange").length;

/** These are left to `--exhaustive`. */
const LONG_RACES: readonly Race[] = [
  { start: "present", actors: [["update"], ["save", "save"]], faults: 1, kinds: ["kill", "error", "power-cut"] },
  { start: "no exchange", actors: [["updateText"], ["write"]], faults: 0, kinds: [] },
  { start: "a team's folder", actors: [["update@member@large"], ["write@member@large"]], faults: 0, kinds: [] },
  { start: "a log", actors: [["updateLog"], ["appendLine", "appendLine"]], faults: 1, kinds: ["kill"] },
  { start: "present", actors: [["update"], ["write"], ["read"]], faults: 0, kinds: [] },
  { start: "no exchange", actors: [["updateText"], ["writeStream"]], faults: 1, kinds: ["kill"] },
  { start: "large folder", actors: [["updateText@large"], ["write@large"]], faults: 1, kinds: ["kill"] },
  { start: "present", actors: [["write"], ["write"]], faults: 2, kinds: ["kill", "error", "short-write", "power-cut"] },
  { start: "present", actors: [["update", "update"], ["write"]], faults: 2, kinds: ["kill", "power-cut"] },
  { start: "present", actors: [["update", "update"]], faults: 2, kinds: ["kill", "error", "power-cut"] },
  { start: "no folder", actors: [["update"], ["write"]], faults: 2, kinds: ["kill", "power-cut"] },
  { start: "locking", actors: [["update"], ["appendLocked"], ["read"]], faults: 1, kinds: ["kill", "error", "pause"] },
  {
    start: "large folder",
    actors: [["write@large"], ["write@large"]],
    faults: 1,
    kinds: ["kill", "error", "power-cut"],
  },
  { start: "groups", actors: [["updateGroup"], ["updateNothing"]], faults: 2, kinds: ["kill", "power-cut"] },
];

/** Through the loader, so that under `--impl` these are the copy's folders. */
const SOURCES = ["../../impl/files/index.js", "../../impl/durable/write.js"].map(
  (file) => new URL(".", import.meta.resolve(file)),
);

const suite = defineSuite<State, Operation, Result>({
  spec: files,
  model,
  starts,
  commands: COMMANDS,
  bind: (command, { label, actor }) => bind(command, label, actor),
  perform,
  closing: CLOSING,
  blame,
  progress: "FILES-7",
  durability: "FILES-2",
  exclusion: "FILES-4",
  watch,
  atEnd,
  laws,
  witnesses: {
    "FILES-1": someEntry("a write was cut short", (entry) => spoiled(entry, "write")),
    "FILES-2": {
      situation: "the power was cut after a write was acknowledged",
      reached: (story) => cutAfter(story, is("write")),
    },
    "FILES-3": { situation: "two updates overlapped", reached: (story) => raced(story, is("update"), is("update")) },
    "FILES-4": someEntry("a waiter gave up on a paused holder", ({ error }) => error?.code === "busy"),
    "FILES-5": someEntry(
      "a write removed another's staged file",
      (entry) => is("write")(entry) && entry.ending === "returned" && made(entry, ({ name }) => name === "unlink"),
    ),
    "FILES-6": someEntry("an update displaced a save and put it back", (entry) => exchanges(entry) > 1),
    "FILES-7": someEntry(
      "a holder was killed",
      (entry) => entry.ending === "killed" && made(entry, ({ name }) => name === "flock"),
    ),
    "FILES-8": someEntry(
      "an update met a file or a value that it could not use",
      (entry) => is("update")(entry) && entry.result !== undefined && "refused" in entry.result,
    ),
    "FILES-9": someEntry(
      "a private file with an ACL was replaced",
      ({ operation, ending }) => operation.on === "acl" && ending === "returned" && operation.op !== "read",
    ),
    "FILES-10": someEntry(
      "root refused what a stranger had planted",
      (entry) =>
        entry.operation.uid === 0 &&
        entry.result !== undefined &&
        "refused" in entry.result &&
        made(entry, ({ name }) => name === "flock"),
    ),
    "FILES-11": someEntry(
      "an update removed the file that a write had announced",
      (entry) => is("update")(entry) && made(entry, (call) => call.name === "unlink" && call.path.includes(".tmp-")),
    ),
    "FILES-12": {
      situation: "the lock was tried while another caller asked about it",
      reached: (story) => raced(story, ({ operation }) => operation.by === "trying", is("isLocked")),
    },
  },
  variants,
  sources: SOURCES,
  runs: 120,
  sweep: {
    rivals: [
      "write",
      "save",
      "plant",
      "isLocked",
      "updateLog",
      "update",
      "appendLocked",
      "writeLong@trickle",
      "write@large",
    ],
    recovery: ["update", "updateNothing"],
  },
  platforms: {
    "no-addon": { quick: ["no folder"], adapt: withoutExchange },
    windows: { quick: ["no folder", "leased"], adapt: onWindows },
  },
  races: [
    { start: "present", actors: [["update"], ["save", "save"]], faults: 0, kinds: [], preemptions: 2, quick: true },
    { start: "no exchange", actors: [["updateText"], ["write"]], faults: 0, kinds: [], preemptions: 2, quick: true },
    { start: "trying", actors: [["try"], ["ask"]], faults: 0, kinds: [], quick: true },
    { start: "present", actors: [["writeStream"], ["write"]], faults: 0, kinds: [], quick: true },
    {
      start: "present",
      actors: [["update"], ["updateNothing"]],
      faults: 1,
      kinds: ["power-cut"],
      preemptions: 1,
      quick: true,
    },
    {
      start: "public updates",
      actors: [["updatePair@async"], ["update"]],
      faults: 0,
      kinds: [],
      preemptions: 1,
      quick: true,
    },
    ...LONG_RACES.map((race) => ({ ...race, quick: false })),
  ],
});

export default suite;
