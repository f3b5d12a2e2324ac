/** Who may touch a file: its permission bits, and the extended attributes in which Linux keeps its ACL. */
import { Failure, type Call } from "../../spec/syscalls.js";
import { fremovexattr, fsetxattr, getxattr, hasAddon, isAddonLoaded } from "./addon.js";
import { fs, IS_LINUX } from "./builtins.js";
import { runTool } from "./programs.js";

/** `access` judges by the real user. Where root has taken on another, the permission bits must answer for that one. */
export function mayWrite(path: string): Failure | undefined {
  fs.accessSync(path, fs.constants.W_OK);
  const user = process.geteuid?.();
  if (user === process.getuid?.() || user === 0) return undefined;
  const { mode, uid, gid } = fs.statSync(path);
  const bit = uid === user ? 0o200 : process.getgroups?.().includes(gid) ? 0o020 : 0o002;
  return mode & bit ? undefined : new Failure("EACCES");
}

const CANNOT = new Failure("ENOSYS");

/** Without the addon we can still learn that there is no ACL: `ls -l` puts a `+` after the mode of a file with one. */
function withoutAddon(path: string, attribute: string): Failure {
  if (!attribute.startsWith("system.posix_acl_")) return CANNOT;
  const { status, stdout } = runTool("ls", ["-dlnL", "--", path]);
  return status === 0 && String(stdout)[10] !== "+" ? new Failure("ENODATA") : CANNOT;
}

/** Other systems than Linux keep their ACLs elsewhere, and answer ENOTSUP. */
export function onAttribute(call: Call<"getxattr" | "fsetxattr" | "fremovexattr">): Uint8Array | Failure | undefined {
  if (!IS_LINUX) return new Failure("ENOTSUP");
  const { attribute } = call;
  if (call.name === "fsetxattr") return fsetxattr(call.fd, attribute, call.bytes);
  if (call.name === "fremovexattr") {
    return hasAddon() ? fremovexattr(call.fd, attribute) : withoutAddon(`/proc/${process.pid}/fd/${call.fd}`, attribute);
  }
  if (call.ifCheap && !isAddonLoaded()) return CANNOT;
  return hasAddon() ? getxattr(call.path, attribute) : withoutAddon(call.path, attribute);
}
