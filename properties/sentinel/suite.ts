import type { View } from "../../fuzz/disk/disk.js";
import type { Entry } from "../../fuzz/suite/events.js";
import { commandOf } from "../../fuzz/suite/commands.js";
import { defineSuite, type Breach, type Mismatch } from "../../fuzz/suite/suite.js";
import { model, unsealed, type Work } from "../../model/sentinel.js";
import { laws } from "../../model/sentinel/laws.js";
import type { Model } from "../../spec/model.js";
import { sentinel } from "../../spec/sentinel.js";
import { unlessExposed, withIntruder } from "../intruder.js";
import { cutAfter, isOneOf, made, raced, someEntry, struckBy } from "../stories.js";
import { NUMBERS, PAYLOAD, SENTINEL, tokenIn, type Bound, type Seen } from "./buffers.js";
import { bind, operations } from "./operations.js";
import { perform } from "./perform.js";
import { probes } from "./probes.js";
import {
  DAMAGED_PAYLOAD,
  neighboursIntact,
  nobodyLetIn,
  onWindows,
  starts,
  unlessPlaced,
  type Setting,
} from "./starts.js";
import { variants } from "./variants.js";

type SentinelEntry = Readonly<Entry<Bound, Seen>>;

const HOUR_MS = 3_600_000;

const is = isOneOf<Bound>;
const takes = is("take", "wait");
const writes = is("write", "publish");
const renamedOnto = (entry: SentinelEntry, path: string): boolean =>
  made(entry, (call) => call.name === "rename" && call.to.endsWith(path));

/** Whether two buffers got tokens that do not rise in the order in which their publishes ended. */
function tokenFailedToRise(history: readonly SentinelEntry[]): boolean {
  const sealed = history.filter(({ result }) => result?.done && result.token).toSorted((a, b) => a.end - b.end);
  const tokens = sealed.map(({ result }) => BigInt(result?.token ?? 0));
  return tokens.some((token, index) => token <= (tokens[index - 1] ?? BigInt(NUMBERS.s)));
}

/** A run's history lacks the operations that made its start, so only the state tells of an invalidation among those. */
function wasInvalidated({ closed }: Setting): boolean {
  // Nothing else closes tickets where there are none.
  return closed !== undefined && (Object.keys(closed).length === 0 || Object.values(closed).includes("invalidated"));
}

/** A buffer that a start has laid out had no ticket. */
const isWithdrawn = (state: Setting, work: Work): boolean =>
  wasInvalidated(state) &&
  state.closed?.[work] !== "superseded" &&
  state.buffer?.work !== work &&
  !unsealed(state).includes(work);

const WAITING = ["inProgress", "slept", "reachedCap"] as const;

function blameRead({ result, expected, history, states }: Mismatch<Setting, Bound, Seen>): string {
  const invalidated =
    history.some(is("invalidate")) || states.some((state) => wasInvalidated(state) && unsealed(state).length === 0);
  const alike = expected.filter(({ served }) => served === result.served);
  // Only the reason for the miss is wrong, as when files went before the ledger said why.
  if (alike.some((one) => WAITING.every((field) => one[field] === undefined || one[field] === result[field])))
    return invalidated ? "SENTINEL-4" : "SENTINEL-6";
  if (alike.length > 0) {
    const keptTicket = result.inProgress && !alike.some(({ inProgress }) => inProgress);
    return invalidated && keptTicket ? "SENTINEL-4" : "SENTINEL-7";
  }
  if (!result.served) return tokenFailedToRise(history) ? "SENTINEL-2" : "SENTINEL-6";
  if (history.some((entry) => takes(entry) && entry.result !== result && entry.result?.served === result.served)) {
    return "SENTINEL-5";
  }
  const work = result.served;
  if (states.some(({ draft }) => draft?.work === work)) return "SENTINEL-1";
  if (history.some(is("invalidate")) || states.some((state) => isWithdrawn(state, work))) return "SENTINEL-4";
  if (states.some(({ buffer }) => buffer?.work === work && buffer.taken)) return "SENTINEL-5";
  // A damaged ledger may have recorded an invalidation, so the begin that repairs it makes one.
  const isRepaired = states.some(({ damaged, leases }) => damaged && leases !== undefined && !(work in leases));
  return isRepaired ? "SENTINEL-4" : "SENTINEL-1";
}

function blame(mismatch: Mismatch<Setting, Bound, Seen>): string {
  const { operation, result, expected, history, states } = mismatch;
  if (operation.exposed) return "SENTINEL-14";
  if (operation.op === "begin" && result.ticket && !result.done) return "SENTINEL-2";
  if (operation.op === "prune") return "SENTINEL-12";
  if (result.served === "n" || (operation.key && result.served === "s")) return "SENTINEL-13";
  if (result.served === "garbled") return "SENTINEL-6";
  if (operation.op === "giveBack") return "SENTINEL-5";
  if (result.served !== undefined) return blameRead(mismatch);
  if (operation.op === "invalidate" || operation.op === "exists") return "SENTINEL-11";
  if (!result.done && history.some(is("prune")))
    return expected.some(({ done }) => done) ? "SENTINEL-12" : "SENTINEL-2";
  if (!result.done) return "SENTINEL-10";
  const isClosed = "work" in operation && states.every(({ closed }) => closed?.[operation.work] === "invalidated");
  return isClosed || history.some(is("invalidate")) ? "SENTINEL-4" : "SENTINEL-3";
}

