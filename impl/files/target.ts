import type { Op, Stat } from "../../spec/syscalls.js";
import { dirname, isAbsolute } from "../io/builtins.js";
import * as sys from "../io/sys.js";
import { inside } from "./names.js";
import { refusal } from "./refusal.js";

/** Linux gives up after as many. */
const LINK_LIMIT = 40;

export interface Target {
  /** The path with symbolic links in its last component followed. */
  readonly path: string;
  /** Null if nothing is there yet. */
  readonly stat: Stat | null;
}

/** Finds the file that `path` stands for, so that a link stays a link and all its names share one lock. */
export function* resolveTarget(path: string): Op<Target> {
  let current = path;
  for (let links = 0; links <= LINK_LIMIT; links++) {
    const stat = yield* sys.lstat(current, "ENOENT");
    if (stat === "ENOENT") {
      if (links === 0) return { path, stat: null };
      throw refusal("not-a-file", path, `is a dangling symbolic link: ${current} does not exist`);
    }
    if (stat.kind !== "symlink") return { path: current, stat };
    const text = yield* sys.readlink(current);
    current = isAbsolute(text) ? text : inside(dirname(current), text);
  }
  throw refusal("not-a-file", path, "is a loop of symbolic links");
}
