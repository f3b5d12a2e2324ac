/** The line of a culprit, as a place that a pull request or an editor can show. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Counterexample } from "./counterexample.js";

/** `file` is absolute. Undefined if there is no culprit, or its line is in an installed package or in no file here. */
export function culpritPlace(example: Counterexample | null): { file: string; line: number } | undefined {
  const [, path, line] = /^(.+):(\d+)$/.exec(example?.culprit?.source ?? "") ?? [];
  if (path === undefined || path.split("/").includes("node_modules") || !existsSync(path)) return undefined;
  return { file: resolve(path), line: Number(line) };
}
