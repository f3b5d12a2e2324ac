/** A lock that two held at once, since its file was removed or carelessly made. */
import { changes, claims, looks } from "../acts.js";
import { cures, EXPERIMENT_LIMIT, type Inquiry } from "./experiment.js";
import { overwrites } from "./interference.js";
import type { Timeline } from "./timeline.js";
import { doing, naming, quoted, type Diagnosis } from "./words.js";

/** A name that several operations try to be the one to make is a lock. One of them removes it while another holds it. */
export function* stolenLock({ steps }: Timeline): Inquiry<Diagnosis | null> {
  for (const step of steps.filter((one) => one.action === "remove" && changes(one)).slice(0, EXPERIMENT_LIMIT)) {
    const onName = steps.filter(({ paths }) => paths.at(-1) === step.paths[0]);
    const before = onName.filter(({ number }) => number < step.number);
    const taking = before.findLast((one) => changes(one) && (claims(one) || one.action === "remove"));
    if (!taking || !claims(taking) || taking.operation === step.operation || taking.operation.end < step.at) continue;
    const own = before.filter(({ operation }) => operation === step.operation);
    const isStaged = steps.some(({ action, paths }) => action === "rename" && paths[0] === step.paths[0]);
    if (isStaged || !onName.some((one) => claims(one) && one.operation === step.operation)) continue;
    if (!(yield* cures({ omit: step.number }))) continue;
    const look = own.findLast(looks);
    const story = `removes the lock ${quoted(step.paths[0] ?? "")}, which ${taking.operation.actor} has held since step ${taking.number}`;
    if (look === undefined || look.number > taking.number)
      return { step, story, cure: ["keep-lock", "leave a lock alone while its holder lives"], related: [taking] };
    const advice = "look at a lock and remove it in one step, such as under a second lock";
    return {
      step,
      story: `${story}, on the word of its earlier ${naming(look)}`,
      cure: ["keep-lock", advice],
      related: [look, taking],
    };
  }
  return null;
}

/** A lock file is removed while another has it open. That one then locks a file that nobody else will. */
export function* orphanedLock({ steps }: Timeline): Inquiry<Diagnosis | null> {
  for (const lock of steps.filter(({ action, refused }) => action === "lock" && !refused)) {
    const onName = steps.filter(({ paths, at }) => paths[0] === lock.paths[0] && at < lock.at);
    const open = onName.findLast(
      (one) => one.operation === lock.operation && ["open", "create", "claim", "truncate"].includes(one.action),
    );
    const removal = onName.findLast(
      (one) => one.action === "remove" && changes(one) && one.operation !== lock.operation,
    );
    if (!open || !removal || removal.at < open.at || !(yield* cures({ omit: removal.number }))) continue;
    const step = lock.operation.steps.find((one) => one.at > lock.at && changes(one));
    const story = `${step ? `${doing(step)} under the lock of step ${lock.number}` : doing(lock)}, but step ${removal.number} has removed that file, so another process can lock a new one`;
    const advice = "leave the lock file in place, or check after locking that it still has its name";
    return { step: step ?? lock, story, cure: ["keep-lock", advice], related: step ? [lock, removal] : [removal] };
  }
  return null;
}

/** A file that marks a lock is made after a look that found none, and not in one step with it. */
export function* unsafeLock(timeline: Timeline): Inquiry<Diagnosis | null> {
  const isRemoved = (path?: string): boolean =>
    timeline.steps.some(({ action, paths }) => action === "remove" && paths[0] === path);
  for (const { since, harm, step } of overwrites(timeline)) {
    if (since.refused !== "ENOENT" || step.paths.length > 1 || !isRemoved(step.paths[0])) continue;
    if (!(yield* cures({ together: [since.number, step.number] }))) continue;
    const story = `takes the lock ${quoted(step.paths[0] ?? "")}, which was free at its step ${since.number} and which ${harm.operation.actor} has held since step ${harm.number}`;
    const advice = "make the file in one step that fails if it is there, as the flag `wx` does";
    return { step, story, cure: ["keep-lock", advice], related: [since, harm] };
  }
  return null;
}
