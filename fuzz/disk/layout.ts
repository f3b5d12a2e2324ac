/** Where things are on the in-memory disk. A suite's disk has only the folder of the run. A module's is a whole machine. */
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
  const relative = path.slice(MEMORY_ROOT.length + 1) || ".";
  return isBelow(relative, "~") ? `./${relative}` : relative;
}

/** Of a snapshot from `/`, what the folder of the run and the home hold. */
export function observedPart(whole: Snapshot): Snapshot {
  const below = (folder: string): [string, SnapshotEntry][] =>
    [...whole].flatMap(([path, entry]) =>
      `/${path}`.startsWith(`${folder}/`) ? [[shortPath(`/${path}`), entry]] : [],
    );
  return new Map([...below(MEMORY_ROOT), ...below(HOME)]);
}
