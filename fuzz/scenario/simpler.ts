/** The scripts to try in place of one that fails, with the largest cuts first. */
import { overlaps, type Invocation, type Script } from "./script.js";

type List = readonly Invocation[];

export function* shorter<T>(list: readonly T[]): Generator<readonly T[]> {
  for (let size = list.length; size >= 1; size = Math.floor(size / 2))
    for (let from = 0; from + size <= list.length; from += size) yield list.toSpliced(from, size);
}

function* smallerScripts(script: Script): Generator<Script> {
  const { history, processes, form, after, samePid } = script;
  for (const rest of shorter(after)) yield { ...script, after: rest };
  for (const rest of shorter(history)) yield { ...script, history: rest };
  const least = { "in turn": 1, race: 2, "after a death": 3, together: 1, staggered: 1 }[form];
  for (const [index, process] of processes.entries()) {
    if (processes.length > least) yield { ...script, processes: processes.toSpliced(index, 1) };
    for (const rest of shorter(process))
      if (rest.length > (overlaps(script) ? 1 : 0)) yield { ...script, processes: processes.with(index, rest) };
  }
  // What only prepares the ground needs no place in the trace.
  const [first = [], ...others] = processes;
  if (first.length > 1 && !overlaps(script))
    yield { ...script, history: [...history, ...first.slice(0, -1)], processes: [first.slice(-1), ...others] };
  if (form === "in turn" && others.length > 0) yield { ...script, history: [...history, ...first], processes: others };
  if (form === "race" || form === "after a death")
    for (const order of [processes, processes.toReversed()]) yield { ...script, processes: order, form: "in turn" };
  if (samePid) yield { ...script, samePid: false };
}

/** Equal arguments shrink together, since it may be their being equal that matters. */
function* withSimplerArguments(script: Script): Generator<Script> {
  const { history, processes, after } = script;
  const all = [...processes.flat(), ...after, ...history.slice(-ARGUMENTS_OF_HISTORY)];
  const isSame = (one: Invocation, other: Invocation): boolean =>
    one.operation === other.operation && one.args?.text === other.args?.text;
  for (const old of all.filter((one, index) => all.findIndex((other) => isSame(one, other)) === index)) {
    for (const args of old.args?.simpler() ?? []) {
      const changed = (list: List): List => list.map((one) => (isSame(one, old) ? { ...one, args } : one));
      yield { ...script, history: changed(history), processes: processes.map(changed), after: changed(after) };
    }
  }
}

/** Of a long history, only the last arguments are shrunk. */
const ARGUMENTS_OF_HISTORY = 6;

export function* simplerScripts(script: Script): Generator<Script> {
  yield* smallerScripts(script);
  yield* withSimplerArguments(script);
}
