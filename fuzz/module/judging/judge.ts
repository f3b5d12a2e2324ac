/** Judges each run of one script: by the user's `model` or `verify`, or else by the serial oracle. */
import { remembered } from "../../base/remembered.js";
import type { CopyableDisk } from "../../disk/disk.js";
import { contentsOf, keyOf, type Contents } from "../../oracle/answers.js";
import { harmIn, type History, type Reference } from "../../oracle/harm.js";
import type { Event, Story } from "../../suite/events.js";
import { PROGRESS, VERIFY } from "../../suite/invariants.js";
import type { Breach } from "../../suite/suite.js";
import { isObserved, observedFiles } from "../machine.js";
import type { Processes } from "../processes.js";
import type { Cast } from "./cast.js";
import { historyOf, RECOVER, tracedIn, tryOf, type Traced } from "./history.js";
import type { NamedModel } from "./model.js";
import { errorText, outputText, type Beginning } from "./quiet.js";
import { answerOf } from "./serial-runs.js";
import { SerialJudgement, type Allowances } from "./serially.js";
import { objection, runFor } from "./verify.js";

/** What Windows answers while another program has a file open. */
export const SHARING_ERRORS = ["EPERM", "EBUSY"];
/** With a `verify`, serial runs only help to name what broke, which is not worth many orders. */
const NAMING_LIMIT = 4;

/** What all scripts of a check are judged with, and what their runs have shown of the operations. */
export interface Court {
  readonly processes: Processes;
  readonly model: NamedModel | undefined;
  /** By the name of an operation: how it failed, or null once it has succeeded. */
  readonly failures: Map<string, string | null>;
  /** The operations whose processes have made a call. */
  readonly active: Set<string>;
  /** What `recover` has given, up to two. */
  readonly observations: Set<string>;
  /** How the files of some run were wrong, while `recover` had given only one answer. */
  unseen?: string | undefined;
  /** Serial runs differ from each other, and can name nothing. */
  isUnrepeatable: boolean;
}

export class Judge {
  readonly serial: SerialJudgement;
  /** Why some runs, though they break nothing, keep the check from a pass. */
  readonly doubts = new Set<string>();
  /** Some run has passed only because times and random values were not compared. */
  isLoose = false;
  /** False if the history already breaks the model. */
  readonly isGrounded: boolean = true;
  readonly #court: Court;
  readonly #cast: Cast;
  readonly #from: Beginning;
  readonly #reference: Reference | undefined;
  readonly #verdicts = new Map<string, Allowances>();

  constructor(court: Court, cast: Cast, from: Beginning) {
    const { processes, model } = court;
    this.#court = court;
    this.#cast = cast;
    this.#from = from;
    this.serial = new SerialJudgement(processes, cast, from);
    if (model === undefined) return;
    let states = [model.initial];
    for (const [index, invocation] of cast.script.history.entries())
      states = model.after(
        states,
        invocation,
        answerOf(processes, from.conclusions[index] ?? { result: undefined }),
        from.now,
      );
    this.isGrounded = states.length > 0;
    this.#reference = model.reference(states, (id) => cast.members[id]?.invocation);
  }

  judge(story: Story, disk: CopyableDisk, events: readonly Event[]): Breach | null {
    const { processes } = this.#court;
    const traced = tracedIn(processes, this.#cast, story, events.length).map((one) => this.#pardoned(one, story));
    this.#note(traced, story);
    const refused = processes.plan.disk === "windows" && story.faults.length === 0 && this.#refusedByWindows(traced);
    if (refused) return refused;
    // It has swallowed an error, so what it returned says nothing of the files.
    if (tryOf(story, RECOVER)?.faults.includes("error")) return null;

    const history = historyOf(traced, story, events, this.#from.now);
    const needsFiles = !traced.at(-1)?.answered?.text;
    const key =
      JSON.stringify([
        history,
        traced.map(({ conclusion }) => conclusion && "error" in conclusion && conclusion.error.message),
      ]) + (needsFiles ? disk.key() : "");
    const { breach, doubt, isLoose } = remembered(this.#verdicts, key, () => {
      let files: Contents | undefined;
      const verdict = this.#verdict(history, traced, () => (files ??= contentsOf(observedFiles(disk))));
      return verdict.breach ? { ...verdict, breach: withAfterword(verdict.breach, traced) } : verdict;
    });
    if (breach === null) this.#lookBehind(history, disk);
    if (doubt !== null) this.doubts.add(doubt);
    if (isLoose) this.isLoose = true;
    return breach;
  }

  /** After an error a process may start afresh, as when it gives up a transaction. It then fails as a new one would. */
  #pardoned(one: Traced, { faults }: Story): Traced {
    const { id, answered, excused, role, begin } = one;
    if (excused || role !== "acting" || answered?.failure === undefined || !faults.some(({ at }) => at < begin))
      return one;
    return keyOf(this.serial.runs.answer([id])) === keyOf(answered) ? { ...one, excused: true } : one;
  }

