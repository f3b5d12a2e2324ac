/** Reads the two things from which a function's errors are shown: its `@throws`, and `docs/errors.md`. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../impl/vendor/upstream.js";

export interface Throws {
  /** Each code, with what the comment says of it, which may be nothing. */
  readonly codes: ReadonlyMap<string, string>;
  /** The text that follows the list. */
  readonly rest: string;
}

/** One or more codes, and perhaps when they are thrown. */
const ITEM = /^- ((?:`[\w-]+`(?:,\s+|\s+or\s+)?)+)(.*(?:\n {2}.*)*)/gm;

/** A `Sync` form that has no `@throws` of its own is `blocking`: it has its twin's, but takes no signal. */
export function parseThrows(text: string, blocking = false): Throws {
  const items = [...text.matchAll(ITEM)];
  const codes = new Map(
    items.flatMap(([, names = "", when = ""]) =>
      [...names.matchAll(/`(.+?)`/g)].map(([, code = ""]) => [code, when.replace(/\s+/g, " ").replace(/^[ .]+/, "")]),
    ),
  );
  if (blocking) codes.delete("aborted");
  const last = items.at(-1);
  return { codes, rest: text.slice(last ? last.index + last[0].length : 0).trim() };
}

/** The first sentence of each code's explanation, in the page's order. */
export function readMeanings(): Map<string, string> {
  const page = readFileSync(join(PACKAGE_ROOT, "docs/errors.md"), "utf8");
  const sections = page.matchAll(/^### (.+)\s+([^]+?\.)\s/gm);
  return new Map([...sections].map(([, code = "", sentence = ""]) => [code, sentence.replace(/\s+/g, " ")]));
}
