/** Where things are on the in-memory disk. A suite's disk has only the folder of the run. A module's is a whole machine. */
import { relative } from "node:path";
import type { Snapshot, SnapshotEntry } from "./disk.js";

/** Holds the other three, and nothing of the real disk. */
export const SIMULATED = "/holdfast";
export const MEMORY_ROOT = `${SIMULATED}/run`;
export const HOME = `${SIMULATED}/home`;
export const TEMPORARY = `${SIMULATED}/tmp`;

export const isBelow = (path: string, folder: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");

/** The name of each inode of the temporary filesystem begins so. A new inode is on the filesystem of its folder. */
export const TEMPORARY_DEVICE = "tmp/";
export const deviceOf = (inode: string): string => (inode.startsWith(TEMPORARY_DEVICE) ? TEMPORARY_DEVICE : "");

/** A machine's path as reports and observations have it: relative in the folder of the run, and from `~` in the home. */
export function shortPath(path: string): string {
  if (isBelow(path, HOME)) return `~${path.slice(HOME.length)}`;
  if (isBelow(path, TEMPORARY)) return `$TMPDIR${path.slice(TEMPORARY.length)}`;
  if (!isBelow(path, MEMORY_ROOT)) return path;
  const inside = path.slice(MEMORY_ROOT.length + 1) || ".";
  return isBelow(inside, "~") ? `./${inside}` : inside;
}

/** Of a snapshot from `/`, what the folder of the run and the home hold. */
export function observedPart(whole: Snapshot): Snapshot {
  const below = (folder: string): [string, SnapshotEntry][] =>
    [...whole].flatMap(([path, entry]) =>
      `/${path}`.startsWith(`${folder}/`) ? [[shortPath(`/${path}`), entry]] : [],
    );
  return new Map([...below(MEMORY_ROOT), ...below(HOME)]);
}

/** Real folders with the names that reports give them, the innermost first. */
let realFolders: readonly (readonly [path: string, name: string])[] = [];

/** Of two names for one folder, the first counts. */
export function withRealFolders<T>(folders: typeof realFolders, action: () => T): T {
  const before = realFolders;
  realFolders = folders.filter(([path]) => path !== "/").sort(([one], [other]) => other.length - one.length);
  try {
    return action();
  } finally {
    realFolders = before;
  }
}

function renamed(text: string, [path, name]: readonly [string, string]): string {
  if (!text.includes(path)) return text;
  const literal = path.replace(/[^\w/]/g, (mark) => (mark.charCodeAt(0) < 128 ? `\\${mark}` : mark));
  return text.replace(new RegExp(`(?<![\\w.>~-])${literal}(?![\\w-]|\\.\\w)`, "g"), () => name);
}

/** `text` with nothing of where this checkout lies. */
export const withoutRealPaths = (text: string): string => realFolders.reduce(renamed, text);

const OWN_FOLDERS = [
  [HOME, "~"],
  [TEMPORARY, "$TMPDIR"],
] as const;

export const withoutMachinePaths = (text: string): string => withoutRealPaths(OWN_FOLDERS.reduce(renamed, text));

/** `path` as a report names it, and {@link pathNamed} finds it again. */
export function nameOfPath(root: string, path: string): string {
  const isNear = root !== MEMORY_ROOT || (isBelow(path, SIMULATED) && withoutMachinePaths(path) === path);
  return isNear ? relative(root, path) || "." : withoutMachinePaths(path);
}

export function pathNamed(root: string, name: string): string {
  const folders = root === MEMORY_ROOT ? [...OWN_FOLDERS, ...realFolders] : [];
  const [path, short] = folders.find(([, one]) => isBelow(name, one)) ?? [];
  return short === undefined ? (name.startsWith("/") ? name : `${root}/${name}`) : path + name.slice(short.length);
}
