/** A branch of the search: repeat some steps of an earlier run, make one other move, and go on quietly. */
import {
  actorOf,
  faultKey,
  includes,
  type HappensBefore,
  type PlacedStep,
  type StrandMove,
  type VectorClock,
  type Wait,
} from "../stage/happens-before.js";

export interface Branch {
  readonly from: HappensBefore;
  readonly kept: VectorClock;
  readonly move: StrandMove;
  /** The place of the move's strand in a clock. */
  readonly place: number;
  /** Set if the move gives up this wait. */
  readonly wait?: Wait | undefined;
  /** The fewest steps to keep, should a lock in memory make the move impossible after all of `kept`. */
  readonly least?: VectorClock | undefined;
}

/**
 * Whether the branch makes a step without an earlier one of the same actor. The program may forbid that by a join, a
 * mutex or a pipe, which no call on the folder shows.
 */
export function reordersThreads({ from, kept, place }: Branch): boolean {
  const passed = new Set<number>();
  const next = from.byStrand[place]?.[kept[place] ?? 0];
  return from.steps.some((step) => {
    const isKept = includes(kept, step);
    if ((isKept || step === next) && passed.has(actorOf(step.strand))) return true;
    // The branch's own move comes last, so it is passed too.
    if (!isKept) passed.add(actorOf(step.strand));
    return false;
  });
}

/** A move, with the signature that it had in the run that it is taken from. */
type Planned = StrandMove & { readonly signature?: string | undefined };

/** An order for the branch's steps that switches actors seldom, and how many of its switches are preemptions. */
export function scheduleOf({ from, kept, move }: Branch): { moves: Planned[]; preemptions: number } {
  // An actor's own steps stay in their order, since that decides which of its strands goes on after a join.
  const queues = new Map<number, PlacedStep[]>();
  for (const step of from.steps.filter((one) => includes(kept, one)).reverse()) {
    const actor = actorOf(step.strand);
    if (!queues.has(actor)) queues.set(actor, []);
    queues.get(actor)?.push(step);
  }
  const done: number[] = [];
  const isDue = (step: PlacedStep | undefined, own: (place: number) => boolean): boolean =>
    step?.past.every((count, place) => own(place) || count <= (done[place] ?? 0)) ?? false;
  const isOf = (actor: number) => (place: number) => actorOf(from.byStrand[place]?.[0]?.strand ?? "") === actor;
  const canMove = (actor: number): boolean => isDue(queues.get(actor)?.at(-1), isOf(actor));
  // Best is an actor that can make all its kept steps in one go. The one that has the last move is best left till then.
  const rank = (actor: number): number =>
    (actor === actorOf(move.strand) ? 1 : 0) + (isDue(queues.get(actor)?.[0], isOf(actor)) ? 0 : 2);

  const moves: Planned[] = [];
  let preemptions = 0;
  let last: PlacedStep | undefined;
  const make = ({ strand, fault, signature }: Planned): void => {
    const left = last && from.byStrand[last.place]?.[done[last.place] ?? 0];
    const waits =
      !left ||
      ((left.awaits !== undefined || left.wokenBy !== undefined) && !isDue(left, (place) => place === left.place));
    if (last?.strand !== strand && !waits) preemptions++;
    moves.push({ strand, fault, signature });
  };
  for (;;) {
    const usual = actorOf(last?.strand ?? "");
    const [actor = -1] = canMove(usual)
      ? [usual]
      : [...queues.keys()].filter(canMove).sort((a, b) => rank(a) - rank(b) || a - b);
    const step = queues.get(actor)?.pop();
    if (step === undefined) break;
    make(step);
    done[step.place] = (done[step.place] ?? 0) + 1;
    last = step;
  }
  make(move);
  return { moves, preemptions };
}

/** Whether `run` has made the steps that the branch keeps. */
export const contains = (run: HappensBefore, { from, kept }: Branch): boolean =>
  kept.every((count, place) => run.byStrand[place]?.[count - 1]?.id === from.byStrand[place]?.[count - 1]?.id);

/** Whether `run` is one that the branch could have led to. With `inTurn`, no further actor may have gone first. */
export function covers(run: HappensBefore, branch: Branch, inTurn: boolean): boolean {
  const { kept, move, place } = branch;
  const step = run.byStrand[place]?.[kept[place] ?? 0];
  if (step === undefined || faultKey(step.fault) !== faultKey(move.fault)) return false;
  // A run with a further fault says nothing of what would have happened without it.
  if (!run.faulted.every((one) => one === step || includes(kept, one))) return false;
  const isCovered =
    step.past.every((count, other) => other === place || count <= (kept[other] ?? 0)) && contains(run, branch);
  const isExpected = (one: PlacedStep): boolean => includes(kept, one) || actorOf(one.strand) === actorOf(move.strand);
  return isCovered && (!inTurn || run.steps.slice(0, step.index).every(isExpected));
}

/** Whether in `run` the actor of the branch's move used no file from that move on. */
export function endsIdly(run: HappensBefore, { kept, move, place }: Branch): boolean {
  const from = run.byStrand[place]?.[kept[place] ?? 0]?.index ?? 0;
  return run.steps.slice(from).every(({ strand, usesFiles }) => actorOf(strand) !== actorOf(move.strand) || !usesFiles);
}
