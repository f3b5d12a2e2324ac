/** The back ends: what answers a protocol's calls on each kind of installation. The checker runs a suite on each. */
import type { CallName, Capability, Errno } from "./syscalls.js";

export interface BackEnd {
  readonly description: string;
  /** The answers to the call `can`. */
  readonly can: Readonly<Record<Capability, boolean>>;
  /** The calls that always fail, each with its errno. */
  readonly lacks: Readonly<Partial<Record<CallName, Errno>>>;
}

/** What every POSIX system can do, and Windows cannot. The other capabilities need the addon. */
export const POSIX_CAPABILITIES: readonly Capability[] = [
  "symlinks",
  "permissions",
  "anyName",
  "inheritedLocks",
  "replaceOpenFiles",
];

function answers(posix: boolean, addon: boolean): BackEnd["can"] {
  const shared = Object.fromEntries(POSIX_CAPABILITIES.map((capability) => [capability, posix]));
  return { ...shared, exchange: addon, attributes: addon } as BackEnd["can"];
}

export const BACK_ENDS = {
  addon: {
    description: "Linux or macOS, with koffi",
    can: /* @__PURE__ */ answers(true, true),
    lacks: {},
  },
  "no-addon": {
    description: "Linux or macOS, without koffi",
    can: /* @__PURE__ */ answers(true, false),
    lacks: { exchange: "EINVAL", renameNoReplace: "EINVAL", fsetxattr: "ENOSYS" },
  },
  windows: {
    description: "Windows",
    can: /* @__PURE__ */ answers(false, false),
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
