import { InvalidArgumentError, Option, type Command } from "commander";
import * as policy from "../../policy/index.js";
import type { PlanOptions, RemoveOptions, Report } from "../../policy/index.js";
import { HoldfastError } from "../../sys/errors.js";
import { print, verb, withLockTimeout, type CommonFlags } from "../command-line.js";
import {
  diffText,
  hardenText,
  noticesOf,
  reportText,
  statusText,
  wantsColor,
  type ColorChoice,
} from "../policy/output.js";

interface Flags extends CommonFlags, PlanOptions, RemoveOptions {
  readonly var?: Record<string, string>;
  readonly set?: readonly string[];
  readonly check?: boolean;
  readonly color: ColorChoice;
}

const EXAMPLES = `  holdfast policy plan policy.json
  holdfast policy assert policy.json --target ~/.claude/settings.json --state ~/.acme
  holdfast policy status policy.json --check`;

function assignment(text: string): [name: string, value: string] | undefined {
  const at = text.indexOf("=");
  return at > 0 ? [text.slice(0, at).trim(), text.slice(at + 1)] : undefined;
}

function collectVariable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pair = assignment(text);
  if (pair === undefined) throw new InvalidArgumentError("It must be name=value.");
  return { ...earlier, [pair[0]]: pair[1] };
}

const optionsOf = (flags: Flags): Flags => ({ ...flags, variables: flags.var });

function show(flags: Flags, report: Report, text: string, refused: boolean): void {
  if (!flags.json) process.stderr.write(noticesOf(report));
  print(flags, { json: report, text, refused });
}

export function register(parent: Command): void {
  const add = (name: string, description: string, ...examples: string[]): Command =>
    withLockTimeout(verb(parent, `${name} <policy.json>`, description, examples))
      .option("--target <file>", "the file, if the policy lists none (default for Claude Code: the one that it reads)")
      .option("--state <folder>", "holds the manifest and audit log (default: ~/.local/state/holdfast/<owner>)");
  const addMerging = (name: string, description: string, ...examples: string[]): Command =>
    add(name, description, ...examples)
      .option("--var <name=value>", "set one of the policy's variables; may be repeated", collectVariable)
      .option("--scope <name>", "tell this install apart from the owner's others")
      .option("--claim", "take entries that are there already and match the policy as ours");
  parent.addHelpText("after", `\nExamples:\n${EXAMPLES}`);

  addMerging("status", "report drift; write nothing", "holdfast policy status policy.json --check")
    .option("--check", "exit 1 if the file has drifted")
    .action((file: string, flags: Flags) => {
      const report = policy.statusSync(file, optionsOf(flags));
      show(flags, report, statusText(report), false);
      if (flags.check && !report.drift.ok) process.exitCode = 1;
    });

  addMerging(
    "plan",
    "show the change as a diff; write nothing",
    "holdfast policy plan policy.json",
    "holdfast policy plan policy.json --verb remove",
  )
    .addOption(new Option("--verb <verb>", "what to plan (default: assert)").choices(["assert", "restore", "remove"]))
    .addOption(new Option("--color <when>", "colour the diff").choices(["auto", "always", "never"]).default("auto"))
    .action((file: string, flags: Flags) => {
      const report = policy.planSync(file, optionsOf(flags));
      if (!flags.json) process.stdout.write(diffText(report, wantsColor(flags.color)));
      show(flags, report, reportText(report), !report.ok);
    });

  const writers = [
    ["assert", policy.assertSync, "put the policy's entries into its files, and keep everything else"],
    ["restore", policy.restoreSync, "assert, and reset the seeds, entries and blocks that the operator has changed"],
    ["remove", policy.removeSync, "take out what this owner added"],
  ] as const;
  for (const [name, work, description] of writers) {
    const command = addMerging(
      name,
      description,
      `holdfast policy ${name} policy.json --target settings.json --state state`,
    );
    if (name === "remove")
      command.option("--purge", "also delete the audit log and lock files; only while nothing else uses them");
    command.action((file: string, flags: Flags) => {
      const report = work(file, optionsOf(flags));
      show(flags, report, reportText(report), !report.ok || report.pending !== null);
    });
  }

  addMerging("harden", "assert, then grade the folder; exit 2 below B", "holdfast policy harden policy.json").action(
    (file: string, flags: Flags) => {
      const report = policy.hardenSync(file, optionsOf(flags));
      const refused = !report.ok || report.pending !== null;
      show(flags, report, hardenText(report), refused);
      if (!refused && !"AB".includes(report.scan_grade)) process.exitCode = 2;
    },
  );

  add("flags", "show the policy's flags", "holdfast policy flags policy.json --set frontendGate=warn --state state")
    .option("--set <name=value>", "store a flag first; may be repeated", (text, all: string[] = []) => [...all, text])
    .action((file: string, flags: Flags) => {
      const pairs = (flags.set ?? []).map((text) => {
        const pair = assignment(text);
        if (pair === undefined) throw new HoldfastError("bad-flag", `--set takes name=value, not ${text}`);
        return pair;
      });
      const report = policy.flagsSync(file, { ...flags, set: Object.fromEntries(pairs) });
      if (!flags.json) process.stderr.write(noticesOf(report));
      print(flags, { json: report, text: JSON.stringify(report.flags, null, 2) });
      if (report.pending !== null) process.exitCode = 1;
    });
}
