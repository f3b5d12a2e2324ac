/** Watches writes to files outside the scratch folder, since a program may later move such a file in. */
import fs from "node:fs";
import { FORMS, type SyscallEffect } from "./calls.js";
import type { SyscallEntry } from "./linux.js";
import { descriptorInfo, linkOf, orElse, sharedMappingAt } from "./proc.js";
import { isDurable, MS_SYNC } from "./request.js";
import { inodeOf, stat } from "./targets.js";

const CHANGE_NAMES: readonly SyscallEffect[] = ["make", "remove", "link", "rename"];
const CHANGE_DATA: readonly SyscallEffect[] = ["write", "resize", "map"];

const contentOf = (via: string): string => orElse("", () => fs.readFileSync(via, "latin1"));

export class Outside {
  /** For each file that has unsynced writes, what it held before them. */
  readonly #durable = new Map<string, string>();
  readonly #mapped = new Set<string>();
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

  /** Takes note of a call that is about to be made outside the folder. True if it changes a file or a name. */
  note(tid: number, { name, args }: SyscallEntry): boolean {
    const [, effect, ...operands] = (name && FORMS[name]) ?? [];
    const operand = operands.at(-1);
    if (effect === "syncAll") this.syncAll();
    if (effect === undefined || operand === undefined) return false;
    if ("path" in operand) return CHANGE_NAMES.includes(effect);
    if ("address" in operand) {
      const path = Number(args[2]) & MS_SYNC ? sharedMappingAt(tid, args[operand.address] ?? 0n)?.path : undefined;
      if (path !== undefined) this.#sync(path);
      return false;
    }
    const fd = Number(args[operand.fd]);
    const via = `/proc/${tid}/fd/${fd}`;
    if (effect === "sync") this.#sync(via);
    const stats = CHANGE_DATA.includes(effect) ? stat(via) : undefined;
    if (!stats?.isFile() || linkOf(tid, `fd/${fd}`).startsWith(this.#aside)) return false;
    // A file on another device can only be copied in.
    if (stats.dev !== this.#device) return effect !== "map";
    const { flags } = descriptorInfo(tid, fd);
    if (effect === "map" && !(flags & fs.constants.O_RDWR)) return false;
    if (effect === "map") this.#mapped.add(inodeOf(stats));
    const durable = effect === "write" && isDurable(flags, name === "pwritev2" ? Number(args[5]) : 0);
    if (!durable && !this.#durable.has(inodeOf(stats))) this.#durable.set(inodeOf(stats), contentOf(via));
    return true;
  }

  #sync(via: string): void {
    const stats = stat(via);
    if (stats === undefined) return;
    // The next store to a mapping makes no call, so the content must be taken now.
    if (this.#mapped.has(inodeOf(stats))) this.#durable.set(inodeOf(stats), contentOf(via));
    else this.#durable.delete(inodeOf(stats));
  }

  syncAll(): void {
    this.#durable.clear();
  }
}
