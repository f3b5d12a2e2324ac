/**
 * Searches every schedule of two actors that has one preemption: one stops before some step, the other goes as far as it
 * can, and then both finish. Exec's search would spend most of a short budget on the rounds of a wait for a lock.
 */
import type { RemoteRunner, TracedRun } from "../exec/run/runner.js";
import { actorOf, type ProcessStep, type StrandMove } from "../exec/stage/happens-before.js";
import { clash } from "../exec/tracing/footprint.js";

const conflict = ({ footprint }: ProcessStep, other: ProcessStep): boolean =>
  footprint.some((touch) => other.footprint.some((theirs) => touch[0] === theirs[0] && clash(touch, theirs)));

/**
 * The moves that bring the rival in earlier, before the last step that conflicts with anything that it did in one go.
 * Any place in between gives the run that has just been made. Undefined if only the very beginning is left.
 */
function earlier({ made }: TracedRun, rival: number): StrandMove[] | undefined {
  const isRivals = ({ strand }: ProcessStep): boolean => actorOf(strand) === rival;
  const from = made.findIndex(isRivals);
  const to = made.findIndex((step, at) => at > from && !isRivals(step));
  const stretch = made.slice(from, to === -1 ? undefined : to);
  const at = made.slice(0, Math.max(from, 0)).findLastIndex((step) => stretch.some((other) => conflict(step, other)));
  return at > 0 ? [...made.slice(0, at).map(({ strand }) => ({ strand })), { strand: String(rival) }] : undefined;
}

/** Each actor is preempted in turn, from its end backwards. */
export async function* preemptions(runner: RemoteRunner): AsyncGenerator<TracedRun> {
  const waiting = [1, 0].map((rival) => ({ rival, moves: [{ strand: String(1 - rival) }] as StrandMove[] }));
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    const { rival, moves } = next;
    const run = await runner("explore", { race: 0, moves, lenient: true });
    yield run;
    const further = earlier(run, rival);
    // A program that does not repeat its steps must not keep the search going.
    if (further && (moves.length === 1 || further.length < moves.length)) waiting.push({ rival, moves: further });
  }
}
