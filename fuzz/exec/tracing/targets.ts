/** Finds what a path or a descriptor of a traced thread leads to. */
import fs from "node:fs";
import { dirname } from "node:path";
import { linkOf, orElse } from "./proc.js";

const LINK_LIMIT = 40;
const STANDARD = ["stdin", "stdout", "stderr"];

/** A name in a folder, which is given by its inode. */
export interface NamePlace {
  readonly folder: string;
  readonly name: string;
}

export interface Target {
  /** Relative to the root, which is `.`. Null for what is outside it. */
  readonly path: string | null;
  /** A path by which the checker reaches the same thing. */
  readonly via: string;
  /** Before the call. Undefined if nothing is there. */
  readonly stats: fs.BigIntStats | undefined;
  /** Undefined for a descriptor, and for a path whose folder is missing. */
  readonly place: NamePlace | undefined;
  /** The names below the root that the lookup passed through, the last one included. */
  readonly passed: readonly NamePlace[];
}

const OUTSIDE: Target = { path: null, via: "", stats: undefined, place: undefined, passed: [] };

export const inodeOf = ({ dev, ino }: fs.BigIntStats): string => `${dev}:${ino}`;

export const lstat = (path: string): fs.BigIntStats | undefined =>
  orElse(undefined, () => fs.lstatSync(path, { bigint: true, throwIfNoEntry: false }));
export const stat = (path: string): fs.BigIntStats | undefined =>
  orElse(undefined, () => fs.statSync(path, { bigint: true, throwIfNoEntry: false }));

/** One character per byte. */
export function readRange(path: string, from: number, length: number): string {
  const bytes = Buffer.allocUnsafe(length);
  const fd = fs.openSync(path, "r");
  try {
    return bytes.toString("latin1", 0, fs.readSync(fd, bytes, 0, length, from));
  } finally {
    fs.closeSync(fd);
  }
}

function below(root: string, path: string): string | null {
  if (path === root) return ".";
  return path.startsWith(`${root}/`) ? path.slice(root.length + 1) : null;
}

/** `link` is `cwd` or `fd/N`. */
export function targetOfLink(root: string, tid: number, link: string): Target {
  const path = below(root, linkOf(tid, link));
  if (path === null) return OUTSIDE;
  const via = `/proc/${tid}/${link}`;
  return { path, via, stats: stat(via), place: undefined, passed: [] };
}

function walk(root: string, path: string, follow: boolean): Target {
  const names = path.split("/").reverse();
  const passed: NamePlace[] = [];
  let at = "/";
  let place: NamePlace | undefined;
  let links = 0;
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    if (name === "" || name === ".") continue;
    place = undefined;
    if (name === "..") {
      at = dirname(at);
      continue;
    }
    const folder = at;
    at = folder === "/" ? `/${name}` : `${folder}/${name}`;
    if (below(at, root) !== null) continue;
    const holder = below(root, folder) === null ? undefined : lstat(folder);
    if (holder?.isDirectory()) passed.push((place = { folder: inodeOf(holder), name }));
    if ((follow || names.length > 0) && lstat(at)?.isSymbolicLink() && links++ < LINK_LIMIT) {
      const text = orElse("", () => fs.readlinkSync(at));
      names.push(...text.split("/").reverse());
      at = text.startsWith("/") ? "/" : folder;
    }
  }
  const relative = below(root, at);
  return relative === null ? OUTSIDE : { path: relative, via: at, stats: lstat(at), place, passed };
}

/** `path` is absolute. One that enters the root only by a symbolic link elsewhere counts as outside. */
export function targetOfPath(root: string, tid: number, path: string, follow: boolean): Target {
  const own = /^\/(?:proc\/(?:self|thread-self)\/fd\/|dev\/fd\/|dev\/(?=std))(\d+|stdin|stdout|stderr)(\/.*)?$/.exec(
    path,
  );
  if (own) {
    const [, name = "", rest] = own;
    const link = `fd/${STANDARD.includes(name) ? STANDARD.indexOf(name) : name}`;
    if (rest !== undefined) return walk(root, linkOf(tid, link) + rest, follow);
    return follow ? targetOfLink(root, tid, link) : OUTSIDE;
  }
  return path.includes(root) || /\/\.\.?\/|\/\//.test(path) ? walk(root, path, follow) : OUTSIDE;
}
