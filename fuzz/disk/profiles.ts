/** The systems that the in-memory disk can stand for. docs/disk-model.md describes each. */
export const DISK_PROFILES = ["weakest", "ordered", "windows"] as const;

export type DiskProfile = (typeof DISK_PROFILES)[number];

export interface DiskOptions {
  /** The default is `weakest`. */
  readonly profile?: DiskProfile | undefined;
  /** With more states than this at one moment, a power cut tries representative ones, and no more than this. */
  readonly cutLimit?: number | undefined;
  /** False leaves the virus scanner out of `windows`. */
  readonly scanner?: boolean | undefined;
}

/** Of each kind of representative state, how many were tried and how many there are. */
export interface Tried {
  readonly prefixes: readonly [tried: number, of: number];
  readonly singles: readonly [tried: number, of: number];
  readonly pairs: readonly [tried: number, of: number];
  readonly samples: number;
}
