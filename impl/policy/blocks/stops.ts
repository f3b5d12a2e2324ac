/** Finds where a script stops for good, so that no block is put behind that. */
import type { Dialect, Language } from "./languages.js";
import { findLine, goesOn, linesIn, type Line } from "./outline.js";

export interface Stop {
  readonly line: Line;
  /** The first line of the statement that it is part of, such as the `if` of a `fi; exit`. */
  readonly from: Line;
}

/** Commands after which nothing runs, where they stand outside any condition. */
const STOPS: Partial<Record<Language, RegExp>> = {
  sh: /^(?:exit|return)(?![^\s;&|)<>])|^exec\s+[^\s\d<>&{;]/,
  fish: /^(?:exit|return|exec)(?![^\s;])/,
  powershell: /^(?:exit|return)(?![^\s;(])/i,
  cmd: /^@?(?:exit\b|goto\s+:?eof\b)/i,
  javascript: /^process\.exit\(/,
  python: /^(?:sys\.exit\(|raise SystemExit|os\.exec)/,
  lua: /^return\b/,
  vim: /^fini(?:sh)?\s*$/,
};

interface Grammar {
  readonly quoted: RegExp;
  readonly token: RegExp;
  readonly opens: RegExp;
  readonly closes: RegExp;
  /** Words that another command follows. */
  readonly leads: RegExp;
}

const QUOTED = /\\.|"[^"\\]*(?:\\.[^"\\]*)*(?:"|\\?$)|'[^']*'?|`[^`]*`|(?<![^\s;&|])#.*/g;
const TOKEN = /&&|\|\||[<>]&|&>|[;&|()]|[^\s;&|()<>]+/g;

/** In these, several commands may share a line. */
const GRAMMARS: Partial<Record<Language, Grammar>> = {
  sh: {
    ...{ quoted: QUOTED, token: TOKEN, opens: /^(?:if|case|do|\{)$/, closes: /^(?:fi|esac|done|\})$/ },
    leads: /^(?:if|then|elif|else|while|until|do|time|command|builtin|[!{]|\w+=.*)$/,
  },
  fish: {
    ...{ quoted: QUOTED, token: TOKEN, opens: /^(?:if|while|for|switch|function|begin)$/, closes: /^end$/ },
    leads: /^(?:and|or|not|begin|builtin)$/,
  },
  powershell: {
    quoted: /`.|"[^"]*"?|'[^']*'?|(?<![^\s;])#.*/g,
    ...{ token: /&&|\|\||[;|(){}]|[^\s;|(){}]+/g, opens: /^\{$/, closes: /^\}$/, leads: /^\{$/ },
  },
};

/** A group whose commands are sure to run, as if it were not there. */
const PLAIN = "plain";

/** Follows a shell script from command to command. */
class Walk {
  readonly #grammar: Grammar;
  readonly #stop: RegExp;
  readonly #hasBraces: boolean;
  readonly #open: string[] = [];
  #last: [string, string] = ["", ""];
  #isAtCommand = true;
  /** The operator that decides whether the next command runs. */
  #condition = "";
  /** The command before stops the script after a success, so one after `||` leaves no way on. */
  #stopsOnSuccess = false;

  constructor(grammar: Grammar, stop: RegExp, language: Language) {
    this.#grammar = grammar;
    this.#stop = stop;
    this.#hasBraces = language === "powershell";
  }

  get isBetweenStatements(): boolean {
    return this.#open.length === 0 && this.#isAtCommand && this.#condition === "";
  }

  /** Whether the script stops in `text`, which is a line or the rest of one after a quote. */
  stopsIn(text: string): boolean {
    const bare = text.replace(this.#grammar.quoted, (found) => (found.startsWith("#") ? "" : "x"));
    const isUnfinished = bare.endsWith(this.#hasBraces ? "`" : "\\");
    const code = isUnfinished ? bare.slice(0, -1) : bare;
    for (const { 0: token, index } of code.matchAll(this.#grammar.token)) {
      if (this.#take(token, code.slice(index, index + 80))) return true;
      this.#last = [this.#last[1], token];
    }
    if (!isUnfinished && !/^(?:&&|\|\|?)$/.test(this.#last[1])) this.#take(";", "");
    return false;
  }

  #take(token: string, ahead: string): boolean {
    const [[second, last], open, { opens, closes, leads }] = [this.#last, this.#open, this.#grammar];
    if (/^(?:[;&|]|&&|\|\|)$/.test(token)) {
      this.#condition = token === ";" || token === "&" ? "" : token;
      this.#stopsOnSuccess &&= token === "||";
      this.#isAtCommand = true;
    } else if (token === "(") {
      open.push(token);
      this.#isAtCommand = true;
    } else if (token === ")") {
      // Otherwise it ends a pattern of a `case`.
      const isPaired = open.at(-1) === "(";
      if (isPaired) open.pop();
      this.#isAtCommand = !isPaired || last === "(" || open.at(-1) === "case";
    } else if (this.#isAtCommand || this.#hasBraces || (token === "{" && second === "function")) {
      const isSure = (open.at(-1) ?? PLAIN) === PLAIN;
      if (this.#isAtCommand && isSure && this.#stop.test(ahead)) {
        if (this.#condition === "" || this.#stopsOnSuccess) return true;
        this.#stopsOnSuccess = this.#condition === "&&";
      }
      const isBody = !isSure || this.#hasBraces || this.#condition !== "" || last === ")" || second === "function";
      if (opens.test(token)) open.push(/^(?:\{|begin)$/.test(token) && !isBody ? PLAIN : token);
      if (closes.test(token)) while (open.pop() === "(");
      if (token === "and" || token === "or") this.#condition = token;
      this.#isAtCommand = leads.test(token);
    }
    return false;
  }
}

/** The first command after which nothing runs. */
export function stopIn(text: string, dialect: Dialect): Stop | undefined {
  const { language } = dialect;
  const [stop, grammar] = language ? [STOPS[language], GRAMMARS[language]] : [];
  if (!language || !stop) return undefined;
  if (!grammar) {
    let previous: Line | undefined;
    const line = findLine(text, dialect, (one) => {
      const isStop = one.kind === "statement" && !goesOn(previous) && stop.test(one.text);
      if (one.kind === "statement") previous = one;
      return isStop;
    });
    return line && { line, from: line };
  }
  if (!/exit|return|exec/i.test(text)) return undefined;
  const walk = new Walk(grammar, stop, language);
  let [from, previous, last]: (Line | undefined)[] = [];
  for (const line of linesIn(text, dialect)) {
    if (line.kind === "blank" || line.kind === "comment") continue;
    if (line.kind === "statement" && walk.isBetweenStatements) from = line;
    const code = line.kind === "text" ? `x${line.text.slice(line.quoted)}` : line.text;
    // No shell is parsed in full, so an indented statement is taken to lie in something that was missed.
    if (walk.stopsIn(code) && from && !/^\s/.test(from.text)) return { line, from };
    [previous, last] = [last, line];
  }
  // Even if the walk has lost its way, a last line can lie in no condition.
  return last?.kind === "statement" && !goesOn(previous) && stop.test(last.text)
    ? { line: last, from: last }
    : undefined;
}
