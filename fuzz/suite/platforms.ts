/**
 * Runs a suite's starts on other back ends and disks. The start `pending @ windows` is `pending`, moved to that
 * platform. It is an ordinary name from then on, so searches, shrinking and traces need to know nothing of platforms.
 */
import { BACK_ENDS, type BackEndName } from "../../spec/back-ends.js";
import { DISK_PROFILES, type DiskProfile } from "../disk/profiles.js";

/** A back end, a disk, or `windows`, which is both. */
export type Platform = BackEndName | DiskProfile;

export interface Placement {
  /** The default is `addon`, or `windows` on that disk. */
  readonly backEnd?: BackEndName;
  /** The system that the simulated disk stands for. The default is `weakest`, or `windows` with that back end. */
  readonly disk?: DiskProfile;
}

const SEPARATOR = " @ ";

export const onPlatform = (start: string, platform: Platform): string => start + SEPARATOR + platform;

/** The name of the start from which a race runs. */
export function startNameOf({ start, backEnd, disk }: Placement & { readonly start: string }): string {
  return [...new Set([backEnd, disk])].reduce<string>((name, one) => (one ? onPlatform(name, one) : name), start);
}

/** Undoes {@link onPlatform}. Null if `name` does not end in a platform. */
export function splitPlatform(name: string): { base: string; platform: Platform; placement: Placement } | null {
  const at = name.lastIndexOf(SEPARATOR);
  const platform = name.slice(at + SEPARATOR.length);
  const placement = {
    ...(Object.hasOwn(BACK_ENDS, platform) && { backEnd: platform as BackEndName }),
    ...(DISK_PROFILES.includes(platform as DiskProfile) && { disk: platform as DiskProfile }),
  };
  if (at === -1 || Object.keys(placement).length === 0) return null;
  return { base: name.slice(0, at), platform: platform as Platform, placement };
}
