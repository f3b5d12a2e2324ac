/** The small scripts of each condition, which are searched wholly. */
import { faultOf, isRace, type Condition, type ConditionFault } from "./conditions.js";
import { distinctScripts, raceOf, type Invocation, type Script } from "./script.js";

/** What one process does after a history. */
export interface Situation {
  readonly history: readonly Invocation[];
  readonly process: readonly Invocation[];
}

/** What quiet runs have shown of the operations. */
export interface Material {
  /** For each operation, a few invocations. The first two are much alike. */
  readonly samples: readonly (readonly Invocation[])[];
  /** A short history that leaves data to lose. */
  readonly stocked: readonly Invocation[];
  /** Each makes calls that none before it does, or meets a new shape of the folder. */
  readonly situations: readonly Situation[];
  /** Long runs of one process. */
  readonly walks: readonly (readonly Invocation[])[];
  /** The calls depend on the pid. */
  readonly usesPid: boolean;
}

export interface Scripts {
  /** The condition cannot pass until these are searched. */
  readonly needed: Iterable<Script>;
  /** Those and the rest. */
  readonly all: Iterable<Script>;
}

type List = readonly Invocation[];

const nth = (list: List, index: number): Invocation => list[index % list.length] as Invocation;
const alone = (history: List, process: List, after: List = []): Script => ({
  history,
  processes: [process],
  form: "in turn",
  after,
});

const isDeadly = (fault: string | undefined): boolean =>
  fault === "kill" || fault === "signal" || fault === "power-cut";

/** The same operation again, with other arguments if it has any. */
function again({ samples }: Material, { operation, args }: Invocation): Invocation {
  const own = samples.find(([first]) => first?.operation === operation) ?? [];
  return own.findLast((one, index) => index < 3 && one.args?.text !== args?.text) ?? { operation, args };
}

/** Each operation with itself and with the next. With `every`, each with each, and with arguments that collide. */
function pairsOf({ samples }: Material, every: boolean): [Invocation, Invocation][] {
  const pairs = samples.flatMap((one, index) =>
    samples.slice(index, every ? undefined : index + 2).flatMap((other): [Invocation, Invocation][] => {
      const first: [Invocation, Invocation] = [nth(one, 1), nth(other, other === one ? 2 : 0)];
      const colliding: [Invocation, Invocation] = [nth(one, 1), nth(other, 0)];
      if (!every) return other === one && one.length > 2 ? [first, colliding] : [first];
      return [first, colliding, [nth(one, 0), nth(other, 0)], [nth(one, 0), nth(other, 1)]];
    }),
  );
  // Two that do just the same can hide each other's loss.
  return [...pairs.filter(([one, other]) => one !== other), ...pairs.filter(([one, other]) => one === other)];
}

/** The ways in which two operations meet. */
type Meeting = (one: Invocation, other: Invocation) => Pick<Script, "processes" | "form">[];

function* meetings(material: Material, every: boolean, cast: Meeting, withSituations = false): Generator<Script> {
  const { stocked, situations, samples } = material;
  // With arguments that have no parts, only equal ones collide.
  for (const [first] of every ? samples : [])
    for (const part of first ? cast(first, first) : []) yield { history: stocked, after: [], ...part };
  for (const history of every ? [stocked, []] : [stocked])
    for (const pair of pairsOf(material, every))
      for (const part of cast(...pair)) yield { history, after: [], ...part };
  for (const { history, process } of every || withSituations ? situations : []) {
    const one = nth(process, 0);
    const others = every ? samples.map((own) => nth(own, 2)) : [again(material, one)];
    for (const other of process.length === 1 ? others : [])
      for (const part of cast(one, other)) yield { history, after: [], ...part };
  }
}

const racing: Meeting = (one, other) => [{ processes: [[one], [other]], form: "race" }];
const overlapping: Meeting = (one, other) => [
  { processes: [[one, other]], form: "together" },
  { processes: [[one, other]], form: "staggered" },
  { processes: [[other, one]], form: "staggered" },
];

