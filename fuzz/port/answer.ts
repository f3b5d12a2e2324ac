/** Reads what a command has printed. */
import * as v from "valibot";
import { complaintOf } from "../exec/run/words.js";
import type { CommandEnding } from "../exec/stage/subject.js";
import type { OperationError } from "../suite/events.js";
import { FAILURE, type CommandUse } from "./dialect.js";

export type CommandAnswer =
  | { readonly result: unknown }
  /** `refusal` is the result that the model has for it, if any. */
  | { readonly failure: OperationError; readonly refusal?: unknown }
  /** It does not speak the command line. This says how, and begins with a verb. */
  | { readonly malformed: string };

const USAGE_STATUS = 2;

function objectIn(text: string): object | undefined {
  try {
    const json: unknown = JSON.parse(text);
    return typeof json === "object" && json !== null && !Array.isArray(json) ? json : undefined;
  } catch {
    return undefined;
  }
}

function flawOf(error: unknown): string {
  if (!v.isValiError(error)) throw error;
  const [issue] = error.issues;
  const field = v.getDotPath(issue);
  if (field === null) return "gave none of this verb's answers";
  if (issue.input === undefined) return `gave an answer without "${field}"`;
  return `gave an answer whose "${field}" is ${issue.received}, where it must be ${issue.expected}`;
}

/** Without an invocation it is the stand-in that has ended, which prints the model's own words. */
export function answerOf(invocation: CommandUse | undefined, ending: CommandEnding): CommandAnswer {
  const hint = ending.exit === USAGE_STATUS ? " (if it lacks this verb, list those that it has with --verbs)" : "";
  const malformed = (flaw: string): CommandAnswer => ({ malformed: `${flaw}${hint}. It ${complaintOf(ending)}` });
  const json = objectIn(ending.stdout);
  if (json === undefined) return malformed("did not print one JSON object");
  if (ending.exit === USAGE_STATUS) return malformed("refused its arguments");
  try {
    if ("error" in json) {
      const failure = v.parse(FAILURE, json);
      if (ending.exit !== 1) return malformed("failed, and must then exit 1");
      const applied = failure.applied === "no" ? "no" : "maybe";
      return {
        failure: { code: failure.code, message: failure.error, applied },
        refusal: invocation?.refusal?.(failure),
      };
    }
    const { result, refused } = invocation?.read(json) ?? { result: json, refused: false };
    const status = refused ? 1 : 0;
    return ending.exit === status ? { result } : malformed(`must exit ${status} with this answer`);
  } catch (error) {
    return malformed(flawOf(error));
  }
}
