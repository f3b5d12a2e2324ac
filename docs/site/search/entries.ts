/** Cuts the site into the places that a search can lead to, and says how much each counts. */
import { HTMLElement, parse } from "node-html-parser";
import { Comment, DeclarationReflection, ReflectionKind, type Reflection } from "typedoc";
import type { Entry } from "./engine.js";

/** A concept should open the manual, and only then the promise about it or a field of that name. */
const WEIGHTS = { glossary: 1.5, manual: 1, specification: 0.6, background: 0.4, model: 0.15, evidence: 0.03 };
const API_WEIGHTS = { function: 0.8, other: 0.2, member: 0.08 };
/** A page's opening says what the page is for, and a row says less than a section. */
const [OPENING, ROW] = [1.5, 0.7];
/** A longer first cell is a case, and not the name of what its row explains. */
const NAME = /^\S*\p{L}\S*(?: \S+){0,3}$/u;

export type PageKind = keyof typeof WEIGHTS;

const textOf = (element: HTMLElement): string => element.structuredText.replace(/\s+/g, " ").trim();
const rowText = (cells: readonly HTMLElement[]): string => cells.map(textOf).filter(Boolean).join(" · ");

/**
 * The entries of a page of prose, and the page again, with an id on each row that has become an entry. Evidence is
 * known by its headings alone: it repeats each name hundreds of times.
 */
export function entriesOfPage(html: string, url: string, name: string, kind: PageKind): [Entry[], string] {
  const page = parse(html.replaceAll("<wbr>", ""), { blockTextElements: { script: true } });
  const entries: { -readonly [Key in keyof Entry]: Entry[Key] }[] = [];
  const weight = WEIGHTS[kind];
  let section = { url, within: "", title: name, text: "", weight: weight * OPENING };
  entries.push(section);
  const ids: (string | undefined)[] = [];

  function addRow(row: HTMLElement): void {
    const [first, ...rest] = row.querySelectorAll("td");
    const title = first ? textOf(first) : "";
    const isNamed = kind !== "evidence" && kind !== "model" && NAME.test(title);
    const id = isNamed ? `row-${ids.length}` : undefined;
    ids.push(id);
    const within = [...new Set([name, section.title])].join(" › ");
    if (id) entries.push({ url: `${url}#${id}`, within, title, text: rowText(rest), weight: weight * ROW });
    else if (kind !== "evidence") section.text += ` ${rowText(row.querySelectorAll("th, td"))}`;
  }

  for (const block of page.querySelector(".col-content .tsd-typography")?.children ?? []) {
    for (const button of block.querySelectorAll("pre > button")) button.remove();
    const rows = block.querySelectorAll("tr");
    if (/^H[2-6]$/.test(block.tagName)) {
      entries.push((section = { url: `${url}#${block.id}`, within: name, title: textOf(block), text: "", weight }));
    } else if (rows.length > 0) rows.forEach(addRow);
    else if (kind !== "evidence" && block.tagName !== "H1") section.text += ` ${textOf(block)}`;
  }
  let place = 0;
  const named = html.replace(/<tr>/g, (tag) => (ids[place++] ? `<tr id="${ids[place - 1]}">` : tag));
  return [entries.map((entry) => ({ ...entry, text: entry.text.trim() })), named];
}

/** None for a name that only repeats another: a re-export, an inherited member, or a member with no comment. */
export function entryOfName(one: Reflection, url: string): Entry[] {
  if (!(one instanceof DeclarationReflection) || one.isReference() || one.flags.isInherited) return [];
  const summary = (one.signatures?.[0]?.comment ?? one.comment)?.summary;
  const text = Comment.combineDisplayParts(summary)
    .replace(/\{@link (.*?)\}|`/g, "$1")
    .replace(/\s+/g, " ");
  const isMember = one.kindOf(ReflectionKind.SomeMember);
  if (isMember && text === "") return [];
  // The functions of `sys` bear the names of system calls, of which the manual has more to say.
  const isFunction = one.kindOf(ReflectionKind.Function) && one.parent?.kindOf(ReflectionKind.Module);
  const kind = isMember ? "member" : isFunction ? "function" : "other";
  const within = one.parent?.isProject() ? "API" : (one.parent?.getFriendlyFullName() ?? "");
  return [{ url, within, title: one.name, text, weight: API_WEIGHTS[kind] }];
}
