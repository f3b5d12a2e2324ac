/** The `holdfast-check` command. */
import { Option, type Command } from "commander";
import { documented, newProgram, numberOption, runProgram, verb } from "../../impl/cli/command-line.js";
import { version } from "../../impl/cli/version.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { UsageError } from "../base/errors.js";
import type { Catalog } from "./catalog.js";
import { checkSuites, type CheckFlags } from "./check.js";
import type { ExecFlags } from "./exec.js";
import { withReportOptions } from "./output.js";
import type { PortFlags } from "./port.js";
import { replayAll, type Replayed } from "./replay-all.js";
import { replayTrace } from "./replay.js";
import { shardOption } from "./shard-option.js";

function requireSupportedSystem(): void {
  if (process.platform === "linux" || process.platform === "darwin") return;
  throw new HoldfastError("unsupported", `the checker needs Linux or macOS, and this is ${process.platform}`);
}

async function replayAny(
  catalog: Catalog,
  path: string,
  json: unknown,
  flags: CheckFlags,
  names: string[],
): Promise<Replayed> {
  if (!("exec" in Object(json))) return replayTrace(catalog, path, json, flags, names);
  if ("port" in Object(json)) {
    const usage = `holdfast-check port PROTOCOL --replay ${path} -- COMMAND`;
    throw new UsageError(`${path} is the trace of a port, whose command must be given again: ${usage}`);
  }
  if (flags.impl !== undefined) throw new UsageError(`--impl is for a suite's trace, and ${path} is one of exec`);
  return (await import("./exec.js")).replayExec(catalog, path, json, flags);
}

function addCheckCommand(program: Command, catalog: Catalog): void {
  withReportOptions(
    documented(program, [
      "holdfast-check",
      "holdfast-check mailbox --exhaustive",
      "holdfast-check --mutants",
      "holdfast-check ./my-suite.ts --time 600 --seed 7 --shard 2/8 --junit report.xml",
    ]),
  )
    .version(version)
    .enablePositionalOptions()
    .argument(
      "[suite...]",
      `${Object.keys(catalog.suites).join(", ")}, or the path of your own module (default: all that are built in)`,
    )
    .option("--seed <n>", "decides the random runs", numberOption(), 1)
    .option("--runs <n>", "random runs per suite, besides the sweep", numberOption())
    .option("--time <seconds>", "a budget; without --runs, random runs fill it", numberOption(0, false))
    .option("--exhaustive", "also search every race to its end, and run every start on every back end")
    .addOption(
      new Option("--mutants", "check the broken variants, and pass only if all are caught").conflicts([
        "exhaustive",
        "runs",
      ]),
    )
    .addOption(new Option("--variant <name>", "check just this broken variant").implies({ mutants: true }))
    .option("--shard <i/n>", "do only the i-th of n parts that do not overlap", shardOption)
    .option("--workers <n>", "processes to use (default: one per core)", numberOption(1))
    .addOption(
      new Option("--replay <file>", "run a saved trace again, or all of a page").conflicts([
        "mutants",
        "exhaustive",
        "runs",
        "shard",
      ]),
    )
    .option("--impl <folder>", "check the copy that `holdfast vendor add` made there")
    .action(async (names: string[], flags: CheckFlags) => {
      requireSupportedSystem();
      const { replay: path } = flags;
      await (path === undefined
        ? checkSuites(catalog, names, flags)
        : replayAll(path, flags, (json) => replayAny(catalog, path, json, flags, names)));
    });
}

/** Commander gives an option that comes before a subcommand to the parent. */
function withEarlyOptions<Flags>(program: Command, command: Command, flags: Flags): Flags {
  const early = Object.entries(program.opts()).filter(([name]) => program.getOptionValueSource(name) === "cli");
  const foreign = early.find(([name]) => !command.options.some((option) => option.attributeName() === name));
  if (foreign) command.error(`error: ${command.name()} has no option '--${foreign[0]}'`);
  return { ...flags, ...Object.fromEntries(early) };
}

