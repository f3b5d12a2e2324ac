/** Module hooks that put a vendored copy in the place of the shipped implementation, for `--impl`. */
import type { InitializeHook, ResolveHook } from "node:module";

export interface Copy {
  /** The copy's folder as a URL, ending in a slash. */
  readonly url: string;
  readonly protocols: readonly string[];
  readonly files: readonly string[];
}

const SHIPPED = new URL("../../", import.meta.url).href;

let copy: Copy;

export const initialize: InitializeHook<Copy> = (data) => void (copy = data);

/** A file that the copy should have never falls back to ours, which would pass the wrong code. */
function isCopied(path: string): boolean {
  // The suite keeps our specification.
  if (!path.startsWith("impl/")) return false;
  return copy.files.includes(path) || copy.protocols.some((protocol) => path.startsWith(`impl/${protocol}/`));
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  const { parentURL } = context;
  if (!specifier.startsWith(".")) {
    // The copy can be checked before its own packages are installed.
    if (!parentURL?.startsWith(copy.url)) return next(specifier, context);
    try {
      return await next(specifier, context);
    } catch {
      return next(specifier, { ...context, parentURL: import.meta.url });
    }
  }
  const { href } = new URL(specifier, parentURL);
  const path = href.startsWith(SHIPPED) ? href.slice(SHIPPED.length).replace(/\.js$/, ".ts") : "";
  return next(isCopied(path) ? copy.url + path : specifier, context);
};
