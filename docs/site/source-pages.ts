/** Gives each source file that the site links to a page with numbered lines. A browser would download the file itself. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { JSX, PageEvent, type RendererEvent, type Application } from "typedoc";

/** TypeDoc has copied the file into `media`, under a name of its choice. */
const LINK = /(href="(?:\.\.\/)*media\/)([^"#/]+\.ts)(#L\d+)?(?:-L\d+)?"/g;

const STYLE = `:root { color-scheme: light dark }
body { font-family: sans-serif; margin: 1rem }
pre { overflow-x: auto; line-height: 1.4 }
pre > span { display: block; min-width: max-content; scroll-margin-top: 20vh }
pre a { display: inline-block; width: 4ch; margin-right: 2ch; text-align: right; color: gray; text-decoration: none; user-select: none }
:target { background: #f5c21b55 }`;

const element = JSX.createElement;

function pageOf(path: string, text: string): string {
  const lines = text
    .trimEnd()
    .split(/\r?\n/)
    .map((line, at) => element("span", { id: `L${at + 1}` }, element("a", { href: `#L${at + 1}` }, at + 1), line));
  const head = [
    element("meta", { charset: "utf-8" }),
    element("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    element("title", null, path),
    element("style", null, element(JSX.Raw, { html: STYLE })),
  ];
  const body = [
    element("a", { href: "../index.html" }, "holdfast"),
    element("h1", null, path),
    element("pre", null, lines),
  ];
  const html = element("html", { lang: "en" }, element("head", null, head), element("body", null, body));
  return `<!DOCTYPE html>${JSX.renderElement(html)}`;
}

/** `root` is the folder that the site is built from. */
export function showSources(typedoc: Application, root: string): void {
  const linked = new Set<string>();
  typedoc.renderer.on(PageEvent.END, (page: PageEvent) => {
    page.contents = page.contents?.replace(LINK, (_, before: string, name: string, line = "") => {
      linked.add(name);
      return `${before}${name}.html${line}"`;
    });
  });
  typedoc.renderer.postRenderAsyncJobs.push(async ({ project, outputDirectory }: RendererEvent) => {
    const media = join(outputDirectory, "media");
    mkdirSync(media, { recursive: true });
    for (const [name, path] of project.files.getNameToAbsoluteMap()) {
      if (linked.has(name))
        writeFileSync(join(media, `${name}.html`), pageOf(relative(root, path), readFileSync(path, "utf8")));
    }
  });
}
