/** How a command answers: for people or in JSON, and with which exit status. */
import fs from "node:fs";
import { HoldfastError } from "../io/errors.js";
import { printable } from "../io/terminal.js";

export interface Output {
  /** Printed with `--json`. */
  readonly json: object;
  /** Printed otherwise, with control characters escaped. */
  readonly text: string;
  /** A refusal exits 1, and its text goes to standard error. */
  readonly refused?: boolean;
}

/** Setting up `process.stdout` costs as much as a whole command, so it gets only what a plain write does not accept. */
function writeLine(stream: "stdout" | "stderr", text: string): void {
  const bytes = Buffer.from(text.endsWith("\n") ? text : `${text}\n`);
  let written = 0;
  try {
    while (written < bytes.length) written += fs.writeSync(stream === "stdout" ? 1 : 2, bytes, written);
  } catch {
    // The pipe is full, or a reader such as `head` has left.
    process[stream].on("error", () => undefined).write(bytes.subarray(written));
  }
}

export function print({ json }: { readonly json?: boolean }, output: Output): void {
  if (output.refused) process.exitCode = 1;
  if (json) writeLine("stdout", JSON.stringify(output.json));
  else writeLine(output.refused ? "stderr" : "stdout", printable(output.text));
}

/** One line or one JSON object, never a stack trace. */
export function printFailure(program: string, error: unknown, json: boolean, status = 1): void {
  const message = error instanceof Error ? error.message : String(error);
  // A subclass's own fields, such as the issues of a refused bundle, belong in the JSON too.
  const { name: _name, ...fields } = error instanceof HoldfastError ? { ...error } : { name: "", code: "internal" };
  print({ json }, { json: { ...fields, error: message }, text: `${program}: ${message}`, refused: true });
  process.exitCode = fields.code === "bad-input" ? 2 : status;
}
