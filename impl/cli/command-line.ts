/** What all commands share: `--json`, examples in the help, and exit statuses. */
import { fstatSync } from "node:fs";
import { Command, CommanderError, InvalidArgumentError } from "commander";
import type { Errno } from "../../spec/syscalls.js";
import type { Options } from "../runtime/entry.js";
import { HoldfastError } from "../sys/errors.js";
import { printable } from "../sys/terminal.js";
import { failOutput, print, printFailure, speakAs, write } from "./output.js";

export { print, write, type Output } from "./output.js";

const END_OF_INPUT = process.platform === "win32" ? "Ctrl-Z and Enter" : "Ctrl-D";

const wantsJson = (args: readonly string[]): boolean => {
  const end = args.indexOf("--");
  return args.slice(0, end === -1 ? undefined : end).includes("--json");
};

export function newProgram(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .exitOverride()
    .showHelpAfterError("(add --help for examples)")
    .configureOutput({
      // A usage error quotes the argument that caused it.
      writeOut: (text) => write("stdout", printable(text)),
      writeErr: (text) => write("stderr", printable(text)),
    });
}

/** Gives `command` the `--json` option and examples. */
export function documented(command: Command, examples: readonly string[]): Command {
  const lines = examples.map((example) => `  ${example}`).join("\n");
  return command
    .option("--json", "print one JSON object, on failure too")
    .addHelpText("after", `\nExamples:\n${lines}`);
}

/** Adds a subcommand, such as `"post <id> [text]"`. */
export function verb(parent: Command, usage: string, description: string, examples: readonly string[]): Command {
  return documented(parent.command(usage).description(description), examples);
}

/** A parser for an option whose value is a number from `least` up. */
export function numberOption(least = 0, whole = true): (text: string) => number {
  return (text) => {
    const value = /^\s*-?[\d.]+\s*$/.test(text) ? Number(text) : NaN;
    if (value >= least && (whole ? Number.isSafeInteger(value) : Number.isFinite(value))) return value;
    throw new InvalidArgumentError(`It must be a ${whole ? "whole " : ""}number, ${least} or more.`);
  };
}

/** Adds `--timeout-ms`, which commander hands to the action as the option of that name in {@link Options}. */
export function withLockTimeout(command: Command): Command {
  return command.option("--timeout-ms <ms>", "how long to wait for the lock (default: 10000)", numberOption());
}

export type CommonFlags = Pick<Options, "timeoutMs"> & { readonly json?: boolean };

/** An omitted `[text]` argument: standard input, refused as soon as it passes `limit` bytes. */
export async function readInput(limit: number): Promise<Buffer> {
  // Node would read these as an empty stream.
  const source = fstatSync(0);
  if (source.isDirectory() || source.isBlockDevice()) {
    const kind = source.isDirectory() ? "a folder" : "a block device";
    throw new HoldfastError("bad-input", `standard input is ${kind}: give a file, a pipe or the text itself`);
  }
  if (process.stdin.isTTY) write("stderr", `Type the text, then press ${END_OF_INPUT}.\n`);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > limit) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    const errno = (cause as { code: Errno }).code;
    throw new HoldfastError("io", `standard input cannot be read (${errno})`, { errno, cause });
  }
  if (size > limit) throw new HoldfastError("too-large", `standard input is over the limit of ${limit} bytes`);
  return Buffer.concat(chunks);
}

/** Commander has printed its own message, or the help. */
function endUsage(error: CommanderError, json: boolean): void {
  process.exitCode = error.exitCode === 0 ? 0 : 2;
  const message = error.code === "commander.help" ? "a command is missing" : error.message.replace(/^error: /, "");
  if (json && error.exitCode !== 0) print({ json }, { json: { code: "usage", error: message }, text: "" });
}

/** Runs `program`. Whatever goes wrong becomes one line or one JSON object, never a stack trace. */
export async function runProgram(program: Command, args: readonly string[], failureStatus = 1): Promise<void> {
  speakAs(program.name(), failureStatus);
  process.stdout.on("error", failOutput);
  process.stderr.on("error", () => undefined);
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) endUsage(error, wantsJson(args));
    else printFailure(program.name(), error, wantsJson(args), failureStatus);
  }
}
