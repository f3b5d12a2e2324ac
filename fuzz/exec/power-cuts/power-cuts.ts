/**
 * Builds the states that a power cut could leave from the record of one run, without running anything again.
 *
 * The power can go at any consistent cut of the happens-before order, and not only after a prefix of the run: of two
 * strands that share nothing, either may be the one that has got further.
 */
import type { DiskProfile, Tried } from "../../disk/profiles.js";
import type { Tree } from "../../disk/tree.js";
import {
  includes,
  joined,
  keyAt,
  type HappensBefore,
  type PlacedStep,
  type VectorClock,
} from "../stage/happens-before.js";
import type { Files } from "../stage/stage.js";
import type { ProcessEvent } from "../stage/subject.js";
import { apply, filesOf, historyAtCut, treeAfter, type Effects, type Recording } from "./record.js";

/** A point at which the power can go. */
export interface CutMoment {
  /** The same in each run that has this moment. */
  readonly key: string;
  /** The steps before it, in an order in which they can be made. */
  readonly steps: readonly PlacedStep[];
  readonly history: readonly ProcessEvent[];
  readonly disk: DiskProfile;
  /** Lists its states, which is slow. `tried` says which they are, unless they are all. */
  states(): { readonly states: readonly PowerCutState[]; readonly tried: Tried | null };
}

export interface PowerCutState {
  readonly choice: number;
  /** In words, with aliases for new names. */
  readonly lost: readonly string[];
  files(): Files;
}

const shows = ({ disk, events, printed, faulted }: Effects): boolean =>
  disk.length > 0 || printed !== "" || faulted || events.some(({ type }) => type === "end");

/** Each moment that differs from the one before in what is on the disk or has been said, the earliest first. */
export function* momentsOf(recording: Recording, run: HappensBefore, disk: DiskProfile): Generator<CutMoment> {
  const effectsOf = ({ index }: PlacedStep): Effects => recording.steps[index] as Effects;
  const recorded = run.steps.slice(0, recording.steps.length);
  const showing = recorded.filter((step) => shows(effectsOf(step)));
  const seen = new Set<string>();
  const queue: { clock: VectorClock; steps: readonly PlacedStep[]; tree: Tree }[] = [
    { clock: [], steps: [], tree: treeAfter(recording, [], disk) },
  ];
  for (let next = queue.shift(); next; next = queue.shift()) {
    const { clock, steps, tree } = next;
    const effects = steps.map(effectsOf);
    const states = (): ReturnType<CutMoment["states"]> => ({
      states: tree.cuts().map((state, choice) => ({
        choice,
        lost: state.lost,
        files: () => filesOf(recording, effects, state.snapshot),
      })),
      tried: tree.cutsTried,
    });
    yield { key: keyAt(run, clock), steps, history: historyAtCut(recording, effects), disk, states };

    const left = showing.filter((step) => !includes(clock, step));
    for (const step of left) {
      const isNext = left.find((other) => includes(step.past, other)) === step;
      const later = isNext ? joined(clock, step.past) : undefined;
      if (later === undefined || seen.size === seen.add(keyAt(run, later)).size) continue;
      const copy = tree.copy();
      for (const event of effectsOf(step).disk) apply(copy, event);
      const added = recorded.filter((one) => includes(later, one) && !includes(clock, one));
      queue.push({ clock: later, steps: [...steps, ...added], tree: copy });
    }
  }
}
