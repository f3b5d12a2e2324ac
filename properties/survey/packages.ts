/** The packages of the survey, at the versions that were checked. Each has a file in `adapters/`. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The adapters are not compiled, so they are found from `dist/` in the sources. */
const ADAPTERS = join(import.meta.dirname, "../../../properties/survey/adapters");

export const PACKAGES: Readonly<Record<string, string>> = {
  "write-file-atomic": "7.0.1",
  atomically: "2.1.1",
  steno: "4.0.2",
  "write-json-file": "7.0.0",
  jsonfile: "6.2.1",
  "proper-lockfile": "4.1.2",
  lowdb: "7.0.1",
  conf: "15.1.0",
  configstore: "8.0.0",
  nedb: "1.8.0",
  "@seald-io/nedb": "4.1.2",
  "node-persist": "4.0.4",
  "flat-cache": "6.1.25",
  cacache: "20.0.4",
};

export const adapterOf = (name: string): string => name.replace("@", "").replace("/", "-");

/** Puts all packages into `folder`, with their adapters. */
export function install(folder: string): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: PACKAGES }));
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd: folder,
    stdio: ["ignore", "ignore", "inherit"],
  });
  cpSync(ADAPTERS, folder, { recursive: true });
}
