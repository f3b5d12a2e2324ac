import { commandOf } from "../../fuzz/suite/commands.js";
import { defineSuite, type Mismatch } from "../../fuzz/suite/suite.js";
import { modelWith, partsOf, TORN, type Note, type Result } from "../../model/mailbox.js";
import { laws } from "../../model/mailbox/laws.js";
import { mailbox, RECEIPTS_KEPT } from "../../spec/mailbox.js";
import type { Model } from "../../spec/model.js";
import { unlessExposed, withIntruder } from "../intruder.js";
import { cutAfter, isOneOf, made, raced, someEntry, spoiled } from "../stories.js";
import { briefly, CLAIM, LIVE, shaOf } from "./notes.js";
import { bind, operations, type Bound } from "./operations.js";
import { perform } from "./perform.js";
import { probes } from "./probes.js";
import {
  neighboursIntact,
  nobodyLetIn,
  nothingLeft,
  onWindows,
  starts,
  withoutExchange,
  type Setting,
} from "./starts.js";
import { variants } from "./variants.js";

const is = isOneOf<Bound>;
const consumes = is("consume", "steerConsume");

const isNeighbours = (note: Note | null | undefined): boolean => /^n\d/.test(note ?? "");

function blame({ operation, result, expected, history, states }: Mismatch<Setting, Bound, Result>): string {
  if (operation.exposed) return "MAILBOX-14";
  if (result.note === TORN) return "MAILBOX-8";
  if (isNeighbours(result.note) || (states[0]?.neighbours && result.reason === "changed")) return "MAILBOX-10";
  const isConsumed = (note: Note | null | undefined): boolean =>
    states.every(({ receipts }) => receipts.some((receipt) => receipt.note === note));
  if (operation.op === "read" && isConsumed(result.note)) return "MAILBOX-1";
  if (operation.op === "list")
    return result.listed && states.every(({ pending, receipts }) => pending.length === 0 && receipts.length > 0)
      ? "MAILBOX-1"
      : "MAILBOX-12";
  if (operation.op === "wait" && expected.some(({ note }) => note === result.note)) return "MAILBOX-11";
  if (operation.op === "prune" || (operation.op === "receipt" && history.some(is("prune")))) return "MAILBOX-13";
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

const suite = defineSuite<Setting, Bound, Result>({
  spec: mailbox,
  model: withIntruder(modelWith((note) => briefly(shaOf(note)))) as Model<Setting, Bound, Result>,
  starts,
  operations,
  bind,
  perform,
  closing: [
    "receipt",
    "read",
    "consume",
    commandOf("receipt", { back: RECEIPTS_KEPT }),
    "read",
    "consume",
    "post",
    "read",
  ],
  blame,
  isForeign: ({ op }) => op === "land" || op === "swap",
  progress: "MAILBOX-6",
  exclusion: "MAILBOX-1",
  durability: "MAILBOX-7",
  atEnd: (view, state) => neighboursIntact(view, state) ?? nothingLeft(view, state) ?? nobodyLetIn(view, state),
  laws: unlessExposed(laws) as never,
  probes,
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
        entry.ending === "killed" &&
        made(entry, (call) => call.name === "rename" && call.path.endsWith(CLAIM) && !call.to.endsWith(LIVE)),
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
    "MAILBOX-10": someEntry(
      "a note was consumed under another name, because its own belonged to a neighbour",
      (entry) =>
        entry.result?.consumed === true &&
        entry.operation.id === undefined &&
        !made(entry, (call) => call.name === "rename" && call.path.includes(LIVE)),
    ),
    "MAILBOX-11": someEntry("a reader slept, and then found a note", ({ result }) => !!result?.slept && !!result.note),
    "MAILBOX-12": { situation: "a list overlapped a consume", reached: (story) => raced(story, is("list"), consumes) },
    "MAILBOX-13": someEntry(
      "a prune was killed while it deleted receipts",
      (entry) =>
        is("prune")(entry) &&
        entry.ending === "killed" &&
        made(entry, ({ name }) => name === "rename") &&
        made(entry, ({ name }) => name === "unlink"),
    ),
    "MAILBOX-14": {
      situation: "a link was swapped in while root was at work",
      reached: (story) =>
        raced(
          story,
          (entry) => made(entry, ({ name }) => name === "symlink"),
          ({ operation }) => operation.op !== "swap",
        ),
    },
    "MAILBOX-15": someEntry("another user's note was replaced", (entry) =>
      made(entry, ({ name }) => name === "fchown"),
    ),
  },
  variants,
  // The start "links only" is the default check's run without the addon, and two starts are on Windows already.
  platforms: {
    "no-addon": { quick: [], adapt: withoutExchange },
    windows: { quick: [], adapt: onWindows },
    ordered: { quick: [] },
  },
  sweep: { look: "read" },
  // The mailbox decides nothing by the clock, and a still clock keeps each note's bytes predictable.
  pauseMs: 0,
  runs: 200,
});

export default suite;
