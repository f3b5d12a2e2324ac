/** An operation is cut short between two changes. The run passes if that comes before the first, and after the last. */
import type { Frame } from "../../suite/events.js";
import { changes, changesData, type Act } from "../acts.js";
import { cures, type Inquiry, type Outcome } from "./experiment.js";
import { errnoAt, isKeptLock, killedBefore, RELEASE, turningPoint } from "./faults.js";
import type { TracedOperation, Step, Timeline } from "./timeline.js";
import { doing, quoted, type Diagnosis } from "./words.js";

function causeOf({ last }: TracedOperation, spoiled: Step | undefined): string {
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

/** `from` is the operation's last step, or the one that failed, and `sequel` what would have followed it. */
function* diagnose(step: Step, cause: string, from: Step, sequel: readonly Act[]): Inquiry<Diagnosis> {
  const { operation } = step;
  const [path = "", hasCut] = [step.paths.at(-1), operation.last?.lost !== undefined];
  if (isKeptLock(step, sequel)) {
    const story = `takes the lock ${quoted(path)}, and ${cause} before it is released`;
    const advice = "use a lock that the kernel frees, or let the next process take over a dead one's";
    return { step, story, cure: operation.last?.ends === "failed" ? ["handle", RELEASE] : ["atomic", advice] };
  }
  // A step that met the fault is still to be done.
  const isOwed = from.row.fault !== undefined && from.row.fault.kind !== "signal";
  const rest: Act[] = [{ action: isOwed ? from.action : "other", paths: from.paths }, ...sequel];
  const fills = (one: Act): boolean => changes(one) && changesData(one) && one.paths[0] === path;
  const filled = rest.findLastIndex(fills) + 1;
  const others = rest.slice(filled).filter(changes);
  // Advice about one file holds only if nothing else need be done once that file is whole.
  const isAlone = filled > 0 && (others.length === 0 || (yield* cures({ resume: from.number, steps: filled, hasCut })));
  if (isAlone || (others.length === 0 && changesData(step))) {
    const story = `${doing(step)}, and ${cause} before that file is whole`;
    if ([step, ...rest].some((one) => one.action === "append" && fills(one)))
      return {
        step,
        story,
        cure: ["atomic", "write each record with one call, and let recovery drop a last one that is not whole"],
      };
    return { step, story, cure: ["atomic", `write a new file${hasCut ? ", fsync it" : ""} and rename it into place`] };
  }
  // A file that is staged comes to count when it is renamed, and a lock is released last.
  const next = others.find(({ paths }) => paths.length === 2) ?? others.find(changesData) ?? others[0];
  const story = `${doing(step)}, and ${cause} before ${next ? `it ${doing(next)}` : "the operation ends"}`;
  return { step, story, cure: ["atomic", "make the whole change one atomic step, or let recovery finish it"] };
}

export function* halfDone({ operations }: Timeline): Inquiry<Diagnosis | null> {
  for (const operation of operations.filter(({ last }) => last && last.ends !== "well")) {
    const hasCut = operation.last?.lost !== undefined;
    const spoiled = hasCut ? undefined : operation.steps.find(({ row }) => row.fault);
    const from = spoiled ?? operation.steps.at(-1);
    if (from === undefined || (operation.last?.ends === "failed" && !spoiled)) continue;
    const finished = yield spoiled ? { spare: from.number } : { finish: from.number };
    if (!finished?.cured) continue;
    const made = operation.steps.filter(({ number }) => number <= from.number);
    const step = yield* turningPoint(made, hasCut ? (cutBefore) => ({ cutBefore }) : killedBefore);
    if (step === undefined) continue;
    const diagnosis = yield* diagnose(step, causeOf(operation, spoiled), from, finished.sequel ?? []);
    const exit = operation.last?.fault?.kind === "signal" ? yield { exit: from.number } : undefined;
    const listener = exit?.cured ? listenerIn(exit, finished) : undefined;
    if (listener === undefined) return { ...diagnosis, related: spoiled && spoiled !== step ? [spoiled] : [] };
    const advice =
      "call `process.exit` on SIGINT and SIGTERM, since a signal alone does not run this listener for `exit`";
    return { ...diagnosis, cure: ["handle", advice], stack: [listener] };
  }
  return null;
}
