/** Folders on an overlay, as a container has them. */
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";

/** Makes a new folder on an overlay. What `fill` puts into the folder that it is given lies in the lower layer. */
export type Overlay = (fill?: (folder: string) => void) => string;

export const NO_OVERLAY = "The rows for an overlay are left out: run as root to mount one, or give --overlay.";

/** For an overlay that is mounted already. Its lower layer is out of reach, so all goes into the upper one. */
export const givenOverlay =
  (root: string): Overlay =>
  (fill) => {
    const folder = mkdtempSync(`${root}/`);
    fill?.(folder);
    return folder;
  };

/** Mounts an overlay for each folder, with its layers in `root`. It has no `overlay` if this user cannot mount one. */
export function mountedOverlays(root: string): { overlay: Overlay | undefined; unmount: () => void } {
  const mounted: string[] = [];
  const overlay: Overlay = (fill) => {
    const top = mkdtempSync(`${root}/`);
    for (const name of ["lower/folder", "upper", "work", "merged"]) mkdirSync(join(top, name), { recursive: true });
    fill?.(join(top, "lower/folder"));
    const [layers, merged] = [`lowerdir=${top}/lower,upperdir=${top}/upper,workdir=${top}/work`, join(top, "merged")];
    const { status, stderr } = spawnSync("mount", ["-t", "overlay", "overlay", "-o", layers, merged]);
    if (status !== 0) throw new Error(`cannot mount an overlay on ${merged}: ${String(stderr)}`);
    mounted.push(merged);
    return join(merged, "folder");
  };
  const unmount = (): void => mounted.splice(0).forEach((path) => spawnSync("umount", ["--lazy", path]));
  try {
    overlay();
    return { overlay, unmount };
  } catch {
    return { overlay: undefined, unmount };
  }
}