/** The dead one is each operation in turn, since any may be the one that takes a lock. */
function* afterDeaths(material: Material, every: boolean): Generator<Script> {
  for (const [one, other] of pairsOf(material, every)) {
    for (const dead of every ? material.samples.map((own) => nth(own, 0)) : [again(material, one)])
      yield { history: material.stocked, processes: [[dead], [one], [other]], form: "after a death", after: [] };
  }
}

function* singles(material: Material, every: boolean, fault: ConditionFault | undefined): Generator<Script> {
  const { situations, samples, stocked, usesPid } = material;
  for (const { history, process } of situations) yield alone(history, process);
  for (const { history, process } of situations) {
    const script = alone(history, process, [again(material, nth(process, process.length - 1))]);
    yield script;
    if (usesPid && isDeadly(fault)) yield { ...script, samePid: true };
  }
  // A caller tries again just what has failed, and the first try may have left something behind in memory.
  for (const { history, process } of fault === "error" || every ? situations : [])
    yield alone(history, [...process, ...process.slice(-1)]);
  if (!every) return;
  for (const { history, process } of situations) yield alone(history, process, process.slice(-1));
  for (const [one, other] of pairsOf(material, true)) {
    yield alone(stocked, [one, other]);
    yield alone(stocked, [other, one]);
  }
  for (const { history, process } of situations)
    for (const own of samples) yield alone(history, process, [nth(own, 0)]);
  for (const history of [stocked, []]) for (const one of samples.flat()) yield alone(history, [one]);
}

/** So many operations of a walk are judged one by one. */
const WALK_LENGTH = 12;

function* scriptsOf(condition: Condition, material: Material, every: boolean): Generator<Script> {
  const fault = faultOf(condition);
  if (condition === "overlap") return yield* meetings(material, every, overlapping, true);
  if (isRace(condition)) {
    if (fault === "kill" || fault === "clock") yield* afterDeaths(material, every && fault === "kill");
    for (const { history, process } of every && !fault ? material.situations : []) {
      const other = process.map((one) => again(material, one));
      if (process.length > 1) yield { history, processes: [process, other], form: "race", after: [] };
    }
    // To the others, a kill is the same whatever the clock does afterwards.
    return yield* fault === "clock" && !every ? [] : meetings(material, every, racing, fault === undefined);
  }
  yield* singles(material, every, fault);
  for (const walk of fault || !every ? [] : material.walks) {
    const start = walk.slice(0, WALK_LENGTH);
    yield alone([], start);
    yield { history: [], processes: [start.slice(0, 3), start.slice(3, 6)], form: "in turn", after: start.slice(6, 8) };
  }
}

/** Generated as they are asked for, since the time may end first. */
export function smallScripts(condition: Condition, material: Material): Scripts {
  function* all(): Generator<Script> {
    yield* scriptsOf(condition, material, false);
    yield* scriptsOf(condition, material, true);
  }
  return { needed: distinctScripts(scriptsOf(condition, material, false)), all: distinctScripts(all()) };
}

/** For a fault: operations that overlap may share a write, and so an acknowledgement. */
export const overlappingScripts = (material: Material): Iterable<Script> =>
  distinctScripts(meetings(material, false, (one, other) => overlapping(one, other).slice(0, 2)));

/** The scripts of a test that names its actors, which are all in each. */
export function actorScripts(condition: Condition, processes: readonly List[], usesPid: boolean): Scripts {
  const script = raceOf(processes);
  const inTurn = processes.map((_, first): Script => ({ ...script, form: "in turn", first }));
  const isReused = usesPid && isDeadly(condition);
  const all = isRace(condition)
    ? [script]
    : [...inTurn, ...(isReused ? inTurn.map((one) => ({ ...one, samePid: true })) : [])];
  return { needed: all, all };
}
