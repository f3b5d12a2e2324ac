/**
 * Puts variables into a command line or a script so that each value is data, whatever quotes surround it.
 * Where no quoting can ensure that, a value that needs any is refused.
 */
import { shellWord } from "../sys/terminal.js";
import { programName, wordsOf } from "./shell.js";

export type Shell = "sh" | "fish" | "powershell" | "cmd";

/** Gives a variable's value. Calls to `refuse` end the filling. */
export interface Filling {
  valueOf(name: string): string;
  refuse(name: string, why: string, advice?: string): never;
}

export const VARIABLE = /\{\{(\w+)\}\}/g;

const SH_TOKEN = /\{\{\w+\}\}|\\(?!\{\{)[^]|\$\(\(|\$[({'](?!\{\w+\}\}(?!\}))|<<<|<<-?[ \t]*["'\\]?[\w.-]+["']?|[^]/g;
/** Words that only lead up to the program of a command. */
const PRELUDE =
  /^(?:\w+=.*|-.*|\d+[smh]?|[!{]|if|elif|while|until|then|else|do|and|or|sudo|env|exec|command|builtin|nice|nohup|time|timeout)$/s;
/** The programs whose arguments, and the variables whose values, a shell reads a second time. */
const READS_AGAIN = /^(?:eval|alias|trap|let|ssh|su|watch|pwsh|powershell|cmd)$/;
const IS_CODE = /^(?:PS[0-4]|R?PROMPT|PROMPT_COMMAND)\+?=/;
const POSIX_SHELL = /^(?:(?:ba|z|da|k|fi)?sh|\$\{?SHELL\}?)$/i;

/** Whether what comes next in `command`, which is unfinished, is read by a shell a second time. */
function readsAgain(command: string): boolean {
  // The letter stands for the value, so that the last word is the one which it would be part of.
  const words = wordsOf(`${command}x`).map(({ text }) => text.replace(/^["']/, ""));
  const [program = "", ...args] = words.slice(words.findIndex((word) => !PRELUDE.test(word)));
  // After `-File`, PowerShell takes a script's path and its arguments as they are.
  const isLiteral =
    isPowerShell(program) && /^-file$/i.test(args.find((arg) => /^-(?:file|c|com\w*)$/i.test(arg)) ?? "");
  const isRead = args.length > 0 && READS_AGAIN.test(programName(program)) && !isLiteral;
  if (isRead || IS_CODE.test(words.at(-1) ?? "")) return true;
  const isFed = words.slice(0, -1).some((word) => POSIX_SHELL.test(programName(word))) && words.at(-2) === "<<<";
  // The words after a script are its arguments, which are data.
  return isFed || scriptAmong("", words)?.index === words.length - 1;
}

const isPlain = (value: string): boolean => /^[\w@+:,./-]+$/.test(value);

/** Follows the quoting of a POSIX shell, or of fish, through a text. */
class ShellContext {
  /** What is open, innermost last: a quote, `(`, `$(`, `${`, `$((`, `$'`, a backtick, `#` or a here-document. */
  readonly #open: string[] = [];
  /** The text of each open command so far, outermost first. */
  readonly #commands = [""];
  #hereEnd: string | undefined;
  #line = "";
  /** A pattern of a `case` ends in a parenthesis that closes nothing, so what is open is no longer known. */
  #isLost = false;

  get quote(): string {
    const inner = this.#open.at(-1) ?? "";
    return inner === "(" || inner === "$(" ? "" : inner;
  }

  /** Why no quoting here can keep a value from being run. */
  get hazard(): string | undefined {
    if (this.#open.includes("<<")) return "in a here-document";
    const odd = this.#open.find((one) => ["`", "${", "$((", "$'"].includes(one));
    if (odd) return `inside ${odd === "`" ? "backticks" : odd}`;
    if (/[\\$]$/.test(this.#line) && this.quote !== "'") return "directly after a backslash or dollar sign";
    if (this.#isLost) return "after a case inside parentheses";
    if (/\(\((?:[^)]|\)(?!\)))*$|\$\[[^\]]*$/.test(this.#line)) return "in arithmetic";
    return readsAgain(this.#commands.at(-1) ?? "") ? "in text that a shell reads a second time" : undefined;
  }

  get startsCommand(): boolean {
    return this.#commands.at(-1)?.trim() === "";
  }

  take(token: string): void {
    const [inner, before] = [this.#open.at(-1), this.#line];
    this.#line = token.endsWith("\n") ? "" : (before + token).slice(-200);
    if (inner === "<<") {
      if (token === "\n" && before.trim() === this.#hereEnd) [this.#hereEnd] = [void this.#open.pop()];
      return;
    }
    if (inner === "#" && token !== "\n") return;
    if (inner === "#") this.#open.pop();
    const { quote } = this;
    const command = this.#commands.pop() ?? "";
    this.#isLost ||= quote === "" && this.#open.includes('"') && /^\s*case\s/.test(command.slice(0, 80));
    this.#commands.push(quote === "" && /^[;&|\n]$/.test(token) ? "" : command + token);
    if (quote === "'" || quote === "$'")
      return void ((quote === "'" ? token.endsWith("'") : token === "'") && this.#open.pop());
    const closer = { '"': '"', "`": "`", "${": "}", "$((": ")", "(": ")", "$(": ")" }[this.#open.at(-1) ?? ""];
    if (token === closer) {
      if (this.#open.pop()?.endsWith("(")) this.#commands.pop();
    } else if (["$(", "$((", "${", "`"].includes(token) || (quote !== '"' && ["'", '"', "$'", "("].includes(token))) {
      for (const opened of token === "$((" ? ["(", token] : [token]) {
        this.#open.push(opened);
        if (opened.endsWith("(")) this.#commands.push("");
      }
    } else if (quote === "" && token === "#" && /(?:^|[\s;&|(])$/.test(before)) this.#open.push("#");
    else if (quote === "" && /^<<[^<]/.test(token)) this.#hereEnd = /\w[\w.-]*/.exec(token)?.[0];
    else if (quote === "" && token === "\n" && this.#hereEnd !== undefined) this.#open.push("<<");
  }
}

function quotedIn(context: ShellContext, value: string, isFish: boolean): string {
  const { quote } = context;
  const inSingle = isFish ? value.replace(/['\\]/g, "\\$&") : value.replaceAll("'", "'\\''");
  if (quote === "#") return value.replace(/[\r\n]/g, " ");
  if (quote === "'") return inSingle;
  if (quote === '"') return value.replace(isFish ? /["\\$]/g : /["\\$`]/g, "\\$&");
  // As a command's first word, `a=b` would be an assignment.
  return shellWord(value) === value && !(context.startsCommand && value.includes("=")) ? value : `'${inSingle}'`;
}

function fillPosix(template: string, isFish: boolean, { valueOf, refuse }: Filling): string {
  const context = new ShellContext();
  return template.replace(SH_TOKEN, (token) => {
    const name = /^\{\{(\w+)\}\}$/.exec(token)?.[1];
    if (name === undefined) return (context.take(isFish && token === "\\'" ? "x" : token), token);
    const value = valueOf(name);
    const hazard = isPlain(value) || context.quote === "#" ? undefined : context.hazard;
    if (hazard) refuse(name, hazard);
    const text = quotedIn(context, value, isFish);
    context.take(isPlain(value) ? programName(value) : "x");
    return text;
  });
}

const POWERSHELL_TOKEN = /#.*|'(?:[^']|'')*'|"(?:[^"`]|`[^]|"")*"|(?:\{\{\w+\}\}|[^\s'"#;&|(){},=])+/g;

/** PowerShell does not join a quoted part to the rest of its word, so the whole word is quoted. */
function fillPowerShell(template: string, { valueOf, refuse }: Filling): string {
  return template.replace(POWERSHELL_TOKEN, (token, at: number) => {
    const names = [...token.matchAll(VARIABLE)].map(([, name = ""]) => name);
    const odd = names.find((name) => !/^[\w:./\\-]+$/.test(valueOf(name)));
    const fill = (escape: (value: string) => string): string =>
      token.replace(VARIABLE, (_, name: string) => escape(valueOf(name)));
    if (odd === undefined || token.startsWith("#")) return fill((value) => value.replace(/[\r\n]/g, " "));
    const command = template.slice(0, at).split(/[\n;]/).at(-1) ?? "";
    if (/@["']\r?\n/.test(template) || token.includes("$(") || /`\{\{/.test(token))
      refuse(odd, "in a here-string or subexpression");
    if (/\b(?:iex|Invoke-Expression)\b|\s(?:-c|-Command|\/c)\s/i.test(command))
      refuse(odd, "in text that a shell reads a second time");
    // PowerShell takes typographic quotes for plain ones.
    if (token.startsWith("'")) return fill((value) => value.replace(/['\u2018-\u201b]/g, "$&$&"));
    const inDouble = fill((value) => value.replace(/[`$"\u201c-\u201e]/g, "`$&"));
    return token.startsWith('"') ? inDouble : `${/(?:^|[|({])\s*$/.test(command) ? "& " : ""}"${inDouble}"`;
  });
}

function fillCmd(template: string, { valueOf, refuse }: Filling): string {
  return template.replace(VARIABLE, (_, name: string, at: number) => {
    const value = valueOf(name);
    if (/[%"!\r\n]/.test(value)) refuse(name, 'in a command for cmd.exe, which cannot quote %, !, " or a line break');
    const isQuoted = (template.slice(0, at).split("\n").at(-1) ?? "").split('"').length % 2 === 0;
    return isQuoted || /^[\w:./\\-]+$/.test(value) ? value : `"${value}"`;
  });
}

export function fillForShell(shell: Shell, template: string, filling: Filling): string {
  if (!template.includes("{{")) return template;
  if (shell === "cmd") return fillCmd(template, filling);
  return shell === "powershell" ? fillPowerShell(template, filling) : fillPosix(template, shell === "fish", filling);
}

const isPowerShell = (word: string): boolean => /^(?:pwsh|powershell)$/i.test(programName(word));

/** For a program that is run without a shell: which of `args` it runs as a script, being a shell itself. */
export function scriptAmong(command: string, args: readonly unknown[]): { index: number; shell: Shell } | undefined {
  const words = [command, ...args].map((word) => (typeof word === "string" ? word : ""));
  // The shell may come after a program that starts it, such as `env`, `sudo` or `docker run`.
  const at = words.findIndex((word) => POSIX_SHELL.test(programName(word)) || isPowerShell(word));
  if (at === -1) return undefined;
  const program = programName(words[at] ?? "");
  const shell = isPowerShell(program) ? "powershell" : program === "fish" ? "fish" : "sh";
  const flag = shell === "powershell" ? /^-c(?:ommand)?$/i : /^-[a-z]*c[a-z]*$/;
  let index = words.findIndex((word, place) => place > at && flag.test(word));
  if (index === -1) return undefined;
  // More options may stand between the flag and the script.
  while (shell !== "powershell" && /^[-+][a-z-]*$/.test(args[index] as string) && index < args.length - 1) {
    index += String(args[index]).endsWith("o") ? 2 : 1;
  }
  return { index, shell };
}
