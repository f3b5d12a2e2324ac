/** Finds suites: the built-in ones by name, and a user's by the path of its module. */
import { existsSync, readdirSync } from "node:fs";
import { extname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { UsageError, type Suite } from "../fuzz/suite/suite.js";

const SUITE_FILE = `suite${extname(fileURLToPath(import.meta.url))}`;
const REQUIRED = ["spec", "model", "starts", "commands", "bind", "perform", "closing", "blame", "progress"] as const;

/** Each folder here that holds a suite is one. */
export const BUILT_IN: readonly string[] = readdirSync(import.meta.dirname)
  .filter((name) => existsSync(join(import.meta.dirname, name, SUITE_FILE)))
  .sort();

/** A built-in suite's name, or an absolute path: what another process needs to load the same suite. */
export function locateSuite(given: string): string {
  if (BUILT_IN.includes(given)) return given;
  if (/\.[cm]?[jt]s$/.test(given) && existsSync(given)) return resolve(given);
  throw new UsageError(
    `"${given}" is neither a built-in suite (${BUILT_IN.join(", ")}) nor a .ts or .js file that exists`,
  );
}

let readsTypeScript = false;

async function importModule(path: string): Promise<{ default?: unknown }> {
  if (!readsTypeScript && /\.[cm]?ts$/.test(path)) {
    // Both, since a .ts file is CommonJS in a project that does not say "type": "module".
    (await import("tsx/esm/api")).register();
    (await import("tsx/cjs/api")).register();
    readsTypeScript = true;
  }
  try {
    return await import(pathToFileURL(path).href);
  } catch (error) {
    throw new UsageError(`${path} does not load: ${error instanceof Error ? error.message : String(error)}`);
  }
}

export async function loadSuite(located: string): Promise<Suite> {
  if (BUILT_IN.includes(located))
    return (await import(join(import.meta.dirname, located, SUITE_FILE))).default as Suite;
  const exported = (await importModule(located)).default as (Partial<Suite> & { default?: Partial<Suite> }) | undefined;
  const suite = exported?.default ?? exported;
  const missing = REQUIRED.filter((field) => suite?.[field] === undefined);
  if (missing.length === 0) return suite as Suite;
  throw new UsageError(`${located} must export defineSuite({...}) as its default; it lacks ${missing.join(", ")}`);
}
