/** From the stacks of a run to the lines that a person would edit. */
import fs from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import type { Frame } from "../../suite/events.js";
import { changes, looks } from "../acts.js";
import type { Outcome } from "./experiment.js";
import type { Step } from "./timeline.js";

export interface Place {
  /** As `file:line`. */
  readonly source: string;
  /** The function that the line is in. */
  readonly function?: string;
}

/** How a line begins that declares something with a name, at the top of a file. */
const DECLARATION =
  /^(?:export |default |async |const |let |var )*(?:function\*? *([\w$]+)|class ([\w$]+)|([\w$.]+)(?::[^=]*)? = )/;

/** A callback has no name, so it goes by the declaration that it stands in, as a hunk of a diff does. */
function enclosingName({ file, line }: Frame): string | undefined {
  const lines = isAbsolute(file) && fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n", line) : [];
  const heading = lines.findLast((text) => /^[\w$]/.test(text));
  return DECLARATION.exec(heading ?? "")?.findLast(Boolean);
}

const nameOf = (frame: Frame): string | undefined => frame.name || enclosingName(frame);

export function placeOf(frame: Frame): Place {
  const [path, name] = [relative(process.cwd(), frame.file).replaceAll(sep, "/"), nameOf(frame)];
  return { source: `${path}:${frame.line}`, ...(name && { function: name }) };
}

/** The innermost frame of the code under test, or else the innermost of all. */
export const frameOf = (stack: readonly Frame[] = []): Frame | undefined =>
  stack.find(({ isOwn }) => isOwn) ?? stack[0];

/** Whether two steps are made during one call of the function that is `depth` frames from the outermost. */
function sharesCall(one: readonly Frame[], other: readonly Frame[], depth: number): boolean {
  const isSame = (at: number): boolean => {
    const [ours, theirs] = [one.at(-1 - at), other.at(-1 - at)];
    return ours?.file === theirs?.file && (at === depth ? ours?.name === theirs?.name : ours?.line === theirs?.line);
  };
  return Array.from({ length: depth + 1 }, (_, at) => at).every(isSame);
}

/**
 * The stack of a generator's step, less the wrappers at its inner end. A wrapper makes this one kind of step and decides
 * nothing, so whether and when to make it is its caller's affair.
 */
export function withoutWrappers(step: Step): readonly Frame[] {
  const { stack = [], operation } = step;
  const isIdle = (one: Step): boolean =>
    ["open", "close", "look", "lock"].includes(one.action) ||
    (changes(step)
      ? one.action === step.action || one.action === "list"
      : one.paths[0] === step.paths[0] && looks(one));
  const decides = (frame: Frame, at: number): boolean =>
    frame.isOwn === true &&
    operation.steps.some(
      (one) => one !== step && !isIdle(one) && sharesCall(stack, one.stack ?? [], stack.length - 1 - at),
    );
  return stack.slice(Math.max(stack.findIndex(decides), 0));
}

/**
 * For a generator's step whose failure is dropped: its stack from where that can have happened. The failure has left each
 * function that makes no further step, and would have made one in `sequel`.
 */
export function catcherOf(step: Step, sequel: Outcome["sequel"] = []): readonly Frame[] | undefined {
  const { stack = [], operation, isNested } = step;
  const goesOnIn = (steps: typeof sequel, at: number): boolean =>
    steps.some((one) => one.action !== "close" && sharesCall(stack, one.stack ?? [], stack.length - 1 - at));
  const made = operation.steps.filter(({ number }) => number > step.number);
  const left = stack.findLastIndex((frame, at) => frame.isOwn && goesOnIn(sequel, at) && !goesOnIn(made, at));
  return isNested && stack.slice(left + 1).some(({ isOwn }) => isOwn) && left !== -1
    ? stack.slice(left + 1)
    : undefined;
}

/** The innermost function that makes both steps, from different lines. It is where a lock or an order between them is decided. */
export function frameOfBoth(step: Step, other: Step): Frame | undefined {
  const own = ({ stack = [] }: Step): Frame[] => stack.filter(({ isOwn }) => isOwn);
  if (step.operation !== other.operation) return undefined;
  const [ours, theirs] = [own(step), own(other)];
  const innermostIn = (frames: readonly Frame[], like: Frame): Frame | undefined =>
    frames.find((frame) => frame.file === like.file && nameOf(frame) === nameOf(like));
  return ours.find((frame) => {
    const same = innermostIn(theirs, frame);
    return same !== undefined && same.line !== frame.line && innermostIn(ours, frame) === frame;
  });
}
