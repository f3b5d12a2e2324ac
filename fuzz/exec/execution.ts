/** One run of real processes, advanced a system call at a time. */
import { hash } from "node:crypto";
import type { Errno } from "../../spec/syscalls.js";
import { fingerprint, type Snapshot } from "../disk/disk.js";
import { readSnapshot } from "../disk/folder.js";
import { actorName } from "../engine/execution.js";
import { plainFaults } from "../suite/faults.js";
import { describeFault, type Row } from "../report/trace.js";
import type { Fault, FaultKind, Scenario } from "../suite/scenario.js";
import type { Machine, Move, Position } from "../engine/scheduler.js";
import type { Breach } from "../suite/suite.js";
import { changes, releasing, wantedBy, type Footprint } from "./footprint.js";
import { canBeShort, canFail } from "./inject.js";
import { WAIT } from "./linux.js";
import { Names } from "./names.js";
import { perform, type Made } from "./perform.js";
import { orElse } from "./proc.js";
import { Running, type Next } from "./running.js";
import { Shadow } from "./shadow.js";
import { DISK_FILLS, type Step } from "./steps.js";
import type { ProcessEvent, Subject } from "./subject.js";
import { Inconclusive, OutOfTime } from "./tracer.js";
import { callText, endingText, type Line } from "./words.js";
import type { Workspace } from "./workspace.js";

const STEP_LIMIT = 5000;

interface Actor {
  readonly commands: readonly string[];
  task: number;
  /** Undefined once its tasks are done. */
  running: Running | undefined;
  /** Undefined if all that is left of the task is to end. */
  next: Next | undefined;
  sticky: Errno | undefined;
}

export interface Stage {
  readonly subject: Subject;
  readonly scenario: Scenario;
  readonly powerCuts: boolean;
  /** The kinds of fault to list at each step, for the search. */
  readonly offered: readonly FaultKind[];
}

export class TracedExecution implements Machine {
  breach: Breach | null = null;
  /** The files as the judge found them. */
  files: Snapshot = new Map();
  calls = 0;
  readonly steps: Step[] = [];
  readonly lines: Line[] = [];
  readonly doubts = new Set<string>();
  readonly history: ProcessEvent[] = [];
  readonly #stage: Stage;
  readonly #workspace: Workspace;
  readonly #actors: readonly Actor[];
  readonly #names: Names;
  #shadow: Shadow | undefined;
  #ready: readonly number[] | undefined;
  /** Nobody could move, so time has passed since the last step. */
  #waited = false;
  #over = false;

