/** The caller's own shape tier. */
import type { Op } from "../../../spec/syscalls.js";
import * as sys from "../../sys/calls.js";
import { badInput } from "../../sys/errors.js";
import { InvalidBundleShapeError } from "../errors.js";
import { hasText, isObject } from "../text.js";
import type { ShapeIssue } from "./shape.js";

/** What is wrong with a folder: a sentence, or one with a `type` of your own. The default type is `check-failed`. */
export type CheckIssue = string | { readonly type?: string | undefined; readonly message: string };

/**
 * Judges the copy that is about to be published, and returns its issues: an empty list lets it through. It must not
 * change the copy. Only `publish` can wait for a promise.
 */
export type Check = (copy: string) => readonly CheckIssue[] | Promise<readonly CheckIssue[]>;

function issueOf(given: unknown): ShapeIssue {
  const { type = "check-failed", message, ...rest } = isObject(given) ? given : { message: given };
  if (hasText(message) && hasText(type)) return { ...rest, type, message } as ShapeIssue;
  throw badInput("each issue that the check returns must be a sentence, or an object whose message is one");
}

/** GATE-5: the check sees the staged copy, which no writer of `source` can change any more. */
export function* requireChecked(check: Check, staged: string, source: string): Op<void> {
  const issues: unknown = yield* sys.invoke(() => check(staged));
  // A check that forgot its `return`, or that returns false, must not open the gate.
  if (!Array.isArray(issues)) throw badInput("the check must return a list of issues, which is empty if it has none");
  if (issues.length > 0) throw new InvalidBundleShapeError(source, Array.from(issues, issueOf));
}
