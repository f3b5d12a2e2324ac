/** What every step of the model must satisfy, by invariant. They hold the model itself to the specification. */
import type { Law as LawOf, Outcome } from "../../spec/model.js";
import { NAMES, UNUSABLE, type Merge, type Operation, type Result, type State, type Target } from "../policy.js";
import { surviving } from "../shared-file.js";
import { isAlike, isDurable, resultOf } from "../steps.js";
import { claimantOf, entriesOf, PARTS, without } from "./ownership.js";

type Law = LawOf<State, Operation, Result>;

/** `taken` are the entries that a merge may treat as its own without a record: those that it claims, and an entry's parts. */
type FileLaw = (before: Target, after: Target, taken: readonly string[]) => boolean;

/** The step is the save that a merge `meets`. */
const isEditors = ({ meets }: Merge, outcome: Outcome<State, Operation, Result>): boolean =>
  meets !== undefined && "then" in outcome && !("meets" in outcome.then);

/** A law for each file, over the steps of merges. */
const ofEachFile =
  (holds: FileLaw): Law =>
  (before, operation, outcome) =>
    operation.op !== "merge" ||
    isEditors(operation, outcome) ||
    NAMES.every((name) => {
      const { next } = outcome;
      const parts = live(next[name]).includes("entry") ? [] : PARTS;
      return holds(before[name], next[name], [...(operation.takes ?? []), ...(before.install?.takes ?? []), ...parts]);
    });

/** Two of an editor's saves trade places, as the last part of deciding a tentative change. */
const givesBack = ({ file: before }: Target, { file: after }: Target): boolean =>
  after.live === before.conflicts.at(-1) && before.live === after.conflicts.at(-1);

/** The same, leaving out the steps that make or decide a tentative change. */
const ofEachChange = (holds: FileLaw): Law =>
  ofEachFile(
    (before, after, taken) =>
      before.file.tentative !== null ||
      after.file.tentative !== null ||
      givesBack(before, after) ||
      holds(before, after, taken),
  );

const live = ({ file }: Target): string[] => entriesOf(file.live);
const saved = ({ file }: Target): string[] => surviving(file).flatMap(entriesOf);
const claimed = ({ claims }: Target, how: "added" | "wanted"): string[] =>
  Object.values(claims).flatMap((claim) => claim[how]);
const changesBut = ({ changes }: Target, owner?: string): number =>
  Object.entries(changes).flatMap(([name, actions]) => (name === owner ? [] : actions)).length;

const isRefused = (outcome: Outcome<State, Operation, Result>): boolean => "refused" in resultOf(outcome);

