/** What a step read and changed. Two steps whose footprints do not conflict give the same result in either order. */
import { constants } from "node:fs";
import type { Lock } from "./locks.js";
import type { Request } from "./request.js";
import { inodeOf, type Place, type Target } from "./targets.js";

/** `part` changes one part of a whole, such as one name of a listing, and so commutes with other parts. */
export type Access = "read" | "write" | "part";
export type Footprint = readonly (readonly [resource: string, access: Access])[];

export const clash = (one: Access, other: Access): boolean => one !== other || one === "write";

export const conflict = (one: Footprint, other: Footprint): boolean =>
  one.some(([resource, access]) => other.some(([same, second]) => same === resource && clash(access, second)));

export const changes = (footprint: Footprint): boolean => footprint.some(([, access]) => access !== "read");

const lockOf = (inode: string): string => `lock ${inode}`;

export const releasing = (locks: readonly Lock[]): Footprint => locks.map(({ inode }) => [lockOf(inode), "write"]);

/** The lock that a call asks for. */
export function wantedBy({ lock, targets: [file] }: Request): string | undefined {
  const asks = lock?.action === "wait" || lock?.action === "try";
  return asks && file?.stats ? lockOf(inodeOf(file.stats)) : undefined;
}

const nameOf = ({ folder, name }: Place): string => `name ${folder}/${name}`;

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
  const { effect, label, targets } = request;
  const footprint: [string, Access][] = [];
  const touch = (what: string, target: Target | undefined, access: Access): void => {
    if (target?.stats) footprint.push([`${what} ${inodeOf(target.stats)}`, access]);
  };
  const [first] = targets;
  for (const place of targets.flatMap(({ passed }) => passed)) footprint.push([nameOf(place), "read"]);

  const syncs = effect === "sync" && powerCuts;
  const copies = effect === "write" && targets.length > 1;
  const truncates = (request.flags & constants.O_TRUNC) !== 0;
  if (label === "stat" || effect === "read" || effect === "map" || copies || truncates || syncs) {
    touch("data", first, "read");
  }
  if (label === "stat") touch("links", first, "read");
  if (effect === "open" || effect === "look") touch("mode", first, "read");
  if (request.lock && request.lock.action !== "unlock") touch("lock", first, "read");
  if (effect === "syncAll" && powerCuts) footprint.push(["disk", "read"]);
  const emptied = effect === "remove" || effect === "rename" ? targets.at(-1) : undefined;
  const listed = effect === "list" || syncs ? first : emptied;
  if (listed?.stats?.isDirectory()) touch("listing", listed, "read");
  if (!succeeded) return footprint;

  for (const target of renamedBy(request)) {
    if (target.place) footprint.push([nameOf(target.place), "write"], [`listing ${target.place.folder}`, "part"]);
  }
  if (wantedBy(request)) touch("lock", first, "write");
  if (effect === "link") touch("links", first, "part");
  touch("links", emptied, "part");
  touch(label === "chmod" || label === "chown" ? "mode" : "data", rewrittenBy(request), "write");
  return changes(footprint) ? [...footprint, ["disk", "part"]] : footprint;
}