  /** A `recover` that always gives the same may be looking at the wrong thing, so until it gives more the files are judged too. */
  #lookBehind(history: History, disk: CopyableDisk): void {
    const court = this.#court;
    const { actors, verify, model } = court.processes.plan;
    const observer = history.performed.at(-1);
    if (actors || verify || model || !observer?.answered?.text || court.observations.size > 1) return;
    if (court.observations.add(observer.answered.text).size > 1 || court.unseen !== undefined) return;
    const performed = history.performed.with(-1, { ...observer, answered: undefined });
    const key = `files ${JSON.stringify(history)} ${disk.key()}`;
    const judge = (): Allowances => this.serial.judge({ ...history, performed }, () => contentsOf(observedFiles(disk)));
    court.unseen = remembered(this.#verdicts, key, judge).breach?.detail;
  }

  #verdict(history: History, traced: readonly Traced[], files: () => Contents): Allowances {
    const { verify, recover, durable } = this.#court.processes.plan;
    const sound = { breach: null, doubt: null };
    if (this.#reference === undefined && verify === undefined) return this.serial.judge(history, files);
    // With nothing but results for the model to judge, the files are held to the serial runs.
    const ofFiles = recover || verify ? sound : this.serial.judge(history, files);
    const performed = recover ? history.performed : history.performed.slice(0, -1);
    const breach =
      ofFiles.breach ??
      (this.#reference && harmIn({ ...history, performed }, this.#reference, durable)) ??
      this.#verified(history, traced, files);
    return { ...ofFiles, breach };
  }

  #verified(history: History, traced: readonly Traced[], files: () => Contents): Allowances["breach"] {
    const { processes, isUnrepeatable } = this.#court;
    const { verify } = processes.plan;
    if (verify === undefined) return null;
    const failure = traced.at(-1)?.answered?.failure;
    const run = (): string | null =>
      objection(verify, runFor(processes, this.#cast, this.#from, traced, history.cuts.length > 0));
    const detail = failure === undefined ? run() : `recover ${failure}`;
    if (detail === null) return this.#reference ? null : this.#refusal(traced);
    const mayName = !isUnrepeatable && this.#cast.members.length <= NAMING_LIMIT;
    const broken = mayName ? this.serial.judge(history, files).breach?.invariant : undefined;
    const broke = broken ? ` (what broke is ${broken.replace("-", " ")})` : "";
    return { invariant: VERIFY, harm: failure === undefined ? "verify" : "unusable", detail: detail + broke };
  }

  /** An operation that comes afterwards, and fails as it does after no serial run. */
  #refusal(traced: readonly Traced[]): Allowances["breach"] {
    const { runs, samples } = this.serial;
    const refused = traced.find(({ id, role, answered }) => {
      if (role !== "closing" || answered?.failure === undefined) return false;
      return !samples.some(
        (order) => order.every((other) => other < id) && runs.answer([...order, id]).text === answered.text,
      );
    });
    return refused
      ? { invariant: PROGRESS, harm: "unusable", detail: `${refused.label} ${refused.answered?.failure}` }
      : null;
  }

  #refusedByWindows(traced: readonly Traced[]): Breach | undefined {
    for (const { label, conclusion } of traced) {
      if (conclusion === undefined || !("error" in conclusion) || !SHARING_ERRORS.includes(conclusion.error.code))
        continue;
      const detail = `${label} gives up on ${errorText(conclusion.error)}, where it should try again`;
      return { invariant: PROGRESS, harm: "wrong-answer", detail };
    }
    return undefined;
  }

  #note(traced: readonly Traced[], { history }: Story): void {
    const { failures, active, processes } = this.#court;
    const onlyFiles = processes.plan.recover === undefined && processes.plan.verify === undefined;
    for (const { id, answered, conclusion } of traced) {
      const member = this.#cast.members[id];
      const name = member?.invocation.operation.name ?? RECOVER;
      const isBusy = ({ actor, calls }: Story["history"][number]): boolean =>
        actor === member?.process && calls.some(({ call }) => (onlyFiles ? isObserved(call) : call.name !== "sleep"));
      if (!active.has(name) && history.some(isBusy)) active.add(name);
      if (answered === undefined || failures.get(name) === null) continue;
      if (answered.failure === undefined) failures.set(name, null);
      else if (!failures.has(name))
        failures.set(
          name,
          answered.failure + (conclusion && "error" in conclusion ? outputText(conclusion.error) : ""),
        );
    }
  }
}

/** Adds what else a reader needs about a process that failed. */
function withAfterword<Harmed extends Breach>(breach: Harmed, traced: readonly Traced[]): Harmed {
  const [error] = traced.flatMap(({ conclusion, answered }) =>
    conclusion && "error" in conclusion && breach.detail.includes(answered?.failure?.slice(0, 40) ?? "")
      ? [conclusion.error]
      : [],
  );
  const later = breach.harm === "unusable" ? ". An hour later it still fails" : "";
  return { ...breach, detail: breach.detail + later + (error ? outputText(error) : "") };
}
