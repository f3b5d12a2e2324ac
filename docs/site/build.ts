/** Builds the static site with TypeDoc: the README, the manual, the specification and the API. */
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Application, TSConfigReader, TypeDocReader } from "typedoc";
import { PACKAGE_ROOT } from "../../impl/vendor/upstream.js";
import { writePages } from "./committed.js";
import type { Pages } from "./pages.js";
import { PROTOCOLS } from "./protocols.js";

const UNBROKEN_LIMIT = 20;
/** After punctuation, and inside a hash. */
const BREAK = /(?<=\w[/_,:]|\w\w\w\.(?=\w{3}))|(?<=\b[0-9a-f]{20})(?=[0-9a-f]{6})/;

/** TypeDoc takes a page's name and place from front matter, which would be clutter in the repository. */
function withFrontMatter(text: string, fields: Record<string, unknown>): string {
  const lines = Object.entries(fields).map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`);
  return `---\n${lines.join("")}---\n${text}`;
}

/** Links everything in `from` but `except`, so that a page's relative links lead where they do in the repository. */
function mirror(from: string, to: string, except: (name: string) => boolean): void {
  mkdirSync(to, { recursive: true });
  for (const name of readdirSync(from)) if (!except(name)) symlinkSync(join(from, name), join(to, name));
}

/** Lays out the repository in `stage` with `pages` as its specification, and returns the top-level documents. */
function layOut(stage: string, pages: Pages): string[] {
  const docs = join(PACKAGE_ROOT, "docs");
  const manual = readdirSync(docs).filter((name) => name.endsWith(".md"));
  mirror(PACKAGE_ROOT, stage, (name) => name === "docs");
  mirror(docs, join(stage, "docs"), (name) => name === "spec" || manual.includes(name));
  for (const name of manual) {
    const text = readFileSync(join(docs, name), "utf8");
    const title = /^# (.+)/m.exec(text)?.[1]?.replaceAll("`", "") ?? name;
    writeFileSync(join(stage, "docs", name), withFrontMatter(text, { title, group: "Manual" }));
  }
  const children = PROTOCOLS.map((name) => `${name}.md`).filter((path) => pages.has(path));
  const index = withFrontMatter(pages.get("README.md") ?? "", { title: "Specification", group: "Manual", children });
  writePages(join(stage, "docs/spec"), new Map([...pages, ["README.md", index]]));
  return ["spec/README.md", ...manual].map((name) => join(stage, "docs", name));
}

/** What we use of markdown-it, whose types TypeDoc does not export. */
interface Parser {
  readonly renderer: { readonly rules: Record<string, (tokens: { content: string }[], index: number) => string> };
  readonly utils: { escapeHtml(text: string): string };
}

/** Lets a long path or name in a table break at its punctuation, where the browser would break it anywhere. */
function breakingCode(parser: Parser): void {
  parser.renderer.rules["code_inline"] = (tokens, index) => {
    const text = tokens[index]?.content ?? "";
    const parts = text.length > UNBROKEN_LIMIT ? text.split(BREAK) : [text];
    return `<code>${parts.map((part) => parser.utils.escapeHtml(part)).join("<wbr>")}</code>`;
  };
}

/** Fails on any warning, such as a link that leads nowhere. */
export async function buildSite(pages: Pages, out: string): Promise<void> {
  const stage = mkdtempSync(join(tmpdir(), "holdfast-site-"));
  try {
    const projectDocuments = layOut(stage, pages);
    const entryPoints = [...PROTOCOLS.map((name) => `impl/${name}/index.ts`), "fuzz/index.ts"];
    const readme = join(stage, "README.md");
    const options = {
      options: join(import.meta.dirname, "typedoc.json"),
      entryPoints: entryPoints.map((path) => join(PACKAGE_ROOT, path)).filter(existsSync),
      readme: existsSync(readme) ? readme : "none",
      projectDocuments,
      markdownItLoader: breakingCode,
    };
    const typedoc = await Application.bootstrap(options, [new TypeDocReader(), new TSConfigReader()]);
    const project = await typedoc.convert();
    if (project) {
      typedoc.validate(project);
      await typedoc.generateDocs(project, out);
    }
    if (!project || typedoc.logger.hasErrors() || typedoc.logger.hasWarnings()) {
      throw new Error("TypeDoc found the problems above");
    }
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
