/** What went wrong with an operation that met an error, a signal, a kill or a power cut. */
import type { Frame } from "../../suite/events.js";
import { changes, changesData, claims } from "../acts.js";
import { cures, EXPERIMENT_LIMIT, type Experiment, type Inquiry, type Outcome } from "./experiment.js";
import { catcherOf } from "./places.js";
import type { Operation, Step, Timeline } from "./timeline.js";
import { answering, doing, naming, quoted, type Verdict } from "./words.js";

const spoiledIn = ({ steps }: Timeline): Step[] => steps.filter(({ row }) => row.fault).slice(0, EXPERIMENT_LIMIT);

function errnoAt({ row: { fault } }: Step): string | undefined {
  return fault && "errno" in fault ? fault.errno : undefined;
}

const failing = (step: Step): string =>
  step.refused ? `${doing(step)}, with ${errnoAt(step)}` : `${doing(step)} only in part`;

/** An operation reports success although one of its calls has failed. */
export function* ignoredFailure(timeline: Timeline): Inquiry<Verdict | null> {
  for (const step of spoiledIn(timeline)) {
    const { operation, refused, row } = step;
    if (row.fault?.kind === "signal" || operation.last?.ends !== "well") continue;
    const spared = yield { spare: step.number };
    if (!spared?.cured) continue;
    if (!refused) return { step, story: failing(step), cure: ["handle", "check the count, and write the rest"] };
    const story = `${failing(step)}, and its operation still ${answering(operation)}`;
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

const killedBefore = (stop: number): Experiment => ({ stop });

/** What the code does about a failure is worse than to die of it. */
export function* mishandledFault(timeline: Timeline): Inquiry<Verdict | null> {
  for (const step of spoiledIn(timeline)) {
    const { operation, row, number } = step;
    if (!(yield* cures({ spare: number }))) continue;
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
    const story = `${failing(step)}, and its operation ${answering(operation)}`;
    const advice = "leave the files as they were, or say that the change may have been applied";
    return { step, story, cure: ["handle", advice] };
  }
  return null;
}

/** `sequel` is what the operation would have gone on to do. */
function adviceFor(step: Step, cause: string, sequel: Outcome["sequel"] = []): [story: string, advice: string] {
  const [path = ""] = step.paths.slice(-1);
  const onPath = [...step.operation.steps.filter(({ at }) => at > step.at), ...sequel].filter(
    (one) => changes(one) && one.paths[0] === path,
  );
  if ((claims(step) || step.action === "create") && onPath.some(({ action }) => action === "remove")) {
    const advice = "use a lock that the kernel frees, or let the next process take over a dead one's";
    return [`takes the lock ${quoted(path)}, and ${cause} before it is released`, advice];
  }
  const story = `${doing(step)}, and ${cause} before the rest is done`;
  if ([step, ...onPath].some(({ action }) => action === "append"))
    return [story, "write each record with one call, and let recovery drop a last one that is not whole"];
  if (!changesData(step) && !(step.paths.length === 1 && onPath.some(changesData)))
    return [story, "make the change one atomic step, or let recovery finish it"];
  return [story, `write a new file${step.operation.last?.lost ? ", fsync it" : ""} and rename it into place`];
}

function causeOf({ last }: Operation, spoiled: Step | undefined): string {
  const fault = spoiled?.row.fault ?? last?.fault;
  if (fault?.kind === "signal") return `${fault.signal} ends its process`;
  if (spoiled) return `step ${spoiled.number} ${spoiled.refused ? `fails with ${errnoAt(spoiled)}` : "is cut short"}`;
  return fault?.kind === "power-cut" ? "the power fails" : "its process is killed";
}

/** The outermost line of a change that a process makes when it exits early, and not when it runs to its end. */
function listenerIn(exited: Outcome, finished: Outcome): Frame | undefined {
  const [early, usual] = [exited, finished].map(({ sequel = [] }) =>
    sequel.filter(changes).flatMap(({ stack }) => stack?.findLast(({ isOwn, age }) => isOwn && !age) ?? []),
  );
  return early?.findLast((frame) => !usual?.some(({ file, line }) => file === frame.file && line === frame.line));
}

/** An operation is cut short between two changes. The run passes if that comes before the first, and after the last. */
export function* halfDone({ operations }: Timeline): Inquiry<Verdict | null> {
  for (const operation of operations.filter(({ last }) => last && last.ends !== "well")) {
    const spoiled = operation.steps.find(({ row }) => row.fault);
    const last = operation.steps.at(-1);
    if (last === undefined || (operation.last?.ends === "failed" && !spoiled)) continue;
    const hasCut = operation.last?.lost !== undefined;
    const finished = yield spoiled && !hasCut ? { spare: spoiled.number } : { finish: last.number };
    if (!finished?.cured) continue;
    const made = operation.steps.filter(({ number }) => hasCut || number <= (spoiled ?? last).number);
    const step = yield* turningPoint(made, hasCut ? (cutBefore) => ({ cutBefore }) : killedBefore);
    if (step === undefined) continue;
    const [story, advice] = adviceFor(step, causeOf(operation, hasCut ? undefined : spoiled), finished.sequel);
    const exit = operation.last?.fault?.kind === "signal" ? yield { exit: last.number } : undefined;
    const listener = exit?.cured ? listenerIn(exit, finished) : undefined;
    if (listener === undefined)
      return { step, story, cure: ["atomic", advice], related: spoiled && spoiled !== step ? [spoiled] : [] };
    const listening =
      "call `process.exit` on SIGINT and SIGTERM, since a signal alone does not run this listener for `exit`";
    return { step, story, cure: ["handle", listening], stack: [listener] };
  }
  return null;
}
