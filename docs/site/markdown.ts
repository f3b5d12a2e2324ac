/** Markdown that reads the same on a git host and in TypeDoc. A block is a string, and an empty one is left out. */

import { wrap } from "../../fuzz/report/lanes.js";
import { printable } from "../../impl/sys/terminal.js";
import { PROTOCOLS } from "./protocols.js";

/** Text that is shown as it is, whatever it holds. */
export function code(text: string): string {
  const flat = printable(text).replace(/\s+/g, " ").trim();
  const longest = Math.max(0, ...(flat.match(/`+/g) ?? []).map(({ length }) => length));
  const fence = "`".repeat(longest + 1);
  return flat === "" ? "" : longest > 0 ? `${fence} ${flat} ${fence}` : `${fence}${flat}${fence}`;
}

/** A specification's text is Markdown, but never HTML: `<id>` outside a code span must stay visible. */
export const prose = (text: string): string =>
  text.replace(/(`+)[^]*?\1|</g, (found) => (found === "<" ? "&lt;" : found)).replace(/\s*\n\s*/g, " ");

export const blocks = (...parts: readonly string[]): string => parts.filter(Boolean).join("\n\n");

export const list = (items: readonly string[]): string => items.map((item) => `- ${item}`).join("\n");

/** Nothing at all if the body is empty. */
export const section = (heading: string, ...body: readonly string[]): string =>
  blocks(...body) && blocks(heading, ...body);

export function table(columns: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return rows.length === 0 ? "" : [columns, columns.map(() => "---"), ...rows].map(line).join("\n");
}

/** A table of names, each with its text. */
export const named = (columns: readonly string[], entries: Readonly<Record<string, string>>): string =>
  table(
    columns,
    Object.entries(entries).map(([name, text]) => [code(name), prose(text)]),
  );

/** For a heading of words and hyphens. */
export const anchorOf = (heading: string): string => heading.toLowerCase().replaceAll(" ", "-");

export function listing(lines: readonly string[], language = "text"): string {
  const longest = Math.max(2, ...(lines.join("\n").match(/`+/g) ?? []).map(({ length }) => length));
  const fence = "`".repeat(longest + 1);
  return [`${fence}${language}`, ...lines.map(printable), fence].join("\n");
}

const LISTING_COLUMNS = 86;

/** A line of a listing, with its continuations indented by `indent`. */
export function wrapped(line: string, indent: number): string[] {
  const [lead = ""] = /^ */.exec(line) ?? [];
  return wrap(line.trimStart(), LISTING_COLUMNS).map((part, index) => (index ? " ".repeat(indent) : lead) + part);
}

/** `summary` is the generator's own words, since it is not escaped. */
export const folded = (summary: string, ...body: readonly string[]): string =>
  blocks(`<details>\n<summary>${summary}</summary>`, ...body, "</details>");

export const picture = (description: string, path: string): string =>
  `![${description.replace(/[^\w ,.-]/g, " ")}](${path})`;

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/** The first few of `items`, and a count of the rest. */
export const atMost = (limit: number, items: readonly string[]): string[] =>
  items.length <= limit ? [...items] : [...items.slice(0, limit - 1), `and ${items.length - limit + 1} more`];

/** Links each invariant's name in the running text of a page of `protocol`. `up` leads from there to `docs/spec`. */
export function linkingInvariants(page: string, protocol: string, up = ""): string {
  const skipped = /^(`{3,})[^]*?^\1|(`+)[^\n]*?\2|^#.*|!?\[[^\]\n]*\]\([^)\n]*\)/.source;
  return page.replace(
    new RegExp(`${skipped}|\\b([A-Z]{3,})-\\d+\\b`, "gm"),
    (found, _fence, _span, prefix?: string) => {
      const name = prefix?.toLowerCase();
      if (name === "disk") return `[${found}](${up}../disk-model.md#the-rules)`;
      if (name === undefined || (name !== protocol && !PROTOCOLS.includes(name))) return found;
      return `[${found}](${name === protocol && up === "" ? "" : `${up}${name}.md`}#${found.toLowerCase()})`;
    },
  );
}
