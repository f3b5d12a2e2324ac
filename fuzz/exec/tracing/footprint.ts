/** What a step read and changed. Two steps whose footprints do not conflict give the same result in either order. */
import { constants } from "node:fs";
import type { Lock, Range } from "./locks.js";
import type { Request } from "./request.js";
import { inodeOf, type NamePlace, type Target } from "./targets.js";

/**
 * `part` changes one part of a whole, such as one name of a listing or one holder of a shared lock, and so commutes
 * with other parts. `peek` sees only what a `write` does, as a try for a shared lock sees only an exclusive holder.
 */
export type Access = "read" | "write" | "part" | "peek";
/** Without a range of bytes, it is all of the resource. */
export type Touch = readonly [resource: string, access: Access, from?: number | undefined, to?: number | undefined];
export type Footprint = readonly Touch[];

export function clash(
  [resource, one, from = 0, to = Infinity]: Touch,
  [same, other, start = 0, end = Infinity]: Touch,
): boolean {
  if (resource !== same || to < start || end < from) return false;
  return one === "write" || other === "write" || (one !== other && one !== "peek" && other !== "peek");
}

export const conflict = (one: Footprint, other: Footprint): boolean =>
  one.some((touch) => other.some((second) => clash(touch, second)));

export const changes = (footprint: Footprint): boolean =>
  footprint.some(([, access]) => access === "write" || access === "part");

/** The exact size and time of a file that is not empty. Each write changes them, and few programs that `stat` care. */
const STAMP = "stamp";
export const isStamp = ([resource]: Touch): boolean => resource.startsWith(STAMP);

const lockOf = (inode: string): string => `lock ${inode}`;
export const isLock = ([resource]: Touch): boolean => resource.startsWith("lock ");
export const changesFiles = (footprint: Footprint): boolean => changes(footprint.filter((touch) => !isLock(touch)));

const holding = (inode: string, { exclusive, from, to }: Range): Touch => [
  lockOf(inode),
  exclusive ? "write" : "part",
  from,
  to,
];

export const releasing = (locks: readonly Lock[]): Footprint => locks.map((lock) => holding(lock.inode, lock));

/** The lock that a call asks for. */
export function wantedBy({ lock, targets: [file] }: Request): string | undefined {
  const asks = lock?.action === "wait" || lock?.action === "try";
  return asks && file?.stats ? lockOf(inodeOf(file.stats)) : undefined;
}

const nameOf = ({ folder, name }: NamePlace): string => `name ${folder}/${name}`;

/** The targets whose names the call changes if it succeeds. */
export function renamedBy({ effect, flags, targets }: Request): readonly Target[] {
  if (effect === "open") return flags & constants.O_CREAT ? targets.filter(({ stats }) => !stats) : [];
  if (effect === "link") return targets.slice(1);
  return effect === "make" || effect === "remove" || effect === "rename" ? targets : [];
}

/** The target whose content or attributes the call changes if it succeeds. */
export function rewrittenBy({ effect, flags, targets }: Request): Target | undefined {
  const last = targets.at(-1);
  if (effect === "open") return flags & constants.O_TRUNC && last?.stats?.size ? last : undefined;
  return effect === "write" || effect === "resize" || effect === "attributes" ? last : undefined;
}

/** Locks that end are added by the caller, who sees them. Syncs matter only where `powerCuts` can follow. */
export function footprintOf(request: Request, succeeded: boolean, powerCuts: boolean): Footprint {
  const { effect, label, lock, extent, targets } = request;
  const footprint: Touch[] = [];
  const touch = (what: string, target: Target | undefined, access: Access): void => {
    if (target?.stats) footprint.push([`${what} ${inodeOf(target.stats)}`, access]);
  };
  const [first] = targets;
  for (const place of targets.flatMap(({ passed }) => passed)) footprint.push([nameOf(place), "read"]);

  const syncs = effect === "sync" && powerCuts;
  const copies = effect === "write" && targets.length > 1;
  const truncates = (request.flags & constants.O_TRUNC) !== 0;
  if (label === "read" && first?.stats && extent)
    footprint.push([`data ${inodeOf(first.stats)}`, "read", extent.from, extent.from + extent.length - 1]);
  else if (effect === "read" || effect === "map" || copies || truncates || syncs) touch("data", first, "read");
  if (label === "stat") for (const what of ["size", "links", STAMP]) touch(what, first, "read");
  if (effect === "open" || effect === "look" || effect === "attributes") touch("mode", first, "read");
  if (lock && lock.action !== "unlock" && first?.stats) {
    const inode = inodeOf(first.stats);
    const isTaken = succeeded && lock.action !== "test";
    footprint.push(
      isTaken ? holding(inode, lock) : [lockOf(inode), lock.exclusive ? "read" : "peek", lock.from, lock.to],
    );
  }
  if (effect === "syncAll" && powerCuts) footprint.push(["disk", "read"]);
  const emptied = effect === "remove" || effect === "rename" ? targets.at(-1) : undefined;
  const listed = effect === "list" || syncs ? first : emptied;
  if (listed?.stats?.isDirectory()) touch("listing", listed, "read");
  if (!succeeded) return footprint;

  for (const target of renamedBy(request)) {
    if (target.place) footprint.push([nameOf(target.place), "write"], [`listing ${target.place.folder}`, "part"]);
  }
  if (effect === "link") touch("links", first, "part");
  touch("links", emptied, "part");
  const rewritten = rewrittenBy(request);
  if (effect === "attributes") touch(label === "utimes" ? "size" : "mode", rewritten, "write");
  else if (effect === "write" && rewritten?.stats && extent) {
    const [size, end] = [Number(rewritten.stats.size), extent.from + extent.length];
    // Threads can share a descriptor's position, so a write that uses it counts as one to the whole file.
    const range = extent.positioned ? [Math.min(extent.from, size), end > size ? Infinity : end - 1] : [];
    footprint.push([`data ${inodeOf(rewritten.stats)}`, "write", range[0], range[1]]);
    touch(size === 0 ? "size" : STAMP, rewritten, size === 0 ? "write" : "part");
  } else for (const what of ["data", "size"]) touch(what, rewritten, "write");
  return changesFiles(footprint) ? [...footprint, ["disk", "part"]] : footprint;
}
