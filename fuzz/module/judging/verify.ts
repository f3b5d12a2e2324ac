/** Hands a run to the user's own `verify`. */
import type { Invocation } from "../../scenario/script.js";
import { drainMicrotasks } from "../guest.js";
import type { ModuleRun } from "../options.js";
import { actorAt, badOption, type ModulePlan } from "../plan.js";
import type { Processes } from "../processes.js";
import type { Cast } from "./cast.js";
import type { Traced } from "./history.js";
import { operationOf } from "./model.js";
import type { Beginning, Conclusion } from "./quiet.js";

/** Stands for the answer `false`. */
const FALSE = Symbol();

/** Some errors of a `verify` say nothing of the run: they are mistakes in the function itself. */
function complaintOf(error: unknown): string {
  if (error === FALSE) return "verify returns false";
  const { name, message = String(error), syscall } = Object(error) as Partial<NodeJS.ErrnoException>;
  if (name === "ReferenceError") throw badOption("verify", `has a mistake: ${message}`);
  if (syscall !== undefined)
    throw badOption("verify", `cannot read the simulated disk, so read what it needs in recover (${message})`);
  return `verify throws: ${message}`;
}

/** The message of what `verify` throws or rejects with, or null if it accepts. */
export function objection(verify: NonNullable<ModulePlan["verify"]>, run: ModuleRun): string | null {
  let outcome: { readonly error: unknown } | null | undefined;
  try {
    const returned = verify(run) as Partial<PromiseLike<unknown>> | false | undefined;
    if (returned === false) return complaintOf(FALSE);
    if (typeof returned?.then !== "function") return null;
    returned.then(
      (value) => (outcome = value === false ? { error: FALSE } : null),
      (error: unknown) => (outcome = { error }),
    );
  } catch (error) {
    return complaintOf(error);
  }
  drainMicrotasks();
  if (outcome === undefined)
    throw badOption("verify", "must not wait for files or timers: read what it needs in recover");
  return outcome && complaintOf(outcome.error);
}

/** An operation, or an actor with its one or several. */
interface Item {
  readonly operation: ModuleRun["operations"][number];
  readonly conclusions: readonly (Conclusion | undefined)[];
  readonly isList: boolean;
}

/** What `verify` is given. */
export function runFor(
  { plan, values }: Processes,
  cast: Cast,
  from: Beginning,
  traced: readonly Traced[],
  powerCut: boolean,
): ModuleRun {
  const conclusionOf = (id: number): Conclusion | undefined => traced.find((one) => one.id === id)?.conclusion;
  const valueOf = (conclusion: Conclusion | undefined): unknown =>
    conclusion && "result" in conclusion ? values.valueOf(conclusion.result) : undefined;
  const single = (invocation: Invocation, conclusion: Conclusion | undefined): Item => ({
    operation: operationOf(invocation),
    conclusions: [conclusion],
    isList: false,
  });
  const items = plan.actors?.map(([first], actor) => ({
    operation: { op: actorAt(actor) },
    conclusions: cast.idsOf(actor).map(conclusionOf),
    isList: first?.operation.name !== actorAt(actor),
  })) ?? [
    ...cast.script.history.map((invocation, index) => single(invocation, from.conclusions[index])),
    ...cast.members.map(({ invocation }, id) => single(invocation, conclusionOf(id))),
  ];
  const errors = items.map(
    ({ conclusions }) =>
      conclusions.flatMap((conclusion) => (conclusion && "error" in conclusion ? [conclusion.error] : []))[0],
  );
  return {
    results: items.map(({ conclusions, isList }) => (isList ? conclusions.map(valueOf) : valueOf(conclusions[0]))),
    endings: items.map(({ conclusions }, at) =>
      errors[at] ? "threw" : conclusions.includes(undefined) ? "interrupted" : "returned",
    ),
    errors: errors.map((error) => error && { code: error.code, message: error.message }),
    operations: items.map(({ operation }) => operation),
    recovered: valueOf(traced.at(-1)?.conclusion),
    powerCut,
  };
}
