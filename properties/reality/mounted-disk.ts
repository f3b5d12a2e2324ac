import { fingerprint } from "../../fuzz/disk/disk.js";
import { RealDisk } from "../../fuzz/disk/real-disk.js";
import { describeFiles } from "../../fuzz/report/trace.js";
import type { Mount } from "./mount.js";

/** The two ways to cut, by a power cut's `choice`. */
export const CUTS = ["with its journal lost", "with its journal kept"] as const;

/** A real folder whose power cuts are real. The shadow only says whether the disk model allows what they leave. */
export class MountedDisk extends RealDisk {
  /** What a cut left, if the disk model has no such state. */
  unforeseen: Record<string, string> | null = null;
  readonly #mount: Mount;

  constructor(root: string, shadowed: boolean, mount: Mount) {
    super(root, shadowed);
    this.#mount = mount;
  }

  override syncAll(): void {
    super.syncAll();
    this.#mount.sync();
  }

  override cutCount(): number {
    return CUTS.length;
  }

  override cut(choice: number): readonly string[] {
    this.closeAll();
    this.#mount.cut(choice === 1);
    const left = this.snapshot();
    if (this.shadow === undefined) return ["whatever was unsynced"];
    const foreseen = this.shadow.cuts().find(({ snapshot }) => fingerprint(snapshot) === fingerprint(left));
    if (foreseen === undefined) this.unforeseen = describeFiles(left);
    this.shadow.load(left);
    return foreseen?.lost ?? ["something that the disk model does not allow"];
  }
}
