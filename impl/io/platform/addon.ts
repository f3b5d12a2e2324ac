/** The only place that loads koffi. It loads on first use, since that takes several milliseconds. */
import { loadIfInstalled, mayLoadAddon } from "./packages.js";
import { quickStart } from "./quick-start.js";

/** The part of koffi that we use. It is declared here so that a vendored copy compiles without the package. */
export interface Addon {
  load(library: null): { func(signature: string): (...args: unknown[]) => number };
  errno(): number;
}

interface WithDeno {
  readonly Deno?: { readonly permissions: { querySync(permission: { name: string }): { state: string } } };
}

let loaded: Addon | null | undefined;

function load(): Addon | null {
  const { Deno } = globalThis as WithDeno;
  // Deno would stop and ask its user.
  if (!mayLoadAddon() || (Deno && Deno.permissions.querySync({ name: "ffi" }).state !== "granted")) return null;
  return quickStart.addon?.() ?? (loadIfInstalled("koffi") as Addon | null);
}

export const isAddonLoaded = (): boolean => Boolean(loaded);

/** Null where koffi is not installed, may not run, or is turned off with `HOLDFAST_ADDON=0`. */
export const addon = (): Addon | null => (loaded === undefined ? (loaded = load()) : loaded);
