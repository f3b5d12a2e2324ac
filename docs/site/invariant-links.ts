/** Makes each invariant's name a link to its definition, on every page of the site. */
import { PageEvent, type Application } from "typedoc";
import { definitionsOf, INVARIANT } from "./search.js";

/** What is no running text: an element that cannot hold a link or should not, or any other tag. */
const NOT_TEXT = /(<(?:a|h\d|pre|script|summary|svg|title)\b[^]*?<\/(?:a|h\d|pre|script|summary|svg|title)>|<[^>]*>)/;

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
