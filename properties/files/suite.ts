import type { Entry } from "../../fuzz/suite/events.js";
import { defineSuite, type Mismatch } from "../../fuzz/suite/suite.js";
import { model as fileModel, UNUSABLE, type State } from "../../model/files.js";
import { laws } from "../../model/files/laws.js";
import { files } from "../../spec/files.js";
import type { Model } from "../../spec/model.js";
import { cutAfter, isOneOf, made, raced, someEntry, spoiled } from "../stories.js";
import { atEnd, watch } from "./audit.js";
import { bind, operations, type Answer, type Bound } from "./operations.js";
import { MISREPORTS, MODULE, perform } from "./perform.js";
import { witnesses as runtimeWitnesses } from "./runtime/perform.js";
import { CLOSING, onWindows, starts, withoutExchange } from "./starts.js";
import { variants } from "./variants.js";

/** The calls of one process are held to `model/runtime.ts` as they run. */
const model: Model<State, Bound, Answer> = {
  step: (state, operation, now) =>
    operation.op === "tasks" ? [{ next: state, result: { broken: null } }] : fileModel.step(state, operation, now),
};

const is = isOneOf<Bound>;
type Done = Readonly<Entry<Bound, Answer>>;

const updates = is("update", "together");

function blame(mismatch: Mismatch<State, Bound, Answer>): string {
  const { operation, result, expected, states, history } = mismatch;
  if ("broken" in result) return result.broken ?? "FILES-7";
  if ("content" in result && (result.content === MISREPORTS.exposed || result.content === MISREPORTS.mode))
    return "FILES-9";
  if (operation.unawaited || states.some(({ live }) => live === UNUSABLE)) return "FILES-8";
  if (operation.op === "writeFailing") return "FILES-1";
  if (("busy" in result || "locked" in result) && raced(mismatch, is("isLocked"), () => true)) return "FILES-12";
  if ("busy" in result) return "FILES-7";
  if ("locked" in result || raced(mismatch, is("appendLocked"), () => true)) return "FILES-4";
  const hasSaves = states.some(({ conflicts, tentative }) => conflicts.length > 0 || tentative !== null);
  const misreports =
    "values" in result && expected.some((one) => "values" in one && one.values.join() === result.values.join());
  const meets = history.some((entry) => "meets" in entry.operation);
  if (hasSaves || misreports || meets || raced(mismatch, is("save"), updates)) return "FILES-6";
  return raced(mismatch, is("write"), updates) ? "FILES-11" : "FILES-3";
}

const exchanges = ({ calls }: Done): number => calls.filter(({ call }) => call.name === "exchange").length;

const suite = defineSuite<State, Bound, Answer>({
  spec: files,
  model,
  starts,
  operations,
  bind,
  perform,
  closing: CLOSING,
  blame,
  isForeign: ({ op }) => op === "save" || op === "appendLine",
  progress: "FILES-7",
  durability: "FILES-2",
  exclusion: "FILES-4",
  watch,
  atEnd,
  laws: laws as never,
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
      reached: (story) => raced(story, ({ operation }) => "tries" in operation, is("isLocked")),
    },
    ...runtimeWitnesses,
  },
  variants,
  sources: ["./", "../durable/"].map((folder) => new URL(folder, MODULE)),
  runs: 200,
  actorLimit: 3,
  sweep: { look: "read" },
  platforms: {
    // The start "no exchange" is the default check's run without the addon.
    "no-addon": { adapt: withoutExchange },
    windows: { quick: ["no exchange", "no folder"], adapt: onWindows },
  },
});

export default suite;