function addExecCommand(program: Command, catalog: Catalog): void {
  withReportOptions(
    verb(program, "exec [scenario.json...]", "check programs in any language, unmodified (Linux)", [
      "holdfast-check exec --from fixture -- sed -i s/a/b/ f",
      "holdfast-check exec counter.json",
      "holdfast-check exec checks/*.json --shard 2/4",
      "holdfast-check exec counter.json --replay holdfast-traces/counter-verify-5f3a9c1e.json",
      `holdfast-check exec steer-read.json --program "python3 $PWD/steer_read.py"`,
    ]),
  )
    .addOption(
      new Option("--from <folder>", "check the command that follows --, in a copy of this folder").conflicts("program"),
    )
    .option(
      "--faults <a,b>",
      "none, or some of kill, signal, error, sticky-error, short-write, power-cut (with --from: all)",
    )
    .option(
      "--accept <a,b>",
      "findings or conditions that do not fail the check, such as race,power-cut:lost",
      (more, before: string | undefined) => (before === undefined ? more : `${before},${more}`),
    )
    .option("--disk <name>", "what a power cut may do: weakest or ordered")
    .option("--time <seconds>", "the budget of each scenario's search", numberOption(0, false), 600)
    .option("--shard <i/n>", "do only the i-th of n shares of each search", shardOption)
    .option("--runs <n>", "a budget in runs", numberOption(1))
    .option("--workers <n>", "runs at a time (default: one per core, up to 8)", numberOption(1))
    .option("--program <command>", "replaces the program of a scenario that has a model")
    .addOption(
      new Option("--replay <file>", "run a saved trace again, against this scenario").conflicts(["runs", "shard"]),
    )
    .action(async (operands: string[], flags: ExecFlags, command: Command) => {
      const all = withEarlyOptions(program, command, flags);
      await (await import("./exec.js")).execScenarios(catalog, operands, all);
    });
}

function addPortCommand(program: Command, catalog: Catalog): void {
  withReportOptions(
    verb(program, "port", "hold a program in any language to a protocol's model (Linux)", [
      "holdfast-check port sentinel -- python3 sentinel.py",
      "holdfast-check port mailbox --verbs read,consume -- target/release/mailbox",
      "holdfast-check port gate --time 1800 --seed 7 -- ./gate.sh",
      "holdfast-check port sentinel --replay holdfast-traces/sentinel-port-SENTINEL-4-5f3a9c1e.json -- python3 sentinel.py",
    ]),
  )
    .usage("<protocol> [options] -- <command...>")
    .argument("<protocol>", Object.keys(catalog.ports?.dialects ?? {}).join(", "))
    .argument("[command...]", "what stands for `holdfast <protocol>`")
    .option("--verbs <a,b>", "the verbs that the program has; holdfast does the others (default: it must have all)")
    .option("--faults <a,b>", "none, or some of kill, power-cut, error, short-write (default: all)")
    .addOption(
      new Option("--disk <name>", "what a power cut may do (default: weakest, and for hold ordered)").choices([
        "weakest",
        "ordered",
      ]),
    )
    .option("--time <seconds>", "the budget (default: 240)", numberOption(0, false))
    .option("--runs <n>", "a budget in runs", numberOption(1))
    .option("--seed <n>", "decides the drawn sequences", numberOption(), 1)
    .option("--workers <n>", "scenarios at a time (default: one per core, up to 8)", numberOption(1))
    .option("--timeout <seconds>", "how long the commands of one run may take", numberOption(1, false), 20)
    .addOption(new Option("--replay <file>", "run a saved trace again, with this command").conflicts(["runs", "verbs"]))
    .action(async (protocol: string, words: string[], flags: PortFlags, command: Command) => {
      const all = withEarlyOptions(program, command, flags);
      await (await import("./port.js")).checkPort(catalog, protocol, words, all);
    });
}

/** Runs the command line of this process, with the suites of `catalog` built in. */
export async function runChecker(catalog: Catalog): Promise<void> {
  // The umask decides which calls a protocol makes, and a trace must replay the same in any shell.
  process.umask(0o022);

  const program = newProgram(
    "holdfast-check",
    "Checks protocols against their models, with kills, errors, power cuts and rivals at every step.\n" +
      "Exits 0 on a pass, 1 on a violation, 2 on bad usage and 3 when inconclusive.",
  );

  addCheckCommand(program, catalog);
  addExecCommand(program, catalog);
  addPortCommand(program, catalog);
  // Exit status 1 is kept for violations: a check that broke down has decided nothing.
  await runProgram(program, process.argv.slice(2), 3);
}
