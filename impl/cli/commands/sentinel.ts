/** A hook runs `take` on every prompt, so a well-formed one loads neither commander nor the producer's code. */
import { writeSync } from "node:fs";
import { homedir } from "node:os";
import { driveSync } from "../../io/sync-driver.js";
import { printable } from "../../io/terminal.js";
import { slotOf } from "../../sentinel/layout.js";
import type { Hit, Miss } from "../../sentinel/look.js";
import { take } from "../../sentinel/take.js";
import type { Output } from "../command-line.js";

interface PlainTake {
  key: string;
  dir?: string;
  waitMs: number;
  json: boolean;
}

export const defaultDir = (): string =>
  process.env["HINDSIGHT_PREFETCH_BUFFER_DIR"] || `${homedir()}/.hindsight/prefetch-buffer`;

export function outputOf(found: Hit | Miss): Output {
  if (found.context !== null) return { json: { ...found, token: String(found.token) }, text: found.context };
  const more = found.inProgress ? ", and a producer is in progress" : "";
  return { json: found, text: `miss: ${found.detail ?? found.reason}${more}` };
}

/** Recognises `take <key> [--dir D] [--wait MS] [--json]`. Anything else is commander's to explain. */
function plainTake([verb, key, ...flags]: readonly string[]): PlainTake | null {
  if (verb !== "take" || key === undefined || key.startsWith("-")) return null;
  const plain: PlainTake = { key, waitMs: 0, json: false };
  for (let flag = flags.shift(); flag !== undefined; flag = flags.shift()) {
    if (flag === "--json") plain.json = true;
    else if (flag === "--dir" && flags[0]) plain.dir = flags.shift();
    else if (flag === "--wait" && /^\d{1,9}$/.test(flags[0] ?? "")) plain.waitMs = Number(flags.shift());
    else return null;
  }
  return plain;
}

/** Setting up `process.stdout` costs as much as the take, so it gets only what a plain write would not accept. */
function writeOut(bytes: Buffer): void {
  let written = 0;
  try {
    while (written < bytes.length) written += writeSync(1, bytes, written);
  } catch {
    process.stdout.on("error", () => undefined).write(bytes.subarray(written));
  }
}

function runPlainTake({ key, dir = defaultDir(), waitMs, json }: PlainTake): void {
  const output = outputOf(driveSync(take(slotOf(dir, key), waitMs)));
  const text = json ? JSON.stringify(output.json) : printable(output.text);
  writeOut(Buffer.from(text.endsWith("\n") ? text : `${text}\n`));
}

export async function main(args: readonly string[]): Promise<void> {
  const plain = plainTake(args);
  let failure: unknown;
  try {
    if (plain) return runPlainTake(plain);
  } catch (error) {
    failure = error;
  }
  await (await import("./sentinel-verbs.js")).runVerb(args, failure);
}
