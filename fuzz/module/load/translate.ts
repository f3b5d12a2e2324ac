/** Turns what the running Node cannot parse, such as TypeScript, into JavaScript. */
import { createRequire } from "node:module";
import { extname } from "node:path";
import type * as Esbuild from "esbuild";
import { shownPath } from "./resolve.js";

export interface Translation {
  readonly code: string;
  /** A source map, whose paths are relative to the root. */
  readonly map?: string | undefined;
}

/** Loaded on first use, since plain JavaScript never needs it. */
const esbuild = (): typeof Esbuild => createRequire(import.meta.url)("esbuild") as typeof Esbuild;

function build(file: string, options: Esbuild.BuildOptions): Translation {
  try {
    const { outputFiles = [] } = esbuild().buildSync({
      entryPoints: [file],
      platform: "node",
      target: `node${process.versions.node}`,
      write: false,
      outfile: "/translation.js",
      absWorkingDir: process.cwd(),
      sourcemap: "external",
      sourcesContent: false,
      logLevel: "silent",
      legalComments: "none",
      ...options,
    });
    const text = (extension: string): string => outputFiles.find(({ path }) => extname(path) === extension)?.text ?? "";
    return { code: text(".js"), map: text(".map") };
  } catch (error) {
    const [first] = (error as Partial<Esbuild.BuildFailure>).errors ?? [];
    if (first === undefined) throw error;
    const place = first.location ? `${first.location.file}:${first.location.line}` : shownPath(file);
    throw new SyntaxError(`${place}: ${first.text}`, { cause: error });
  }
}

export const translate = (file: string): Translation =>
  build(file, { supported: { "import-assertions": false, "import-attributes": false } });

/**
 * For a suite, which loads holdfast's own code thousands of times: a module and all that it uses, as one ES module in
 * which `async` and `await` are calls of whatever `Promise` the process is given.
 */
export const bundle = (file: string): Translation =>
  build(file, {
    bundle: true,
    format: "esm",
    external: ["koffi", "*.node"],
    // Node knows neither the "module" condition nor the "module" field, and would load other files than those.
    conditions: [],
    mainFields: ["main"],
    supported: { "async-await": false, "async-generator": false, "for-await": false },
  });
