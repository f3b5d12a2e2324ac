/** Turns recorded runs into the power-cut states that are still to be verified, each distinct one once. */
import type { DiskProfile, Tried } from "../../disk/profiles.js";
import { addTried } from "../../disk/representative.js";
import { circumstancesOf } from "../stage/circumstances.js";
import { actorOf, type HappensBefore, type StrandMove } from "../stage/happens-before.js";
import type { Aftermath, CutChoice } from "../stage/stage.js";
import type { TracedSubject } from "../stage/subject.js";
import { Digester } from "./files.js";
import { momentsOf, type CutMoment } from "./power-cuts.js";
import type { Recording } from "./record.js";

/** A state to start from, and the way to it from the very start. */
export interface CutOrigin {
  readonly aftermath: Aftermath;
  readonly moves: readonly StrandMove[];
  readonly cuts: readonly CutChoice[];
  /** Its files hold the path of the folder that they were recorded in. */
  readonly needsItsFolder: boolean;
  /** It leaves out an earlier step of some actor, which a join may forbid. */
  readonly reordersThreads: boolean;
  /** Gives up the other states of the same moment. */
  skipMoment(): void;
}

function reordersThreads({ steps }: CutMoment, run: HappensBefore): boolean {
  const included = new Set(steps);
  const passed = new Set<number>();
  return run.steps.some((step) => {
    if (!included.has(step)) passed.add(actorOf(step.strand));
    return included.has(step) && passed.has(actorOf(step.strand));
  });
}

export class Aftermaths {
  /** Which states were tried at the moments that had too many, and how many such moments there were. */
  tried: Tried | null = null;
  crowded = 0;
  readonly #subject: TracedSubject;
  readonly #seen = new Set<string>();

  constructor(subject: TracedSubject) {
    this.#subject = subject;
  }

  /**
   * The states of the moments that actors have `raced` to, or of the others. Those of an ordered disk come first, so
   * that a violation among the rest is known to need the weakest.
   * `known` has the moments of the earlier runs from the same start, and `isOwn` deals states out to shards.
   */
  *of(
    recording: Recording,
    run: HappensBefore,
    { race, origin, known }: { race: number; origin: CutOrigin | undefined; known: Set<string> },
    raced: boolean,
    isOwn: (turn: number) => boolean,
  ): Generator<CutOrigin> {
    const digester = new Digester(recording.root);
    let turn = 0;
    for (const disk of new Set<DiskProfile>(["ordered", this.#subject.disk])) {
      for (const moment of momentsOf(recording, run, disk)) {
        const { history, steps } = moment;
        const cut = { strand: "", fault: { kind: "power-cut", choice: 0 } } as const;
        const circumstances = circumstancesOf([...steps, cut], origin?.aftermath.circumstances);
        if (circumstances.raced !== raced) continue;
        const summary = this.#subject.summary(history);
        turn++;
        // What a race leaves must not stand for the same where no race is needed.
        const key = disk + moment.key + summary;
        if (known.has(key) || known.size === known.add(raced ? `race ${key}` : key).size) continue;
        const { states, tried } = moment.states();
        if (tried && disk === this.#subject.disk)
          [this.tried, this.crowded] = [addTried(this.tried, tried), this.crowded + 1];
        // A state that is reached with fewer faults leaves more of them for `recover`.
        const context = `${race} ${this.#subject.recover ? circumstances.faults.length : ""} ${summary}`;
        const moves = [...(origin?.moves ?? []), ...steps.map(({ strand, fault }) => ({ strand, fault }))];
        const reorders = !!origin?.reordersThreads || reordersThreads(moment, run);
        let skipped = false;
        for (const { choice, lost, files: build } of states) {
          if (skipped) break;
          const files = build();
          // A state that may prove impossible must not stand for the same one where it is possible.
          const digest = digester.digest(context, files.snapshot);
          const keys = ["", ...(reorders ? ["?"] : [])].flatMap((doubt) =>
            ["", ...(raced ? ["race"] : [])].map((company) => company + digest + doubt),
          );
          const isNew = !keys.some((one) => this.#seen.has(one));
          this.#seen.add(keys.at(-1) as string);
          if (!isNew || !isOwn(turn + choice)) continue;
          yield {
            aftermath: { files, history, circumstances },
            moves: [...moves, { strand: "", fault: { kind: "power-cut", choice } }],
            cuts: [...(origin?.cuts ?? []), { disk, lost }],
            needsItsFolder: digester.sawRoot,
            reordersThreads: reorders,
            skipMoment: () => void (skipped = true),
          };
        }
      }
    }
  }
}
