/** Judges each run of a module: by the user's `verify`, or else by the serial oracle. */
import { remembered } from "../base/remembered.js";
import type { View } from "../disk/disk.js";
import type { Story } from "../suite/events.js";
import { PROGRESS, VERIFY } from "../suite/invariants.js";
import type { Judgement } from "../suite/suite.js";
import { drainMicrotasks } from "./guest.js";
import { badOption, type ModulePlan, type ModuleRun } from "./options.js";
import { commandOf, RECOVER } from "./processes.js";
import { errorText, outputText, seenOf, taskOf, type SerialFacts } from "./serial-runs.js";
import type { Values } from "./values.js";

/** What Windows answers while another program has a file open. */
const SHARING_ERRORS = ["EPERM", "EBUSY"];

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
function objection(verify: NonNullable<ModulePlan["verify"]>, run: ModuleRun): string | null {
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

export class Judge {
  /** The commands that have returned in some run, and the error of each that has thrown. */
  readonly #succeeded = new Set<string>();
  readonly #errors = new Map<string, string>();
  /** The commands that have made a call on the folder in some run. */
  readonly #active = new Set<string>();
  #unobserved: string | null = null;
  readonly #objections = new Map<string, string | null>();
  readonly #plan: ModulePlan;
  readonly #values: Values;
  readonly #serial: SerialFacts | undefined;

  constructor(plan: ModulePlan, values: Values, serial: SerialFacts | undefined) {
    this.#plan = plan;
    this.#values = values;
    this.#serial = serial;
  }

  /** A function that never returned has tested nothing, and nor has an actor that never used the folder. */
  doubts(): string[] {
    const never = [...this.#errors].filter(([command]) => !this.#succeeded.has(command));
    const idle = this.#plan.actors
      .map((_, actor) => commandOf(actor))
      .filter((command) => this.#succeeded.has(command) && !this.#active.has(command));
    return [
      ...never.map(([command, error]) => `${command} succeeds in no run: it throws ${error}`),
      ...idle.map((command) => `${command} makes no call on its folder: it must call the module, and give it dir`),
      ...(idle.length > 0 ? [] : this.#values.doubts),
      ...(this.#unobserved === null ? [] : [this.#unobserved]),
    ];
  }

  readonly judge = (story: Story, view: View): Judgement => {
    for (const task of story.history) {
      const { op } = task.operation as { op: string };
      if (!this.#active.has(op) && task.calls.some(({ call }) => call.name !== "sleep")) this.#active.add(op);
      if (task.ending === "returned") this.#succeeded.add(op);
      if (task.ending !== "threw") continue;
      if (!this.#errors.has(op)) this.#errors.set(op, errorText(task) + outputText(task));
      if (
        this.#plan.disk === "windows" &&
        task.faults.length === 0 &&
        SHARING_ERRORS.includes(task.error?.code ?? "")
      ) {
        return { invariant: PROGRESS, detail: `${op} gives up on ${errorText(task)}, where it should try again` };
      }
    }
    // It has swallowed an error, so what it returned says nothing of the files.
    if (taskOf(story, RECOVER)?.faults.includes("error")) return null;
    const { verify } = this.#plan;
    if (verify === undefined) return this.#serially(story, view);
    const detail = this.#verified(verify, story);
    if (detail === null) return null;
    const serial = this.#serial?.unrepeatable ? null : this.#serially(story, view);
    const broke = serial && "invariant" in serial ? ` (what broke is ${serial.invariant.replace("-", " ")})` : "";
    return { invariant: VERIFY, detail: detail + broke };
  };

  #verified(verify: NonNullable<ModulePlan["verify"]>, story: Story): string | null {
    const recovery = taskOf(story, RECOVER);
    if (recovery?.ending === "threw") return `recover throws ${errorText(recovery)}`;
    const tasks = this.#plan.actors.map((_, actor) => taskOf(story, commandOf(actor)));
    const powerCut = story.faults.some(({ kind }) => kind === "power-cut");
    const key = JSON.stringify([
      [recovery, ...tasks].map((task) => [task?.ending, { ...[task?.result] }, task?.error]),
      powerCut,
    ]);
    return remembered(this.#objections, key, () =>
      objection(verify, {
        results: tasks.map((task) => (task?.ending === "returned" ? this.#values.valueOf(task.result) : undefined)),
        endings: tasks.map((task) =>
          task?.ending === "returned" || task?.ending === "threw" ? task.ending : "interrupted",
        ),
        errors: tasks.map((task) => task?.error && { code: task.error.code, message: task.error.message }),
        recovered: recovery && this.#values.valueOf(recovery.result),
        powerCut,
      }),
    );
  }

  #serially(story: Story, view: View): Judgement {
    if (this.#serial === undefined) return null;
    const { specification, showsTime } = this.#serial;
    const cut = story.faults.findLast(({ kind }) => kind === "power-cut");
    const afterCut = [...this.#plan.actors.keys()].filter(
      (actor) => cut && (taskOf(story, commandOf(actor))?.begin ?? 0) > cut.at,
    );
    const { breach, doubt } = specification.judge(seenOf(this.#plan, story, view), {
      powerCut: cut !== undefined,
      afterCut,
      faulted: story.faults.some(({ kind }) => kind !== "pause"),
    });
    this.#unobserved ??= doubt;
    const waited = (): boolean =>
      story.faults.some(({ kind }) => kind === "pause") ||
      story.history.some(({ calls }) => calls.some(({ call }) => call.name === "sleep"));
    if (breach === null || !showsTime || !waited()) return breach;
    return {
      inconclusive:
        "the results or the files hold the time, so a run that waits cannot be compared with serial runs: give a verify",
    };
  }
}
