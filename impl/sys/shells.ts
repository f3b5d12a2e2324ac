/** Quotes words for the shell that will read them. */
import { IS_WINDOWS } from "./builtins.js";
import { badInput } from "./errors.js";
import { shellWord } from "./terminal.js";

/** `sh` stands for any POSIX shell, Git Bash included. */
export type Shell = "sh" | "powershell" | "cmd";

/** The shell to which Node and most programs hand a command line on this system. */
export const systemShell = (): Shell => (IS_WINDOWS ? "cmd" : "sh");

/** Quotes `word`, if it needs that. PowerShell runs a quoted first word only after `&`, which `isCommand` adds. */
export function quoteFor(shell: Shell, word: string, isCommand = false): string {
  if (shell === "sh") return shellWord(word);
  if (/^[\w:./\\-]+$/.test(word)) return word;
  // PowerShell takes typographic quotes for plain ones.
  if (shell === "powershell") return `${isCommand ? "& " : ""}'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
  if (/[%"\r\n]/.test(word))
    throw badInput(`cmd.exe cannot quote ${JSON.stringify(word)}: it has %, " or a line break`);
  // A program reads a backslash before the closing quote as an escape.
  let end = word.length;
  while (word[end - 1] === "\\") end--;
  return `"${word}${word.slice(end)}"`;
}
