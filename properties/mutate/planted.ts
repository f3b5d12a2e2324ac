/** Plants one mutant at a time in a copy of the package, and runs the real command or the tests there. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { transformSync } from "esbuild";
import { remembered } from "../../fuzz/base/remembered.js";
import { builtPath, withCopy } from "./copy.js";
import { mutated, protocolOf, suitesFor, type Fate, type Mutant } from "./mutants.js";

const TIMEOUT_MS = 600_000;
const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Runs Node in the copy. A null status means that it ran out of time. */
type RunNode = (...args: string[]) => Promise<{ status: number | null; said: string }>;
export type Judge = (mutant: Mutant, run: RunNode) => Promise<Fate>;

/** The default check, a suite at a time so that it stops at the first that fails. */
export const byCommand: Judge = async (mutant, run) => {
  for (const suite of suitesFor([mutant])) {
    const { status, said } = await run("dist/properties/main.js", suite, "--workers", "1");
    if (status === null) return { by: "stalled", how: suite };
    const [, invariant = `exit ${status}`] = /^(\S+) is violated/m.exec(said) ?? [];
    if (status !== 0) return { by: "check", how: `${suite}, ${invariant}` };
  }
  return { by: "nothing", how: "every run passes" };
};

/** The protocols that lean most on a shared file. */
const usersOf = (path: string): string[] =>
  path.endsWith("programs.ts") ? ["hold"] : path.endsWith("processes.ts") ? ["sentinel"] : ["mailbox", "policy"];

/** Parts of the paths of test files, in both tiers. */
function testsFor(mutant: Mutant): string[] {
  const protocols = [protocolOf(mutant) ?? ["files", ...usersOf(mutant.path)]].flat();
  return [
    ...protocols.flatMap((name) => [`properties/${name}/tests`, `properties/system/${name}/`]),
    "/runtime/",
    "/sudo",
  ];
}

export const byTests: Judge = async (mutant, run) => {
  const bundled = await run("bundle.js");
  if (bundled.status !== 0) throw new Error(`the copy cannot be bundled: ${bundled.said}`);
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--bail", "1", "--maxWorkers", "1"];
  const { status, said } = await run(...vitest, ...testsFor(mutant));
  if (status === null) return { by: "stalled", how: "tests" };
  return status === 0
    ? { by: "nothing", how: "the tests pass" }
    : { by: "tests", how: /FAIL +(.+)/.exec(said)?.[1] ?? "" };
};

function nodeIn(copy: string, signal: AbortSignal): RunNode {
  // A mutant may leave files anywhere that it is let to.
  const home = join(copy, "scratch");
  mkdirSync(home);
  const env = { ...process.env, HOLDFAST_TEST_BUILT: "1", NO_COLOR: "1", HOME: home };
  return async (...args) => {
    const child = spawn(process.execPath, args, { cwd: copy, env, timeout: TIMEOUT_MS, signal });
    const [out, errors, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { status: child.killed ? null : (status as number), said: out + errors };
  };
}

async function whilePlanted(copy: string, mutant: Mutant, work: () => Promise<Fate>): Promise<Fate> {
  const [source, built] = [join(copy, mutant.path), builtPath(copy, mutant.path)];
  const intact = [source, built].map((path) => [path, readFileSync(path, "utf8")] as const);
  const changed = mutated(readFileSync(source, "utf8"), mutant);
  try {
    writeFileSync(source, changed);
    writeFileSync(built, transformSync(changed, { loader: "ts", target: "es2023" }).code);
    return await work();
  } finally {
    for (const [path, content] of intact) writeFileSync(path, content);
  }
}

/** Gives each mutant to one of `workers` copies. */
export async function judgePlanted(
  mutants: readonly Mutant[],
  judge: Judge,
  workers: number,
  onFate: (mutant: Mutant, fate: Fate) => void,
): Promise<void> {
  const stop = new AbortController();
  for (const name of SIGNALS) process.once(name, () => stop.abort(name));
  const waiting = mutants.values();
  /** For each part of `impl/`, what the judge makes of the code with no mutant in it. */
  const controls = new Map<string, Promise<Fate>>();
  const work = async (copy: string): Promise<void> => {
    const run = nodeIn(copy, stop.signal);
    for (const mutant of waiting) {
      const fate = await whilePlanted(copy, mutant, () => judge(mutant, run));
      if (fate.by === "check" || fate.by === "tests") {
        const control = await remembered(controls, testsFor(mutant).join(), () => judge(mutant, run));
        if (control.by !== "nothing") throw new Error(`there is a failure with no mutant, too: ${control.how}`);
      }
      onFate(mutant, fate);
    }
  };
  const ends = await Promise.allSettled(
    Array.from({ length: Math.min(workers, mutants.length) }, () => withCopy(work)),
  );
  if (stop.signal.aborted) process.exit(128 + constants.signals[stop.signal.reason as (typeof SIGNALS)[number]]);
  for (const end of ends) if (end.status === "rejected") throw end.reason;
}
