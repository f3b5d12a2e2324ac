/** Which strands of a run can move, and what happens when none can. */
import type { Breach } from "../../suite/suite.js";
import { actorOf } from "../stage/happens-before.js";
import type { TracedStage } from "../stage/stage.js";
import { WAIT } from "../tracing/linux.js";
import { isSignalled } from "../tracing/proc.js";
import { OutOfTime } from "../tracing/tracer.js";
import {
  goRound,
  letWake,
  outwait,
  rouse,
  TIMER,
  waitOf,
  type Patient,
  type WaitEnd,
  type Waiter,
} from "./patience.js";
import type { Surroundings } from "./perform.js";
import type { Running, Strand } from "./running.js";
import { WAITS, type Transcript } from "./transcript.js";
import { callText } from "./words.js";

export interface Scene {
  readonly surroundings: Surroundings;
  readonly transcript: Transcript;
  /** By actor. Undefined for one that is done. */
  readonly tasks: readonly (Running | undefined)[];
}

/** A wait that was not given up in the time allowed. */
export interface EndlessWait {
  readonly key: string;
  readonly words: string;
}

export class Readiness implements Patient {
  /** Set from when a strand has stopped waiting until that is made its move. */
  waitEnd: WaitEnd | undefined;
  /** The next step can only follow all earlier ones. */
  barrier = false;
  /** The steps that have proved to be only one more round of a waiting loop. */
  readonly echoes = new Set<number>();
  readonly #stage: TracedStage;
  readonly #scene: Scene;

  constructor(stage: TracedStage, scene: Scene) {
    this.#stage = stage;
    this.#scene = scene;
  }

  get surroundings(): Surroundings {
    return this.#scene.surroundings;
  }

  get patienceMs(): number {
    return this.#stage.subject.patienceMs;
  }

  get strands(): Waiter[] {
    return this.#scene.tasks.flatMap((running) => running?.strands.map((strand) => ({ running, strand })) ?? []);
  }

  survey(): void {
    const { tasks } = this.#scene;
    for (const running of tasks)
      running?.survey(tasks.flatMap((other) => (other === running ? [] : (other?.locks ?? []))));
    for (const { strand } of this.strands) for (const step of strand.next?.cycle?.echoes ?? []) this.echoes.add(step);
  }

  /** The strands of an actor that can move. The one that moved last is first, so that it goes on. */
  free(actor: number): Strand[] {
    const running = this.#scene.tasks[actor];
    if (running === undefined) return [];
    if (this.waitEnd) return this.waitEnd.running === running ? [this.waitEnd.strand] : [];
    const free = running.strands.filter(({ next }) => next === undefined || next.state === "free");
    if (this.#stage.version === 1) return running.inOrder(free);
    return free.toSorted((one, other) => Number(other === running.current) - Number(one === running.current));
  }

  /** The actors that can move, once real time has passed if it must, or the deadlock that they are in. */
  actors(): number[] | Breach {
    let free = this.#freeActors();
    if (free.length > 0) return free;
    const since = performance.now();
    const waiters = this.strands.map((waiter) => ({ ...waiter, next: waiter.strand.next }));
    try {
      while (free.length === 0 && this.#passTime()) free = this.#freeActors();
    } catch (error) {
      // A run that spent its time on work is slow, and not stuck.
      if (!(error instanceof OutOfTime) || performance.now() - since < this.#stage.subject.timeoutMs / 2) throw error;
      return this.#deadlock(waiters, "and nothing had changed by the time limit");
    }
    if (free.length === 0) return this.#deadlock(waiters, "and nobody else can move");
    this.waitEnd ??= waiters.find(({ strand: { next } }) => next?.state === "free" && isSignalled(next.thread.tid));
    this.barrier ||= !this.waitEnd;
    return this.#freeActors();
  }

  /** If the strand `name` is waiting, lets it go on alone for up to `patienceOf` its wait. Then it alone is ready. */
  outwait(name: string, patienceOf: (key: string) => number): EndlessWait | undefined {
    const running = this.#scene.tasks[actorOf(name)];
    if (running === undefined || this.waitEnd) return undefined;
    this.survey();
    const sleeper = running.strands.some((one) => one.name === name) ? undefined : running.dormant.get(name);
    if (sleeper && !rouse(this, { running, strand: sleeper })) return undefined;
    if (sleeper?.next?.state === "free") this.waitEnd = { running, strand: sleeper };
    const known = running.strands.find((one) => one.name === name);
    const strand = known ?? running.strands.find((one) => name === `${one.name}${TIMER}${one.steps}`);
    if (strand?.next === undefined || known?.next?.state === "free") return undefined;
    const waiter = { running, strand };
    const key = known ? waitOf(waiter, this.surroundings.names)?.key : name;
    if (key === undefined) return undefined;
    const words = known
      ? `${this.#scene.transcript.nameOf(actorOf(name))} waits at "${callText(strand.next.request)}"`
      : "";
    const ms = patienceOf(key);
    this.surroundings.workspace.tracer.deadline += ms;
    this.waitEnd = known ? outwait(this, waiter, ms) : letWake(this, waiter, name, ms);
    return this.waitEnd ? undefined : { key, words };
  }

  #freeActors(): number[] {
    if (!this.waitEnd) this.survey();
    return [...this.#scene.tasks.keys()].filter((actor) => this.free(actor).length > 0);
  }

  /** Lets the waiting strands try again, or reach their own deadlines. False if none of them ever can go on. */
  #passTime(): boolean {
    const { tasks } = this.#scene;
    const polling = this.strands.filter(({ strand }) => strand.next?.state === "polling");
    if (polling.length === 0 && !tasks.some((running) => running?.mayWake)) return false;
    for (const waiter of polling) {
      const { cycle, request } = waiter.strand.next ?? {};
      if (cycle && request) this.waitEnd ??= goRound(this, waiter, cycle, callText(request));
    }
    this.surroundings.workspace.tracer.pump(polling.length > 0 ? WAIT.noHang : 0);
    for (const running of tasks) running?.updateLocks();
    return true;
  }

  #deadlock(waiters: readonly (Waiter & Pick<Strand, "next">)[], how: string): Breach {
    const { transcript } = this.#scene;
    const waits = waiters.flatMap(({ strand, next }) => {
      if (!next) return [];
      const [actor, blocked] = [actorOf(strand.name), next.state === "blocked"];
      transcript.say(actor, "throw", `${blocked ? "waits to" : "keeps trying to"} ${callText(next.request)}`, WAITS);
      const what = blocked ? `the lock on ${next.request.targets[0]?.path}` : "a change to the files";
      return [`${transcript.nameOf(actor)} waits for ${what}`];
    });
    return { invariant: this.#stage.subject.progress, detail: `there is a deadlock: ${waits.join(", ")}, ${how}` };
  }
}