  constructor(stage: Stage, workspace: Workspace) {
    const { subject, scenario, powerCuts } = stage;
    this.#stage = stage;
    this.#workspace = workspace;
    subject.setUp(scenario.start, workspace);
    const start = readSnapshot(workspace.root);
    this.#names = new Names(start);
    this.#shadow = powerCuts ? new Shadow(workspace.root, start, this.#names) : undefined;
    workspace.restartClock();
    this.#actors = scenario.actors.map((tasks) => ({
      commands: tasks.map(({ command }) => command),
      task: 0,
      running: undefined,
      next: undefined,
      sticky: undefined,
    }));
    for (const actor of this.#actors.keys()) this.#load(actor, 0);
  }

  /** The actors that have a process left. */
  get alive(): string[] {
    return this.#actors.flatMap(({ running }, actor) => (running && !running.ended ? actorName(actor, false) : []));
  }

  ready(): readonly number[] {
    return this.#over ? [] : (this.#ready ??= this.#findReady());
  }

  position(actor: number): Position {
    const { task = 0, running } = this.#actors[actor] ?? {};
    return { task, step: running?.steps ?? 0 };
  }

  fit(actor: number, fault: Fault): Fault | null {
    if (fault.kind === "powerCut") {
      const count = this.#shadow?.cuts().length ?? 0;
      return count === 0 ? null : { kind: "powerCut", choice: fault.choice % count };
    }
    const { running, next, sticky } = this.#actors[actor] ?? {};
    if (running === undefined || running.script.spared) return null;
    if (fault.kind === "kill") return fault;
    if (next === undefined || sticky !== undefined) return null;
    if ("errno" in fault) return canFail(next.request, fault.errno) ? fault : null;
    return fault.kind === "shortWrite" && canBeShort(next.request) ? fault : null;
  }

  move({ actor, fault }: Move): void {
    const { running, next } = this.#actors[actor] ?? {};
    const offers = fault ? { faults: [], cuts: [] } : this.#offers(actor);
    const barrier = this.#waited || running === undefined || fault?.kind === "powerCut";
    const awaits = next?.request.lock?.action === "wait" ? wantedBy(next.request) : undefined;
    const step = { actor, fault, ...offers, barrier, awaits, notBefore: next?.cycle?.wokenBy ?? -1 };
    this.#waited = false;
    this.#ready = undefined;
    let made: Made = { signature: "end", footprint: [], acquires: undefined };

    if (fault?.kind === "powerCut") this.#cut(actor, fault);
    else if (running === undefined) this.#judge();
    else {
      if (running.steps++ === 0) this.#begin(actor, running);
      if (next && fault?.kind !== "kill") made = this.#call(actor, running, next, fault);
      else made = { ...made, footprint: this.#end(actor, running, fault) };
    }
    this.steps.push({ ...step, ...made, footprint: [...made.footprint, ...(next?.cycle?.footprint ?? [])] });
    if (this.steps.length > STEP_LIMIT) throw new Inconclusive(`a run made more than ${STEP_LIMIT} steps`);
  }

  #load(actor: number, task: number): void {
    const state = this.#actors[actor] as Actor;
    const command = state.commands[task];
    const script = command === undefined ? undefined : this.#stage.subject.script(command, actor, task, this.history);
    Object.assign(state, { task, next: undefined, running: script && new Running(this.#workspace, script) });
  }

  #say(actor: number, kind: Row["kind"], text: string, outline = text, lost?: readonly string[]): void {
    const row = { actor: actorName(actor, actor === this.#actors.length), kind };
    this.lines.push({
      row: {
        ...row,
        text: text.replaceAll("\n", "\\n"),
        ...(lost && { lost: lost.map((loss) => this.#names.reveal(loss)) }),
      },
      outline: { ...row, text: outline, ...(lost && { lost }) },
    });
  }

  /** Finds each actor's next call, and returns the actors that are free to move. */
  #survey(): number[] {
    return [...this.#actors.entries()].flatMap(([actor, state]) => {
      const { running } = state;
      if (running === undefined) return [];
      const rivals = this.#actors.flatMap((other) => (other === state ? [] : (other.running?.locks ?? [])));
      for (state.next = undefined; state.next === undefined;) {
        running.settle();
        if (running.ended) return [actor];
        state.next = running.next(rivals);
      }
      return state.next.state === "free" ? [actor] : [];
    });
  }

  #findReady(): readonly number[] {
    if (this.#actors.every(({ running }) => !running)) return [this.#actors.length];
    let free = this.#survey();
    if (free.length > 0) return free;
    for (const [actor, { next, running }] of this.#actors.entries()) {
      if (!next || !running) continue;
      // A cycle may be interrupted anywhere, so the outline does not say where.
      const text = `${next.state === "blocked" ? "waits to" : "keeps trying to"} ${callText(next.request)}`;
      this.#say(actor, "throw", text, "waits");
    }
    const since = performance.now();
    let how = "and nobody else can move";
    try {
      this.#waited = true;
      while (free.length === 0 && this.#passTime()) free = this.#survey();
    } catch (error) {
      // A run that spent its time on work is slow, and not stuck.
      if (!(error instanceof OutOfTime) || performance.now() - since < this.#stage.subject.timeoutMs / 2) throw error;
      how = "and nothing had changed by the time limit";
    }
    if (free.length === 0) this.#deadlock(how);
    return free;
  }

  /** Lets the waiting actors try again, or reach their own deadlines. False if none of them ever can go on. */
  #passTime(): boolean {
    const polling = this.#actors.some(({ next }) => next?.state === "polling");
    if (!polling && !this.#actors.some(({ running }) => running?.mayWake)) return false;
    for (const [actor, { running, next }] of this.#actors.entries()) {
      if (running && next?.state === "polling") this.#call(actor, running, next, undefined, true);
    }
    this.#workspace.tracer.pump(polling ? WAIT.noHang : 0);
    for (const { running } of this.#actors) running?.updateLocks();
    return true;
  }

  #deadlock(how: string): void {
    const waits = this.#actors.flatMap(({ running, next }, actor) => {
      if (!running) return [];
      const what = next?.state === "blocked" ? `the lock on ${next.request.targets[0]?.path}` : "a change to the files";
      return [`${actorName(actor, false)} waits for ${what}`];
    });
    const detail = `there is a deadlock: ${waits.join(", ")}, ${how}`;
    this.breach = { invariant: this.#stage.subject.progress, detail };
    this.files = orElse(this.files, () => readSnapshot(this.#workspace.root));
    this.#over = true;
  }

  #offers(actor: number): Pick<Step, "faults" | "cuts"> {
    const { offered, subject } = this.#stage;
    const isNew = (fault: Fault): boolean => fault.kind !== "kill" || this.#actors[actor]?.running?.changed === true;
    const faults = plainFaults([]).filter((one) => offered.includes(one.kind) && isNew(one) && this.fit(actor, one));
    const { next } = this.#actors[actor] ?? {};
    const wasShort = this.steps.findLast((step) => step.actor === actor)?.fault?.kind === "shortWrite";
    if (wasShort && next?.request.effect === "write") faults.push(DISK_FILLS);
    if (!offered.includes("powerCut") || !this.#shadow) return { faults, cuts: [] };
    const summary = subject.summary([...this.history, ...this.#cutOff()]);
    const cuts = this.#shadow.cuts().map((snapshot) => hash("sha1", summary + fingerprint(snapshot), "base64"));
    if (this.#shadow.cutsTruncated) this.doubts.add("a power cut could leave more states than were tried");
    return { faults, cuts };
  }

  #begin(actor: number, { script }: Running): void {
    const { task, commands } = this.#actors[actor] as Actor;
    this.history.push({ type: "begin", actor, task, command: commands[task] ?? "" });
    this.#say(actor, "begin", script.title);
  }

  /** `idle` is one more try while nobody can move. Their number depends on the clock, so a trace leaves them out. */
  #call(actor: number, running: Running, next: Next, chosen: Fault | undefined, idle = false): Made {
    const state = this.#actors[actor] as Actor;
    if (chosen?.kind === "stickyError") state.sticky = chosen.errno;
    const { sticky: errno } = state;
    const fault = chosen ?? (errno && canFail(next.request, errno) ? { kind: "stickyError", errno } : undefined);
    const surroundings = { tracer: this.#workspace.tracer, names: this.#names, shadow: this.#shadow };
    const { made, text, outline } = perform(surroundings, running, next, fault);
    this.#publish(made.footprint);
    if (idle && !changes(made.footprint)) return made;
    this.#say(actor, fault ? "spoiled" : "call", text, outline);
    this.calls++;
    return made;
  }

  #publish(footprint: Footprint): void {
    if (!changes(footprint)) return;
    for (const { running } of this.#actors) running?.trail.outdate(this.steps.length, footprint);
  }

  /** Ending is a step of its own, so that a kill can come between the last call and the exit status. */
  #end(actor: number, running: Running, kill: Fault | undefined): Footprint {
    const { job, output } = running.started;
    this.#workspace.tracer.kill(job);
    const ending = { exit: kill ? null : job.exit, ...output() };
    this.history.push({ type: "end", actor, struck: running.struck, ...ending });
    if (kill) this.#say(actor, "fault", describeFault(kill));
    else this.#say(actor, "return", endingText(ending), `exits ${ending.exit}`);
    const footprint = releasing(running.updateLocks());
    this.#publish(footprint);
    this.#load(actor, this.position(actor).task + 1);
    return footprint;
  }

  /** What a power cut would add to the history. */
  #cutOff(): ProcessEvent[] {
    const ends = this.#actors.flatMap(({ running }, actor): ProcessEvent[] =>
      running ? [{ type: "end", actor, struck: running.struck, exit: null, ...running.started.output() }] : [],
    );
    return [{ type: "powerCut" }, ...ends];
  }

  #cut(actor: number, fault: Extract<Fault, { kind: "powerCut" }>): void {
    this.history.push(...this.#cutOff());
    for (const state of this.#actors) {
      if (state.running) this.#workspace.tracer.kill(state.running.started.job);
      state.running = state.next = undefined;
    }
    this.#shadow?.requireFaithful();
    const text = describeFault(fault);
    this.#say(actor, "fault", text, text, this.#shadow?.cut(fault.choice));
    this.#shadow = undefined;
  }

  #judge(): void {
    const { subject, scenario } = this.#stage;
    this.#shadow?.requireFaithful();
    this.files = orElse(this.files, () => readSnapshot(this.#workspace.root));
    const { breach, rows = [] } = subject.judge(scenario, this.history, this.#workspace);
    this.lines.push(...rows.map((row) => ({ row, outline: row })));
    this.breach = breach;
    this.#over = true;
  }
}
