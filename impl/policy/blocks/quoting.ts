/** Puts variables into a block so that each value stays that value in the file's language, or refuses it. */
import { fillForShell, VARIABLE, type Filling } from "../shell-quoting.js";
import { shellWord } from "../../sys/terminal.js";
import type { Language } from "./languages.js";

/** It means itself in every language that we know of, between any quotes or none. */
const isInert = (value: string): boolean => /^[\p{L}\p{N}_./][\p{L}\p{N}\p{M}_./+-]*$/u.test(value);
const hasControls = (value: string): boolean => /[\p{Cc}\u2028\u2029]/u.test(value);
const backslashed = (value: string, special: RegExp): string => value.replace(special, "\\$&");
const asInJson = (value: string): string => JSON.stringify(value).slice(1, -1);

/** Where a variable stands: in which quotes, and after what on its line. */
interface Spot {
  readonly quote: string;
  readonly before: string;
}

/** Undefined where the value cannot be written. */
type Quoter = (value: string, spot: Spot) => string | undefined;

/** Git gives these values to a shell. */
const GIT_COMMAND =
  /=\s*"?!|^\s*(?:pager|editor|\w*command|cmd|helper|clean|smudge|process|textconv|driver|external|\w*filter|fsmonitor)\s*=/i;

const inGitConfig: Quoter = (value, { quote, before }) => {
  if (hasControls(value) || !(before.includes("=") || quote === '"')) return undefined;
  const isRun = GIT_COMMAND.test(before);
  // Only outside the shell's own quotes do we know what it makes of ours.
  if (isRun && /'|\\"|`|\$\(|\s-c\s|\beval\b/.test(before)) return undefined;
  const text = backslashed(isRun ? shellWord(value) : value, /["\\]/g);
  return quote === '"' || !/[#;]|\s\s|^\s|\s$|^$/.test(text) ? text : `"${text}"`;
};

const inLiteral: Quoter = (value, { quote }) => {
  if (quote === '"') return asInJson(value);
  return quote === "'" ? backslashed(asInJson(value), /'/g) : undefined;
};

const withDoubledQuotes: Quoter = (value, { quote }) => {
  if (quote === '"') return asInJson(value);
  return quote === "'" && !hasControls(value) ? value.replaceAll("'", "''") : undefined;
};

/** Readers of these files differ in their escapes, so a value may have only what none of them acts on. */
const avoiding =
  (inQuotes: RegExp, outside: RegExp): Quoter =>
  (value, { quote }) =>
    hasControls(value) || (quote ? inQuotes : outside).test(value) ? undefined : value;

const QUOTERS: Partial<Record<Language, Quoter>> = {
  gitconfig: inGitConfig,
  json: inLiteral,
  javascript: inLiteral,
  python: (value, spot) => (/\b[rf][rfb]?["']/i.test(spot.before) ? undefined : inLiteral(value, spot)),
  lua: (value, spot) => (hasControls(value) ? undefined : inLiteral(value, spot)),
  vim: withDoubledQuotes,
  yaml: withDoubledQuotes,
  toml: (value, spot) => (spot.quote === '"' ? asInJson(value) : avoiding(/'/, /^/)(value, spot)),
  ini: avoiding(/["'\\#;%$]/, /["'#;%$]|^[\s[]|[\s\\]$|\\\\/),
  ssh: (value, spot) =>
    /command|exec/i.test(spot.before) ? undefined : avoiding(/["'\\%$]/, /["'\\%$#\s]/)(value, spot),
  dotenv: (value, spot) => avoiding(spot.quote === "'" ? /'|\\\\|\\$/ : /["\\$`]/, /[^\w:@./+-]/)(value, spot),
  gitignore: (value) => (hasControls(value) ? undefined : backslashed(value, /[\\*?[]|^[#!]| $/g)),
  xml: (value) => value.replace(/[&<>"']|-(?=-)/g, (odd) => `&#${odd.charCodeAt(0)};`),
  markdown: (value) => value,
  plain: (value) => value,
};

/** The quote that is open at the end of `before`. */
function quoteAfter(before: string, language: Language | undefined): string {
  const escapes = language === "toml" || language === "yaml" || language === "vim" || language === "dotenv";
  const single = language === "gitconfig" ? "" : escapes ? "|'[^']*'" : String.raw`|'(?:[^'\\]|\\.)*'`;
  const rest = before.replace(new RegExp(String.raw`\\.|"(?:[^"\\]|\\.)*"${single}`, "g"), "");
  const open = (language === "gitconfig" ? /["#;]/ : /["'`]/).exec(rest);
  // In YAML a quote counts only where a value starts.
  const isText = language === "yaml" && open && !/(?:^|[:[{,-])\s*$/.test(rest.slice(0, open.index));
  return isText ? "" : (open?.[0] ?? "");
}

export function fillBlock(language: Language | undefined, template: string, filling: Filling): string {
  if (language === "sh" || language === "fish" || language === "powershell" || language === "cmd")
    return fillForShell(language, template, filling);
  const quoter = language && QUOTERS[language];
  // In a text of several lines, a line does not show what is open.
  const isLost = language === "yaml" ? /[|>][+-]?\s*$/m.test(template) : /"""|'''/.test(template);
  return template.replace(VARIABLE, (_, name: string, at: number) => {
    const value = filling.valueOf(name);
    if (isInert(value)) return value;
    if (!quoter) return filling.refuse(name, "in a file whose language is not known", 'give the target a "language"');
    const before = template.slice(template.lastIndexOf("\n", at) + 1, at);
    const isProse = language === "markdown" || language === "plain";
    const text = isLost && !isProse ? undefined : quoter(value, { quote: quoteAfter(before, language), before });
    return (
      text ??
      filling.refuse(
        name,
        `where ${language} cannot quote it`,
        "put it between quotes on one line, or use another value",
      )
    );
  });
}
