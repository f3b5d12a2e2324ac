/**
 * `glob` is Node's own. It takes `readdir` and `lstat` from `node:fs` when it is first used, and within a check those
 * are the rerouted ones, which go on working afterwards.
 */
import fs from "node:fs";
import { running } from "../guest.js";
import { countCalls } from "./system.js";

type Glob = (...args: unknown[]) => unknown;

const globOf = (holder: object, name: string): Glob | undefined => Reflect.get(holder, name) as Glob | undefined;
const REAL = { glob: globOf(fs, "glob"), globSync: globOf(fs, "globSync"), promised: globOf(fs.promises, "glob") };
let isRerouted: boolean | undefined;

export const globbing =
  (form: "glob" | "globSync" | "promised"): Glob =>
  (...args) => {
    isRerouted ??= countCalls(() => REAL.globSync?.("*", { cwd: "/holdfast" })) > 0;
    if (!isRerouted) running().unseen("calls fs.glob, which the test's own process had used before its first check");
    return REAL[form]?.(...args);
  };
