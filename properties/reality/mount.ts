/** A filesystem on a loop-mounted image, whose power can be cut for real. */
import { spawnSync } from "node:child_process";
import { mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HoldfastError } from "../../impl/sys/errors.js";

/** XFS refuses to be smaller than 300 MB. The image is sparse. */
const IMAGE_BYTES = 320 * 1024 * 1024;

/** Any program that looks at all mounts, such as `df`, keeps ours busy for a moment. */
const UNMOUNT_ATTEMPTS = 20;

export const FILESYSTEMS = { ext4: "e2fsprogs", xfs: "xfsprogs", btrfs: "btrfs-progs" } as const;
export type Filesystem = keyof typeof FILESYSTEMS;

export const cannotRun = (reason: string): HoldfastError => new HoldfastError("unsupported", reason);

function system(command: string, args: readonly string[], debianPackage = "util-linux"): void {
  const { error, status, stderr } = spawnSync(command, args, { encoding: "utf8" });
  if (error) throw cannotRun(`${command} does not start: install ${debianPackage}`);
  // xfs_io reports a refused shutdown and still exits 0.
  if (status !== 0 || (command === "xfs_io" && stderr !== "")) throw cannotRun(`${command} failed: ${stderr.trim()}`);
}

export class Mount {
  readonly path: string;
  readonly #image: string;
  #mounted = false;

  /** Makes the image inside `scratch`, and does not mount it yet. */
  constructor(filesystem: Filesystem, scratch: string) {
    this.path = join(scratch, filesystem);
    this.#image = `${this.path}.img`;
    mkdirSync(this.path);
    writeFileSync(this.#image, "");
    truncateSync(this.#image, IMAGE_BYTES);
    // An image this small would get 1 KiB blocks from ext4, which a real disk does not.
    const blockSize = filesystem === "ext4" ? ["-b", "4096"] : [];
    system(`mkfs.${filesystem}`, ["-q", ...blockSize, this.#image], FILESYSTEMS[filesystem]);
  }

  mount(): void {
    system("mount", ["-o", "loop", this.#image, this.path]);
    this.#mounted = true;
  }

  /** This frees the loop device too. */
  unmount(): void {
    for (let left = UNMOUNT_ATTEMPTS - 1; this.#mounted; left--) {
      try {
        system("umount", [this.path]);
        this.#mounted = false;
      } catch (error) {
        if (left === 0) throw error;
        spawnSync("sleep", ["0.1"]);
      }
    }
  }

  sync(): void {
    system("sync", ["--file-system", this.path], "coreutils");
  }

  /** Drops all that is unsynced. With `keepJournal`, names survive and data does not, which is the harder case. */
  cut(keepJournal: boolean): void {
    system("xfs_io", ["-x", "-c", keepJournal ? "shutdown -f" : "shutdown", this.path], "xfsprogs");
    this.unmount();
    this.mount();
  }
}
