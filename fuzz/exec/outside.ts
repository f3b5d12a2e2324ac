/** Watches writes to files outside the scratch folder, since a program may later move such a file in. */
import fs from "node:fs";
import { FORMS } from "./calls.js";
import type { Entry } from "./linux.js";
import { descriptorInfo, linkOf, orElse } from "./proc.js";
import { isDurable } from "./request.js";
import { inodeOf, stat } from "./targets.js";

export class Outside {
  /** For each file that has unsynced writes, what it held before them. */
  readonly #durable = new Map<string, string>();
  readonly #aside: string;
  readonly #device: bigint | undefined;

  /** `aside` is the checker's own folder beside the root, where the actors' output goes. */
  constructor(aside: string) {
    this.#aside = aside;
    this.#device = stat(aside)?.dev;
  }

  /** Undefined for a file that is all on the disk. */
  durableContent(stats: fs.BigIntStats): string | undefined {
    return this.#durable.get(inodeOf(stats));
  }

  /** Takes note of a call that is about to be made and is not a step. True if it writes to a file. */
  note(tid: number, { name, args }: Entry): boolean {
    const [, effect, ...operands] = (name && FORMS[name]) ?? [];
    const operand = operands.at(-1);
    if (effect === "syncAll") this.syncAll();
    if ((effect !== "write" && effect !== "resize" && effect !== "sync") || !operand || !("fd" in operand))
      return false;
    const fd = Number(args[operand.fd]);
    const via = `/proc/${tid}/fd/${fd}`;
    const stats = stat(via);
    if (!stats?.isFile() || linkOf(tid, `fd/${fd}`).startsWith(this.#aside)) return false;
    const inode = inodeOf(stats);
    if (effect === "sync") this.#durable.delete(inode);
    // A file on another device can only be copied in.
    else if (stats.dev === this.#device && !this.#durable.has(inode)) {
      const durable = isDurable(descriptorInfo(tid, fd).flags, name === "pwritev2" ? Number(args[5]) : 0);
      if (!durable)
        this.#durable.set(
          inode,
          orElse("", () => fs.readFileSync(via, "latin1")),
        );
    }
    return effect !== "sync";
  }

  syncAll(): void {
    this.#durable.clear();
  }
}
