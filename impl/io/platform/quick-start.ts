import type { Addon } from "./addon.js";

/**
 * Quicker ways to two things that are slow to load. Only the commands that hooks run on every prompt set them. Each
 * gives null where it does not work, and the usual way then takes over.
 */
export const quickStart: {
  addon?: () => Addon | null;
  sha256?: (bytes: Uint8Array) => string | null;
} = {};
