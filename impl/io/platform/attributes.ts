/** Extended attributes, where Linux keeps a file's ACL. Other systems keep theirs elsewhere, and answer ENOTSUP. */
import { Failure, type Call } from "../../../spec/syscalls.js";
import { IS_LINUX } from "../builtins.js";
import { native } from "./native/index.js";
import { runTool } from "./tools.js";

const CANNOT = new Failure("ENOSYS");

/** Without the addon we can still learn that there is no ACL: `ls -l` puts a `+` after the mode of a file with one. */
function withoutAddon(path: string, attribute: string): Failure {
  if (!attribute.startsWith("system.posix_acl_")) return CANNOT;
  const { status, stdout } = runTool("ls", ["-dlnL", "--", path]);
  return status === 0 && String(stdout)[10] !== "+" ? new Failure("ENODATA") : CANNOT;
}

export function onAttribute(call: Call<"getxattr" | "fsetxattr" | "fremovexattr">): Uint8Array | Failure | undefined {
  if (!IS_LINUX) return new Failure("ENOTSUP");
  const { attribute } = call;
  if (call.name === "getxattr") {
    const { path, ifCheap } = call;
    return native(ifCheap)?.getxattr(path, attribute) ?? (ifCheap ? CANNOT : withoutAddon(path, attribute));
  }
  const calls = native();
  if (call.name === "fsetxattr") return calls ? calls.fsetxattr(call.fd, attribute, call.bytes) : CANNOT;
  return calls ? calls.fremovexattr(call.fd, attribute) : withoutAddon(`/proc/${process.pid}/fd/${call.fd}`, attribute);
}
