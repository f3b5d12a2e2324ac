import { basename, builtin, dirname, IS_WINDOWS, isAbsolute, resolve, sep } from "../sys/builtins.js";
import { badInput, shown } from "../sys/errors.js";

export const NAME_LIMIT_BYTES = 255;
/** Leaves room for our prefix and any suffix. */
const PLAIN_NAME_LIMIT_BYTES = 200;

/** Lower-case hexadecimal SHA-256. `node:crypto` loads on first use, to keep start-up short. */
export function sha256(data: string | Uint8Array): string {
  return builtin("node:crypto").hash("sha256", data, "hex");
}

/** Joins without tidying: `link/..` is not the folder that holds `link`. */
export function inside(folder: string, name: string): string {
  return folder.endsWith("/") || folder.endsWith(sep) ? folder + name : folder + sep + name;
}

/** One operation asks for about ten names beside one path, so the last prefix is kept. */
let lastPath: string | undefined;
let lastPrefix = "";

/** The path of one of our own files for `path`: `.holdfast.<name>.<suffix>`, with a long name replaced by its hash. */
export function beside(path: string, suffix: string): string {
  if (path !== lastPath) {
    const name = basename(path);
    const key = Buffer.byteLength(name) > PLAIN_NAME_LIMIT_BYTES ? sha256(name) : name;
    lastPrefix = inside(dirname(path), `.holdfast.${key}.`);
    lastPath = path;
  }
  return lastPrefix + suffix;
}

/** The folder for all that policy keeps of `path`. Git ignores it, and only those who may replace the file can enter. */
export const keptFolder = (path: string): string => beside(path, "kept");
export const keptPath = (path: string, name: string): string => inside(keptFolder(path), name);

/** Windows keeps these names for devices, whatever their extension. */
const DEVICE = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)/i;
// eslint-disable-next-line no-control-regex -- Windows forbids them
const FORBIDDEN = /[<>:"|?*\0-\x1f]/;

/** Whether every program on Windows can use `name` for a file. */
export const isWindowsName = (name: string): boolean =>
  !FORBIDDEN.test(name) && !DEVICE.test(name) && !/\\|[. ]$/.test(name);

function pathOf(given: unknown): unknown {
  // By its fields, since a URL from another realm, as under Jest, is no instance of ours.
  const isFileUrl = (given as URL | null | undefined)?.protocol === "file:";
  return isFileUrl ? builtin("node:url").fileURLToPath((given as URL).href) : given;
}

function requireLegalNames(path: string): void {
  // No character takes more than three bytes for each of its UTF-16 units.
  if (!IS_WINDOWS && path.length * 3 <= NAME_LIMIT_BYTES) return;
  // A drive is not a name.
  for (const name of path.replace(/^(\\\\[?.]\\)?([a-z]:)?/i, "").split(sep)) {
    if (IS_WINDOWS && !isWindowsName(name))
      throw badInput(`${path}: Windows does not allow the name ${shown(name)}`, path);
    if ((IS_WINDOWS ? name.length : Buffer.byteLength(name)) > NAME_LIMIT_BYTES) {
      throw badInput(`${path}: a name may have at most ${NAME_LIMIT_BYTES} bytes`, path);
    }
  }
}

/** Checks a caller's path and pins it, so that a later `chdir` cannot move an operation that is under way. */
export function absolute(given: string | URL): string {
  const path = pathOf(given);
  if (typeof path !== "string" || path === "" || path.includes("\0")) {
    throw badInput(`a path must be a non-empty string without NUL, or a file: URL, not ${shown(path)}`);
  }
  // `link/..` is not the folder that holds `link`, except on Windows, which drops both before it looks.
  const climbs = !IS_WINDOWS && /(^|\/)\.\.(\/|$)/.test(path);
  const pinned = !climbs ? resolve(path) : isAbsolute(path) ? path : inside(process.cwd(), path);
  requireLegalNames(pinned);
  return pinned;
}
