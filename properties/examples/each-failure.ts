/**
 * A worked example that fails each call of one operation in turn, on a disk of its own. It needs no model: an
 * operation must report that very failure, or else have done all that it does with none.
 */
import { fingerprint, type Snapshot } from "../../fuzz/disk/disk.js";
import { MemoryDisk } from "../../fuzz/disk/memory-disk.js";
import { hasEnded, type Ending } from "../../fuzz/engine/front-end.js";
import { GeneratorProcess } from "../../fuzz/engine/generator.js";
import { setUp } from "../../fuzz/engine/setup.js";
import { untraced } from "../../fuzz/engine/sites.js";
import { STEP_LIMIT } from "../../fuzz/engine/step-limit.js";
import { canFail, lackingErrno } from "../../fuzz/suite/faults.js";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import * as sys from "../../impl/sys/calls.js";
import { BACK_ENDS } from "../../spec/back-ends.js";
import { Failure, type Call } from "../../spec/syscalls.js";
import { fits, subjectOf, type Pattern } from "./arrange.js";
import type { Example } from "./examples.js";
import { Unexpected } from "./expect.js";

export interface FailureExample extends Omit<Example, "disk"> {
  /** The calls of a clean-up, whose failure the operation may pass over. */
  readonly excused?: readonly Pattern[];
  /** The paths that must be as they were after an error which says that nothing was applied. */
  readonly kept?: RegExp;
}

interface Attempt {
  readonly ending: Ending;
  readonly files: Snapshot;
  readonly syncs: number;
  readonly fallibleCalls: number;
  /** The call that was made to fail, in words. */
  readonly failed: string;
  readonly isExcused: boolean;
}

const ACTOR = 0;

/** Fails the call of this number, among those that can fail. */
function attempt(start: MemoryDisk, { run, lacks = [], excused = [] }: FailureExample, failing: number): Attempt {
  const disk = start.copy();
  const process = new GeneratorProcess(() => run(disk.root), 1, BACK_ENDS.addon);
  const paths = new Map<unknown, string>();
  const pathOf = (fd: number): string => paths.get(fd) ?? "";
  const seen = { syncs: 0, fallibleCalls: 0, failed: "nothing", isExcused: false };
  let elapsed = 0;
  const answer = (call: Call): unknown => {
    if (call.name === "sleep") return void (elapsed += call.ms);
    if (call.name === "now" || call.name === "monotonic") return EPOCH_MS + elapsed;
    if (canFail(call, "EIO") && seen.fallibleCalls++ === failing) {
      seen.failed = `${call.name} ${subjectOf(call, pathOf)}`.replaceAll(`${disk.root}/`, "");
      seen.isExcused = excused.some((pattern) => fits(pattern, call, pathOf));
      return new Failure("EIO");
    }
    if (call.name === "fsync") seen.syncs++;
    const reply = lacks.includes(call.name) ? new Failure(lackingErrno(call.name)) : disk.perform(ACTOR, call);
    if (call.name === "open") paths.set(reply, call.path);
    return reply;
  };
  for (let steps = 0; steps < STEP_LIMIT; steps++) {
    const { next } = process;
    if (!hasEnded(next)) process.answer(0, answer(next[0] as Call));
    else if (disk.openCount(ACTOR) === 0) return { ...seen, ending: next, files: disk.snapshot() };
    else throw new Unexpected(`when ${seen.failed} fails, a descriptor is left open`);
  }
  throw new Unexpected(`when ${seen.failed} fails, the operation does not end`);
}

/** What is wrong with an attempt, if anything. `sound` is the one in which nothing failed. */
function flawOf(
  { ending, files, syncs, isExcused }: Attempt,
  sound: Attempt,
  isKept: (files: Snapshot) => boolean,
): string | null {
  if ("crash" in ending) return ending.crash;
  if (isExcused) return null;
  if ("error" in ending) {
    if (!ending.error.message.includes("EIO")) return `its error names another cause: ${ending.error.message}`;
    return ending.error.applied === "maybe" || isKept(files)
      ? null
      : "its error says that nothing was applied, but files have changed";
  }
  if (JSON.stringify(ending) !== JSON.stringify(sound.ending))
    return `it gives another result: ${JSON.stringify(ending)}`;
  if (fingerprint(files) !== fingerprint(sound.files)) return "it succeeds, and leaves other files than usual";
  return syncs < sound.syncs ? "it succeeds without one of its syncs" : null;
}

function failEachCall(example: FailureExample): void {
  const start = new MemoryDisk();
  setUp(start, { ...example, state: null });
  start.stopTracking();
  const keptOf = (files: Snapshot): string =>
    fingerprint(new Map([...files].filter(([path]) => example.kept?.test(path))));
  const before = keptOf(start.snapshot());
  const sound = attempt(start, example, -1);
  if (!("result" in sound.ending)) throw new Unexpected(`with no failure it ends as ${JSON.stringify(sound.ending)}`);
  for (let failing = 0; failing < sound.fallibleCalls; failing++) {
    const one = attempt(start, example, failing);
    const flaw = flawOf(one, sound, (files) => keptOf(files) === before);
    if (flaw !== null) throw new Unexpected(`when ${one.failed} fails, ${flaw}`);
  }
}

export const underEachFailure = (example: FailureExample): Example => ({
  invariant: example.invariant,
  run: () => sys.invoke(() => untraced(() => failEachCall(example))),
});
