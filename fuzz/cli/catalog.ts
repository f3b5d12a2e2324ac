/** Finds suites: the built-in ones by name, and a user's by the path of its module. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { UsageError } from "../base/errors.js";
import type { Suite } from "../suite/suite.js";
import { guardedSuite } from "../campaign/guard.js";

/** What the command knows by name. Each name leads to a module's URL, so that a worker can load the same module. */
export interface Catalog {
  /** Each module's default export is a suite. */
  readonly suites: Readonly<Record<string, string>>;
  /** The folder of the shipped code. A built-in suite's system-call sites are those in the subfolder of its name. */
  readonly impl?: string;
  /** The models that an exec scenario may name. Each module exports `modelled`. */
  readonly execModels?: Readonly<Record<string, string>>;
  /** For `port`: the modules whose default export is a protocol's dialect, and the path of the `holdfast` command. */
  readonly ports?: { readonly dialects: Readonly<Record<string, string>>; readonly command: string };
}

/** A built-in suite's name, or an absolute path: what another process needs to load the same suite. */
export function locateSuite({ suites }: Catalog, given: string): string {
  if (Object.hasOwn(suites, given)) return given;
  if (/\.[cm]?[jt]s$/.test(given) && existsSync(given)) return resolve(given);
  const names = Object.keys(suites).join(", ");
  throw new UsageError(`"${given}" is neither a built-in suite (${names}) nor a .ts or .js file that exists`);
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

export async function loadSuite({ suites }: Catalog, located: string): Promise<Suite> {
  if (Object.hasOwn(suites, located)) return (await import(suites[located] as string)).default as Suite;
  const exported = (await importModule(located)).default as { default?: unknown } | undefined;
  return guardedSuite(exported?.default ?? exported, `${located} must export defineSuite({...}) as its default`);
}
