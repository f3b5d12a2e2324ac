/** What went wrong with an operation that met an error or a signal, and went on. */
import { changes, claims, type Act } from "../acts.js";
import { EXPERIMENT_LIMIT, type Experiment, type Inquiry, type Outcome } from "./experiment.js";
import { catcherOf } from "./places.js";
import { hasAnswered, type Step, type Timeline } from "./timeline.js";
import { answering, doing, naming, quoted, type Diagnosis } from "./words.js";

const spoiledIn = ({ steps }: Timeline): Step[] => steps.filter(({ row }) => row.fault).slice(0, EXPERIMENT_LIMIT);

export function errnoAt({ row: { fault } }: Step): string | undefined {
  return fault && "errno" in fault ? fault.errno : undefined;
}

const failing = (step: Step): string =>
  step.refused ? `${doing(step)}, with ${errnoAt(step)}` : `${doing(step)} only in part`;

/** An operation reports success although one of its calls has failed. */
export function* ignoredFailure(timeline: Timeline): Inquiry<Diagnosis | null> {
  for (const step of spoiledIn(timeline)) {
    const { operation, refused, row } = step;
    // No later sync brings back what a failed one has dropped, so to go on is to ignore it.
    const buildsOn = (one: Step): boolean => one.at > step.at && (one.action === "sync" || one.printed === true);
    const goesOn = step.action === "sync" && operation.last?.ends !== "failed" && operation.steps.some(buildsOn);
    if (row.fault?.kind === "signal" || (operation.last?.ends !== "well" && !goesOn)) continue;
    const spared = yield { spare: step.number };
    if (!spared?.cured) continue;
    if (!refused) return { step, story: failing(step), cure: ["handle", "check the count, and write the rest"] };
    const story = `${failing(step)}, and its operation ${hasAnswered(operation) ? `still ${answering(operation)}` : "goes on"}`;
    return { step, story, cure: ["handle", "report the failure"], stack: catcherOf(step, spared.sequel) };
  }
  return null;
}

/** The last of `steps` before which the run could still have been stopped with no harm done. */
export function* turningPoint(steps: readonly Step[], stop: (step: number) => Experiment): Inquiry<Step | undefined> {
  for (const step of steps.filter(changes).slice(-EXPERIMENT_LIMIT).reverse()) {
    const outcome = yield stop(step.number);
    if (outcome === undefined || outcome.cured) return step;
  }
  return undefined;
}

export const killedBefore = (stop: number): Experiment => ({ stop });

export const RELEASE = "release it also when the operation fails";

/** The step makes a name that its operation has not removed, and would have in `sequel`. */
export function isKeptLock(step: Step, sequel: Outcome["sequel"] = []): boolean {
  const frees = (one: Act): boolean => changes(one) && one.action === "remove" && one.paths[0] === step.paths.at(-1);
  const takes = changes(step) && (claims(step) || step.action === "create");
  return takes && sequel.some(frees) && !step.operation.steps.some((one) => one.at > step.at && frees(one));
}

/** What the code does about a failure is worse than to die of it. */
export function* mishandledFault(timeline: Timeline): Inquiry<Diagnosis | null> {
  for (const step of spoiledIn(timeline)) {
    const { operation, row, number } = step;
    const spared = yield { spare: number };
    if (!spared?.cured) continue;
    const after = operation.steps.filter((one) => one.number > number);
    const signal = row.fault?.kind === "signal" ? row.fault.signal : undefined;
    // A signal comes after its step, and kills a process that has no handler.
    if (signal && !after.some(changes)) continue;
    const first = signal ? (after[0] as Step) : step;
    if ((yield { stop: first.number })?.cured === false) continue;
    const harm = yield* turningPoint(after, killedBefore);
    if (signal) {
      const advice = "let a handler undo only what its own process has done";
      const story = `${doing(harm ?? first)}, since ${signal} has arrived after ${naming(step)}`;
      return { step: harm ?? first, story, cure: ["handle", advice], related: [step] };
    }
    const next = harm && operation.steps[operation.steps.indexOf(harm) + 1];
    if (harm && (next === undefined || (yield { stop: next.number })?.cured === false)) {
      const story = `${doing(harm)}, since step ${number} ${failing(step)}`;
      return { step: harm, story, cure: ["handle", "after that failure, stop before this step"], related: [step] };
    }
    const lock = operation.steps.findLast((one) => one.at < step.at && isKeptLock(one, spared.sequel));
    if (lock)
      return {
        step: lock,
        story: `takes the lock ${quoted(lock.paths.at(-1) ?? "")}, and keeps it when step ${number} ${failing(step)}`,
        cure: ["handle", RELEASE],
        related: [step],
      };
    const story = `${failing(step)}, and its operation ${answering(operation)}`;
    const advice = "leave the files as they were, or say that the change may have been applied";
    return { step, story, cure: ["handle", advice] };
  }
  return null;
}
