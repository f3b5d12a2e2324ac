/** The only place that loads koffi. It loads on first use, since that takes several milliseconds. */
import type Koffi from "koffi";

let loaded: typeof Koffi | null | undefined;

export const isAddonLoaded = (): boolean => Boolean(loaded);

/** Null where koffi is not installed, may not run, or is turned off with `HOLDFAST_ADDON=0`. */
export function addon(): typeof Koffi | null {
  if (loaded !== undefined) return loaded;
  try {
    if (process.platform === "win32" || process.env["HOLDFAST_ADDON"] === "0") return (loaded = null);
    return (loaded = process.getBuiltinModule("node:module").createRequire(import.meta.url)("koffi") as typeof Koffi);
  } catch {
    return (loaded = null);
  }
}
