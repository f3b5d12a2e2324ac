/**
 * TypeDoc's search knows whole pages and names of the API. This adds each invariant, each section of the manual and
 * each term of the glossary, and ranks them so that a concept opens the manual and not a field of the same name.
 */
import { Comment, DocumentReflection, IndexEvent, KindRouter, Slugger } from "typedoc";
import type { Application, Reflection, RouterTarget } from "typedoc";

export const INVARIANT = /\b[A-Z]{3,}-\d+\b/g;

const BOOSTS = { invariant: 20, page: 20, term: 40, section: 6, specification: 0.5 };

/** A place inside a page. */
class Place extends DocumentReflection {
  readonly anchor: string;

  constructor(name: string, page: DocumentReflection, anchor: string, text: string, boost: number) {
    super(name, page, [{ kind: "text", text }], {});
    this.anchor = anchor;
    this.relevanceBoost = boost;
  }
}

class PlaceRouter extends KindRouter {
  override getFullUrl(target: RouterTarget): string {
    if (!(target instanceof Place)) return super.getFullUrl(target);
    return `${super.getFullUrl(target.parent as Reflection)}#${target.anchor}`;
  }
}

interface Section {
  readonly title: string;
  readonly anchor: string;
  readonly text: string;
}

function sectionsOf(page: DocumentReflection): Section[] {
  const slugger = new Slugger({ lowercase: true });
  const markdown = Comment.combineDisplayParts(page.content).replace(/^(`{3,})[^]*?^\1/gm, "");
  return [...markdown.matchAll(/^#+ (.+)\n((?:(?!#+ ).*\n?)*)/gm)].map(([, heading = "", text = ""]) => {
    const title = heading.replaceAll("`", "");
    return { title, anchor: slugger.slug(title), text };
  });
}

const isSpecification = (page: DocumentReflection): boolean =>
  page.frontmatter["group"] === "Specification" || /specification$/i.test(page.name);

/** An invariant is defined under a heading of its name, and a rule of the disk model in a table's row. */
function definitionsIn(page: DocumentReflection): Place[] {
  return sectionsOf(page).flatMap(({ title, anchor, text }) => {
    const rows = [...text.matchAll(/^\| ([A-Z]+-\d+) \| (.+)/gm)];
    const defined = title.match(INVARIANT)?.[0] === title ? [[title, title, text.split("\n\n")[0]]] : rows;
    return defined.map(([, id = "", words = ""]) => new Place(id, page, anchor, words, BOOSTS.invariant));
  });
}

function placesIn(page: DocumentReflection): Place[] {
  if (isSpecification(page)) return [];
  return sectionsOf(page).flatMap(({ title, anchor, text }, index) => {
    const terms = /glossary/i.test(page.name)
      ? [...text.matchAll(/^(?:\| |- )\**([A-Za-z][^|*:]*?)\**(?: \||:| -) (.+)/gm)]
      : [];
    return [
      ...(index === 0 ? [] : [new Place(title, page, anchor, text, BOOSTS.section)]),
      ...terms.map(([, term = "", meaning = ""]) => new Place(term, page, anchor, meaning, BOOSTS.term)),
    ];
  });
}

const pagesOf = (reflections: readonly Reflection[]): DocumentReflection[] =>
  reflections.filter((one) => one instanceof DocumentReflection);

/** Where each invariant is defined, from the site's root. */
export function definitionsOf(typedoc: Application, pages: readonly Reflection[]): Map<string, string> {
  const places = pagesOf(pages).flatMap(definitionsIn);
  return new Map(places.map((place) => [place.name, typedoc.renderer.router?.getFullUrl(place) ?? ""]));
}

export function improveSearch(typedoc: Application): void {
  typedoc.renderer.defineRouter("places", PlaceRouter);
  typedoc.options.setValue("router", "places");
  typedoc.renderer.on(IndexEvent.PREPARE_INDEX, (index: IndexEvent) => {
    for (const page of pagesOf(index.searchResults)) {
      page.relevanceBoost = isSpecification(page) ? BOOSTS.specification : BOOSTS.page;
      index.searchResults.push(...definitionsIn(page), ...placesIn(page));
    }
    // lunr's word list goes wrong when many words hold digits, and a search such as `GATE-1` then throws.
    for (const [place, one] of index.searchResults.entries()) {
      const text = one instanceof DocumentReflection ? Comment.combineDisplayParts(one.content) : "";
      index.searchFields[place] = { document: text.replace(/\d+/g, " ") };
    }
  });
}
