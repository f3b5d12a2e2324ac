/** Tells `site.js` where each state diagram has its first state, since a script cannot look into a picture. */
import { readFileSync } from "node:fs";
import { PageEvent, type Application } from "typedoc";

const PICTURE = /<img src="(?:\.\.\/)*media\/([^"]+\.svg)"/g;

/** As a share of the width. Graphviz draws the first state first. */
function startOf(svg: string): number {
  const width = /viewBox="\S+ \S+ (\S+)/.exec(svg)?.[1];
  return Number(/class="node"[^]*?<text [^>]*\bx="(.+?)"/.exec(svg)?.[1]) / Number(width);
}

export function markStarts({ renderer }: Application): void {
  renderer.on(PageEvent.END, (page: PageEvent) => {
    page.contents = page.contents?.replace(PICTURE, (tag, name: string) => {
      const path = page.project.files.getNameToAbsoluteMap().get(name);
      const start = path?.endsWith("states.svg") ? startOf(readFileSync(path, "utf8")) : NaN;
      return Number.isNaN(start) ? tag : `${tag} data-start="${start.toFixed(3)}"`;
    });
  });
}
