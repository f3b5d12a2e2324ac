import { basename, dirname, isAbsolute, resolve } from "node:path";
import { HoldfastError } from "../io/errors.js";

export const NAME_LIMIT_BYTES = 255;
/** Leaves room for our prefix and any suffix. */
const PLAIN_NAME_LIMIT_BYTES = 200;

/** Lower-case hexadecimal SHA-256. `node:crypto` loads on first use, to keep start-up short. */
export function sha256(data: string | Uint8Array): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", data, "hex");
}

/** Joins without tidying: `link/..` is not the folder that holds `link`. */
export function inside(folder: string, name: string): string {
  return folder.endsWith("/") ? folder + name : `${folder}/${name}`;
}

/** The path of one of our own files for `path`: `.holdfast.<name>.<suffix>`, with a long name replaced by its hash. */
export function beside(path: string, suffix: string): string {
  const name = basename(path);
  const key = Buffer.byteLength(name) > PLAIN_NAME_LIMIT_BYTES ? sha256(name) : name;
  return inside(dirname(path), `.holdfast.${key}.${suffix}`);
}

/** Checks a caller's path and pins it, so that a later `chdir` cannot move an operation that is under way. */
export function absolute(given: string | URL): string {
  const path = given instanceof URL && given.protocol === "file:" ? fileUrlToPath(given) : given;
  if (typeof path !== "string" || path === "" || path.includes("\0")) {
    throw new HoldfastError("bad-input", `a path must be a non-empty string without NUL, not ${JSON.stringify(path)}`);
  }
  if (path.split("/").some((name) => Buffer.byteLength(name) > NAME_LIMIT_BYTES)) {
    throw new HoldfastError("bad-input", `${path}: a name may have at most ${NAME_LIMIT_BYTES} bytes`, { path });
  }
  if (!/(^|\/)\.\.(\/|$)/.test(path)) return resolve(path);
  return isAbsolute(path) ? path : inside(process.cwd(), path);
}

function fileUrlToPath(url: URL): string {
  return process.getBuiltinModule("node:url").fileURLToPath(url);
}
