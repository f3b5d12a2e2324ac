/** The built-in suites. */
import { existsSync, readdirSync } from "node:fs";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { loadSuite as load, locateSuite as locate, type Catalog } from "../fuzz/cli/catalog.js";
import type { Suite } from "../fuzz/suite/suite.js";

const urlOf = (file: string): URL => new URL(file + extname(import.meta.url), import.meta.url);

const having = (file: string): string[] =>
  readdirSync(import.meta.dirname)
    .filter((name) => existsSync(urlOf(`${name}/${file}`)))
    .sort();

/** Each folder here that holds a suite is one. */
export const BUILT_IN: readonly string[] = having("suite");

export const CATALOG: Catalog = {
  suites: Object.fromEntries(BUILT_IN.map((name) => [name, urlOf(`${name}/suite`).href])),
  impl: new URL("../impl/", import.meta.url).href,
  execModels: { mailbox: urlOf("mailbox/exec/modelled").href },
  ports: {
    dialects: Object.fromEntries(having("dialect").map((name) => [name, urlOf(`${name}/dialect`).href])),
    command: fileURLToPath(new URL("../impl/cli/holdfast.cjs", import.meta.url)),
  },
};

export const locateSuite = (given: string): string => locate(CATALOG, given);
export const loadSuite = (name: string): Promise<Suite> => load(CATALOG, name);

/** Without the starts that only the simulated disk can give: those with several users, and those on Windows. */
export function onRealDisk(suite: Suite): Suite {
  const starts = Object.fromEntries(
    Object.entries(suite.starts).filter(([, { users, disk }]) => !users && disk !== "windows"),
  );
  const { windows: _, ...platforms } = suite.platforms ?? {};
  return { ...suite, starts, platforms, races: suite.races?.filter(({ start }) => start in starts) ?? [] };
}
