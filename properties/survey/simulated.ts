/** Checks one package with `checkModule`, from the list of operations in its adapter. */
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { checkModule, type SuiteReport } from "../../fuzz/index.js";
import type { ModuleOperation } from "../../fuzz/module/options.js";
import { DEFAULT_WORK } from "../../fuzz/module/plan.js";
import { restoreArgument, type Argument } from "../../fuzz/scenario/arguments.js";
import type { FindingId } from "../../fuzz/scenario/conditions.js";
import type { ScriptForm } from "../../fuzz/scenario/script.js";

/** A file of `adapters/`. */
interface Adapter {
  open(dir: string): unknown;
  readonly operations: Readonly<Record<string, (store: unknown, word: string) => unknown>>;
  read(store: unknown): unknown;
}

interface Opened {
  readonly adapter: Adapter;
  readonly store: unknown;
}

/** The script of a trace. Each operation is spelt as `run.mjs` takes it, such as `set:a`. */
export interface SpeltScript<Operation = string> {
  readonly history: readonly Operation[];
  readonly processes: readonly (readonly Operation[])[];
  readonly form: ScriptForm;
  readonly after: readonly Operation[];
  readonly samePid?: boolean;
}

export interface Simulated {
  readonly report: SuiteReport;
  readonly scripts: Readonly<Partial<Record<FindingId, SpeltScript>>>;
}

interface StoredOperation {
  readonly op: string;
  readonly args: Argument["stored"];
}

/** The default work, and time enough for it on a slow machine, so that the table is the same on all. */
export const BUDGET = { time: 600, work: DEFAULT_WORK };

/** Their lengths differ, so that one write over another shows. */
const WORDS = fc.constantFrom("a", "bb", "longer");

function scriptIn(path: string): [FindingId, SpeltScript] {
  const { finding, script } = JSON.parse(readFileSync(path, "utf8")) as {
    finding: FindingId;
    script: SpeltScript<StoredOperation>;
  };
  const spelt = (list: readonly StoredOperation[]): string[] =>
    list.map(({ op, args }) => `${op}:${String(restoreArgument(WORDS, args)?.value())}`);
  const { history, processes, after } = script;
  return [finding, { ...script, history: spelt(history), processes: processes.map(spelt), after: spelt(after) }];
}

export async function simulate(
  module: string,
  traces: string,
  budget: Partial<typeof BUDGET> = {},
): Promise<Simulated> {
  const { operations } = (await import(pathToFileURL(module).href)) as Adapter;
  const operationOf = (name: string): ModuleOperation<Opened, string> => ({
    args: WORDS,
    run: async ({ adapter, store }: Opened, _: string, word: string) =>
      void (await adapter.operations[name]?.(store, word)),
  });
  rmSync(traces, { recursive: true, force: true });
  const report = await checkModule({
    module,
    open: async (adapter: Adapter, dir): Promise<Opened> => ({ adapter, store: await adapter.open(dir) }),
    operations: Object.fromEntries(Object.keys(operations).map((name) => [name, operationOf(name)])),
    recover: ({ adapter, store }) => adapter.read(store),
    ...budget,
    traces,
  });
  const files = report.findings.length > 0 ? readdirSync(traces) : [];
  return { report, scripts: Object.fromEntries(files.map((file) => scriptIn(join(traces, file)))) };
}
