/** The calls that Node lacks, made through koffi. It loads on first use, since that takes several milliseconds. */
import { createRequire } from "node:module";
import { getSystemErrorName } from "node:util";
import type Koffi from "koffi";
import { Failure, type Errno } from "../../spec/syscalls.js";
import { HoldfastError } from "./errors.js";

const LOCK_EX_NB = 2 | 4;
const AT_FDCWD = -100;
/** musl has no wrapper for renameat2, so we call it by number. */
const RENAMEAT2: Readonly<Record<string, number>> = {
  x64: 316,
  arm64: 276,
  riscv64: 276,
  loong64: 276,
  ia32: 353,
  arm: 382,
  ppc64: 357,
};
const RENAME_FLAGS = {
  linux: { renameNoReplace: 1, exchange: 2 },
  darwin: { renameNoReplace: 4, exchange: 2 },
} as const;

type RenameKind = "renameNoReplace" | "exchange";
type Native = ReturnType<ReturnType<typeof Koffi.load>["func"]>;

interface Libc {
  readonly errno: () => number;
  readonly flock: Native;
  readonly rename: Native;
  readonly renameArgs: (kind: RenameKind, path: string, to: string) => unknown[];
}

let loaded: Libc | undefined;

export function requireSupportedSystem(): void {
  if (process.platform === "linux" || process.platform === "darwin") return;
  const advice = process.platform === "win32" ? " On Windows, run it inside WSL." : "";
  throw new HoldfastError("unsupported", `holdfast needs Linux or macOS, and this is ${process.platform}.${advice}`);
}

function load(): Libc {
  let koffi: typeof Koffi;
  try {
    koffi = createRequire(import.meta.url)("koffi") as typeof Koffi;
  } catch (cause) {
    throw new HoldfastError("unsupported", "the koffi package, which makes flock, does not load: reinstall it", {
      cause,
    });
  }
  const library = koffi.load(null);
  const shared = { errno: () => koffi.errno(), flock: library.func("int flock(int, int)") };
  if (process.platform === "darwin") {
    return {
      ...shared,
      rename: library.func("int renamex_np(const char *, const char *, unsigned int)"),
      renameArgs: (kind, path, to) => [path, to, RENAME_FLAGS.darwin[kind]],
    };
  }
  // An invalid number gives ENOSYS, which callers treat as a filesystem without the call.
  const number = RENAMEAT2[process.arch] ?? -1;
  return {
    ...shared,
    rename: library.func("long syscall(long, long, const char *, long, const char *, long)"),
    renameArgs: (kind, path, to) => [number, AT_FDCWD, path, AT_FDCWD, to, RENAME_FLAGS.linux[kind]],
  };
}

const libc = (): Libc => (loaded ??= load());
const lastErrno = (): Errno => getSystemErrorName(-libc().errno()) as Errno;

/** Never blocks, so the asynchronous driver calls it too. */
export function tryFlock(fd: number): boolean | Failure {
  if (libc().flock(fd, LOCK_EX_NB) === 0) return true;
  const errno = lastErrno();
  return errno === "EAGAIN" ? false : new Failure(errno);
}

function renameReply(status: unknown): Failure | undefined {
  if (status === 0) return undefined;
  const errno = lastErrno();
  // Old kernels, sandboxes and macOS each have their own word for "cannot".
  return new Failure(errno === "ENOSYS" || errno === "ENOTSUP" ? "EINVAL" : errno);
}

export function renameSync(kind: RenameKind, path: string, to: string): Failure | undefined {
  return renameReply(libc().rename(...libc().renameArgs(kind, path, to)));
}

export function rename(kind: RenameKind, path: string, to: string): Promise<Failure | undefined> {
  return new Promise((resolve, reject) => {
    libc().rename.async(...libc().renameArgs(kind, path, to), (error: unknown, status: unknown) => {
      if (error) reject(error);
      else resolve(renameReply(status));
    });
  });
}
