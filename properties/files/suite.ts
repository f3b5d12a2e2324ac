import type { Entry } from "../../fuzz/engine/events.js";
import { defineSuite, UsageError, type Mismatch, type Race } from "../../fuzz/suite/suite.js";
import { laws, model, UNUSABLE, type Result, type State } from "../../model/files.js";
import { files } from "../../spec/files.js";
import { cutAfter, isOneOf, made, raced, someEntry, spoiled } from "../stories.js";
import { atEnd, watch } from "./audit.js";
import { oneGroupOf } from "./groups.js";
import type { Form, Operation } from "./operations.js";
import { MISREPORTS, perform } from "./perform.js";
import { CLOSING, onWindows, starts, withoutExchange } from "./starts.js";
import type { System } from "./systems.js";
import { variants } from "./variants.js";

const COMMANDS: Record<string, (label: string) => Operation> = {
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

/** After `@`, a command may name a system, as in `write@large`, or a form of the public function, as in `write@sync`. */
function bind(command: string, label: string): Operation {
  const [name = "", system] = command.split("@");
  const operation = COMMANDS[name]?.(label);
  if (!operation) throw new UsageError(`the suite files has no command named "${command}"`);
  if (system === undefined) return operation;
  return FORMS.includes(system) ? { ...operation, through: system as Form } : { ...operation, on: system as System };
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
  if ("locked" in result || raced(mismatch, is("appendLocked"), () => true)) return "FILES-4";
  const hasSaves = states.some(({ conflicts, tentative }) => conflicts.length > 0 || tentative !== null);
  const miscounts =
    "values" in result && expected.some((one) => "values" in one && one.values.join() === result.values.join());
  const isAlone = history.every((entry) => !is("write")(entry));
  return hasSaves || miscounts || (!isAlone && raced(mismatch, is("write"), is("update"))) ? "FILES-6" : "FILES-3";
}

const exchanges = ({ calls }: Done): number => calls.filter(({ call }) => call.name === "exchange").length;

/** These are left to `--exhaustive`. */
const LONG_RACES: readonly Race[] = [
  { start: "present", actors: [["update"], ["write", "write"]], faults: 1, kinds: ["kill", "error", "power-cut"] },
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
  commands: ["write", "update", "updateNothing", "read"],
  bind: (command, { label }) => bind(command, label),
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
    "FILES-6": someEntry("an update displaced a save and put it back", (entry) => exchanges(entry) > 2),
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
  },
  variants,
  sources: SOURCES,
  runs: 120,
  sweep: {
    rivals: ["write", "update", "appendLocked", "writeLong@trickle", "write@large"],
    recovery: ["update", "updateNothing"],
  },
  platforms: {
    "no-addon": { quick: ["no folder"], adapt: withoutExchange },
    windows: { quick: ["no folder", "leased"], adapt: onWindows },
  },
  races: [
    { start: "present", actors: [["update"], ["write", "write"]], faults: 0, kinds: [], preemptions: 2, quick: true },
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
