import { builtin, fs, IS_WINDOWS } from "../builtins.js";

export const mayLoadAddon = (): boolean => !IS_WINDOWS && process.env["HOLDFAST_ADDON"] !== "0";

/** Loads an installed package in a way that no bundler follows. Null if it is not there, or does not load. */
export function loadIfInstalled(name: string, entry = ""): unknown {
  try {
    // A bundler that writes CommonJS leaves `import.meta` empty.
    const fromHere = builtin("node:module").createRequire(import.meta.url ?? __filename);
    // Bun would download a package that it does not find.
    const isMissing =
      "Bun" in globalThis && !fromHere.resolve.paths(name)?.some((at) => fs.existsSync(`${at}/${name}`));
    return isMissing ? null : fromHere(name + entry);
  } catch {
    return null;
  }
}
