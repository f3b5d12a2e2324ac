/** Sorts runs, and the plans for them, into the conditions of a report's table. */
import { conditionOf, type Condition } from "../../scenario/conditions.js";
import type { FaultKind } from "../../suite/scenario.js";
import { actorOf, kindsIn, type StrandMove } from "./happens-before.js";

/** What has happened in a run so far. */
export interface Circumstances {
  /** An actor moved while another had begun and not ended. */
  readonly raced: boolean;
  readonly faults: readonly FaultKind[];
}

export const QUIET: Circumstances = { raced: false, faults: [] };

/** `before` is what led to the first of `moves`. */
export function circumstancesOf(
  moves: readonly (StrandMove & { readonly signature?: string | undefined })[],
  before = QUIET,
): Circumstances {
  let open: number | undefined;
  let { raced } = before;
  for (const { strand, fault, signature } of moves) {
    const isCut = fault?.kind === "power-cut";
    raced ||= !isCut && open !== undefined && open !== actorOf(strand);
    open = isCut || signature === "end" ? undefined : actorOf(strand);
  }
  return { raced, faults: [...before.faults, ...kindsIn(moves)] };
}

export const conditionIn = ({ raced, faults }: Circumstances): Condition =>
  conditionOf(raced ? "race" : "alone", faults);
