/** One run of real processes, advanced a system call at a time. */
import { hash } from "node:crypto";
import type { Errno } from "../../spec/syscalls.js";
import { fingerprint, type Snapshot } from "../disk/disk.js";
import { readSnapshot } from "../disk/folder.js";
import { actorName } from "../execution.js";
import { plainFaults } from "../faults.js";
import { describeFault, type Row } from "../report/trace.js";
import type { Fault, FaultKind, Scenario } from "../scenario.js";
import type { Machine, Move, Position } from "../scheduler.js";
import type { Breach } from "../suite.js";
import { changes, footprintOf, lockOf, wantedBy, type Footprint } from "./footprint.js";
import { canBeShort, canFail, lengthOf, rewriteFor } from "./inject.js";
import { Names } from "./names.js";
import { orElse } from "./proc.js";
import { Running, type Next } from "./running.js";
import { Shadow } from "./shadow.js";
import { DISK_FILLS, type Step } from "./steps.js";
import type { Happening, Subject } from "./subject.js";
import { Inconclusive, OutOfTime } from "./tracer.js";
import { callText, dataText, endingText, errnoOf, resultText, type Line } from "./words.js";
import type { Workspace } from "./workspace.js";

export const STEP_LIMIT = 5000;

type Made = Pick<Step, "signature" | "footprint" | "acquires">;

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
  readonly history: Happening[] = [];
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
      row: { ...row, text, ...(lost && { lost: lost.map((loss) => this.#names.reveal(loss)) }) },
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
    try {
      this.#waited = true;
      while (free.length === 0 && this.#passTime()) free = this.#survey();
    } catch (error) {
      if (!(error instanceof OutOfTime)) throw error;
    }
    if (free.length === 0) this.#deadlock();
    return free;
  }

  /** Lets the waiting actors try again, or reach their own deadlines. False if none of them ever can go on. */
  #passTime(): boolean {
    let hope = false;
    for (const [actor, { running, next }] of this.#actors.entries()) {
      if (running && next?.state === "polling") this.#call(actor, running, next, undefined, true);
      hope ||= next?.state === "polling" || (running?.mayWake ?? false);
    }
    this.#workspace.tracer.pump();
    for (const { running } of this.#actors) running?.updateLocks();
    return hope;
  }

  #deadlock(): void {
    const waits = this.#actors.flatMap(({ running, next }, actor) => {
      if (!running) return [];
      const what = next?.state === "blocked" ? `the lock on ${next.request.targets[0]?.path}` : "a change to the files";
      return [`${actorName(actor, false)} waits for ${what}`];
    });
    const detail = `there is a deadlock: ${waits.join(", ")}, and nobody else can move`;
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
  #call(
    actor: number,
    running: Running,
    { thread, request, key }: Next,
    chosen: Fault | undefined,
    idle = false,
  ): Made {
    const { tracer } = this.#workspace;
    const state = this.#actors[actor] as Actor;
    const { sticky } = state;
    const fault = chosen ?? (sticky && canFail(request, sticky) ? { kind: "stickyError", errno: sticky } : undefined);
    const injected = fault && "errno" in fault;
    const data = request.label === "write" ? ` ${dataText(thread.tid, request, lengthOf(request))}` : "";
    const printed = running.started.printedBytes();

    const result = tracer.perform(thread, fault && rewriteFor(request, fault));
    const succeeded = result !== null && result >= 0;
    const outcome = injected ? describeFault(fault) : result === null ? "" : resultText(thread.tid, request, result);
    const errno = result !== null && result < 0 ? errnoOf(result) : "";
    if (succeeded) this.#shadow?.follow(thread.tid, request, result);
    if (injected) {
      running.struck = true;
      if (fault.kind === "stickyError") state.sticky = fault.errno;
      if (request.effect === "sync" && request.targets[0]) this.#shadow?.failSync(request.targets[0]);
    }
    tracer.resume(thread);
    running.settle();

    const released = running.updateLocks();
    const footprint: Footprint = [
      ...(injected ? [] : footprintOf(request, succeeded, this.#stage.powerCuts)),
      ...released.map(({ inode }) => [lockOf(inode), "write"] as const),
    ];
    const refused = injected ? null : request.lock && errno ? "lock" : errno === "EEXIST" ? "name" : null;
    running.trail.add({ call: key, outcome, refused, footprint });
    running.changed = changes(footprint) || request.effect === "sync" || running.started.printedBytes() > printed;
    this.#publish(footprint);
    if (!idle || changes(footprint)) {
      const freed = request.lock ? [] : [...new Set(released.map(({ path }) => path))];
      const text = `${callText(request)}${data}${outcome && `: ${outcome}`}`;
      const note = freed.length > 0 ? `, then releases the lock on ${freed.join(" and ")}` : "";
      const brief = fault ? describeFault(fault) : errno;
      const shown = fault?.kind === "shortWrite" ? `${text}, a ${brief}` : text;
      this.#say(
        actor,
        fault ? "spoiled" : "call",
        shown + note,
        callText(request, this.#names) + (brief && `: ${brief}`),
      );
      this.calls++;
    }
    return { signature: `${request.label} ${errno}`, footprint, acquires: succeeded ? wantedBy(request) : undefined };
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
    const footprint = running.updateLocks().map(({ inode }) => [lockOf(inode), "write"] as const);
    this.#publish(footprint);
    this.#load(actor, this.position(actor).task + 1);
    return footprint;
  }

  /** What a power cut would add to the history. */
  #cutOff(): Happening[] {
    const ends = this.#actors.flatMap(({ running }, actor): Happening[] =>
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
