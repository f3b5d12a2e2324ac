import { KEY_LIMIT_BYTES, PLAIN_KEY_LIMIT_BYTES } from "../../spec/sentinel/limits.js";
import type { Stat } from "../../spec/syscalls.js";
import type { Attributes } from "../durable/attributes.js";
import { isUsersOwn } from "../durable/folders.js";
import { absolute, inside, NAME_LIMIT_BYTES, sha256 } from "../durable/names.js";
import { HoldfastError } from "../sys/errors.js";
import { hasNewerLetter, isFixedLetter } from "./letters.js";

export const FOLDER_MODE = 0o700;
export const FILE_MODE = 0o600;

/** The files go to the folder's owner, whom one run under `sudo` would otherwise shut out. */
export const attributesIn = (folder: Stat): Attributes =>
  isUsersOwn(folder) ? { mode: FILE_MODE, uid: folder.uid, gid: folder.gid } : { mode: FILE_MODE };

/** Whether this is where the original keeps its buffers, unless it is told otherwise. */
export const isOriginalFolder = (folder: string): boolean => /[\\/]\.hindsight[\\/]prefetch-buffer$/.test(folder);

const HINT_LENGTH = 32;
const ORIGINAL_NAME_LIMIT = 200;

/** The two files of a buffer. */
export interface Pair {
  readonly payload: string;
  readonly sentinel: string;
}

export const STORED_FILES = ["payload", "sentinel", "ledger"] as const;
export type StoredFile = (typeof STORED_FILES)[number];

/** The paths that follow from a key's name. */
export interface Paths extends Pair {
  readonly folder: string;
  readonly ledger: string;
  readonly lock: string;
  readonly staged: Readonly<Record<StoredFile, string>>;
  readonly isHashed: boolean;
}

/** One key, and its paths. */
export interface Slot extends Paths {
  readonly key: string;
  /** Where the original puts a key that is not plain. Other keys may share these files. */
  readonly shared: readonly Pair[];
  /** The key has a newer letter, so only a listing tells which files are its own. */
  readonly needsSearch: boolean;
  /** For the key's former name: the slot that takes over once a prune has removed this one. */
  readonly successor?: Slot;
}

export function originalName(key: string): string {
  const safe = key.replace(/[^\w.-]/gu, (character) => (isFixedLetter(character) ? character : "_"));
  return [...(safe || "unknown")].slice(0, ORIGINAL_NAME_LIMIT).join("").replaceAll("..", "_");
}

/** No two such keys are one name to a filesystem that ignores case or normalises. */
export function isFolded(key: string): boolean {
  return key === key.normalize("NFKC").toUpperCase().toLowerCase().normalize("NFKC");
}

/** The original never puts `~` in a name. JSON keeps lone surrogates apart, which UTF-8 would not. */
function hashedName(key: string): string {
  return `${key.slice(0, HINT_LENGTH).replace(/\W/g, "_").toLowerCase()}~${sha256(JSON.stringify(key))}`;
}

export const pairOf = (folder: string, name: string): Pair => ({
  payload: inside(folder, `${name}.buffer.json`),
  sentinel: inside(folder, `${name}.buffer.done`),
});

export function pathsOf(folder: string, name: string): Paths {
  const ours = (suffix: string): string => inside(folder, `.holdfast.${name}.${suffix}`);
  return {
    folder,
    ...pairOf(folder, name),
    ledger: ours("ledger"),
    lock: ours("lock"),
    staged: { payload: ours("new-payload"), sentinel: ours("new-sentinel"), ledger: ours("new-ledger") },
    isHashed: name.includes("~"),
  };
}

/** The name of the key whose ledger this is, if it is one. */
export const nameOfLedger = (file: string): string | null => /^\.holdfast\.(.+)\.ledger$/.exec(file)?.[1] ?? null;

export const isOriginalPayload = (file: string): boolean => file.endsWith(".buffer.json") && !file.includes("~");

/** The files that all keys of a folder share. No key's name has a lone `~`. */
export function floorOf(folder: string): { path: string; staged: string; lock: string } {
  const path = inside(folder, ".holdfast.~.floor-v1");
  return { path, staged: `${path}.new`, lock: `${path}.lock` };
}

export const isWithinLimit = (key: unknown): key is string =>
  typeof key === "string" && Buffer.byteLength(key) <= KEY_LIMIT_BYTES;

export function slotOf(dir: string, key: string): Slot {
  if (!isWithinLimit(key)) {
    throw new HoldfastError("bad-input", `a key must be a string of at most ${KEY_LIMIT_BYTES} bytes`);
  }
  const folder = absolute(dir);
  const original = originalName(key);
  // SENTINEL-13: a key names its own files only if no other key can, on any filesystem. The others get a hash.
  const isPlain = key === original && Buffer.byteLength(key) <= PLAIN_KEY_LIMIT_BYTES && isFolded(key);
  const hasShared = !isPlain && Buffer.byteLength(`${original}.buffer.json`) <= NAME_LIMIT_BYTES;
  return {
    key,
    ...pathsOf(folder, isPlain ? key : hashedName(key)),
    shared: hasShared ? [pairOf(folder, original)] : [],
    needsSearch: !isPlain && hasNewerLetter(key),
  };
}