function watch(view: View): Breach | null {
  const sealed = tokenIn(view.text(SENTINEL));
  // What a start has laid out may be an original's, or an intruder's.
  if (sealed === null || sealed === BigInt(NUMBERS.s)) return null;
  // A power cut during an invalidation may leave no payload at all.
  const payload = view.text(PAYLOAD);
  if (payload !== null && payload !== DAMAGED_PAYLOAD && (tokenIn(payload) ?? 0n) < sealed) {
    return { invariant: "SENTINEL-9", detail: `the sentinel ${sealed} stands before the payload ${payload}` };
  }
  return null;
}

function atEnd(view: View, state: Setting): Breach | null {
  for (const [path, entry] of view.snapshot()) {
    const isOurs = entry.kind === "file" && entry.content.includes('"written_at"');
    if (isOurs && entry.mode & 0o077 && !state.onWindows && !state.shared)
      return { invariant: "SENTINEL-11", detail: `others can read ${path}` };
  }
  return neighboursIntact(view, state) ?? nobodyLetIn(view, state);
}

const suite = defineSuite<Setting, Bound, Seen>({
  spec: sentinel,
  model: withIntruder(model) as Model<Setting, Bound, Seen>,
  starts,
  operations,
  bind,
  perform,
  closing: ["exists", "take", "publish", "begin", "publish", commandOf("peek", { after: "nothing" }), "take"],
  blame,
  isForeign: ({ op }) => op === "swap",
  progress: "SENTINEL-10",
  exclusion: "SENTINEL-5",
  durability: "SENTINEL-8",
  watch,
  atEnd,
  laws: unlessExposed(laws) as never,
  probes,
  witnesses: {
    "SENTINEL-1": someEntry(
      "a reader opened a payload, and then did not serve it",
      (entry) => entry.result?.served === null && made(entry, (call) => "path" in call && call.path.endsWith(PAYLOAD)),
    ),
    "SENTINEL-2": {
      situation: "the clock jumped in a run with an invalidation",
      reached: (story) => struckBy(story, "clock-jump") && story.history.some(is("invalidate")),
    },
    "SENTINEL-3": { situation: "two producers overlapped", reached: (story) => raced(story, writes, writes) },
    "SENTINEL-4": {
      situation: "an invalidation overlapped a producer, which was refused",
      reached: (story) => raced(story, is("invalidate"), (entry) => writes(entry) && entry.result?.done === false),
    },
    "SENTINEL-5": { situation: "two takes overlapped", reached: (story) => raced(story, takes, takes) },
    "SENTINEL-6": someEntry(
      "a write failed, and left the older buffer in place",
      (entry) => writes(entry) && entry.error?.applied === "no",
    ),
    "SENTINEL-7": someEntry(
      "a waiter slept, and was then served",
      ({ result }) => result?.slept === true && typeof result.served === "string",
    ),
    "SENTINEL-8": {
      situation: "the power was cut after a take was acknowledged",
      reached: (story) => cutAfter(story, (entry) => takes(entry) && typeof entry.result?.served === "string"),
    },
    "SENTINEL-9": someEntry(
      "the power was cut just after a sentinel was renamed",
      (entry) => entry.ending === "power-cut" && renamedOnto(entry, SENTINEL),
    ),
    "SENTINEL-10": someEntry(
      "a publish was killed between its payload and its sentinel",
      (entry) => entry.ending === "killed" && renamedOnto(entry, PAYLOAD) && !renamedOnto(entry, SENTINEL),
    ),
    "SENTINEL-11": someEntry(
      "an invalidation removed a payload that a killed producer was staging",
      (entry) =>
        is("invalidate")(entry) && made(entry, (call) => call.name === "unlink" && call.path.includes("/.holdfast.")),
    ),
    "SENTINEL-12": {
      situation: "a producer began while a prune removed its key",
      reached: (story) =>
        raced(story, is("begin"), (entry) => is("prune")(entry) && made(entry, ({ name }) => name === "unlink")),
    },
    "SENTINEL-13": someEntry(
      "an invalidation found another key's staged payload in the folder",
      (entry) =>
        is("invalidate")(entry) &&
        entry.calls.some(({ reply }) => Array.isArray(reply) && reply.some((name: string) => name.endsWith(".tmp.78"))),
    ),
    "SENTINEL-14": {
      situation: "a link was swapped in while root was at work",
      reached: (story) =>
        raced(
          story,
          (entry) => made(entry, ({ name }) => name === "symlink"),
          ({ operation }) => operation.op !== "swap",
        ),
    },
    "SENTINEL-15": someEntry("another user's file was replaced", (entry) =>
      made(entry, ({ name }) => name === "fchown"),
    ),
  },
  variants,
  // The sentinel makes the same calls without the addon, and one start is on Windows already.
  platforms: {
    "no-addon": { quick: [], adapt: unlessPlaced },
    windows: { quick: [], adapt: onWindows },
  },
  sweep: { look: "peek" },
  clockJumpsMs: [-2 * HOUR_MS, 2 * HOUR_MS],
  runs: 80,
});

export default suite;
