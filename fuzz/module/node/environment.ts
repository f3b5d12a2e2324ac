/** A guest's `process.env`. */
import { isMainThread } from "node:worker_threads";
import type { Guest } from "../guest.js";

/** Taken now, since a check replaces both. Node changes its time zone when `TZ` is set on this very object. */
const [real, canChangeZone] = [process.env, isMainThread];

function setRealZone(zone: string | undefined): void {
  if (zone === undefined) delete real["TZ"];
  else real["TZ"] = zone;
}

/** Until the guest ends. */
function enterZone(guest: Guest, zone: string | undefined): void {
  const before = real["TZ"];
  if (zone === before) return;
  if (!canChangeZone) {
    const advice = 'set TZ for the whole test run, or run the test in a process, as the pool "forks" does';
    guest.stop({ inconclusive: `the time zone cannot be changed in a worker thread: ${advice}` });
  }
  guest.cleanUps.push(() => setRealZone(before));
  setRealZone(zone);
}

let inherited: NodeJS.ProcessEnv | undefined;
const read = (): NodeJS.ProcessEnv => inherited ?? process.env;

/** Guests begin with these variables, until the function that is returned is called. */
export function inherit(variables: NodeJS.ProcessEnv): () => void {
  const before = inherited;
  inherited = { ...variables };
  return () => void (inherited = before);
}

/** It holds only what the guest has changed. */
export function environment(guest: Guest): NodeJS.ProcessEnv {
  const changes = guest.identity.env;
  if (Object.hasOwn(changes, "TZ")) enterZone(guest, changes["TZ"]);
  const own = new Map<string | symbol, string | undefined>();
  const get = (name: string | symbol): string | undefined => {
    if (own.has(name) || typeof name === "symbol") return own.get(name);
    const value = Object.hasOwn(changes, name) ? changes[name] : read()[name];
    return typeof value === "string" ? value : undefined;
  };
  const put = (name: string | symbol, value: string | undefined): boolean => {
    if (name === "TZ") enterZone(guest, value);
    return Boolean(own.set(name, value));
  };
  const set = (name: string | symbol, value: unknown): boolean => put(name, String(value));
  const names = (): (string | symbol)[] => [...Object.keys(read()), ...Object.keys(changes), ...own.keys()];
  return new Proxy(
    {},
    {
      get: (target, name) => get(name) ?? (Reflect.get(target, name) as unknown),
      has: (_, name) => get(name) !== undefined,
      set: (_, name, value) => set(name, value),
      defineProperty: (_, name, { value }) => set(name, value),
      deleteProperty: (_, name) => put(name, undefined),
      ownKeys: () => [...new Set(names())].filter((name) => get(name) !== undefined),
      getOwnPropertyDescriptor: (_, name) =>
        get(name) === undefined
          ? undefined
          : { value: get(name), writable: true, enumerable: true, configurable: true },
    },
  );
}
