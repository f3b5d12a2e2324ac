/**
 * Puts a full-text search behind TypeDoc's dialog, in place of its own. The index is a script and not a file to fetch,
 * so that it works on a site that is opened from the disk.
 */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { IndexEvent, PageEvent, Reflection, type Application, type RendererEvent } from "typedoc";
import { indexOf, type Entry } from "./engine.js";
import { entriesOfPage, entryOfName, type PageKind } from "./entries.js";

/** By the path of a page's Markdown. Any other is a page of the manual. */
const KINDS: readonly [RegExp, PageKind][] = [
  [/docs\/spec\/\w+\/(evidence|calls|code)\.md$/, "evidence"],
  [/docs\/spec\/\w+\/model\.md$/, "model"],
  [/docs\/spec\//, "specification"],
  [/(CHANGELOG|architecture|benchmarks|exec-internals|survey)\.md$/, "background"],
  [/glossary\.md$/, "glossary"],
];

const titleOf = (page: Reflection): string =>
  page.parent?.isDocument() ? `${titleOf(page.parent)} › ${page.name}` : page.name;

export function addSearch({ renderer }: Application): void {
  const entries: Entry[] = [];
  renderer.on(IndexEvent.PREPARE_INDEX, (index: IndexEvent) => {
    entries.push(...index.searchResults.flatMap((one) => entryOfName(one, renderer.router?.getFullUrl(one) ?? "")));
    index.searchResults.length = 0;
  });
  renderer.on(PageEvent.END, (page: PageEvent) => {
    const { model, url } = page;
    if (!(model instanceof Reflection) || !(model.isDocument() || url === "index.html")) return;
    const path = page.project.files.getReflectionPath(model) ?? "";
    const [, kind = "manual"] = KINDS.find(([pattern]) => pattern.test(path)) ?? [];
    const [found, contents] = entriesOfPage(page.contents ?? "", url, titleOf(model), kind);
    entries.push(...found);
    page.contents = contents;
  });
  renderer.postRenderAsyncJobs.push(async ({ outputDirectory }: RendererEvent) => {
    const assets = join(outputDirectory, "assets");
    // A browser parses JSON faster than it does the same value as a literal.
    const json = JSON.stringify(JSON.stringify(indexOf(entries)));
    writeFileSync(join(assets, "search-index.js"), `globalThis.searchIndex = JSON.parse(${json});\n`);
    // Each page loads `search.js`, which TypeDoc meant for its own index.
    const entryPoints = [join(import.meta.dirname, "dialog.js")];
    await build({ entryPoints, outfile: join(assets, "search.js"), bundle: true, minify: true });
  });
}
