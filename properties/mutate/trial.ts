/** Plants one mutant at a time in a copy of the package, and finds out what notices it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { transformSync } from "esbuild";
import { BUILT_IN } from "../suites.js";
import { mutated, type Mutant } from "./mutants.js";

export const ROOT = join(import.meta.dirname, "../../..");

const COPIED = "dist docs fuzz impl model properties spec bundle.js package.json tsconfig.json vitest.config.ts".split(
  " ",
);
const LINKED = ["node_modules", ".git", ".cache"];
const TIMEOUT_MS = 600_000;

export interface Fate {
  /** `stalled` is no catch: somebody would notice, but only by waiting. */
  readonly by: "check" | "tests" | "stalled" | "nothing";
  readonly how: string;
}

/** Shared code may be needed by any suite. */
function suitesFor({ path }: Mutant): string[] {
  const folder = path.split("/")[1] ?? "";
  return folder === "files" || folder === "io" ? [...new Set(["files", "mailbox", ...BUILT_IN])] : [folder];
}

function testsFor({ path }: Mutant): string[] {
  const folder = path.split("/")[1] ?? "";
  const shared = [
    "properties/files/tests",
    "properties/tests/io",
    "properties/mailbox/tests",
    "properties/policy/tests",
  ];
  return folder === "files" || folder === "io" ? shared : [`properties/${folder}/tests`, "properties/tests/io"];
}

export class Trials {
  readonly #copy = mkdtempSync(join(tmpdir(), "holdfast-mutate-"));
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
    for (const name of COPIED) cpSync(join(ROOT, name), join(this.#copy, name), { recursive: true });
    for (const name of LINKED) if (existsSync(join(ROOT, name))) symlinkSync(join(ROOT, name), join(this.#copy, name));
  }

  remove(): void {
    rmSync(this.#copy, { recursive: true, force: true });
  }

  /** A null status means that it ran out of time. */
  async #run(args: readonly string[]): Promise<{ status: number | null; said: string }> {
    // A mutant may leave files anywhere that it is let to.
    const scratch = join(this.#copy, "scratch");
    mkdirSync(scratch, { recursive: true });
    const env = { ...process.env, HOLDFAST_TEST_BUILT: "1", NO_COLOR: "1", HOME: scratch };
    const child = spawn(process.execPath, args, { cwd: this.#copy, env, timeout: TIMEOUT_MS, signal: this.#signal });
    const [out, errors, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { status: child.killed ? null : (status as number), said: out + errors };
  }

  /** The default check, a suite at a time so that it stops at the first that fails. */
  async byCheck(suites: readonly string[]): Promise<Fate> {
    for (const suite of suites) {
      const { status, said } = await this.#run(["dist/properties/main.js", suite, "--workers", "1"]);
      if (status === null) return { by: "stalled", how: suite };
      const [, invariant = `exit ${status}`] = /^(\S+) is violated/m.exec(said) ?? [];
      if (status !== 0) return { by: "check", how: `${suite}, ${invariant}` };
    }
    return { by: "nothing", how: "" };
  }

  async #byTests(mutant: Mutant): Promise<Fate> {
    await this.#run(["bundle.js"]);
    const vitest = ["node_modules/vitest/vitest.mjs", "run", "--bail", "1", "--maxWorkers", "1"];
    const { status, said } = await this.#run([...vitest, ...testsFor(mutant)]);
    if (status === null) return { by: "stalled", how: "tests" };
    return status === 0 ? { by: "nothing", how: "" } : { by: "tests", how: /FAIL +(.+)/.exec(said)?.[1] ?? "" };
  }

  async fateOf(mutant: Mutant, { check = true, tests = false }): Promise<Fate> {
    const source = join(this.#copy, mutant.path);
    const built = join(this.#copy, "dist", mutant.path.replace(/ts$/, "js"));
    const intact = [source, built].map((path) => [path, readFileSync(path, "utf8")] as const);
    const changed = mutated(readFileSync(source, "utf8"), mutant);
    try {
      writeFileSync(source, changed);
      writeFileSync(built, transformSync(changed, { loader: "ts", target: "es2023" }).code);
      const fate = await this.byCheck(check ? suitesFor(mutant) : []);
      return fate.by !== "check" && tests ? await this.#byTests(mutant) : fate;
    } finally {
      for (const [path, content] of intact) writeFileSync(path, content);
    }
  }
}

/** Gives each mutant to one of `workers` copies. The copies are removed on Ctrl-C too. */
export async function withTrials(
  mutants: readonly Mutant[],
  workers: number,
  attempt: (trials: Trials, mutant: Mutant) => Promise<void>,
): Promise<void> {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
  const waiting = mutants.values();
  const work = async (): Promise<void> => {
    const trials = new Trials(stop.signal);
    try {
      for (const mutant of waiting) await attempt(trials, mutant);
    } finally {
      trials.remove();
    }
  };
  const ends = await Promise.allSettled(Array.from({ length: workers }, work));
  for (const end of ends) if (end.status === "rejected") throw end.reason;
}
