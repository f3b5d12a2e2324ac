import type { View } from "../../fuzz/disk/disk.js";
import { defineSuite, type Breach, type Mismatch } from "../../fuzz/suite/suite.js";
import { CALLS, CORRUPT } from "../../model/hold.js";
import { laws, ranThoughHeld, repeats } from "../../model/hold/laws.js";
import { hold } from "../../spec/hold.js";
import type { Call } from "../../spec/syscalls.js";
import { isOneOf, made, raced, someEntry } from "../stories.js";
import { bind, operations } from "./operations.js";
import { perform } from "./perform.js";
import {
  BEHIND,
  deletes,
  FORMER_REF,
  linesOf,
  LOG,
  NEIGHBOUR_LOOSE,
  oidIn,
  oidOf,
  PACKED,
  pointingTo,
} from "./repository.js";
import { starts } from "./starts.js";
import { model, type Operation, type Result, type State } from "./surroundings.js";
import { variants } from "./variants.js";

const is = isOneOf<Operation>;
const drives = is("begin", "resume");
const runsGit = (command: string) => (call: Call) => call.name === "run" && call.program.args.includes(command);
const startsCall = (call: Call): boolean => call.name === "write" && Buffer.from(call.bytes).includes("started");

function blame({ operation, result, history, states }: Mismatch<State, Operation, Result>): string {
  if (result.unsynced) return "HOLD-9";
  if (states[0]?.lernie && !result.blocked) return "HOLD-12";
  if (operation.op === "linkedSet" || operation.op === "linkedResume") return "HOLD-13";
  if (operation.op === "strangerSet") return "HOLD-10";
  if (operation.op === "twinSet" || (operation.op === "list" && result.mark === states[0]?.mark)) return "HOLD-11";
  if (result.blocked || result.outcome === "leased") return "HOLD-7";
  if (states.some(({ blocked }) => blocked)) return "HOLD-8";
  if (history.some(is("plainSet"))) return "HOLD-4";
  if ("verdicts" in operation) return operation.verdicts.includes("broken") ? "HOLD-3" : "HOLD-6";
  return "HOLD-5";
}

const GIT_LOCK = /(\/refs\/.*\.lock|\/packed-refs\.(lock|new))$/;
const OIDS = new Map<string | null, string>(CALLS.map((call) => [oidOf(call), call]));

function watch(view: View): Breach | null {
  const log = linesOf(view.text(LOG));
  if (repeats(log)) return { invariant: "HOLD-2", detail: `the log reads: ${log.join(", ")}` };
  const held = log.length > 0 ? OIDS.get(oidIn(view)) : null;
  const line = ranThoughHeld(held, log);
  return line === undefined ? null : { invariant: "HOLD-1", detail: `${held} is held, and the log says "${line}"` };
}

function atEnd(view: View, state: State): Breach | null {
  const log = linesOf(view.text(LOG)).join(", ");
  if (log !== state.log.join(", ")) {
    return { invariant: "HOLD-6", detail: `the log reads "${log}", where the model has "${state.log.join(", ")}"` };
  }
  const behind = [...view.snapshot().keys()].filter((path) => path.startsWith(`${BEHIND}/`));
  if (behind.some((path) => view.text(path) !== BEHIND)) {
    return { invariant: "HOLD-13", detail: "what lies behind a link has changed" };
  }
  if (state.others && view.text(NEIGHBOUR_LOOSE) !== pointingTo("t1")) {
    return { invariant: "HOLD-11", detail: "another agent's mark has changed" };
  }
  if (state.blocked) {
    return view.text(`${PACKED}.lock`) === null ? { invariant: "HOLD-8", detail: "another git's lock is gone" } : null;
  }
  const left = [...view.snapshot().keys()].find((path) => GIT_LOCK.test(path));
  return left === undefined ? null : { invariant: "HOLD-7", detail: `${left} is still there` };
}

const suite = defineSuite<State, Operation, Result>({
  spec: hold,
  model,
  starts,
  operations,
  bind,
  perform,
  closing: ["list", "resume", "clear"],
  blame,
  isForeign: ({ op }) => op === "plainSet",
  progress: "HOLD-7",
  durability: "HOLD-9",
  watch,
  atEnd,
  laws: laws as never,
  witnesses: {
    "HOLD-1": someEntry(
      "a driver was killed between clearing the mark and running its call",
      (entry) =>
        drives(entry) && entry.ending === "killed" && made(entry, runsGit("update-ref")) && !made(entry, startsCall),
    ),
    "HOLD-2": { situation: "two drivers overlapped", reached: (story) => raced(story, drives, drives) },
    "HOLD-3": someEntry("a control gave no verdict", ({ result }) => result?.outcome === "control-failed"),
    "HOLD-4": someEntry(
      "a newer mark landed between a clear's look and its delete",
      (entry) => entry.result?.cleared === false && made(entry, runsGit("update-ref")),
    ),
    "HOLD-5": someEntry("a damaged mark was found", ({ result }) => result?.mark === CORRUPT),
    "HOLD-6": {
      situation: "a driver was killed while a call ran, and the next one found no mark",
      reached: ({ history }) =>
        history.some((entry) => entry.ending === "killed" && made(entry, startsCall)) &&
        history.some(({ result }) => result?.outcome === "crashed"),
    },
    "HOLD-7": someEntry(
      "a recovery was killed after it had removed a lock",
      (entry) =>
        entry.ending === "killed" && made(entry, (call) => call.name === "unlink" && call.path.endsWith(".lock")),
    ),
    "HOLD-8": someEntry(
      "a clear met another git's lock",
      (entry) => is("clear")(entry) && entry.result?.blocked === true,
    ),
    "HOLD-9": someEntry(
      "a sync failed after git had changed the ref",
      (entry) =>
        entry.error?.code === "unconfirmed" && entry.calls.some(({ call, fault }) => call.name === "fsync" && fault),
    ),
    "HOLD-10": someEntry("a set was tried in another user's repository", is("strangerSet")),
    "HOLD-11": someEntry("a set was tried for an id that differs only in letter case", is("twinSet")),
    "HOLD-12": someEntry(
      "a change was killed after it had removed a mark of lernie's",
      (entry) => entry.ending === "killed" && made(entry, (call) => deletes(call, FORMER_REF)),
    ),
    "HOLD-13": someEntry("a set met a link in the place of the journal", is("linkedSet")),
  },
  variants,
  faults: ["kill", "error", "sticky-error"],
  sweep: { look: "show" },
  platforms: { "no-addon": {} },
  repeatablePrograms: true,
  actorLimit: 3,
  runs: 20,
});

export default suite;
