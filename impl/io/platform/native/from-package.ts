/** Stands in for `index.ts` in a user's bundle, which can use the addon only if holdfast is installed beside it. */
import { loadIfInstalled, mayLoadAddon } from "../packages.js";
import type * as Index from "./index.js";

let installed: typeof Index | null | undefined;

export const native: typeof Index.native = (ifLoaded) => {
  if (installed === undefined && !ifLoaded && mayLoadAddon()) {
    installed = loadIfInstalled("holdfast", "/native-v1") as typeof Index | null;
  }
  return installed?.native(ifLoaded) ?? null;
};
