/** `holdfast-check exec` as a function. */
import { join, resolve } from "node:path";
import { readJsonInput } from "../base/json-input.js";
import type { SuiteReport } from "../report/tally.js";
import type { Acceptance } from "../scenario/conditions.js";
import { parseExecOptions, type ExecOptions } from "../suite/options.js";

/** The fields of a scenario file. Each command is one line for `sh`, and runs in a fresh scratch folder. */
export interface ExecScenario {
  /** A folder whose content is copied in before `setup`. */
  readonly from?: string;
  /** Runs before each run, without faults. */
  readonly setup?: string;
  /** The commands that run side by side. */
  readonly actors: readonly string[];
  /** Runs after the actors. Faults strike it too, and then it runs again. */
  readonly recover?: string;
  /** Exits 0 if all is well. Without it, a run must end as some run of one actor at a time does. */
  readonly verify?: string;
  /** None by default. */
  readonly faults?: readonly ("kill" | "signal" | "error" | "sticky-error" | "short-write" | "power-cut")[];
  /** Findings such as `power-cut:lost`, or whole conditions, that are reported and do not fail the check. */
  readonly accept?: readonly Acceptance[];
  /** The most faults in one run: 1 by default. */
  readonly faultLimit?: number;
  /** What a power cut may do: `weakest` by default. */
  readonly disk?: "weakest" | "ordered";
  /** Without `verify`: whether an actor that has succeeded must survive a power cut, as it must by default. */
  readonly durable?: boolean;
  /** Seconds for the actors of one run together: 20 by default. */
  readonly timeout?: number;
  /** Seconds that a waiting actor is given to give up, while another could move: 3 by default. */
  readonly patience?: number;
  readonly description?: string;
}

/**
 * Checks programs in any language, unmodified, on Linux. `scenario` is the path of a scenario file, or its fields. A
 * violation does not throw: it is in the report's `verdict`.
 *
 * @throws `HoldfastError`
 * - `bad-input` for a mistake in the scenario or the options, a `setup` that fails or a `verify` that cannot be run.
 * - `unsupported` where processes cannot be traced.
 * @example
 * ```ts
 * const report = await checkExec({ setup: "echo old > f", actors: ["sed -i s/old/new/ f"], faults: ["kill"] });
 * if (report.verdict !== "pass") throw new Error(formatReport(report));
 * ```
 * @see [The manual](../../docs/exec.md)
 * @see [The disk model](../../docs/disk-model.md)
 */
export async function checkExec(scenario: string | ExecScenario, options: ExecOptions = {}): Promise<SuiteReport> {
  // Loaded only now, since most users of holdfast/check trace no process.
  const [{ checkFile }, { parseScenario }] = await Promise.all([
    import("./check-file.js"),
    import("./scenario/scenario-file.js"),
  ]);
  const file =
    typeof scenario === "string"
      ? parseScenario(resolve(scenario), readJsonInput(scenario))
      : parseScenario(join(process.cwd(), "scenario"), scenario);
  return (await checkFile(file, parseExecOptions(options))).report;
}
