/** Races real processes under SIGKILL and SIGSTOP, and has the checker's oracle judge their history. */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { makeScratch } from "../../fuzz/disk/folder.js";
import { RealDisk } from "../../fuzz/disk/real-disk.js";
import { actorName, bindingOf } from "../../fuzz/engine/actors.js";
import { Simulator } from "../../fuzz/engine/run.js";
import { lay } from "../../fuzz/engine/outset.js";
import { breachIn, type Outset } from "../../fuzz/oracle/judge.js";
import { rowsOf, type Row } from "../../fuzz/report/trace.js";
import { sample, scenarios } from "../../fuzz/search/random.js";
import type { Event } from "../../fuzz/suite/events.js";
import type { Scenario, Task } from "../../fuzz/suite/scenario.js";
import { bound, startOf, withVariant, type Breach, type Suite } from "../../fuzz/suite/suite.js";
import { busyError } from "../../impl/sys/errors.js";
import { loadSuite, onRealDisk } from "../suites.js";
import type { Answer, Assignment } from "./child.js";
import { resetClock, timesOf } from "./clock.js";

const CHILD = fileURLToPath(import.meta.url.replace(/processes(\.\w+)$/, "child$1"));
/** A stop outlasts a waiter's patience, so that waiters give up on stopped holders. */
const STOP_MS = 60;
const PATIENCE_MS = 25;

export interface ProcessOptions {
  readonly rounds: number;
  readonly seed: number;
  readonly variant?: string | undefined;
}

export interface ProcessReport {
  rounds: number;
  operations: number;
  kills: number;
  /** Waiters that gave up, mostly on a stopped holder. */
  busy: number;
  violation: (Breach & { readonly start: string; readonly rows: readonly Row[] }) | null;
}

/** Children by actor. They last from round to round, and one that is killed is replaced. */
class Children {
  readonly #args: readonly string[];
  readonly #children = new Map<number, ChildProcess>();
  readonly #waker = setInterval(() => this.#children.forEach((child) => child.kill("SIGCONT")), STOP_MS);

  constructor(args: readonly string[]) {
    this.#args = args;
  }

  async of(actor: number): Promise<ChildProcess> {
    const running = this.#children.get(actor);
    if (running) return running;
    const child = fork(CHILD, this.#args, { serialization: "advanced" });
    this.#children.set(actor, child);
    child.once("exit", () => this.#children.delete(actor));
    if ((await reply(child)) === null) throw new Error("a child did not start");
    return child;
  }

  async killAll(): Promise<void> {
    clearInterval(this.#waker);
    await Promise.all([...this.#children.values()].map((child) => child.kill("SIGKILL") && once(child, "exit")));
  }
}

/** The child's next message, or null if it dies first. */
function reply(child: ChildProcess): Promise<Answer | null> {
  return new Promise((resolve) => {
    const settle = (answer: Answer | null): void => {
      child.off("message", settle).off("exit", died);
      resolve(answer);
    };
    const died = (): void => settle(null);
    child.on("message", settle).on("exit", died);
  });
}

/** A scenario's kills are sent as SIGKILL, its pauses as SIGSTOP, and its preemptions become short sleeps. */
function hazardsOf({ decisions }: Task): Pick<Assignment, "signal" | "dawdleAt"> {
  const [signal] = decisions.flatMap((decision) =>
    "fault" in decision
      ? [{ name: decision.fault.kind === "kill" ? "SIGKILL" : "SIGSTOP", step: decision.at } as const]
      : [],
  );
  return { signal, dawdleAt: decisions.find((decision) => "switchTo" in decision)?.at };
}

/** Events are logged before an assignment goes out and after its answer is in, so their order is one that really held. */
async function playRound(
  suite: Suite,
  scenario: Scenario,
  outset: Outset,
  root: string,
  children: Children,
): Promise<Event[]> {
  const { lacks = [], closing = suite.closing } = startOf(suite, scenario.start);
  const events: Event[] = [];
  const clock = `${root}.clock`;
  resetClock(clock, outset.now);
  let timesLogged = 1;
  const log = (event: Event): void => {
    const times = timesOf(clock).slice(timesLogged);
    timesLogged += times.length;
    events.push(...times.map((now) => ({ type: "clock", now }) as const), event);
  };
  const act = async (tasks: readonly Task[], actor: number): Promise<void> => {
    const isClosing = actor === scenario.actors.length;
    const seen = [...outset.seen];
    for (const [index, task] of tasks.entries()) {
      const child = await children.of(isClosing ? 0 : actor);
      const operation = bound(suite, task.command, bindingOf(actorName(actor, isClosing), index, seen));
      const driver = (actor + index) % 2 === 0 ? "sync" : "async";
      log({ type: "begin", actor, operation });
      child.send({
        operation,
        root,
        clock,
        lacks,
        driver,
        timeoutMs: PATIENCE_MS,
        ...hazardsOf(task),
      } satisfies Assignment);
      const answer = await reply(child);
      if (answer === null) log({ type: "fault", actor, fault: { kind: "kill" } });
      else if ("error" in answer) log({ type: "throw", actor, error: answer.error });
      else {
        log({ type: "return", actor, result: answer.result });
        seen.push(answer.result);
      }
    }
  };
  await Promise.all(scenario.actors.map((_, actor) => children.of(actor)));
  await Promise.all(scenario.actors.map(act));
  await act(
    closing.map((command) => ({ command, decisions: [] })),
    scenario.actors.length,
  );
  return events;
}

/** An operation that takes several locks reports `unconfirmed` if it gives up on one after its commit point. */
const gaveUpOnLock = ({ code, message }: { code: string; message: string }): boolean =>
  code === "busy" || (code === "unconfirmed" && message.includes(busyError("").message));

/** No error is injected here, so the only failure that can be excused is a lock's deadline while others are running. */
function unexcused(suite: Suite, events: readonly Event[], closingActor: number): Breach | null {
  for (const event of events) {
    if (event.type !== "throw" || (gaveUpOnLock(event.error) && event.actor !== closingActor)) continue;
    return { invariant: suite.progress, detail: event.error.message };
  }
  return null;
}

export async function raceProcesses(
  located: string,
  { rounds, seed, variant }: ProcessOptions,
): Promise<ProcessReport> {
  const loaded = await loadSuite(located);
  const suite: Suite = {
    ...onRealDisk(variant === undefined ? loaded : withVariant(loaded, variant)),
    faults: ["kill", "pause"],
  };
  const report: ProcessReport = { rounds: 0, operations: 0, kills: 0, busy: 0, violation: null };
  const scratch = makeScratch();
  const children = new Children(variant === undefined ? [located] : [located, variant]);
  try {
    for (const scenario of sample(scenarios(new Simulator(suite, scratch)), seed, 0, rounds)) {
      const disk = new RealDisk(join(scratch, "run"), false);
      const outset = lay(disk, suite, scenario.start);
      const events = await playRound(suite, scenario, outset, disk.root, children);
      report.rounds++;
      report.operations += events.filter(({ type }) => type === "begin").length;
      report.kills += events.filter(({ type }) => type === "fault").length;
      report.busy += events.filter(({ type }) => type === "throw").length;
      const breach = breachIn(suite, outset, events, disk) ?? unexcused(suite, events, scenario.actors.length);
      if (breach === null) continue;
      report.violation = { ...breach, start: scenario.start, rows: rowsOf({ events, root: disk.root, scenario }) };
      break;
    }
    return report;
  } finally {
    await children.killAll();
    rmSync(scratch, { recursive: true, force: true });
  }
}
