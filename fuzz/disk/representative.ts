/**
 * Picks the states of a power cut that are worth trying when there are too many to list. Most faults that the
 * literature on crash consistency reports show when a prefix of the operations survives, or all but one or two.
 */
import { seeded } from "../base/seeded.js";
import type { CrashStates, CutState } from "./crash-states.js";
import type { Fate, Loss } from "./dirty-file.js";
import type { Tried } from "./profiles.js";
import type { Change } from "./unsynced.js";

/** One thing to lose: a change of names, one part of a file, or a file's writes from some point on. */
type Single = { readonly change: Change } | ({ readonly id: string } & ({ loss: Loss } | { fate: Fate }));

export function addTried(one: Tried | null, other: Tried | null): Tried | null {
  if (one === null || other === null) return one ?? other;
  const sum = (kind: "prefixes" | "singles" | "pairs"): [number, number] => [
    one[kind][0] + other[kind][0],
    one[kind][1] + other[kind][1],
  ];
  return {
    prefixes: sum("prefixes"),
    singles: sum("singles"),
    pairs: sum("pairs"),
    samples: one.samples + other.samples,
  };
}

export function describeTried({ prefixes, singles, pairs, samples }: Tried): string {
  const share = ([tried, of]: readonly [number, number], kind: string): string =>
    tried === of ? `all ${of} ${kind}` : `${tried} of ${of} ${kind}`;
  const kinds = [share(prefixes, "prefixes"), share(singles, "single losses"), share(pairs, "pairs of losses")];
  return `${kinds.join(", ")} and ${samples} samples`;
}

/** Up to `count` numbers below `length`, evenly spread, with the first and the last. */
function spread(length: number, count: number): number[] {
  const taken = Math.max(0, Math.min(length, count));
  return Array.from({ length: taken }, (_, index) => Math.round((index * (length - 1)) / Math.max(1, taken - 1)));
}

function prefix(crash: CrashStates, length: number): CutState {
  const later = new Set(crash.log.slice(length));
  const fates = [...crash.files].map(([id, file]) => [id, file.asOf(crash.modificationsBefore(length, id))] as const);
  return crash.stateOf(
    crash.changes.filter((change) => later.has(change)),
    new Map(fates),
  );
}

function losing(crash: CrashStates, singles: readonly Single[]): CutState {
  const fates = new Map<string, Fate>();
  for (const single of singles) {
    if ("loss" in single) fates.set(single.id, crash.fileOf(single.id).losing([single.loss], fates.get(single.id)));
  }
  // A fate settles the whole file, so it stands only where no part was chosen.
  for (const single of singles) if ("fate" in single && !fates.has(single.id)) fates.set(single.id, single.fate);
  return crash.stateOf(crash.closure(singles.flatMap((single) => ("change" in single ? [single.change] : []))), fates);
}

/** In three ranks: the loss of a whole change or file, of a whole part, and of some of a part. */
function singlesOf(crash: CrashStates): Single[][] {
  const whole: Single[] = crash.changes.map((change) => ({ change }));
  const parts: Single[] = [];
  const rest: Single[] = [];
  for (const [id, file] of crash.files) {
    for (const fate of file.inOrder().slice(0, -1)) {
      (fate.rest.done === 0 || fate.holes ? whole : rest).push({ id, fate });
    }
    for (const losses of file.parts()) {
      for (const [index, loss] of losses.entries()) (index === 0 ? parts : rest).push({ id, loss });
    }
  }
  return [whole, parts, rest];
}

/** The `index`-th of the pairs (0, 1), (0, 2), (1, 2), (0, 3) and so on. */
function pairAt(index: number): [number, number] {
  const larger = Math.floor((1 + Math.sqrt(1 + 8 * index)) / 2);
  return [index - (larger * (larger - 1)) / 2, larger];
}

export function representatives(crash: CrashStates, limit: number): { states: CutState[]; tried: Tried } {
  const states = new Map<string, CutState>();
  /** Tries up to `room` of `count` states. */
  const add = (count: number, room: number, stateAt: (index: number) => CutState): number => {
    const indexes = spread(count, Math.floor(room));
    for (const state of indexes.map(stateAt)) {
      if (state.lost.length < (states.get(state.key)?.lost.length ?? Infinity)) states.set(state.key, state);
    }
    return indexes.length;
  };
  const left = (): number => limit - states.size;

  const prefixCount = crash.log.length + 1;
  const prefixes = add(prefixCount, Math.max(2, limit / 4), (length) => prefix(crash, length));

  const ranks = singlesOf(crash);
  const singles = ranks.flat();
  let singlesTried = 0;
  for (const rank of ranks) {
    singlesTried += add(rank.length, left() - limit / 8, (index) => losing(crash, rank.slice(index, index + 1)));
  }

  const pairCount = (singles.length * (singles.length - 1)) / 2;
  const pairs = add(pairCount, left() - limit / 16, (index) =>
    losing(
      crash,
      pairAt(index).map((at) => singles[at] as Single),
    ),
  );

  const random = seeded();
  const samples = add(Math.floor(limit / 16), left(), () => {
    const share = random() * random();
    return losing(
      crash,
      singles.filter(() => random() < share),
    );
  });

  const tried: Tried = {
    prefixes: [prefixes, prefixCount],
    singles: [singlesTried, singles.length],
    pairs: [pairs, pairCount],
    samples,
  };
  return { states: [...states.values()], tried };
}
