/** A scenario whose own `verify` command judges each run. */
import { writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { CANNOT_RUN, type Ending, type ProcessEvent, type Subject } from "./subject.js";
import { task } from "../suite/scenario.js";
import { badField, type VerifiedScenario } from "./scenario-file.js";

const PRINTED_LIMIT = 4000;

const INVARIANTS = {
  VERIFY: { sentence: "The verify command exits 0 after every run." },
  PROGRESS: { sentence: "No run ends with actors that wait for ever." },
};

function resultsOf(history: readonly ProcessEvent[]): string {
  const results: Pick<Ending, "exit" | "stdout">[] = [];
  for (const one of history) if (one.type === "end") results[one.actor] = { exit: one.exit, stdout: one.stdout };
  return JSON.stringify(results);
}

function complaintOf({ exit, stdout, stderr }: Ending): string {
  const printed = [stdout.trim(), stderr.trim()].filter(Boolean).join("\n");
  const half = PRINTED_LIMIT / 2;
  const shown = printed.length > PRINTED_LIMIT ? `${printed.slice(0, half)} … ${printed.slice(-half)}` : printed;
  return `exited ${exit}${shown && `: ${shown}`}`;
}

export function verified(
  path: string,
  { setup, actors, verify, faults, faultLimit, timeout }: VerifiedScenario,
): Subject {
  return {
    name: basename(path, ".json"),
    invariants: INVARIANTS,
    progress: "PROGRESS",
    races: [{ scenario: { start: "setup", actors: actors.map((line) => [task(line)]), closing: [] }, kinds: faults }],
    faultLimit,
    timeoutMs: timeout * 1000,
    fixedActors: true,
    env: () => ({ HOLDFAST_SCENARIO_DIR: dirname(path) }),
    setUp(_, shell) {
      const ending = setup === "" ? undefined : shell.run("setup", setup);
      if (ending && ending.exit !== 0) throw badField(path, "setup", complaintOf(ending));
    },
    script: (line) => ({ line, title: line }),
    summary: resultsOf,
    judge(_, history, shell) {
      const results = join(shell.aside, "results.json");
      writeFileSync(results, `${resultsOf(history)}\n`);
      const ending = shell.run("verify", verify, { HOLDFAST_RESULTS: results });
      if (CANNOT_RUN.includes(ending.exit)) throw badField(path, "verify", `cannot be run: it ${complaintOf(ending)}`);
      return { breach: ending.exit === 0 ? null : { invariant: "VERIFY", detail: `verify ${complaintOf(ending)}` } };
    },
  };
}
