/** A guest's `process.env`. */
import type { Identity } from "../guest.js";

let inherited: NodeJS.ProcessEnv | undefined;
const read = (): NodeJS.ProcessEnv => inherited ?? process.env;

/** Guests begin with these variables, until the function that is returned is called. */
export function inherit(variables: NodeJS.ProcessEnv): () => void {
  const before = inherited;
  inherited = { ...variables };
  return () => void (inherited = before);
}

/** It holds only what the guest has changed. */
export function environment(changes: Identity["env"]): NodeJS.ProcessEnv {
  const own = new Map<string | symbol, string | undefined>();
  const get = (name: string | symbol): string | undefined => {
    if (own.has(name) || typeof name === "symbol") return own.get(name);
    const value = Object.hasOwn(changes, name) ? changes[name] : read()[name];
    return typeof value === "string" ? value : undefined;
  };
  const set = (name: string | symbol, value: unknown): boolean => Boolean(own.set(name, String(value)));
  const names = (): (string | symbol)[] => [...Object.keys(read()), ...Object.keys(changes), ...own.keys()];
  return new Proxy(
    {},
    {
      get: (target, name) => get(name) ?? (Reflect.get(target, name) as unknown),
      has: (_, name) => get(name) !== undefined,
      set: (_, name, value) => set(name, value),
      defineProperty: (_, name, { value }) => set(name, value),
      deleteProperty: (_, name) => Boolean(own.set(name, undefined)),
      ownKeys: () => [...new Set(names())].filter((name) => get(name) !== undefined),
      getOwnPropertyDescriptor: (_, name) =>
        get(name) === undefined
          ? undefined
          : { value: get(name), writable: true, enumerable: true, configurable: true },
    },
  );
}
