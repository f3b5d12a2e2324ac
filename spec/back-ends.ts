/** The back ends: what answers a protocol's calls on each kind of installation. The checker runs a suite on each. */
import { POSIX_CAPABILITIES, type CallName, type Capability, type Errno } from "./syscalls.js";

export interface BackEnd {
  readonly description: string;
  /** The answers to the call `can`. */
  readonly can: Readonly<Record<Capability, boolean>>;
  /** The calls that always fail, each with its errno. */
  readonly lacks: Readonly<Partial<Record<CallName, Errno>>>;
}

function answers(posix: boolean, addon: boolean): BackEnd["can"] {
  const shared = Object.fromEntries(POSIX_CAPABILITIES.map((capability) => [capability, posix]));
  return { ...shared, exchange: addon, attributes: addon } as BackEnd["can"];
}

export const BACK_ENDS = {
  addon: {
    description: "Linux or macOS, with koffi",
    can: answers(true, true),
    lacks: {},
  },
  "no-addon": {
    description: "Linux or macOS, without koffi",
    can: answers(true, false),
    lacks: { exchange: "EINVAL", renameNoReplace: "EINVAL", listxattr: "ENOSYS", fsetxattr: "ENOSYS" },
  },
  windows: {
    description: "Windows",
    can: answers(false, false),
    lacks: {
      exchange: "EINVAL",
      renameNoReplace: "EINVAL",
      symlink: "EPERM",
      listxattr: "ENOTSUP",
      getxattr: "ENOTSUP",
      fsetxattr: "ENOTSUP",
      fremovexattr: "ENOTSUP",
    },
  },
} as const satisfies Record<string, BackEnd>;

export type BackEndName = keyof typeof BACK_ENDS;
