/** A folder as JSON, and back. */
import * as fs from "node:fs";
import { isUtf8 } from "node:buffer";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { deflateSync, inflateSync } from "node:zlib";

export type Entry =
  | string
  | { readonly base64: string }
  | { readonly deflated: string }
  | { readonly sameAs: string }
  | { readonly link: string }
  | { readonly folder: true };

/** By path. A folder is listed only if it is empty. */
export type Files = Readonly<Record<string, Entry>>;
/** Null stands for a file that is gone. */
export type Changes = Readonly<Record<string, Entry | null>>;

/** Stands for the folder's own path. */
export const ROOT = "$ROOT";
/** When everything in a folder was last modified. */
export const EPOCH_MS = Date.UTC(2030, 0, 1);
export const FOLDER: Entry = { folder: true };

const LOOSE_OBJECT = /\/objects\/[0-9a-f]{2}\/[0-9a-f]+$/;

export const bytes = (...parts: (string | number[])[]): Entry => ({
  base64: Buffer.concat(parts.map((part) => Buffer.from(part))).toString("base64"),
});

export const isFolder = (entry: Entry): boolean => typeof entry === "object" && "folder" in entry;

function put(root: string, path: string, entry: Entry): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  if (typeof entry === "string") fs.writeFileSync(path, entry.replaceAll(ROOT, root));
  else if ("base64" in entry) fs.writeFileSync(path, Buffer.from(entry.base64, "base64"));
  else if ("deflated" in entry) fs.writeFileSync(path, deflateSync(entry.deflated));
  else if ("sameAs" in entry) fs.linkSync(join(root, entry.sameAs), path);
  else if ("link" in entry) fs.symlinkSync(entry.link, path);
  else fs.mkdirSync(path, { recursive: true });
}

/** Runs `body` with a real folder that holds `files`. */
export async function inFolder<T>(files: Files, body: (root: string) => T | Promise<T>): Promise<T> {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "holdfast-vector-")));
  try {
    for (const [path, entry] of Object.entries(files)) put(root, join(root, path), entry);
    for (const path of fs.readdirSync(root, { recursive: true, encoding: "utf8" }))
      fs.lutimesSync(join(root, path), EPOCH_MS / 1000, EPOCH_MS / 1000);
    return await body(root);
  } finally {
    fs.rmSync(root, { recursive: true, force: true });
  }
}

function contentOf(path: string, root: string): Entry {
  const content = fs.readFileSync(path);
  try {
    // Two versions of zlib may compress one text in different ways.
    if (LOOSE_OBJECT.test(path)) return { deflated: inflateSync(content).toString() };
  } catch {
    // A damaged object is shown as it is.
  }
  return isUtf8(content) ? content.toString().replaceAll(root, ROOT) : { base64: content.toString("base64") };
}

export function filesIn(root: string): Files {
  const files: Record<string, Entry> = {};
  const firstNames = new Map<bigint, string>();
  function visit(name: string): void {
    const path = join(root, name);
    const stat = fs.lstatSync(path, { bigint: true });
    const sameAs = firstNames.get(stat.ino);
    if (stat.isDirectory()) {
      const inside = fs.readdirSync(path).sort();
      if (inside.length === 0 && name !== "") files[name] = FOLDER;
      for (const each of inside) visit(join(name, each));
    } else if (stat.isSymbolicLink()) files[name] = { link: fs.readlinkSync(path) };
    else files[name] = sameAs === undefined ? contentOf(path, root) : { sameAs };
    if (sameAs === undefined) firstNames.set(stat.ino, name);
  }
  visit("");
  return files;
}

/** Folders, and which names are one file, are not compared. */
export function changesBetween(before: Files, after: Files): Changes {
  function contentIn(files: Files, path: string): Entry | null {
    const entry = files[path];
    if (entry === undefined || isFolder(entry)) return null;
    return typeof entry === "object" && "sameAs" in entry ? contentIn(files, entry.sameAs) : entry;
  }
  const paths = Object.keys({ ...before, ...after }).sort();
  const changed = paths.filter((path) => !isDeepStrictEqual(contentIn(before, path), contentIn(after, path)));
  return Object.fromEntries(changed.map((path) => [path, contentIn(after, path)]));
}

export function changed(files: Files, changes: Changes): Files {
  const entries = Object.entries({ ...files, ...changes });
  return Object.fromEntries(entries.filter((pair): pair is [string, Entry] => pair[1] !== null));
}
