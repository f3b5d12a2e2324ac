/** Files that are mapped shared and writable. A store makes no system call, so they are compared after each step. */
import fs from "node:fs";
import { descriptorInfo } from "./proc.js";
import type { Request } from "./request.js";
import { inodeOf } from "./targets.js";

const PAGE_BYTES = 4096;

/** What changed within one page. */
export interface Store {
  readonly inode: string;
  readonly from: number;
  readonly bytes: string;
}

export class Mappings {
  readonly paths = new Set<string>();
  /** By inode. Our own descriptor outlives the program's, and the file's name. */
  readonly #files = new Map<string, { readonly fd: number; content: Buffer }>();

  /** Follows a call that has succeeded, while its thread is still held. `rewritten` is the inode that it changed. */
  follow(tid: number, { effect, fd, targets: [file] }: Request, rewritten: string | undefined): void {
    const known = rewritten === undefined ? undefined : this.#files.get(rewritten);
    if (known) known.content = contentOf(known.fd);
    if (effect !== "map" || !file?.stats || !(descriptorInfo(tid, fd).flags & fs.constants.O_RDWR)) return;
    if (this.#files.has(inodeOf(file.stats))) return;
    const own = fs.openSync(file.via, "r");
    this.#files.set(inodeOf(file.stats), { fd: own, content: contentOf(own) });
    this.paths.add(file.path ?? "");
  }

  /** What has been stored since the last time. */
  stores(): Store[] {
    return [...this.#files].flatMap(([inode, file]) => {
      const [before, now] = [file.content, contentOf(file.fd)];
      file.content = now;
      const stores: Store[] = [];
      for (let page = 0; page < now.length; page += PAGE_BYTES) {
        let [from, to] = [page, Math.min(page + PAGE_BYTES, now.length)];
        if (now.subarray(from, to).equals(before.subarray(from, to))) continue;
        while (now[from] === before[from]) from++;
        while (now[to - 1] === before[to - 1]) to--;
        stores.push({ inode, from, bytes: now.toString("latin1", from, to) });
      }
      return stores;
    });
  }

  close(): void {
    for (const { fd } of this.#files.values()) fs.closeSync(fd);
    this.#files.clear();
  }
}

const contentOf = (fd: number): Buffer => fs.readFileSync(`/proc/self/fd/${fd}`);
