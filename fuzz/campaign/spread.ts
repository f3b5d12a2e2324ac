/**
 * Searches one race on several threads, by work sharing. All have one table of visited states. Each expands states
 * from a stack of its own, and gives half of that stack away when another thread has run out.
 */
import { addTally, emptyTally, type Tally } from "../report/tally.js";
import type { Depth } from "../search/deepening.js";
import { OUT_OF_TIME, STATE_LIMIT, tooManyStates, type Path } from "../search/exhaustive.js";
import type { Job } from "./jobs.js";
import { addRace } from "./races.js";
import type { Slice, SliceResult } from "./worker.js";

/** A slice is short while another thread waits for work. */
const SLICE_STATES = { usual: 10_000, giving: 200 };

/** Each of `threads` does a slice in a thread of its own. The search stops early once `isMoot`. */
export async function spread(
  job: Extract<Job, { kind: "race" }>,
  threads: readonly ((slice: Slice) => Promise<SliceResult>)[],
  isMoot: () => boolean,
): Promise<Tally> {
  const tally = emptyTally();
  const depth: Depth = { states: 0, steps: 0, gaveUp: null, preemptions: null };
  /** Each is a thread that waits for work. No paths tell it to end. */
  const idle: ((paths: readonly Path[]) => void)[] = [];
  const isOver = (): boolean => depth.gaveUp !== null || tally.counterexample !== null || isMoot();
  const dismiss = (): void => idle.splice(0).forEach((wake) => wake([]));
  const moreWork = (): Promise<readonly Path[]> =>
    new Promise((resolve) => void (idle.push(resolve) === threads.length && dismiss()));

  const work = async (doSlice: (typeof threads)[number], index: number): Promise<void> => {
    let take: readonly Path[] = index === 0 ? [[]] : await moreWork();
    for (let waiting = take.length; waiting > 0 && !isOver();) {
      const give = idle.length > 0;
      const done = await doSlice({ race: job.race, take, give, states: SLICE_STATES[give ? "giving" : "usual"] });
      addTally(tally, done.tally);
      depth.states += done.progress.states;
      depth.steps += done.progress.steps;
      if (done.progress.sampled) depth.sampled = true;
      if (depth.states > STATE_LIMIT) depth.gaveUp = tooManyStates(STATE_LIMIT);
      else if (Date.now() > (job.deadline ?? Infinity)) depth.gaveUp = OUT_OF_TIME;
      // Another thread may have fed the idle one meanwhile, and then this one takes its gift back.
      const wake = done.given.length > 0 ? idle.shift() : undefined;
      wake?.(done.given);
      take = wake ? [] : done.given;
      if (done.waiting + take.length === 0 && !isOver()) take = await moreWork();
      waiting = done.waiting + take.length;
    }
    if (isOver()) dismiss();
  };

  await Promise.all(threads.map(work));
  if (!isMoot()) addRace(tally, job, depth);
  return tally;
}
