/** How a command answers: for people or in JSON, and with which exit status. */
import fs from "node:fs";
import { HoldfastError } from "../sys/errors.js";
import { printable } from "../sys/terminal.js";

export interface Output {
  /** Printed with `--json`. */
  readonly json: object;
  /** Printed otherwise, with control characters escaped. */
  readonly text: string;
  /** A refusal exits 1, and its text goes to standard error. */
  readonly refused?: boolean;
  /** Runs if the answer cannot be written, to undo what depended on it. Returns what to tell the user. */
  readonly ifUnwritten?: (() => string) | undefined;
}

type Stream = "stdout" | "stderr";

const DESCRIPTORS = { stdout: 1, stderr: 2 } as const;
const FULL_PIPE_PAUSE_MS = 2;

/** Who speaks when standard output fails, and the status to exit with then. */
let speaker = { program: "holdfast", status: 1 };
let hasFailed = false;

export const speakAs = (program: string, status: number): void => void (speaker = { program, status });

/** Setting up `process.stdout` costs as much as a whole command, and it hides a short write to a file. */
function writeAll(stream: Stream, text: string): void {
  // A Windows console would read plain bytes in its own code page.
  if (process.platform === "win32" && fs.fstatSync(DESCRIPTORS[stream]).isCharacterDevice()) {
    return void process[stream].write(text);
  }
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length;) {
    try {
      written += fs.writeSync(DESCRIPTORS[stream], bytes, written);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_PAUSE_MS);
    }
  }
}

/** Makes the command fail because standard output did, whatever status it sets later. */
export function failOutput(error: unknown, outcome?: string): void {
  if (hasFailed) return;
  hasFailed = true;
  const { program, status } = speaker;
  process.once("exit", () => void (process.exitCode ||= status));
  const cause = `standard output cannot be written (${(error as NodeJS.ErrnoException).code})`;
  write("stderr", `${program}: ${cause}${outcome ? `: ${printable(outcome)}` : ""}\n`);
}

/** Writes `text` as it is. If standard output does not take all of it, the command fails. */
export function write(stream: Stream, text: string, ifUnwritten?: () => string): void {
  try {
    writeAll(stream, text);
  } catch (error) {
    // There is nowhere left to report that standard error has failed.
    if (stream === "stdout") failOutput(error, ifUnwritten?.());
  }
}

/**
 * Tries standard output with a write of no bytes, so that a command which could not answer changes nothing. That
 * shows a read-only descriptor or a device that takes nothing. A pipe or a filling disk fails only at the real write.
 */
export function canAnswer(): boolean {
  try {
    const target = fs.fstatSync(DESCRIPTORS.stdout);
    if (target.isFile() || target.isCharacterDevice()) fs.writeSync(DESCRIPTORS.stdout, "");
  } catch (error) {
    failOutput(error, "nothing was done");
  }
  return !hasFailed;
}

/** `JSON.stringify` leaves some characters that a terminal acts on. Escaped, they parse to the same value. */
export const jsonLine = (value: object): string => `${printable(JSON.stringify(value))}\n`;

export function print({ json }: { readonly json?: boolean }, output: Output): void {
  if (output.refused) process.exitCode = 1;
  if (json) return write("stdout", jsonLine(output.json), output.ifUnwritten);
  const text = printable(output.text);
  write(output.refused ? "stderr" : "stdout", text.endsWith("\n") ? text : `${text}\n`, output.ifUnwritten);
}

/** One line or one JSON object, never a stack trace. */
export function printFailure(program: string, error: unknown, json: boolean, status = 1): void {
  const message = error instanceof Error ? error.message : String(error);
  // A subclass's own fields, such as the issues of a refused bundle, belong in the JSON too.
  const { name: _name, ...fields } = error instanceof HoldfastError ? { ...error } : { name: "", code: "internal" };
  const text = `${program}: ${message}`;
  print({ json }, { json: { ...fields, error: message }, text, refused: true, ifUnwritten: () => message });
  process.exitCode = fields.code === "bad-input" ? 2 : status;
}
