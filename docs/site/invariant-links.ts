/** Makes each invariant's name a link to its definition, on every page of the site. */
import { Comment, PageEvent, Slugger, type Application, type DocumentReflection } from "typedoc";

const INVARIANT = /\b[A-Z]{3,}-\d+\b/g;
/** An invariant is defined under a heading of its name, and a rule of the disk model in a table's row. */
const HEADING_OR_ROW = /^#+ (.+)|^\| ([A-Z]+-\d+) \|/gm;

/** What is no running text: an element that cannot hold a link or should not, or any other tag. */
const NOT_TEXT = /(<(?:a|h\d|pre|script|summary|svg|title)\b[^]*?<\/(?:a|h\d|pre|script|summary|svg|title)>|<[^>]*>)/;

/** Where each invariant is defined, from the site's root. */
function definitionsOf({ renderer }: Application, pages: readonly DocumentReflection[]): Map<string, string> {
  const definitions = new Map<string, string>();
  for (const page of pages) {
    const slugger = new Slugger({ lowercase: true });
    let anchor = "";
    for (const [, heading, row] of Comment.combineDisplayParts(page.content).matchAll(HEADING_OR_ROW)) {
      if (heading) anchor = slugger.slug(heading);
      const id = heading ?? row ?? "";
      if (id.match(INVARIANT)?.[0] === id) definitions.set(id, `${renderer.router?.getFullUrl(page)}#${anchor}`);
    }
  }
  return definitions;
}

export function linkInvariants(typedoc: Application): void {
  let definitions: Map<string, string> | undefined;
  typedoc.renderer.on(PageEvent.END, (page: PageEvent) => {
    definitions ??= definitionsOf(typedoc, page.project.documents ?? []);
    const root = "../".repeat(page.url.split("/").length - 1);
    const link = (id: string): string => {
      const url = definitions?.get(id);
      return url === undefined ? id : `<a href="${root}${url}">${id}</a>`;
    };
    const parts = page.contents?.split(NOT_TEXT);
    page.contents = parts?.map((part, index) => (index % 2 ? part : part.replace(INVARIANT, link))).join("");
  });
}
