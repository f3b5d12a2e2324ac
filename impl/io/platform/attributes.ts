/** Extended attributes, where Linux keeps a file's ACL. Other systems keep theirs elsewhere, and answer ENOTSUP. */
import { Failure } from "../../../spec/syscalls.js";
import { IS_LINUX } from "../builtins.js";
import { runProgramSync } from "../programs.js";
import { addon, isAddonLoaded } from "./addon.js";
import { native } from "./libc.js";

const VALUE_LIMIT_BYTES = 64 * 1024;
const NONE_HERE = new Failure("ENOTSUP");

const getxattr = native("long getxattr(const char *, const char *, void *, size_t)");
const fsetxattr = native("int fsetxattr(int, const char *, const void *, size_t, int)");
const fremovexattr = native("int fremovexattr(int, const char *)");

let value: Uint8Array | undefined;

const failureOf = (reply: number | Failure): Failure | undefined => (reply instanceof Failure ? reply : undefined);

/** Without the addon we can still learn that there is no ACL: `ls -l` puts a `+` after the mode of a file with one. */
function withoutAddon(path: string, attribute: string): Failure {
  if (!attribute.startsWith("system.posix_acl_")) return new Failure("ENOSYS");
  const exit = runProgramSync({ command: "ls", args: ["-dlnL", "--", path] });
  const hasNone = !(exit instanceof Failure) && exit.status === 0 && exit.stdout[10] !== "+".charCodeAt(0);
  return new Failure(hasNone ? "ENODATA" : "ENOSYS");
}

export function getAttribute(path: string, attribute: string, ifCheap = false): Uint8Array | Failure {
  if (!IS_LINUX) return NONE_HERE;
  if (ifCheap && !isAddonLoaded()) return new Failure("ENOSYS");
  if (!addon()) return withoutAddon(path, attribute);
  value ??= new Uint8Array(VALUE_LIMIT_BYTES);
  const length = getxattr(path, attribute, value, value.length);
  return length instanceof Failure ? length : value.slice(0, length);
}

export function setAttribute(fd: number, attribute: string, bytes: Uint8Array): Failure | undefined {
  return IS_LINUX ? failureOf(fsetxattr(fd, attribute, bytes, bytes.length, 0)) : NONE_HERE;
}

export function removeAttribute(fd: number, attribute: string): Failure | undefined {
  if (!IS_LINUX) return NONE_HERE;
  return addon() ? failureOf(fremovexattr(fd, attribute)) : withoutAddon(`/proc/${process.pid}/fd/${fd}`, attribute);
}
