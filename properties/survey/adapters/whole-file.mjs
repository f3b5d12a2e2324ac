// What the packages that replace a whole file have in common.
import { readFileSync } from "node:fs";

export const open = (dir) => `${dir}/data`;

/** Null if nothing was written yet. */
export function readText(path) {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (error.code === "ENOENT") return null;
    throw error;
  }
}
