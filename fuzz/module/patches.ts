/** Takes back what a guest has done to the objects that all code shares, such as `Array.prototype` or `node:path`. */
import { currentGuest, perGuest, running } from "./guest.js";
import { isObject, restorerOf } from "./restoring.js";
import { currentSharedObjects } from "./shared-objects.js";

const { defineProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;

const borrowed = perGuest(() => new Set<unknown>());

/** `shared`, and its prototype if it is a class, are put back when the running guest ends. */
export function borrow<T>(shared: T): T {
  const guest = running();
  // A suite runs holdfast's own code. For a stopped guest, `Promise.prototype` is not itself.
  if (guest.identity.inSuite || guest.stopped || !isObject(shared)) return shared;
  for (const part of [shared, getOwnPropertyDescriptor(shared, "prototype")?.value as unknown]) {
    if (!isObject(part) || borrowed().has(part)) continue;
    borrowed().add(part);
    guest.cleanUps.push(restorerOf(part));
  }
  return shared;
}

/** As a process starts. It borrows what earlier ones have patched. */
export function borrowPatched(): void {
  const shared = currentSharedObjects();
  shared?.patched.forEach(borrow);
  // The first to be listed is the last to run.
  running().cleanUps.unshift(() => shared?.processEnded());
}

/** A patch to `shared`, or to anything in it, will be noticed. */
export function audit<T>(shared: T): T {
  if (currentGuest()?.stopped === false) currentSharedObjects()?.add(shared);
  return shared;
}

const isBorrowed = (holder: unknown): holder is object =>
  currentGuest() !== undefined && (borrowed().has(holder) || currentSharedObjects()?.has(holder) === true);

const removable = (holder: object, key: PropertyKey, descriptor: unknown): unknown =>
  isObject(descriptor) && getOwnPropertyDescriptor(holder, key)?.configurable !== false
    ? { ...descriptor, configurable: true }
    : descriptor;

type Define = (...args: never[]) => unknown;

/** A proxy still looks native to the libraries that test for that. */
const loosened = (define: Define, loosen: (holder: object, ...rest: never[]) => unknown[]): Define =>
  new Proxy(define, {
    apply: (_, self, args: [unknown, ...never[]]) =>
      Reflect.apply(define, self, isBorrowed(args[0]) ? [args[0], ...loosen(...(args as [object]))] : args) as unknown,
  });

const one = (holder: object, key: PropertyKey, descriptor: unknown): unknown[] => [
  key,
  removable(holder, key, descriptor),
];
const many = (holder: object, all: object): unknown[] => [
  Object.fromEntries(ownKeys(all).map((key) => [key, removable(holder, key, Reflect.get(all, key))])),
];

/** In place of the real ones, by which a property is permanent unless it says otherwise. */
export const DEFINERS: readonly (readonly [holder: object, name: string, standIn: Define])[] = [
  [Object, "defineProperty", loosened(Object.defineProperty, one)],
  [Object, "defineProperties", loosened(Object.defineProperties, many)],
  [Reflect, "defineProperty", loosened(defineProperty, one)],
];
