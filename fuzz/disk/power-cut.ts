/** Lists the states that a power cut may leave. docs/disk-model.md states the rules, DISK-1 to DISK-7. */
import { remembered } from "../base/remembered.js";
import type { CrashStates, CutState } from "./crash-states.js";
import type { DirtyFile, Fate } from "./dirty-file.js";
import type { Tried } from "./profiles.js";
import { representatives } from "./representative.js";
import type { Change } from "./unsynced.js";

export type { CutState };

export const CUT_LIMIT = 1024;

export interface Cuts {
  /** All different. */
  readonly states: readonly CutState[];
  /** Null if these are all the states that the model allows. */
  readonly tried: Tried | null;
}

/** Each set of changes that can be lost, all of them first. */
function* lossesOfNames(crash: CrashStates, skipped: readonly Change[]): Generator<readonly Change[]> {
  const stack: [from: number, lost: readonly Change[]][] = [[0, []]];
  for (let top = stack.pop(); top; top = stack.pop()) {
    const [from, lost] = top;
    const change = crash.changes[from];
    if (change === undefined) yield lost;
    else {
      if (!crash.fallsWith(change, lost, skipped)) stack.push([from + 1, lost]);
      stack.push([from + 1, [...lost, change]]);
    }
  }
}

const splitsAMove = (lost: readonly Change[]): boolean =>
  lost.some(({ arrival }) => arrival && !lost.some(({ edits }) => edits.includes(arrival)));

function product<T>(options: readonly (readonly T[])[]): T[][] {
  return options.reduce<T[][]>((picks, next) => picks.flatMap((pick) => next.map((one) => [...pick, one])), [[]]);
}

/** Of the fates that leave the same, the first. On an ordered disk the size's moment counts too, as it ties others. */
function distinct(file: DirtyFile, fates: readonly Fate[], ordered: boolean): Fate[] {
  const keyOf = (fate: Fate): string => file.remainsOf(fate).key + (ordered ? fate.size.done : "");
  const seen = new Set([keyOf(file.whole)]);
  return fates.filter((fate) => fate === file.whole || seen.size < seen.add(keyOf(fate)).size);
}

/** The fates in order, and those together with all others. Null if there are more than `limit`. */
function fatesOf(file: DirtyFile, ordered: boolean, limit: number): { inOrder: Fate[]; all: Fate[] } | null {
  const parts = file.parts();
  if (parts.reduce((count, losses) => count * (losses.length + 1), 1) > limit) return null;
  const combined = product(parts.map((losses) => [null, ...losses]))
    .map((losses) => losses.filter((loss) => loss !== null))
    .sort((one, other) => one.length - other.length)
    .map((losses) => file.losing(losses));
  return {
    inOrder: distinct(file, file.inOrder(), ordered),
    all: distinct(file, [...file.inOrder(), ...combined], ordered),
  };
}

/** Every state, or null if there are too many. */
function everyState(crash: CrashStates, limit: number, skipped: readonly Change[] = []): CutState[] | null {
  const known = new Map<string, ReturnType<typeof fatesOf>>();
  const plain: [readonly Change[], [string, Fate][][]][] = [];
  const others: typeof plain = [];
  let count = 0;
  for (const lost of lossesOfNames(crash, skipped)) {
    const inOrder: [string, Fate][][] = [];
    const all: [string, Fate][][] = [];
    for (const id of crash.layoutOf(lost).dirty.keys()) {
      const fates = remembered(known, id, () => fatesOf(crash.fileOf(id), crash.ordered, limit));
      if (fates === null) return null;
      inOrder.push(fates.inOrder.map((fate) => [id, fate]));
      all.push(fates.all.map((fate) => [id, fate]));
    }
    count += all.reduce((size, fates) => size * fates.length, 1);
    if (count > limit) return null;
    const isSplit = splitsAMove(lost);
    if (!isSplit) plain.push([lost, inOrder]);
    if (isSplit || all.some((fates, index) => fates.length !== inOrder[index]?.length)) others.push([lost, all]);
  }
  // A trace names a state by its number. Those of format 1 know only the plain states, which therefore come first.
  return [...plain, ...others].flatMap(([lost, options]) =>
    product(options).map((fates) => crash.stateOf(lost, new Map(fates))),
  );
}

function withoutRepeats(all: readonly CutState[]): CutState[] {
  const states = new Map<string, CutState>();
  for (const state of all) {
    // Of the ways to reach one state, the one that loses least explains it best.
    const known = states.get(state.key);
    if (!known || state.lost.length <= known.lost.length) states.set(state.key, state);
  }
  return [...states.values()];
}

/** The emptiest state is first. Those in which a rename is skipped are last, since older traces do not count them. */
export function listCuts(crash: CrashStates, limit: number): Cuts {
  const skipped = crash.skippable();
  const unskipped = everyState(crash, limit);
  const every = unskipped && skipped.length > 0 ? everyState(crash, limit, skipped) : unskipped;
  const some = every ? null : representatives(crash, limit);
  const first = unskipped ? withoutRepeats(unskipped) : (some?.states ?? []);
  if (skipped.length === 0) return { states: first, tried: some?.tried ?? null };
  const further = every ?? skipped.map((one) => crash.stateOf(crash.closure([one], skipped), new Map()));
  const known = new Set(first.map(({ key }) => key));
  const added = withoutRepeats(further.filter(({ key }) => !known.has(key)));
  return { states: [...first, ...added], tried: some?.tried ?? null };
}
