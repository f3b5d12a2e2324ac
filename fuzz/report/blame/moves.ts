/** The moves of a run, as an experiment changes them. */
import type { Move } from "../../engine/scheduler.js";
import { stepOf, type Experiment } from "./experiment.js";

/** A move, with the number of the step that it made, or else of the last step before it. */
export interface Made extends Move {
  readonly step: number;
  readonly isStep: boolean;
  readonly task: number;
  /** Of the operations that overlap in its process. */
  readonly part?: number | undefined;
  /** It stands for all the moves that its actor's operation has left. */
  readonly toEnd?: boolean;
  /** Its fault is the experiment's, and strikes even where a search would inject none. */
  readonly isAdded?: boolean;
}

const isCut = ({ fault }: Made): boolean => fault?.kind === "power-cut";

export function movesFor(experiment: Experiment, moves: readonly Made[]): readonly Made[] {
  if ("syncs" in experiment) return moves;
  const placeOf = (number: number): number => moves.findIndex(({ step, isStep }) => isStep && step === number);
  const place = placeOf(stepOf(experiment));
  const move = moves[place] as Made;
  const { actor, task, part } = move;
  const extra = { actor, task, step: 0, isStep: false };
  const lives = (one: Made): boolean => one.actor !== actor || one.task !== task || isCut(one);
  if ("spare" in experiment) return moves.with(place, { ...move, fault: undefined });
  if ("omit" in experiment)
    return moves.with(place, { ...move, isAdded: true, fault: { kind: "error", errno: "ENOENT" } });
  if ("cutBefore" in experiment) return [...moves.slice(0, place), ...moves.slice(moves.findLastIndex(isCut))];
  if ("stop" in experiment) {
    const kill: Made = { ...extra, isAdded: true, fault: { kind: "kill" } };
    return [...moves.slice(0, place), kill, ...moves.slice(place).filter(lives)];
  }
  if ("resume" in experiment) {
    const quiet = Array.from({ length: experiment.steps }, (): Made => ({ ...extra, part }));
    const kill: Made[] = experiment.hasCut ? [] : [{ ...extra, isAdded: true, fault: { kind: "kill" } }];
    return [...moves.slice(0, place), ...quiet, ...kill, ...moves.slice(place).filter(lives)];
  }
  if ("together" in experiment) {
    const between = moves.slice(place + 1, placeOf(experiment.together[1]) + 1);
    const own = between.filter((one) => one.actor === actor && one.part === part);
    const others = between.filter((one) => !own.includes(one));
    const ahead = own.filter(({ fault }) => fault?.kind !== "pause");
    return moves.toSpliced(
      place + 1,
      between.length,
      ...ahead,
      ...(experiment.toEnd ? [{ ...extra, toEnd: true }] : []),
      ...others,
    );
  }
  const fault = moves.findIndex(
    (one, at) => at > place && !one.isStep && one.fault && (one.actor === actor || isCut(one)),
  );
  const struck = moves[fault];
  if (struck === undefined) return moves;
  if ("exit" in experiment) return moves.toSpliced(fault, 1, { ...struck, exits: true }, { ...extra, toEnd: true });
  return moves.toSpliced(fault, isCut(struck) ? 0 : 1, { ...extra, toEnd: true });
}
