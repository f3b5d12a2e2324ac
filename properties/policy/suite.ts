import type { View } from "../../fuzz/disk/disk.js";
import type { Entry, Story } from "../../fuzz/engine/events.js";
import { defineSuite, type Breach, type Mismatch } from "../../fuzz/suite/suite.js";
import { entriesOf, model, UNUSABLE, type Operation, type Result, type State } from "../../model/policy.js";
import { policy } from "../../spec/policy.js";
import type { Call } from "../../spec/syscalls.js";
import { cutAfter, made, raced, spoiled } from "../stories.js";
import { contentOf, FILE, perform, TORN } from "./perform.js";
import { atEnd } from "./records.js";
import { MERGES, starts } from "./starts.js";
import { is, variants } from "./variants.js";

type Done = Readonly<Entry<Operation, Result>>;

const isRemoval = ({ operation }: Done): boolean => "wanted" in operation && operation.wanted.length === 0;
const changed = ({ result }: Done): boolean => result !== undefined && "changed" in result && result.changed;
const exchanges = ({ calls }: Done): number => calls.filter(({ call }) => call.name === "exchange").length;
const renamesTo = (suffix: string) => (call: Call) => call.name === "rename" && call.to.endsWith(suffix);
const some = (fits: (entry: Done) => boolean) => (story: Story<Operation, Result>) => story.history.some(fits);

function blame(mismatch: Mismatch<State, Operation, Result>): string {
  if (mismatch.states.some(({ live }) => live === UNUSABLE)) return "POLICY-7";
  if (raced(mismatch, (entry) => is("edit")(entry) || is("save")(entry), is("merge"))) return "POLICY-2";
  const alone = mismatch.faults.length === 0 && !raced(mismatch, is("merge"), is("merge"));
  return alone && mismatch.history.some(isRemoval) ? "POLICY-6" : "POLICY-4";
}

function watch(view: View): Breach | null {
  const text = view.text(FILE);
  if (text !== null) return contentOf(text) === TORN ? { invariant: "POLICY-1", detail: `${FILE} is torn` } : null;
  // The file may be absent only until its first version is in place, so no other name may hold one of the operator's.
  const moved = [...view.snapshot().values()].some((entry) => entry.kind === "file" && entry.content.includes(':s"'));
  return moved ? { invariant: "POLICY-1", detail: `${FILE} is absent` } : null;
}

/** The operator's entries that a state holds, live or not. What has taken a displaced save's place may yet be undone. */
function operatorsIn({ live, displaced, conflicts }: State): string[] {
  const contents = [live === displaced?.by.live ? null : live, displaced?.save ?? null, ...conflicts];
  return contents.flatMap(entriesOf).filter((entry) => entry !== "x" && entry !== "y");
}

export default defineSuite<State, Operation, Result>({
  spec: policy,
  model,
  starts,
  commands: ["assert", "edit"],
  bind(command, { label }) {
    if (command === "edit") return { op: "edit", label };
    if (command === "save") return { op: "save", content: `s+${label}` };
    return command === "read" ? { op: "read" } : MERGES[command as keyof typeof MERGES];
  },
  perform,
  closing: ["read", "remove", "read"],
  blame,
  progress: "POLICY-8",
  durability: "POLICY-5",
  watch,
  atEnd,
  laws: {
    "POLICY-2": (before, { op }, { next }) =>
      op === "save" || operatorsIn(before).every((entry) => operatorsIn(next).includes(entry)),
    "POLICY-3": (before, { op }, outcome) =>
      op !== "commit" ||
      "then" in outcome ||
      outcome.next.log.length > before.log.length === (outcome.next.live !== before.live),
    "POLICY-6": (before, { op }, outcome) =>
      op !== "commit" ||
      "then" in outcome ||
      entriesOf(before.live).every(
        (entry) =>
          entriesOf(outcome.next.live).includes(entry) ||
          (Object.values(before.claims).some(({ added }) => added.includes(entry)) &&
            Object.values(outcome.next.claims).every(({ wanted }) => !wanted.includes(entry))),
      ),
    "POLICY-7": (before, _, { next }) => before.live !== UNUSABLE || next.live === UNUSABLE,
  },
  witnesses: {
    "POLICY-1": {
      situation: "a merge's write was cut short",
      reached: some((entry) => is("merge")(entry) && spoiled(entry, "write")),
    },
    "POLICY-2": {
      situation: "a merge displaced a save, put it back and merged it",
      reached: some((entry) => exchanges(entry) > 2),
    },
    "POLICY-3": {
      situation: "recovery found its lines in the log already",
      reached: some((entry) => made(entry, renamesTo(".jsonl"))),
    },
    "POLICY-4": { situation: "two merges overlapped", reached: (story) => raced(story, is("merge"), is("merge")) },
    "POLICY-5": {
      situation: "the power was cut after a merge was acknowledged",
      reached: (story) => cutAfter(story, is("merge")),
    },
    "POLICY-6": {
      situation: "the last owner to leave removed an entry that another had added",
      reached: some((entry) => isRemoval(entry) && changed(entry) && entry.operation === MERGES.removeBeta),
    },
    "POLICY-7": {
      situation: "a merge met a half-written file",
      reached: some(({ result }) => result !== undefined && "refused" in result),
    },
    "POLICY-8": {
      situation: "a merge was killed with its journal in place",
      reached: some(
        (entry) =>
          entry.ending === "killed" && made(entry, renamesTo(".journal")) && !made(entry, renamesTo(".ledger")),
      ),
    },
    "POLICY-9": {
      situation: "a merge that changed nothing brought the manifest up to date",
      reached: some(
        (entry) => entry.ending === "returned" && !changed(entry) && made(entry, renamesTo("ownership.json")),
      ),
    },
    "POLICY-10": { situation: "a change was logged", reached: some(changed) },
  },
  variants,
  runs: 100,
  actorLimit: 3,
  sweep: { rivals: ["edit", "assertBeta"], recovery: [] },
  races: [
    { start: "editor open", actors: [["assert"], ["save"]], faults: 1, kinds: ["kill", "error", "powerCut"] },
    { start: "editor open", actors: [["assert"], ["save", "save"]], faults: 1, kinds: ["kill"] },
    { start: "present", actors: [["assert"], ["edit"]], faults: 1, kinds: ["kill"] },
    { start: "absent", actors: [["assert"], ["edit"]], faults: 1, kinds: ["kill"] },
    { start: "installed", actors: [["remove"], ["assertBeta"]], faults: 1, kinds: ["kill", "error"] },
    { start: "installed", actors: [["remove"], ["save"]], faults: 1, kinds: ["powerCut"] },
    { start: "present", actors: [["assert", "remove"]], faults: 1, kinds: ["powerCut"] },
    { start: "no exchange", actors: [["assert", "remove"]], faults: 1, kinds: ["kill", "error", "powerCut"] },
    { start: "present", actors: [["assert", "assert"]], faults: 2, kinds: ["kill", "error", "powerCut"] },
  ],
});
