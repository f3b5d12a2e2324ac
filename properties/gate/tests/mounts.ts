import { mkdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { run, scratch } from "../../tests/support/index.js";

/** An empty exFAT filesystem, which ignores letter case and has no exchange. It is unmounted when the test ends. */
export function caseless(skip) {
  const folder = scratch({ image: "" });
  const [image, mount] = [join(folder, "image"), join(folder, "mount")];
  truncateSync(image, 16 * 1024 * 1024);
  mkdirSync(mount);
  const mounted =
    run("mkfs.exfat", [image]).status === 0 &&
    run("mount", ["-t", "exfat-fuse", "-o", "loop", image, mount]).status === 0;
  if (!mounted) skip("it needs root, exfatprogs and exfat-fuse");
  onTestFinished(() => void run("umount", [mount]));
  return mount;
}
