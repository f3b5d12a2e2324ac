/** Lays out a copy of the repository for TypeDoc, in which every relative link leads where it does in the original. */
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../impl/vendor/upstream.js";
import { writePages } from "./committed.js";
import { PARTS, type Pages } from "./pages.js";
import { PROTOCOLS } from "./protocols.js";

/** The headings of the sidebar, each with its pages in reading order. A page that is not named goes under the last. */
export const GROUPS: Readonly<Record<string, readonly string[]>> = {
  "Check your code": ["tutorial", "modules", "suites", "exec", "port", "checker", "disk-model", "survey"],
  "Use the protocols": [
    ...PROTOCOLS.flatMap((name) => [name, `${name}-format`, `${name}-reference`]),
    "errors",
    "migrating",
    "vendoring",
    "platforms",
  ],
  Specification: [],
  "About the project": ["glossary", "architecture", "reality", "benchmarks"],
};

/** TypeScript follows a symbolic link, which would lead a comment's links out of the copy. */
const COPIED = ["spec", "impl", "fuzz", "CHANGELOG.md", "package.json", "tsconfig.json", "tsconfig.build.json"];

/** TypeDoc takes a page's name and place from front matter, which would be clutter in the repository. */
function withFrontMatter(text: string, group: string, more: object = {}): string {
  const title = /^# (.+)/m.exec(text)?.[1]?.replaceAll("`", "");
  const fields = Object.entries({ title, group, ...more }).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return `---\n${fields.join("\n")}\n---\n${text}`;
}

/** The pages of a protocol's folder go below its own, under short titles. */
function placeOf(path: string, pages: Pages): object {
  const [name, part] = path.replace(/^(\w+)\.md$/, "$1").split("/");
  if (part !== undefined) return { title: PARTS[part as keyof typeof PARTS][0] };
  const children = Object.keys(PARTS).map((one) => `${name}/${one}`);
  return { children: children.filter((child) => child.endsWith(".md") && pages.has(child)) };
}

function mirror(from: string, to: string, except: (name: string) => boolean): void {
  mkdirSync(to, { recursive: true });
  for (const name of readdirSync(from)) if (!except(name)) symlinkSync(join(from, name), join(to, name));
}

/** Returns the documents, in the order of the sidebar. `pages` is the specification. */
export function layOut(stage: string, pages: Pages): string[] {
  const docs = join(PACKAGE_ROOT, "docs");
  const manual = readdirSync(docs).flatMap((name) => /^(.+)\.md$/.exec(name)?.[1] ?? []);
  mirror(PACKAGE_ROOT, stage, (name) => name === "docs" || COPIED.includes(name));
  for (const name of COPIED) cpSync(join(PACKAGE_ROOT, name), join(stage, name), { recursive: true });
  mirror(docs, join(stage, "docs"), (name) => name === "spec" || name.endsWith(".md"));

  const groups = Object.entries(GROUPS);
  for (const name of manual) {
    const [group = ""] = groups.find(([, names]) => names.includes(name)) ?? groups.at(-1) ?? [];
    writeFileSync(
      join(stage, `docs/${name}.md`),
      withFrontMatter(readFileSync(join(docs, `${name}.md`), "utf8"), group),
    );
  }
  const changelog = join(stage, "CHANGELOG.md");
  writeFileSync(changelog, withFrontMatter(readFileSync(changelog, "utf8"), groups.at(-1)?.[0] ?? ""));
  const titled = [...pages].map(
    ([path, text]) =>
      [path, path.endsWith(".md") ? withFrontMatter(text, "Specification", placeOf(path, pages)) : text] as const,
  );
  writePages(join(stage, "docs/spec"), new Map(titled));

  const ordered = new Set([...groups.flatMap(([, names]) => names).filter((name) => manual.includes(name)), ...manual]);
  const specification = ["README", "formats", ...PROTOCOLS]
    .filter((name) => pages.has(`${name}.md`))
    .map((name) => `spec/${name}`);
  return [...[...ordered, ...specification].map((name) => join(stage, `docs/${name}.md`)), changelog];
}
