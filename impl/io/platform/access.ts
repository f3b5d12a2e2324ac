import { Failure } from "../../../spec/syscalls.js";
import { fs } from "../builtins.js";

/** `access` judges by the real user. Where root has taken on another, the permission bits must answer for that one. */
export function mayWrite(path: string): Failure | undefined {
  fs.accessSync(path, fs.constants.W_OK);
  const user = process.geteuid?.();
  if (user === process.getuid?.() || user === 0) return undefined;
  const { mode, uid, gid } = fs.statSync(path);
  const bit = uid === user ? 0o200 : process.getgroups?.().includes(gid) ? 0o020 : 0o002;
  return mode & bit ? undefined : new Failure("EACCES");
}
