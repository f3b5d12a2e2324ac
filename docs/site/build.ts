/** Builds the static site with TypeDoc: the README, the manual, the specification and the API. */
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Application, TSConfigReader, TypeDocReader } from "typedoc";
import { completeApi } from "./api.js";
import { markStarts } from "./diagrams.js";
import { linkInvariants } from "./invariant-links.js";
import type { Pages } from "./pages.js";
import { PROTOCOLS } from "./protocols.js";
import { addSearch } from "./search/index.js";
import { showSources } from "./source-pages.js";
import { GROUPS, layOut } from "./stage.js";

const UNBROKEN_LIMIT = 20;
/** After punctuation, and inside a hash. */
const BREAK = /(?<=\w[/_,:]|\w\w\w\.(?=\w{3}))|(?<=\b[0-9a-f]{20})(?=[0-9a-f]{6})/;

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
  const stage = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-site-")));
  try {
    const projectDocuments = layOut(stage, pages);
    const entryPoints = [...PROTOCOLS.map((name) => `impl/${name}/index.ts`), "fuzz/index.ts", "fuzz/vitest.ts"];
    const options = {
      options: join(import.meta.dirname, "typedoc.json"),
      tsconfig: join(stage, "tsconfig.build.json"),
      entryPoints: entryPoints.map((path) => join(stage, path)).filter(existsSync),
      readme: join(stage, "README.md"),
      groupOrder: [...Object.keys(GROUPS).toSpliced(-1, 0, "API"), "Functions", "*"],
      projectDocuments,
      markdownItLoader: breakingCode,
    };
    const typedoc = await Application.bootstrap(options, [new TypeDocReader(), new TSConfigReader()]);
    completeApi(typedoc);
    addSearch(typedoc);
    markStarts(typedoc);
    linkInvariants(typedoc);
    showSources(typedoc, stage);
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
