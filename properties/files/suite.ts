import { toText, type View } from "../../fuzz/disk/disk.js";
import { defineSuite, type Breach, type Mismatch, type Start } from "../../fuzz/suite/suite.js";
import { model, UNUSABLE, type Content, type Operation, type Result, type State } from "../../model/files.js";
import { files } from "../../spec/files.js";
import { cutAfter, isOneOf, made, raced, spoiled } from "../stories.js";
import { contentOf, FILE, perform, textOf, TORN, UNUSABLE_TEXTS } from "./perform.js";
import { variants } from "./variants.js";

const holding = (live: Content | null): State => ({
  live,
  unlocked: false,
  displaced: null,
  conflicts: [],
  cut: false,
});
const present = { state: holding("s"), files: { [FILE]: textOf("s") } };
/** Without plain writes, nothing ignores the lock. */
const LOCKING = ["update", "appendLocked", "read"];

function unusable(text: string): Start<State> {
  return {
    state: holding(UNUSABLE),
    files: { [FILE]: text },
    commands: ["update", "read"],
    closing: ["update", "read"],
  };
}

const is = isOneOf<Operation>;

function blame(mismatch: Mismatch<State, Operation, Result>): string {
  if (mismatch.states.some(({ live }) => live === UNUSABLE)) return "FILES-8";
  if (raced(mismatch, is("appendLocked"), () => true)) return "FILES-4";
  return raced(mismatch, is("write"), is("update")) ? "FILES-6" : "FILES-3";
}

function atEnd(view: View, state: State): Breach | null {
  const entries = [...view.snapshot()];
  const [litter] = entries.filter(([path]) => /\.holdfast\./.test(path) && !/\.(lock|conflict-\d+)$/.test(path));
  if (litter) return { invariant: "FILES-5", detail: `${litter[0]} is still there` };
  const kept = entries.flatMap(([path, entry]) =>
    path.includes(".conflict-") && entry.kind === "file" ? [contentOf(toText(entry.content))] : [],
  );
  const lost = state.conflicts.find((save) => !kept.includes(save));
  if (lost !== undefined) return { invariant: "FILES-6", detail: `the displaced save ${lost} is in no conflict file` };
  if (state.cut || kept.length === state.conflicts.length) return null;
  return { invariant: "FILES-5", detail: `a conflict file is left that holds no displaced save: ${kept.join(", ")}` };
}

/** The labels that a state holds. What an update has put in a save's place may yet be undone, so it does not count. */
const labelsIn = ({ live, displaced, conflicts }: State): string[] =>
  [live === displaced?.by ? null : live, displaced?.save, ...conflicts].flatMap((content) =>
    content ? content.split("+") : [],
  );

export default defineSuite<State, Operation, Result>({
  spec: files,
  model,
  starts: {
    present,
    "no folder": { state: holding(null) },
    locking: { ...present, commands: LOCKING },
    "behind a link": {
      state: holding("s"),
      files: { "real/data.json": textOf("s"), [FILE]: { symlink: "../real/data.json" } },
      commands: ["write", "update"],
    },
    "no exchange": { state: holding(null), lacks: ["exchange", "renameNoReplace"], commands: LOCKING },
    "no links": { state: holding(null), lacks: ["renameNoReplace", "link", "symlink"], commands: ["update"] },
    "not JSON": unusable(UNUSABLE_TEXTS.syntax),
    "long number": unusable(UNUSABLE_TEXTS.number),
  },
  commands: ["write", "update", "updateNothing", "read"],
  bind(command, { label }) {
    if (command === "updateNothing") return { op: "update", label: null };
    return command === "read" ? { op: "read" } : { op: command as "write" | "update" | "appendLocked", label };
  },
  perform,
  closing: ["read", "update", "write", "read"],
  blame,
  progress: "FILES-7",
  durability: "FILES-2",
  watch(view) {
    const text = view.text(FILE);
    return text !== null && contentOf(text) === TORN ? { invariant: "FILES-1", detail: `${FILE} is torn` } : null;
  },
  atEnd,
  laws: {
    "FILES-2": (before, _, outcome) =>
      "then" in outcome || outcome.durable === true || outcome.next.live === before.live,
    "FILES-6": (before, { op }, { next }) =>
      op === "write" || labelsIn(before).every((label) => labelsIn(next).includes(label)),
    "FILES-8": (before, { op }, { next }) => before.live !== UNUSABLE || op === "write" || next.live === UNUSABLE,
  },
  witnesses: {
    "FILES-1": {
      situation: "a write was cut short",
      reached: ({ history }) => history.some((entry) => spoiled(entry, "write")),
    },
    "FILES-2": {
      situation: "the power was cut after a write was acknowledged",
      reached: (story) => cutAfter(story, is("write")),
    },
    "FILES-3": { situation: "two updates overlapped", reached: (story) => raced(story, is("update"), is("update")) },
    "FILES-4": {
      situation: "a waiter gave up on a paused holder",
      reached: ({ history }) => history.some(({ error }) => error?.code === "busy"),
    },
    "FILES-5": {
      situation: "a write removed another's staged file",
      reached: ({ history }) =>
        history.some(
          (entry) => is("write")(entry) && entry.ending === "returned" && made(entry, ({ name }) => name === "unlink"),
        ),
    },
    "FILES-6": {
      situation: "an update displaced a save and put it back",
      reached: ({ history }) =>
        history.some(({ calls }) => calls.filter(({ call }) => call.name === "exchange").length > 2),
    },
    "FILES-7": {
      situation: "a holder was killed",
      reached: ({ history }) =>
        history.some((entry) => entry.ending === "killed" && made(entry, ({ name }) => name === "flock")),
    },
    "FILES-8": {
      situation: "an update met a file that it could not use",
      reached: ({ history }) => history.some(({ result }) => result !== undefined && "refused" in result),
    },
  },
  variants,
  sweep: { recovery: ["write", "update", "updateNothing"] },
  races: [
    { start: "present", actors: [["update"], ["write", "write"]], faults: 1, kinds: ["kill", "error", "powerCut"] },
    { start: "present", actors: [["write"], ["write"]], faults: 2, kinds: ["kill", "error", "shortWrite", "powerCut"] },
    { start: "present", actors: [["update", "update"], ["write"]], faults: 2, kinds: ["kill", "powerCut"] },
    { start: "present", actors: [["update", "update"]], faults: 2, kinds: ["kill", "error", "powerCut"] },
    { start: "no folder", actors: [["update"], ["write"]], faults: 2, kinds: ["kill", "powerCut"] },
    {
      start: "locking",
      actors: [["update"], ["appendLocked"], ["read"]],
      faults: 1,
      kinds: ["kill", "error", "pause"],
    },
  ],
});
