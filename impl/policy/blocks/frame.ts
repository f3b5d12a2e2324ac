/** The lines around a block in a shell script, which keep it from changing what the rest of the script does. */
import type { Dialect } from "./languages.js";

export type Frame = readonly [before: readonly string[], after: readonly string[]];

/** The block's failure is the script's, whatever follows. */
const GUARD = "(exit $?) || exit";
const SUBSHELL: Frame = [["( {"], ["} )"]];
/** Commands that end the shell, or change how it runs the lines after them. */
const STEERING =
  /(?:^|[;&|({)]|\b(?:then|else|do))[ \t]*(?:(?:exit|exec|return|cd|pushd|popd|set|shopt|trap|shift|umask|ulimit)(?![^\s;&|)}])|IFS=)/m;

const READ = "holdfast_input=; [ -t 0 ] || holdfast_input=$(cat)";
const REPLAY = ['[ -z "$holdfast_input" ] || exec <<HOLDFAST', "$holdfast_input", "HOLDFAST"];

function frame(isApart: boolean, sharesInput: boolean): Frame {
  const [open, close] = isApart ? SUBSHELL : [[], []];
  return sharesInput
    ? [
        [READ, ...REPLAY, ...open],
        [...close, GUARD, ...REPLAY],
      ]
    : [open, [...close, GUARD]];
}

/** Each comes before those that it contains. */
const FRAMES = [frame(true, true), frame(false, true), frame(true, false), frame(false, false)];

export const FRAME_LINES: readonly string[] = FRAMES.flat(2);
export const isFramed = ({ language, isScript }: Dialect): boolean => language === "sh" && isScript;

export const frameFor = (lines: readonly string[], dialect: Dialect): Frame =>
  isFramed(dialect) ? frame(STEERING.test(lines.join("\n")), dialect.hasInput) : [[], []];

/** The lines of a block without its frame, if it has one. */
export function unframed(lines: readonly string[]): readonly string[] {
  const standsAt = (part: readonly string[], at: number): boolean =>
    part.every((line, index) => lines[at + index] === line);
  // The operator may have written above or below the frame, and their lines then go inside it.
  for (const [before, after] of FRAMES) {
    const start = lines.findIndex((_, at) => standsAt(before, at));
    const end = lines.findLastIndex((_, at) => standsAt(after, at));
    if (start !== -1 && start + before.length <= end)
      return lines.toSpliced(end, after.length).toSpliced(start, before.length);
  }
  return lines;
}
