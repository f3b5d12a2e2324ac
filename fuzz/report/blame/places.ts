/** From the stacks of a run to the lines that a person would edit. */
import fs from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import type { Frame } from "../../suite/events.js";
import { changes, looks } from "../acts.js";
import type { Outcome } from "./experiment.js";
import type { Step } from "./timeline.js";

export interface CodePlace {
  /** As `file:line`. */
  readonly source: string;
  /** The function that the line is in. */
  readonly function?: string;
}

/** A line that begins a function with a name: a declaration, an assignment, a property or a method. */
const DECLARATION =
  /function\*? +([\w$]+)|([\w$.]+)(?:: *[\w.<>]+)? *[=:] *(?:async *)?(?:function\b|(?:<.*>)?\(.*=>)|^\s*(?:async |static |\*)*(?!(?:if|for|while|switch|catch|return|function)\b)(#?[\w$]+)\([^()]*\)[^()]*\{$/;

/** A bundle may have all its code on one line. */
const LINE_LIMIT = 200;

const linesUpTo = ({ file, line }: Frame): string[] =>
  isAbsolute(file) && fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n", line) : [];

/** It runs an operation that it was handed, as `closing` does, and so says nothing of what that is. */
export const onlyDelegates = (frame: Frame): boolean => /yield\* \w+\s*[;),]/.test(linesUpTo(frame).at(-1) ?? "");

/** A callback has no name, so it goes by the innermost function with one that it stands in. */
function enclosingName(frame: Frame): string | undefined {
  let indent = Infinity;
  for (const text of linesUpTo(frame).reverse()) {
    // A line that begins with a bracket ends the parameters of an earlier one.
    const own = /^\s*[^\s)]/.test(text) ? text.search(/\S/) : Infinity;
    if (own >= indent) continue;
    const name = DECLARATION.exec(text.slice(0, LINE_LIMIT).trimEnd())?.findLast(Boolean);
    if (name && (indent < Infinity || own === 0)) return name;
    indent = own;
  }
  return undefined;
}

const nameOf = (frame: Frame): string | undefined => frame.name || enclosingName(frame);

export function placeOf(frame: Frame): CodePlace {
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

/** In this package and in a vendored copy alike. */
export const isShared = (file: string): boolean => file.includes("/impl/durable/");

const isSameLine = (one: Frame | undefined, other: Frame | undefined): boolean =>
  one?.file === other?.file && one?.line === other?.line;

/**
 * The stack of a generator's step, less the wrappers at its inner end. A wrapper makes this one kind of step for several
 * callers, so whether and when to make it is their affair.
 */
export function withoutWrappers(step: Step, steps: readonly Step[]): readonly Frame[] {
  const { stack = [], operation } = step;
  const isIdle = (one: Step): boolean =>
    ["open", "close", "lock"].includes(one.action) ||
    (one.action === "look" && step.paths.includes(one.paths[0] ?? "")) ||
    (changes(step) ? one.action === step.action : one.paths[0] === step.paths[0] && looks(one));
  const doesMore = (at: number): boolean =>
    operation.steps.some(
      (one) => !isIdle(one) && one !== step && sharesCall(stack, one.stack ?? [], stack.length - 1 - at),
    );
  const servesOthers = (frame: Frame, at: number): boolean =>
    steps.some(({ stack: other = [] }) =>
      other.some((one, place) => isSameLine(one, frame) && !isSameLine(other[place + 1], stack[at + 1])),
    );
  const isWrapper = (frame: Frame, at: number): boolean =>
    !doesMore(at) && (isShared(frame.file) || servesOthers(frame, at));
  return stack.slice(
    Math.max(
      stack.findIndex((frame, at) => frame.isOwn && !isWrapper(frame, at)),
      0,
    ),
  );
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