const inOneProject: Readonly<Record<string, Law>> = {
  /** A file goes only if a merge made it, and nobody else has saved it. The model has no torn files. */
  "POLICY-1": ofEachChange(({ file, made }, after) => after.file.live !== null || [null, made].includes(file.live)),
  /** An entry that no owner added is still live, hidden or in a conflict. */
  "POLICY-2": ofEachFile(
    (before, after, taken) =>
      without(saved(before), [...taken, ...claimed(before, "added"), ...saved(after)]).length === 0,
  ),
  /** A change is on record exactly when the entries change, unless the record is being purged. */
  "POLICY-3": (before, operation, ...rest) =>
    "purges" in operation ||
    ofEachChange((old, now) => changesBut(now) > changesBut(old) === (live(now).join() !== live(old).join()))(
      before,
      operation,
      ...rest,
    ),
  /** A refusal changes no file, and a change that is not tentative is made to the very content that it read. */
  "POLICY-4": (before, operation, outcome) =>
    operation.op !== "merge" ||
    NAMES.every((name) => {
      const [old, now, attempt] = [before[name], outcome.next[name], operation.attempts?.[name]];
      if (isRefused(outcome)) return isAlike(old, now);
      if (typeof attempt !== "object" || isEditors(operation, outcome) || old.file.tentative || now.file.tentative)
        return true;
      return now.file.live === old.file.live || attempt.found === old.file.live;
    }),
  "POLICY-5": (_, { op }, outcome) => op !== "merge" || isRefused(outcome) || isDurable(outcome),
  /** An entry goes only if an owner added it, and none wants it. */
  "POLICY-6": ofEachChange((before, after, taken) =>
    without(live(before), live(after)).every(
      (entry) => [...taken, ...claimed(before, "added")].includes(entry) && !claimed(after, "wanted").includes(entry),
    ),
  ),
  "POLICY-7": ofEachFile((before, after) => before.file.live !== UNUSABLE || after.file.live === UNUSABLE),
  /** A refusal has its cause in a file or a planted record, and never in what a dead merge has left. */
  "POLICY-8": (before, operation, outcome) =>
    operation.op !== "merge" ||
    !isRefused(outcome) ||
    before.isPlanted === true ||
    operation.names.some((name) => before[name].file.live === UNUSABLE),
  /** The model has stamps, and not their digests: when a merge returns, it has one for each file where it has a claim. */
  "POLICY-9": (_, operation, outcome) => {
    if (operation.op !== "merge" || "then" in outcome || isRefused(outcome)) return true;
    const [claimant, { next }] = [claimantOf(operation), outcome];
    return operation.names.every((name) => next[name].stamped[claimant] === claimant in next[name].claims);
  },
  "POLICY-10": ofEachFile(
    (_, { changes }) => without(Object.values(changes).flat(), ["added", "removed"]).length === 0,
  ),
  /** While an install shows in part, no merge gets to its report, and no other owner changes a file. */
  "POLICY-11": (before, operation, outcome) => {
    if (operation.op !== "merge" || operation.report || !before.install?.behind.length) return true;
    const { owner } = before.install;
    const isSpared = (name: (typeof NAMES)[number]): boolean =>
      changesBut(outcome.next[name], owner) === changesBut(before[name], owner);
    return "then" in outcome && !("report" in outcome.then) && NAMES.every(isSpared);
  },
  "POLICY-12": (before, { op }, outcome) =>
    op !== "merge" || !before.isPlanted || (isRefused(outcome) && outcome.next === before),
  /** A write is no editor's save, and only such a save may be hidden by a change that has not read it. */
  "POLICY-14": (before, operation, outcome) =>
    operation.op === "write"
      ? "then" in outcome || !outcome.next[operation.name].file.byEditor
      : NAMES.every(
          (name) => before[name].file.byEditor || before[name].file.tentative || !outcome.next[name].file.tentative,
        ),
};

const isInCopy = (operation: Operation): boolean => "inCopy" in operation;

/** A merge leaves the other project as it is, and in its own, what each other install wants. */
const staysInItsInstall: Law = (before, operation, { next }) => {
  if (operation.op !== "merge") return true;
  if (isInCopy(operation)) return NAMES.every((name) => isAlike(before[name], next[name]));
  const own = [operation, ...(before.install ? [before.install] : [])].map(claimantOf);
  const wishes = ({ claims }: Target): unknown[] =>
    Object.entries(claims).flatMap(([claimant, { wanted }]) => (own.includes(claimant) ? [] : [claimant, wanted]));
  // Deciding a tentative change gives effect to the wish of whoever made it.
  const isKept = (name: (typeof NAMES)[number]): boolean =>
    before[name].file.tentative !== null || isAlike(wishes(before[name]), wishes(next[name]));
  return isAlike(before.copy, next.copy) && NAMES.every(isKept);
};

const inEitherProject =
  (law: Law): Law =>
  (before, operation, outcome, now) =>
    isInCopy(operation) && before.copy && outcome.next.copy
      ? law(before.copy, operation, { ...outcome, next: outcome.next.copy }, now)
      : law(before, operation, outcome, now);

export const laws: Readonly<Record<string, Law>> = {
  ...Object.fromEntries(Object.entries(inOneProject).map(([invariant, law]) => [invariant, inEitherProject(law)])),
  "POLICY-15": staysInItsInstall,
};

/** Why the model cannot state each of the others. */
export const unstated = {
  "POLICY-13": "the model has no modes and no owners",
  "POLICY-16": "the model has no diffs, no repository and no modes",
};
