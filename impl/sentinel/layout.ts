import { KEY_LIMIT_BYTES, PLAIN_KEY_LIMIT_BYTES } from "../../spec/sentinel.js";
import { absolute, inside, NAME_LIMIT_BYTES, sha256 } from "../files/names.js";
import { HoldfastError } from "../io/errors.js";

const HINT_LENGTH = 32;
const ORIGINAL_NAME_LIMIT = 200;

/** The two files of a buffer. */
export interface Pair {
  readonly payload: string;
  readonly sentinel: string;
}

export const STORED_FILES = ["payload", "sentinel", "ledger"] as const;
export type StoredFile = (typeof STORED_FILES)[number];

/** The paths of one key. */
export interface Slot extends Pair {
  readonly key: string;
  readonly folder: string;
  readonly ledger: string;
  readonly lock: string;
  readonly staged: Readonly<Record<StoredFile, string>>;
  /** Where the original puts a key that is not plain. Other keys may share these files. */
  readonly shared: Pair | null;
}

function originalName(key: string): string {
  // The first pattern spares most keys the second, which takes a while to compile.
  const safe = /^[\w.-]*$/.test(key) ? key : key.replace(/[^\p{L}\p{N}_.-]/gu, "_");
  return [...(safe || "unknown")].slice(0, ORIGINAL_NAME_LIMIT).join("").replaceAll("..", "_");
}

/** No two such keys are one name to a filesystem that ignores case or normalises. */
function isFolded(key: string): boolean {
  return key === key.normalize("NFKC").toUpperCase().toLowerCase().normalize("NFKC");
}

/** The original never puts `~` in a name. JSON keeps lone surrogates apart, which UTF-8 would not. */
function hashedName(key: string): string {
  return `${key.slice(0, HINT_LENGTH).replace(/\W/g, "_").toLowerCase()}~${sha256(JSON.stringify(key))}`;
}

export function slotOf(dir: string, key: string): Slot {
  if (typeof key !== "string" || Buffer.byteLength(key) > KEY_LIMIT_BYTES) {
    throw new HoldfastError("bad-input", `a key must be a string of at most ${KEY_LIMIT_BYTES} bytes`);
  }
  const folder = absolute(dir);
  const pairOf = (name: string): Pair => ({
    payload: inside(folder, `${name}.buffer.json`),
    sentinel: inside(folder, `${name}.buffer.done`),
  });
  const original = originalName(key);
  const isPlain = key === original && Buffer.byteLength(key) <= PLAIN_KEY_LIMIT_BYTES && isFolded(key);
  const name = isPlain ? key : hashedName(key);
  const ours = (suffix: string): string => inside(folder, `.holdfast.${name}.${suffix}`);
  return {
    key,
    folder,
    ...pairOf(name),
    ledger: ours("ledger"),
    lock: ours("lock"),
    staged: { payload: ours("new-payload"), sentinel: ours("new-sentinel"), ledger: ours("new-ledger") },
    shared: isPlain || Buffer.byteLength(`${original}.buffer.json`) > NAME_LIMIT_BYTES ? null : pairOf(original),
  };
}
