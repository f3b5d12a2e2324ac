/** Recognises one shell command inside another, word by word. Nothing is run, and only the home folder is expanded. */
import { PART_LIMIT } from "../../spec/policy/limits.js";
import { HoldfastError } from "../sys/errors.js";
import { countIn } from "./formats/lines.js";

export interface Word {
  /** With its quotes removed. */
  readonly text: string;
  readonly kind: "word" | "operator" | "comment";
  readonly start: number;
  readonly end: number;
}

const TOKEN = /(#.*)|([;&|()\n]+|\d*[<>]+&?)|(?:[^\s;&|()<>'"\\]+|\\[^]?|'[^']*'?|"[^"\\]*(?:\\[^][^"\\]*)*"?)+/g;
const QUOTING = /\\([^])|'([^']*)'|"([^"\\]*(?:\\[^][^"\\]*)*)"/g;
/** Programs that run the script which they are given. */
const RUNNER =
  /^(?:(?:ba|z|da|k)?sh|node|deno|bun|python[\d.]*|ruby|perl|pwsh|powershell|env|exec|command|nice|nohup|time|timeout|uv|source|\.|then|else|do)$/;

const unquoted = (spelling: string): string =>
  spelling.replace(
    QUOTING,
    (_, escaped?: string, single?: string, double = "") =>
      escaped ?? single ?? (double as string).replace(/\\([$`"\\])/g, "$1"),
  );

/** Of either system's paths, since a settings file may travel between them. */
export const programName = (path: string): string => path.replace(/^.*[\\/]/s, "").replace(/\.(?:exe|cmd|bat)$/i, "");

/** The spellings of the home folder that a shell expands at the start of a word. */
const HOME = /^(?:~|"?\$(?:HOME|\{HOME\})"?)(?=\/|["']\/|$)/;

const DRIVE = /^["']?[A-Za-z]:[\\/]/;

function textOf(spelling: string, home: string | undefined): string {
  // A path of Windows means the same with either slash, and a backslash in it escapes nothing.
  if (DRIVE.test(spelling))
    return unquoted(spelling.replaceAll("\\", "/")).replace(/^./, (drive) => drive.toUpperCase());
  const text = unquoted(spelling);
  return home !== undefined && HOME.test(spelling) ? text.replace(/^(?:~|\$HOME|\$\{HOME\})/, () => home) : text;
}

export function wordsOf(command: string, home?: string): Word[] {
  // Each takes a place on the stack of the pattern, or makes a word.
  if (command.length > PART_LIMIT && countIn(command, /[\s\\'";&|()<>]/g, PART_LIMIT + 1) > PART_LIMIT)
    throw new HoldfastError("too-large", `a command has more than ${PART_LIMIT} escapes, quotes and separators`);
  // PowerShell needs an `&` before a program's name that is quoted.
  const tokens = [...command.matchAll(TOKEN)].filter(({ 0: spelling }, place) => place > 0 || spelling !== "&");
  return tokens.map(({ 0: spelling, 1: comment, 2: operator, index }) => ({
    text: comment ?? operator ?? textOf(spelling, home),
    kind: comment ? "comment" : operator ? "operator" : "word",
    start: index,
    end: index + spelling.length,
  }));
}

/** The words of a command that is run without a shell. */
export const plainWords = (texts: readonly string[]): Word[] =>
  texts.map((text) => ({ text, kind: "word", start: 0, end: text.length }));

/** The words that name a program or script which the command runs, as opposed to one that it only mentions. */
export function programsIn(words: readonly Word[]): Word[] {
  const programs: Word[] = [];
  let expecting = true;
  for (const word of words) {
    if (word.kind !== "word") expecting = !/[<>]/.test(word.text);
    else if (expecting && !/^(?:\w+=|-|\d+[smh]?$|run$|Bypass$)/.test(word.text)) {
      programs.push(word);
      expecting = RUNNER.test(programName(word.text));
    }
  }
  return programs;
}

/** The first script that the command runs by its full path. An interpreter is nobody's script. */
export const scriptsIn = (words: readonly Word[]): Word[] =>
  programsIn(words).filter(({ text }) => /^(?:[/~$]|[A-Za-z]:)/.test(text) && !RUNNER.test(programName(text)));

/** The stretch of `words` that is `part`, a command with no script. With `isWhole`, it has no further arguments. */
export function commandIn(words: readonly Word[], part: readonly Word[], isWhole: boolean): Word[] | undefined {
  for (const start of programsIn(words).map((program) => words.indexOf(program))) {
    const isThere = part.every(({ text }, offset) => words[start + offset]?.text === text);
    if (isThere && !(isWhole && words[start + part.length]?.kind === "word"))
      return words.slice(start, start + part.length);
  }
  return undefined;
}

/** The stretch of `words` that is `part`, where it runs the script of `part`. */
export function stretchOf(words: readonly Word[], part: readonly Word[]): Word[] | undefined {
  const [script] = scriptsIn(part);
  if (script === undefined) return undefined;
  for (const candidate of scriptsIn(words)) {
    const start = words.indexOf(candidate) - part.indexOf(script);
    if (part.every(({ text }, offset) => words[start + offset]?.text === text)) {
      return words.slice(start, start + part.length);
    }
  }
  return undefined;
}
