import { defineSuite, type Binding, type Mismatch, type Start } from "../../fuzz/suite/suite.js";
import { model, TORN, type Note, type Operation, type Result, type State } from "../../model/mailbox.js";
import { mailbox, RECEIPTS_KEPT } from "../../spec/mailbox.js";
import { cutAfter, isOneOf, made, raced, someEntry, spoiled } from "../stories.js";
import { CLAIM, ID, LIVE, textOf } from "./notes.js";
import { perform } from "./perform.js";
import { variants } from "./variants.js";

const holding = (...pending: Note[]): State => ({ pending, receipt: null });
const OURS = ["post", "replace", "merge", "read", "consume", "consumeStale", "receipt", "clear"];
const stranded = { state: holding("s"), files: { [CLAIM]: textOf("s") } };

const receiptPath = (index: number): string =>
  `steer/.holdfast.${ID}.json.receipts-v1/${String(index + 1).padStart(12, "0")}`;
const receiptsFull: Start<State> = {
  state: { pending: ["s"], receipt: { note: "r", consumer: null } },
  files: {
    [LIVE]: textOf("s"),
    ...Object.fromEntries(Array.from({ length: RECEIPTS_KEPT }, (_, index) => [receiptPath(index), textOf("r")])),
  },
  commands: ["consume", "receipt"],
};

/** A consume expects the note that its actor read last, or else the one that most starts hold. */
function bind(command: string, { label, actor, seen }: Binding<Result>): Operation {
  const [, op = command, stale] = /^(\w+?)(Stale)?$/.exec(command) ?? [];
  if (op === "post" || op === "replace" || op === "merge" || op === "land") return { op, note: label };
  if (op !== "consume" && op !== "steerConsume") return { op: op as "read" };
  const expect = stale ? "old" : (seen.findLast(({ note }) => note)?.note ?? "s");
  return { op, expect, consumer: op === "consume" ? actor : null };
}

const is = isOneOf<Operation>;
const consumes = is("consume", "steerConsume");
const partsOf = (note: Note | null | undefined): string[] => note?.split("+") ?? [];

function blame({ operation, result, history, states }: Mismatch<State, Operation, Result>): string {
  if (result.note === TORN) return "MAILBOX-8";
  if (operation.op === "receipt") return "MAILBOX-5";
  const seen = partsOf("expect" in operation && result.consumed ? operation.expect : result.note);
  const taken = history.flatMap((entry) =>
    "expect" in entry.operation && entry.result?.consumed && entry.result !== result
      ? partsOf(entry.operation.expect)
      : [],
  );
  if (seen.some((part) => taken.includes(part))) return "MAILBOX-1";
  if (result.halted) return "MAILBOX-6";
  const isBack = seen.some((part) => !states.some(({ pending }) => pending.flatMap(partsOf).includes(part)));
  const wasCleared = history.some((entry) => entry.result?.cleared !== undefined);
  if (operation.op === "clear" || (isBack && wasCleared)) return "MAILBOX-9";
  if (result.consumed) return "MAILBOX-3";
  return result.posted || (operation.op === "post" && !history.some(consumes)) ? "MAILBOX-4" : "MAILBOX-2";
}

const pendingParts = ({ pending }: State): string[] => pending.flatMap(partsOf);

