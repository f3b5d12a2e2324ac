/** The back ends: what answers a protocol's calls on each kind of installation. The checker runs a suite on each. */
import type { CallName, Capability, Errno } from "./syscalls.js";

export interface BackEnd {
  readonly description: string;
  /** The answers to the call `can`. */
  readonly can: Readonly<Record<Capability, boolean>>;
  /** The calls that always fail, each with its errno. */
  readonly lacks: Readonly<Partial<Record<CallName, Errno>>>;
}

const POSIX = { symlinks: true, permissions: true, anyName: true, inheritedLocks: true, replaceOpenFiles: true };

export const BACK_ENDS = {
  addon: {
    description: "Linux or macOS, with koffi",
    can: { ...POSIX, exchange: true, attributes: true },
    lacks: {},
  },
  "no-addon": {
    description: "Linux or macOS, without koffi",
    can: { ...POSIX, exchange: false, attributes: false },
    lacks: { exchange: "EINVAL", renameNoReplace: "EINVAL", fsetxattr: "ENOSYS" },
  },
  windows: {
    description: "Windows",
    can: {
      exchange: false,
      symlinks: false,
      attributes: false,
      permissions: false,
      anyName: false,
      inheritedLocks: false,
      replaceOpenFiles: false,
    },
    lacks: {
      exchange: "EINVAL",
      renameNoReplace: "EINVAL",
      symlink: "EPERM",
      getxattr: "ENOTSUP",
      fsetxattr: "ENOTSUP",
      fremovexattr: "ENOTSUP",
    },
  },
} as const satisfies Record<string, BackEnd>;

export type BackEndName = keyof typeof BACK_ENDS;
