/**
 * Finds the patches that `borrow` was not told of, as one to `stream.Readable.prototype`. To compare all shared objects
 * after each process would cost more than the process does. So they are compared now and then, and if one has changed,
 * the check begins again, with every process borrowing that one too.
 */
import { Stream } from "node:stream";
import { Dir, FileHandle } from "./fs/handles.js";
import { madeGlobalClasses } from "./node/holders.js";
import { Input, Output } from "./node/stdio.js";
import { isObject, restorerOf } from "./restoring.js";

const { getOwnPropertyDescriptor, getPrototypeOf, ownKeys } = Reflect;

/** The language's classes that have no global name. */
const UNNAMED = [
  function* () {},
  async function () {},
  async function* () {},
  ...[[], "", new Map(), new Set()].map((one) => one[Symbol.iterator]()),
].map((one) => getPrototypeOf(one));

const FIRST_PROCESSES = 2;

const valueOf = (holder: object, key: PropertyKey): unknown => getOwnPropertyDescriptor(holder, key)?.value;

/** An instance, such as `http.globalAgent`, has state that Node itself changes. */
function isTable(value: object): boolean {
  const prototype = getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype || prototype === Array.prototype;
}

/** Node adds to the global object as it goes, so only a value that has been replaced tells of a patch. */
function globalRestorer(): () => boolean {
  const restore = restorerOf(globalThis);
  const values = ownKeys(globalThis).map((key) => [key, valueOf(globalThis, key)] as const);
  return () => values.some(([key, value]) => isObject(value) && valueOf(globalThis, key) !== value) && restore();
}

export class SharedObjects {
  /** Those that a process has changed. */
  readonly patched = new Set<object>();
  readonly #roots = new Set<unknown>(UNNAMED);
  #restorers = new Map<object, () => boolean>();
  #processes = 0;

  /** Most patches are made as the module loads. One that is taken back at once has reached no other process. */
  processEnded(): void {
    if (this.#processes++ < FIRST_PROCESSES) this.restore();
  }

  has(value: unknown): boolean {
    return this.#restorers.has(value as object);
  }

  /** Takes in a built-in module or a global, with its classes, functions and tables. */
  add(root: unknown): void {
    if (this.#roots.has(root)) return;
    this.#roots.add(root);
    this.#walk(root);
  }

  /** Notes how all are now. Between two spells of a check, the test may have changed them. */
  note(): void {
    this.#restorers = new Map([[globalThis, globalRestorer()]]);
    // Code can reach these from an instance, with no import.
    const handedOut = [Stream, Input, Output, FileHandle, Dir];
    for (const root of [...this.#roots, ...madeGlobalClasses(), ...handedOut]) this.#walk(root);
  }

  /** Puts all back, and says whether a process may have met another's patch. */
  restore(): boolean {
    const changed = [...this.#restorers].filter(([, restore]) => restore());
    const known = this.patched.size;
    for (const [holder] of changed) this.patched.add(holder);
    // What changes though each process puts it back is changed by none of them.
    return this.patched.size > known;
  }

  #walk(holder: unknown): void {
    if (!isObject(holder) || this.#restorers.has(holder)) return;
    this.#restorers.set(holder, restorerOf(holder));
    this.#walk(getPrototypeOf(holder));
    // A prototype's methods are many, and code replaces them whole.
    if (typeof holder !== "function" && Object.hasOwn(holder, "constructor")) return;
    for (const key of ownKeys(holder)) {
      const member = valueOf(holder, key);
      if (!isObject(member)) continue;
      this.#walk(
        key === "prototype" || typeof member === "function" || isTable(member) ? member : getPrototypeOf(member),
      );
    }
  }
}

let current: SharedObjects | undefined;

export const currentSharedObjects = (): SharedObjects | undefined => current;

export function withSharedObjects<T>(shared: SharedObjects, action: () => T): T {
  shared.note();
  current = shared;
  try {
    return action();
  } finally {
    current = undefined;
  }
}
