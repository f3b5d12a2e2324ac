/** The mailbox model's operations as `steer-read` command lines, and the answers as its results. */
import { hash } from "node:crypto";
import { fileURLToPath } from "node:url";
import * as v from "valibot";
import type { CommandEnding, CommandLine } from "../../../fuzz/exec/stage/subject.js";
import { describeValue, excerpt } from "../../../fuzz/report/trace.js";
import { shellWord } from "../../../impl/sys/terminal.js";
import { TORN, type Operation, type Result } from "../../../model/mailbox.js";
import { ID, noteOf, shaOf } from "../notes.js";

export const COMMANDS = ["steerRead", "steerConsume", "steerConsumeStale", "land"];
/** Enough to see both of two pending notes, or that the reader halts at them. */
export const CLOSING = ["steerRead", "steerConsume", "steerRead"];

const LAND = fileURLToPath(import.meta.url.replace(/steer-read(\.\w+)$/, "land$1"));

const text = v.nullable(v.string());
const ANSWERS = {
  steerRead: v.union([
    v.object({ read: v.literal(true), note: text, sha: text }),
    v.object({ read: v.literal(false), error: v.string() }),
  ]),
  steerConsume: v.union([
    v.object({ consumed: v.literal(false), error: v.string() }),
    v.object({ consumed: v.literal(false), reason: v.literal("absent") }),
    v.object({ consumed: v.literal(false), reason: v.literal("changed"), sha: v.string() }),
    v.object({ consumed: v.literal(true) }),
  ]),
};

export function scriptOf(program: string, operation: Operation): CommandLine {
  const title = describeValue(operation);
  if (operation.op === "land") {
    return { line: [process.execPath, LAND, operation.note].map(shellWord).join(" "), title, spared: true };
  }
  const flags = "expect" in operation ? ` --consume --expect-sha ${shaOf(operation.expect)}` : "";
  return { line: `${program.trimEnd()} ${ID}${flags}`, title };
}

function jsonOf(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** `error` is the form that stands for a halt as well as for a failed call. */
export type Answer = { readonly result: Result } | { readonly error: string } | { readonly malformed: string };

export function answerOf({ op }: Operation, { exit, stdout, stderr }: CommandEnding): Answer {
  if (exit !== 0) return { malformed: `it exited ${exit}, where every answer has the status 0: ${excerpt(stderr)}` };
  if (op === "land") return { result: jsonOf(stdout) as Result };
  const parsed = v.safeParse(op === "steerRead" ? ANSWERS.steerRead : ANSWERS.steerConsume, jsonOf(stdout));
  if (!parsed.success || stdout.trim().includes("\n")) {
    return { malformed: `it printed ${excerpt(stdout)}, which is not one line of JSON with an answer` };
  }
  const answer = parsed.output;
  if ("error" in answer) return { error: answer.error };
  if ("consumed" in answer) return { result: { consumed: answer.consumed } };
  const isWhole = answer.sha === (answer.note === null ? null : hash("sha256", answer.note));
  return { result: { note: isWhole ? noteOf(answer.note) : TORN } };
}
