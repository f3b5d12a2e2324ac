/** A file's extended attributes and its ACL, which each system keeps in a way of its own. */
import { Failure, type Call } from "../../spec/syscalls.js";
import { addon, bind, failureOf } from "./addon.js";
import { builtin, fs, IS_LINUX, IS_WINDOWS, join } from "./builtins.js";
import { pathOf } from "./descriptors.js";
import { tool, type Ended, type Work } from "./programs.js";

/** The attribute in which Linux keeps a file's ACL. */
export const ACL = "system.posix_acl_access";

const CANNOT = new Failure("ENOSYS");
/** Linux's limit on a value, and on a list of names. A security descriptor of Windows has the same. */
const VALUE_LIMIT_BYTES = 64 * 1024;

const listxattr = bind("long listxattr(const char *, void *, size_t)");
const getxattr = bind("long getxattr(const char *, const char *, void *, size_t)");
const fsetxattr = bind("int fsetxattr(int, const char *, const void *, size_t, int)");
const fremovexattr = bind("int fremovexattr(int, const char *)");

function bytesFrom(read: (buffer: Uint8Array | null, size: number) => number | Failure): Buffer | Failure {
  // The kernel clears as much memory as we offer it, so we first ask whether there is anything. Few files have.
  const size = read(null, 0);
  if (size instanceof Failure) return size;
  const buffer = Buffer.allocUnsafe(size && VALUE_LIMIT_BYTES);
  const length = size && read(buffer, buffer.length);
  return length instanceof Failure ? length : Buffer.from(buffer.subarray(0, length));
}

/** Only Linux answers these. Elsewhere {@link copyAcl} does their work. */
export function onAttribute(call: Call<"listxattr" | "getxattr" | "fsetxattr" | "fremovexattr">): unknown {
  if (!IS_LINUX) return new Failure("ENOTSUP");
  switch (call.name) {
    case "listxattr": {
      const names = bytesFrom((buffer, size) => listxattr(call.path, buffer, size));
      return names instanceof Failure ? names : names.toString().split("\0").slice(0, -1);
    }
    case "getxattr":
      return bytesFrom((buffer, size) => getxattr(call.path, call.attribute, buffer, size));
    case "fsetxattr":
      return failureOf(fsetxattr(call.fd, call.attribute, call.bytes, call.bytes.length, 0));
    case "fremovexattr":
      return failureOf(fremovexattr(call.fd, call.attribute));
  }
}

type Copy = Call<"copyAcl">;
type Copied = Failure | undefined;

const outputOf = (ended: Ended): string | null =>
  ended instanceof Failure || ended.status !== 0 ? null : Buffer.from(ended.stdout).toString();

/** How a tool reaches the new file, which is its descriptor 3. */
const NEW_FILE = "/proc/self/fd/3";

/**
 * The tools that can show that two files have no ACL, with what they print for one. BusyBox's `ls` never marks an ACL,
 * so we give an option that it refuses. The system's own comes first, since a PATH may put any `ls` ahead.
 */
const LOOKERS: readonly (readonly [command: string, option: string, mark: RegExp])[] = [
  ["/bin/ls", "--author", /^.{10}\+/m],
  ["ls", "--author", /^.{10}\+/m],
  ["getfacl", "--skip-base", /\S/],
];

/** Null if nothing here can tell. */
function* eitherHasAcl({ path, fd }: Copy): Work<boolean | null> {
  if (addon()) return [path, `/proc/self/fd/${fd}`].some((one) => !failureOf(getxattr(one, ACL, null, 0)));
  for (const [command, option, mark] of LOOKERS) {
    const args = [...(command === "getfacl" ? [] : ["-dlnLq"]), option, "--", path, NEW_FILE];
    const output = outputOf(yield* tool(command, args, fd));
    if (output !== null) return mark.test(output);
  }
  return null;
}

function* copyOnLinux(call: Copy): Work<Copied> {
  const { path, fd, mode } = call;
  // The group's bits are an ACL's mask, and without any the kernel does not consult it.
  if ((mode & 0o070) === 0) return undefined;
  const found = yield* eitherHasAcl(call);
  if (found === false) return undefined;
  const [old, fresh] = [fs.statSync(path), fs.fstatSync(fd)];
  // `cp` brings the old mode along, so it serves only a file that is to be just as open, to the same group.
  if (found === null || old.gid !== fresh.gid || (old.mode & 0o077) !== (mode & 0o077)) return CANNOT;
  const copied = yield* tool("cp", ["--attributes-only", "--preserve=mode", "--", path, NEW_FILE], fd);
  return outputOf(copied) === null ? CANNOT : undefined;
}

