#!/usr/bin/env node
/** The `holdfast` command. Only the subcommand that is asked for is loaded, since hooks run it on every prompt. */
import type { Command } from "commander";
import { canAnswer } from "./output.js";
import type { Shortcut } from "./shortcut.js";

/** A file in `commands/`. It adds its verbs to `command`, takes over the arguments with `main`, or is a shortcut. */
export interface Subcommand {
  readonly shortcut?: Shortcut;
  register?(command: Command): void;
  main?(args: readonly string[]): void | Promise<void>;
}

const SUBCOMMANDS: Readonly<Record<string, string>> = {
  mailbox: "leave a note for a running job, and collect it once",
  "steer-read": "the Camus steer reader, with its arguments and its JSON",
  sentinel: "publish text that was prepared ahead, and take it once",
  briefing: "the start-up hook that injects a dated summary",
  policy: "keep a tool's entries in someone's settings file",
  gate: "claim a subject, and publish only while holding it",
  hold: "park a tool call in a git repository",
  vendor: "copy a protocol's source into your project",
};

const EXAMPLES = `  holdfast mailbox post job1 "use the cache"
  holdfast mailbox read job1 --json
  holdfast policy --help`;

const SHORTCUTS = ["mailbox-read", "sentinel-take"];

const load = (name: string): Promise<Subcommand> => import(`./commands/${name}.js`);

async function main(args: readonly string[]): Promise<void> {
  if (!canAnswer()) return;
  const hot = SHORTCUTS.find((words) => words === `${args[0]}-${args[1]}`);
  if (hot && (await load(hot)).shortcut?.(args.slice(2))) return;

  const name = (args[0] === "help" ? args[1] : args[0]) ?? "";
  const subcommand: Subcommand = Object.hasOwn(SUBCOMMANDS, name) ? await load(name) : {};

  if (subcommand.main) return subcommand.main(args[0] === "help" ? ["--help"] : args.slice(1));

  const { newProgram, runProgram } = await import("./command-line.js");
  const program = newProgram("holdfast", "Crash-safe file protocols for agent harnesses and command-line tools.");
  program.enablePositionalOptions();
  if (!subcommand.register) {
    const { version } = await import("./version.js");
    program.version(version).addHelpText("after", `\nExamples:\n${EXAMPLES}`);
  }
  for (const [each, summary] of Object.entries(SUBCOMMANDS)) {
    const command = program.command(each).description(summary);
    if (each === name) subcommand.register?.(command);
  }
  await runProgram(program, args);
}

void main(process.argv.slice(2));
