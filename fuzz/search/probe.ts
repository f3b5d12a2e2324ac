/**
 * Fails each call of a probe in turn. A probe has no model, so its sound run, in which nothing fails, says what a
 * success must give. Only results and the `kept` paths are compared, and never the calls that led to them.
 */
import { isDeepStrictEqual } from "node:util";
import type { Op } from "../../spec/syscalls.js";
import { UsageError } from "../base/errors.js";
import type { Snapshot, View } from "../disk/disk.js";
import { Simulator, type Run } from "../engine/run.js";
import type { JudgedOperations, Subject } from "../engine/subject.js";
import { storyOf, type Story } from "../suite/events.js";
import { task, type Decision, type Scenario } from "../suite/scenario.js";
import type { Probe, Suite } from "../suite/suite.js";
import { cutsAfter } from "./final-cuts.js";

const PREFIX = "probe: ";
const LOOK = "look at the files";

/** The probe that a scenario's start belongs to, if any. */
export const probeAt = (suite: Suite, start: string): string | undefined =>
  Object.keys(suite.probes ?? {}).find((name) => PREFIX + name === start);

/** What each kept path holds. */
type Kept = ReadonlyMap<string, string>;

function keptOf({ kept }: Probe, files: Snapshot): Kept {
  const entries = [...files].filter(([path]) => kept !== undefined && path.search(kept) !== -1);
  return new Map(
    entries.map(([path, entry]) => [
      path,
      entry.kind + (entry.kind === "file" ? entry.content : entry.kind === "symlink" ? entry.text : ""),
    ]),
  );
}

const differences = (one: Kept, other: Kept): string[] =>
  [...new Set([...one.keys(), ...other.keys()])].filter((path) => one.get(path) !== other.get(path));

interface SoundRun {
  readonly before: Kept;
  readonly result: unknown;
  readonly after: Kept;
  /** The paths that a power cut at its end may change, and of which it therefore promises nothing. */
  readonly unsynced: ReadonlySet<string>;
}

function flawOf(sound: SoundRun, { history: [entry], faults }: Story, left: Kept): string | null {
  const isCut = faults.some(({ kind }) => kind === "power-cut");
  if (entry?.error?.applied === "no" && !isCut) {
    const [path] = differences(sound.before, left);
    return path ? `it failed with "${entry.error.code}", which says that nothing was changed, but ${path} was` : null;
  }
  if (entry?.ending !== "returned") return null;
  if (!isDeepStrictEqual(entry.result, sound.result)) {
    return `it returned ${JSON.stringify(entry.result)}, and with no failure it returns ${JSON.stringify(sound.result)}`;
  }
  const path = differences(sound.after, left).find((one) => !isCut || !sound.unsynced.has(one));
  if (path === undefined) return null;
  return isCut
    ? `it succeeded, but ${path} did not survive the power cut, as it does with no failure`
    : `it succeeded, but ${path} is not as it is with no failure`;
}

// eslint-disable-next-line require-yield
function* nothing(): Op<null> {
  return null;
}

function subjectOf(
  suite: Suite,
  name: string,
  probe: Probe,
  judge: (story: Story, view: View) => string | null,
): JudgedOperations {
  const { invariant, run, kept: _kept, ...start } = probe;
  const { spec, backEnd, disk } = suite;
  return {
    ...{ spec, ...(backEnd && { backEnd }), ...(disk && { disk }) },
    starts: { [PREFIX + name]: { ...start, state: null } },
    commands: [name],
    closing: [LOOK],
    bind: (op) => ({ op }),
    perform: (operation, root) => (Object(operation).op === LOOK ? nothing() : run(root)),
    progress: invariant,
    judge(story, view) {
      const detail = judge(story, view);
      return detail === null ? null : { invariant, detail };
    },
  };
}

const scenarioOf = (name: string, ...decisions: Decision[]): Scenario => ({
  start: PREFIX + name,
  actors: [[task(name, ...decisions)]],
  closing: [],
});

function soundRunOf(suite: Suite, name: string, probe: Probe, scratch: string): SoundRun {
  const left: Kept[] = [];
  const note = (_story: Story, view: View): null => (left.push(keptOf(probe, view.snapshot())), null);
  const simulator = new Simulator(subjectOf(suite, name, probe, note), scratch);
  const scenario = scenarioOf(name);
  const { events } = simulator.run(scenario, "memory");
  for (const cut of cutsAfter(simulator, scenario)) simulator.run(cut, "memory");
  const [after = new Map(), ...afterCuts] = left;
  return {
    before: keptOf(probe, simulator.memoryDisk(scenario.start, false).snapshot()),
    result: storyOf(events).history[0]?.result,
    after,
    unsynced: new Set(afterCuts.flatMap((state) => differences(after, state))),
  };
}

/** Runs and judges the scenarios of one probe, so that they shrink and replay as any others do. */
export function probeSimulator(suite: Suite, name: string, scratch: string): Simulator<Subject> {
  const probe = suite.probes?.[name];
  if (probe === undefined) throw new UsageError(`the suite ${suite.spec.name} has no probe named "${name}"`);
  const sound = soundRunOf(suite, name, probe, scratch);
  const judge = (story: Story, view: View): string | null => flawOf(sound, story, keptOf(probe, view.snapshot()));
  return new Simulator(subjectOf(suite, name, probe, judge), scratch);
}

/** How many probes ran, and how many of their calls were made to fail. */
export interface ProbeCount {
  ran: number;
  failedCalls: number;
}

/** The sound run, then one for each call that can fail, and after a failure that is passed over, each power cut. */
export function* failEachCall(
  simulator: Simulator<Subject>,
  name: string,
  powerCuts: boolean,
  count: ProbeCount,
): Generator<Run> {
  count.ran++;
  const failures: Decision[] = [];
  const sound = simulator.run(scenarioOf(name), "memory", {
    steer(execution) {
      const faults = execution.closing ? [] : execution.faultsAt(0, ["error"]);
      failures.push(...faults.map((fault) => ({ at: execution.position(0).step, fault })));
      return true;
    },
  });
  yield sound;
  if (sound.breach || sound.doubt) return;
  for (const failure of failures) {
    const run = simulator.run(scenarioOf(name, failure), "memory");
    count.failedCalls++;
    yield run;
    if (!powerCuts || storyOf(run.events).history[0]?.ending !== "returned") continue;
    for (const cut of cutsAfter(simulator, run.scenario)) yield simulator.run(cut, "memory");
  }
}
