/** The open files of all actors. Every value is immutable, so a copy of the disk shares them. */
import { Digest, inodeDigest, labelDigest } from "./tree-key.js";
import type { Tree } from "./tree.js";

export interface Descriptor {
  readonly actor: number;
  readonly fd: number;
  readonly inode: string;
  readonly flags: number;
  readonly offset: number;
  readonly locked: boolean;
}

const FIRST_FD = 3;

export class Descriptors {
  static readonly NONE = new Descriptors([]);
  readonly #all: readonly Descriptor[];

  private constructor(all: readonly Descriptor[]) {
    this.#all = all;
  }

  /** Everyone's, if no actor is given. */
  of(actor?: number): readonly Descriptor[] {
    return actor === undefined ? this.#all : this.#all.filter((descriptor) => descriptor.actor === actor);
  }

  find(actor: number, fd: number): Descriptor | undefined {
    return this.#all.find((descriptor) => descriptor.actor === actor && descriptor.fd === fd);
  }

  /** Whether another descriptor holds the lock of this one's file. */
  isLocked(actor: number, fd: number): boolean {
    const own = this.find(actor, fd);
    return this.#all.some((other) => other.locked && other !== own && other.inode === own?.inode);
  }

  nextFd(actor: number): number {
    let fd = FIRST_FD;
    while (this.find(actor, fd)) fd++;
    return fd;
  }

  with(descriptor: Descriptor): Descriptors {
    const { actor, fd } = descriptor;
    return new Descriptors([...this.#all.filter((other) => other.actor !== actor || other.fd !== fd), descriptor]);
  }

  without(descriptor: Descriptor): Descriptors {
    return new Descriptors(this.#all.filter((other) => other !== descriptor));
  }

  /** It covers their files too, since those may have no name any more. */
  key(tree: Tree): string {
    const sum = new Digest();
    for (const { actor, fd, inode, flags, offset, locked } of this.#all) {
      sum.add(inodeDigest(tree.get(inode)), labelDigest(`${actor} ${fd} ${inode} ${flags} ${offset} ${locked}`));
    }
    return sum.toString();
  }
}
