/** The only place that loads koffi. It loads on first use, since that takes several milliseconds. */
import { builtin, fs, IS_WINDOWS } from "../builtins.js";
import { quickStart } from "./quick-start.js";

/** The part of koffi that we use. It is declared here so that a vendored copy compiles without the package. */
export interface Addon {
  load(library: null): { func(signature: string): (...args: unknown[]) => number };
  errno(): number;
}

interface Runtimes {
  readonly Deno?: { readonly permissions: { querySync(permission: { name: string }): { state: string } } };
  readonly Bun?: unknown;
}

let loaded: Addon | null | undefined;

function load(): Addon | null {
  const { Deno, Bun } = globalThis as Runtimes;
  if (IS_WINDOWS || process.env["HOLDFAST_ADDON"] === "0") return null;
  // Deno would stop and ask its user.
  if (Deno && Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return null;
  const quick = quickStart.addon?.();
  if (quick) return quick;
  // A bundler that writes CommonJS leaves `import.meta` empty.
  const fromHere = builtin("node:module").createRequire(import.meta.url ?? __filename);
  // Bun would download a package that it does not find.
  if (Bun && !fromHere.resolve.paths("koffi")?.some((folder) => fs.existsSync(`${folder}/koffi`))) return null;
  return fromHere("koffi") as Addon;
}

export const isAddonLoaded = (): boolean => Boolean(loaded);

/** Null where koffi is not installed, may not run, or is turned off with `HOLDFAST_ADDON=0`. */
export function addon(): Addon | null {
  try {
    return loaded === undefined ? (loaded = load()) : loaded;
  } catch {
    return (loaded = null);
  }
}