/** For where we can only look. `describe` puts the ACL of a path into words, or gives null. */
function* requireSame({ path, fd }: Copy, describe: (path: string) => Work<string | null>): Work<Copied> {
  const old = yield* describe(path);
  return old !== null && old === (yield* describe(pathOf(fd))) ? undefined : CANNOT;
}

const [ACL_TYPE_EXTENDED, COPYFILE_XATTR] = [0x100, 4];
const aclGetFile = bind("uintptr_t acl_get_file(const char *, int)");
const aclInit = bind("uintptr_t acl_init(int)");
const aclSetFd = bind("int acl_set_fd_np(int, uintptr_t, int)");
const aclFree = bind("int acl_free(uintptr_t)");
const copyfile = bind("int copyfile(const char *, const char *, void *, uint32_t)");

function* describeOnMacos(path: string): Work<string | null> {
  // Each entry follows the file's own line, after its number.
  return outputOf(yield* tool("/bin/ls", ["-dlneq", "--", path]))?.replace(/^.*/, "") ?? null;
}

function* copyOnMacos(call: Copy): Work<Copied> {
  const koffi = addon();
  if (!koffi) return yield* requireSame(call, describeOnMacos);
  // Like any attribute that the writer may not set, one that cannot be copied is left out.
  copyfile(call.path, pathOf(call.fd), null, COPYFILE_XATTR);
  const found = aclGetFile(call.path, ACL_TYPE_EXTENDED);
  const { ENOENT, ENOTSUP, EOPNOTSUPP } = builtin("node:os").constants.errno;
  // ENOENT: it has none, so an empty one must take the place of what the new file has inherited.
  if (!found && koffi.errno() !== ENOENT) return [ENOTSUP, EOPNOTSUPP].includes(koffi.errno()) ? undefined : CANNOT;
  const acl = found || aclInit(0);
  if (acl instanceof Failure) return acl;
  const failure = failureOf(aclSetFd(call.fd, acl, ACL_TYPE_EXTENDED));
  aclFree(acl);
  return !found && /NOTSUP/.test(failure?.errno ?? "") ? undefined : failure;
}

const DACL = 4;
const [AUTO_INHERIT_REQ, AUTO_INHERITED] = [0x100, 0x400];
const getFileSecurity = bind(
  "int __stdcall GetFileSecurityW(str16, uint32_t, void *, uint32_t, void *)",
  "advapi32.dll",
);
const setFileSecurity = bind("int __stdcall SetFileSecurityW(str16, uint32_t, void *)", "advapi32.dll");

/** The first entry follows the path, and the others are indented as far. */
function* describeOnWindows(path: string): Work<string | null> {
  const ended = yield* tool(join(process.env["SystemRoot"] ?? "C:\\Windows", "System32", "icacls.exe"), [path]);
  // Only an edition of Windows that is stripped of its tools lacks it.
  if (ended instanceof Failure && ended.errno === "ENOENT") return "";
  const output = ended instanceof Failure || ended.status !== 0 ? null : Buffer.from(ended.stdout).toString("latin1");
  const [first = "", ...others] = output?.split(/\r?\n/) ?? [];
  const indent = /^ +/.exec(others[0] ?? "")?.[0].length ?? path.length;
  return output && [first.slice(indent), ...others].map((line) => line.trim()).join("\n");
}

function* copyOnWindows(call: Copy): Work<Copied> {
  if (!addon()) return yield* requireSame(call, describeOnWindows);
  const [from, to] = [call.path, pathOf(call.fd)].map(builtin("node:path").toNamespacedPath);
  const descriptor = Buffer.alloc(VALUE_LIMIT_BYTES);
  const got = getFileSecurity(from, DACL, descriptor, descriptor.length, new Uint32Array(1));
  // FAT has no ACLs, which the tool can show.
  if (got === 0 || got instanceof Failure) return yield* requireSame(call, describeOnWindows);
  // Otherwise the copy would stop following later changes to its folder's rules.
  const control = descriptor.readUInt16LE(2);
  if (control & AUTO_INHERITED) descriptor.writeUInt16LE(control | AUTO_INHERIT_REQ, 2);
  const set = setFileSecurity(to, DACL, descriptor);
  return set === 0 || set instanceof Failure ? yield* requireSame(call, describeOnWindows) : undefined;
}

export function* copyAcl(call: Copy): Work<Copied> {
  // The operator's word that no file here has an ACL, for a system with no means to tell.
  if (process.env["HOLDFAST_ACL"] === "0") return undefined;
  const failure = yield* (IS_WINDOWS ? copyOnWindows : process.platform === "darwin" ? copyOnMacos : copyOnLinux)(call);
  // A tool fails in the same way when the file has just been removed.
  if (failure) fs.statSync(call.path);
  return failure;
}
