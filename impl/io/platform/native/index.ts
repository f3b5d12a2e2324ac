/**
 * All that needs the addon. A user's bundle gets `from-package.ts` in place of this file, and loads these calls from
 * an installed holdfast as `holdfast/native-v1`. Change that version whenever {@link Native} changes.
 */
import { addon, isAddonLoaded } from "../addon.js";
import { flock, getxattr, fremovexattr, fsetxattr, renameWithFlag } from "./libc.js";
import { Place } from "./line.js";

const CALLS = { flock, getxattr, fremovexattr, fsetxattr, renameWithFlag, Place };

export type Native = typeof CALLS;

/** Null without the addon. With `ifLoaded`, also null if it has not been loaded yet. */
export const native = (ifLoaded = false): Native | null => ((ifLoaded ? isAddonLoaded() : addon()) ? CALLS : null);