export default defineSuite<State, Operation, Result>({
  spec: mailbox,
  model,
  starts: {
    pending: { state: holding("s"), files: { [LIVE]: textOf("s") } },
    "no folder": { state: holding() },
    stranded,
    "stranded behind a note": { state: holding("s", "t"), files: { [CLAIM]: textOf("s"), [LIVE]: textOf("t") } },
    // Here and on the two poorer filesystems, `land` could not tell what it overwrote.
    "one note under both names": {
      state: holding("s"),
      files: { [CLAIM]: textOf("s"), [LIVE]: { unsyncedLink: CLAIM } },
      commands: [...OURS, "steerRead"],
    },
    "links only": { ...stranded, lacks: ["renameNoReplace", "exchange"], commands: [...OURS, "steerRead"] },
    "no links": {
      ...stranded,
      lacks: ["renameNoReplace", "exchange", "link"],
      commands: ["replace", "read", "consume", "clear"],
      closing: ["read", "consume", "receipt", "replace", "read"],
    },
    "unsynced note": {
      state: { ...holding("s"), unsynced: "s" },
      files: { [LIVE]: { unsynced: textOf("s") } },
      commands: ["read", "consume", "receipt"],
    },
    "receipts full": receiptsFull,
  },
  commands: [...OURS, "land", "steerRead", "steerConsume"],
  bind,
  perform,
  closing: ["receipt", "read", "consume", "read", "consume", "post", "read"],
  blame,
  progress: "MAILBOX-6",
  durability: "MAILBOX-7",
  laws: {
    "MAILBOX-1": (_, __, { next }) => !partsOf(next.receipt?.note).some((part) => pendingParts(next).includes(part)),
    "MAILBOX-2": (before, { op }, { next }) =>
      ["replace", "land", "clear", "clearRest"].includes(op) ||
      pendingParts(before).every((part) => [...pendingParts(next), ...partsOf(next.receipt?.note)].includes(part)),
    "MAILBOX-3": (before, operation, { next }) =>
      !("expect" in operation) ||
      before.pending.every((note) => note === operation.expect || next.pending.includes(note)),
    "MAILBOX-5": (before, _, outcome) =>
      (outcome.next.receipt !== before.receipt) === ("result" in outcome && outcome.result.consumed === true),
    "MAILBOX-7": (before, _, outcome) => "then" in outcome || outcome.durable === true || outcome.next === before,
    "MAILBOX-9": (_, __, outcome) =>
      "then" in outcome || outcome.result.cleared === undefined || outcome.next.pending.length === 0,
  },
  witnesses: {
    "MAILBOX-1": { situation: "two consumes overlapped", reached: (story) => raced(story, consumes, consumes) },
    "MAILBOX-2": someEntry(
      "putting a claim back failed",
      (entry) => !is("post", "land")(entry) && spoiled(entry, "renameNoReplace"),
    ),
    "MAILBOX-3": someEntry(
      "a consume claimed a note that had just landed",
      (entry) => entry.result?.consumed === false && made(entry, ({ name }) => name === "rename"),
    ),
    "MAILBOX-4": {
      situation: "a note landed during a merge",
      reached: (story) => raced(story, is("merge"), is("land")),
    },
    "MAILBOX-5": someEntry(
      "a consumer was killed after it had won",
      (entry) =>
        entry.ending === "killed" && made(entry, (call) => call.name === "rename" && call.to.includes("receipts")),
    ),
    "MAILBOX-6": someEntry(
      "recovery was killed between its link and its unlink",
      (entry) =>
        entry.ending === "killed" &&
        made(entry, ({ name }) => name === "link") &&
        !made(entry, ({ name }) => name === "unlink"),
    ),
    "MAILBOX-7": {
      situation: "the power was cut after a consume was acknowledged",
      reached: (story) => cutAfter(story, ({ result }) => result?.consumed === true),
    },
    "MAILBOX-8": someEntry(
      "the write of a note was cut short",
      (entry) => !is("land")(entry) && spoiled(entry, "write"),
    ),
    "MAILBOX-9": { situation: "a clear overlapped a consume", reached: (story) => raced(story, is("clear"), consumes) },
  },
  variants,
  races: [
    { start: "pending", actors: [["read", "consume"], ["merge"], ["land"]], faults: 1, kinds: ["kill", "error"] },
    { start: "pending", actors: [["consume"], ["consume"], ["land"]], faults: 1, kinds: ["kill", "error"] },
    { start: "stranded", actors: [["read", "consume"], ["clear"], ["post"]], faults: 1, kinds: ["kill", "error"] },
    {
      start: "stranded",
      actors: [["steerRead", "steerConsume"], ["replace"], ["land"]],
      faults: 1,
      kinds: ["kill", "error"],
    },
    { start: "pending", actors: [["consume", "receipt"], ["land"]], faults: 2, kinds: ["kill", "error", "powerCut"] },
    { start: "pending", actors: [["read", "consume"], ["merge"]], faults: 2, kinds: ["kill", "error", "powerCut"] },
    {
      start: "no folder",
      actors: [["post"], ["merge", "read"]],
      faults: 2,
      kinds: ["kill", "error", "shortWrite", "powerCut"],
    },
    {
      start: "links only",
      actors: [
        ["read", "consume"],
        ["clear", "post"],
      ],
      faults: 2,
      kinds: ["kill", "error", "powerCut"],
    },
  ],
  sweep: {
    rivals: ["merge", "read", "consume", "clear", "land"],
    recovery: ["replace", "merge", "read", "consume", "clear"],
  },
  // The mailbox decides nothing by the clock, and a still clock keeps each note's bytes predictable.
  pauseMs: 0,
  runs: 2000,
});
