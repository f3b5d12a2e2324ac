/** Reads the source map that a file links to. */
import fs from "node:fs";
import { SourceMap } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";

/** The map that came with `code`, or else `map`, with absolute paths. One that is broken is as none. */
export function sourceMapOf(file: string, code: string, map?: string): SourceMap | null {
  try {
    const link = map ? "/" : /\/\/# sourceMappingURL=(\S+)\s*$/.exec(code)?.[1];
    if (link === undefined) return null;
    const [, inline] = /^data:.*;base64,(.*)/.exec(link) ?? [];
    const base = new URL(inline ? "" : link, pathToFileURL(file));
    const text = map ?? (inline ? Buffer.from(inline, "base64").toString() : fs.readFileSync(base, "utf8"));
    const payload = JSON.parse(text) as SourceMap["payload"];
    const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, "/") : "";
    return new SourceMap({
      ...payload,
      sources: payload.sources.map((one) => fileURLToPath(new URL(root + one, base))),
    });
  } catch {
    return null;
  }
}
