/** The generated pages as they are on disk. */
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { readSource } from "../../impl/vendor/text.js";
import type { Pages } from "./pages.js";

export function readPages(folder: string): Pages {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const paths = entries
    .filter((entry) => entry.isFile() && /\.(md|svg|json)$/.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name));
  return new Map(paths.sort().map((path) => [relative(folder, path), readSource(path)?.text ?? ""]));
}

export function writePages(folder: string, pages: Pages): void {
  for (const path of readPages(folder).keys()) if (!pages.has(path)) rmSync(join(folder, path));
  for (const [path, text] of pages) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** How each file of `found` differs from what is `wanted`. */
export function staleIn(found: Pages, wanted: Pages): string[] {
  return [...new Set([...wanted.keys(), ...found.keys()])].flatMap((path) => {
    const [has, wants] = [found, wanted].map((pages) => pages.get(path)?.split("\n"));
    if (!has || !wants) return [`${path} is ${has ? "no longer generated" : "missing"}`];
    const line = [...wants, undefined].findIndex((text, index) => text !== has[index]);
    return line === -1
      ? []
      : [`${path} is out of date from line ${line + 1}, which should be: ${wants[line] ?? "gone"}`];
  });
}
