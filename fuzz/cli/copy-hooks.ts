/** Module hooks that put a vendored copy in the place of the shipped implementation, for `--impl`. */
import type { InitializeHook, ResolveHook } from "node:module";

export interface Copy {
  /** The copy's folder as a URL, ending in a slash. */
  readonly url: string;
  readonly protocols: readonly string[];
}

const SHIPPED = new URL("../../", import.meta.url).href;

let copy: Copy;

export const initialize: InitializeHook<Copy> = (data) => void (copy = data);

/** A suite knows only a protocol's index, so a copy may rename all else. What the index imports is the copy's own. */
const isCopied = (path: string): boolean => copy.protocols.some((protocol) => path === `impl/${protocol}/index.ts`);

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
