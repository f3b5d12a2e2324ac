/** `require` of a file on the simulated disk, such as a `config.json` that the module has written. Its calls are steps. */
import type fs from "node:fs";
import { extname } from "node:path";
import { isBelow, SIMULATED } from "../../disk/layout.js";
import { FS } from "../fs/index.js";
import { currentOverlay } from "../fs/overlay.js";
import { running } from "../guest.js";
import { isInstalled } from "./resolve.js";

const simulated = FS as unknown as typeof fs;

/** The graph reads the real disk, where such a file is missing or out of date. */
export function isStored(path: string): boolean {
  if (isBelow(path, SIMULATED) || isBelow(path, running().identity.root)) return true;
  return !isInstalled(path) && extname(path) !== "" && currentOverlay()?.isSimulated(path) === true;
}

export function resolveStored(path: string): string {
  const kindOf = (one: string): fs.Stats | undefined =>
    simulated.existsSync(one) ? simulated.statSync(one) : undefined;
  for (const file of [path, `${path}.js`, `${path}.json`]) if (kindOf(file)?.isFile()) return file;
  if (kindOf(path)) running().unseen(`loads the folder ${path} with require`);
  throw Object.assign(new Error(`Cannot find module '${path}'`), { code: "MODULE_NOT_FOUND" });
}

export const readStored = (file: string): string => simulated.readFileSync(file, "utf8").replace(/^\uFEFF/, "");
