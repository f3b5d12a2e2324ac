/** Holds the checker's blame to what is known: a broken variant's culprit is a step that it changed or wrongly allowed. */
import { isDeepStrictEqual } from "node:util";
import { withScratch } from "../fuzz/disk/folder.js";
import { actorName, bindingOf } from "../fuzz/engine/actors.js";
import { hasEnded, type Process } from "../fuzz/engine/front-end.js";
import { GeneratorProcess } from "../fuzz/engine/generator.js";
import { Simulator, type Run } from "../fuzz/engine/run.js";
import { changes, type Act } from "../fuzz/report/acts.js";
import type { Counterexample } from "../fuzz/report/counterexample.js";
import { isStep, rowsOf, type Row } from "../fuzz/report/trace.js";
import { storyOf, type Story } from "../fuzz/suite/events.js";
import { backEndOf, withVariant, type Suite } from "../fuzz/suite/suite.js";

/** Where a variant's operation parts from what the shipped code does with the same replies. */
interface Departure {
  /** The numbers of the operation's steps in the trace: those that the shipped code makes too, and the rest. */
  readonly shared: readonly number[];
  readonly own: readonly number[];
  /** The call that the shipped code makes next, if it makes one. */
  readonly instead: string | undefined;
}

export interface Flaw {
  /** The first step that the variant changed or wrongly allowed. There is none if it only leaves a step out, or lies. */
  readonly step: number | undefined;
  /** Whether the culprit is such a step or, where there is none, lies in the flawed operation. Undefined without a culprit. */
  readonly isBlamed: boolean | undefined;
}

const outline = (next: Process["next"]): unknown => (hasEnded(next) ? next : next.map((call) => ({ ...call })));

function departureOf(suites: readonly Suite[], run: Run, { history }: Story, at: number): Departure[] {
  const { actor, operation, calls } = history[at] as Story["history"][number];
  const task = history.slice(0, at).filter((other) => other.actor === actor).length;
  const { label } = bindingOf(actorName(actor, actor === run.scenario.actors.length), task, []);
  const backEnd = backEndOf(suites[1] as Suite, run.scenario.start);
  const [shipped, broken] = suites.map(
    (suite) => new GeneratorProcess(() => suite.perform(operation, run.root), parseInt(label, 36), backEnd),
  ) as [GeneratorProcess, GeneratorProcess];
  const made: readonly unknown[] = run.events.filter(({ type }) => type === "call");
  const steps = calls.map((call) => made.indexOf(call) + 1);
  for (let count = 0; count <= calls.length; count++) {
    const { next } = shipped;
    const instead = hasEnded(next) ? undefined : next[0]?.name;
    if (!isDeepStrictEqual(outline(next), outline(broken.next)))
      return [{ shared: steps.slice(0, count), own: steps.slice(count), instead }];
    for (const process of count < calls.length ? [shipped, broken] : []) process.answer(0, calls[count]?.reply);
  }
  return [];
}

export function flawIn(suite: Suite, variant: string, { scenario, culprit }: Counterexample): Flaw {
  const broken = withVariant(suite, variant);
  const [run, sound] = [broken, { ...broken, perform: suite.perform }].map((one) =>
    withScratch((scratch) => new Simulator(one, scratch).run(scenario, "memory")),
  ) as [Run, Run];
  const story = storyOf(run.events);
  const departures = story.history.flatMap((_, at) => departureOf([suite, broken], run, story, at));
  const [rows, soundRows] = [run, sound].map((one) => rowsOf(one).filter(isStep)) as [Row[], Row[]];
  const rowOf = (step: number): Row => rows[step - 1] as Row;
  const isChange = (step: number): boolean => changes(rowOf(step).act as Act);
  const acts = (step: number): boolean => isChange(step) || ["read", "lock"].includes(rowOf(step).act?.action ?? "");
  const isSound = (step: number): boolean =>
    soundRows.some(({ actor, text }) => actor === rowOf(step).actor && text === rowOf(step).text);
  // To remove a staged file in place of renaming it is to leave a change out.
  const takesBack = (step: number, earlier: readonly number[]): boolean => {
    const { action, paths } = rowOf(step).act as Act;
    return action === "remove" && earlier.some((one) => isChange(one) && rowOf(one).act?.paths[0] === paths[0]);
  };

  function isFlawed({ shared, own, instead }: Departure, step: number): boolean {
    const { fault, act } = rowOf(step);
    const isUnsynced = culprit?.cure?.startsWith("sync") === true;
    // A variant that puts a change of its own in the place of a call answers for that, and not for sound steps after it.
    const [first = 0] = own;
    if (own.includes(step))
      return !isSound(step) || isUnsynced || !isChange(first) || isSound(first) || takesBack(first, shared);
    const isUnheeded = fault !== undefined || (act?.refused !== undefined && shared.at(-1) === step);
    return shared.includes(step) && (isUnheeded || (isUnsynced && instead === "fsync"));
  }
  if (culprit && departures.some((one) => isFlawed(one, culprit.step))) return { step: culprit.step, isBlamed: true };
  const step = departures.flatMap(({ own }) => own.find(acts) ?? []).at(-1);
  const isNear = departures.some(({ shared }) => culprit && shared.includes(culprit.step));
  return { step, isBlamed: culprit ? step === undefined && isNear : undefined };
}
