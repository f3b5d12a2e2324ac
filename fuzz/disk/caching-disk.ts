/**
 * The in-memory disk for a search, which meets each state of the disk many times over, with the actors at other
 * places. Equal disks are one node, and a node works out what each call does to it only once.
 */
import { UsageError } from "../base/errors.js";
import { attached, remembered } from "../base/remembered.js";
import type { CutState } from "./crash-states.js";
import type { DiskCall } from "./disk-call.js";
import { toContent, type CopyableDisk, type Snapshot, type View } from "./disk.js";
import type { MemoryDisk } from "./memory-disk.js";
import type { Tried } from "./profiles.js";
import { Digest } from "./tree-key.js";

interface Node {
  /** Never changed. */
  readonly disk: MemoryDisk;
  readonly key: string;
  digest: Digest | undefined;
  readonly edges: Map<string | number, Edge>;
  /** By actor, its last call here and then the edge. A search mostly makes the very same call again. */
  readonly latest: (DiskCall | Edge)[];
}

interface Edge {
  readonly node: Node;
  readonly reply: unknown;
}

/** A node takes some kilobytes. The search goes depth first, so it seldom wants an old one again. */
const NODE_LIMIT = 100_000;

const digestOf = (node: Node): Digest => (node.digest ??= Digest.of(node.key));

const numbered = attached<DiskCall, { readonly graph: Graph; readonly number: number }>();

class Graph {
  readonly #nodes = new Map<string, Node>();
  readonly #callNumbers = new Map<string, number>();

  nodeOf(disk: MemoryDisk): Node {
    if (this.#nodes.size === NODE_LIMIT) {
      for (const { edges, latest } of this.#nodes.values()) {
        edges.clear();
        latest.length = 0;
      }
      this.#nodes.clear();
    }
    return remembered(this.#nodes, disk.exactKey(), () => ({
      disk,
      key: disk.key(),
      digest: undefined,
      edges: new Map(),
      latest: [],
    }));
  }

  /** `cause` must determine what `change` does. */
  follow(from: Node, cause: string | number, change: (disk: MemoryDisk) => unknown): Edge {
    let edge = from.edges.get(cause);
    if (edge === undefined) {
      const disk = from.disk.copy();
      const reply = change(disk);
      edge = { node: disk.isUnchangedCopyOf(from.disk) ? from : this.nodeOf(disk), reply };
      from.edges.set(cause, edge);
    }
    return edge;
  }

  numberOf(call: DiskCall): number {
    const known = numbered.get(call);
    if (known?.graph === this) return known.number;
    const text = JSON.stringify("bytes" in call ? { ...call, bytes: toContent(call.bytes) } : call);
    const number = remembered(this.#callNumbers, text, () => this.#callNumbers.size);
    numbered.set(call, { graph: this, number });
    return number;
  }
}

/** Room for the actors' numbers beside a call's. */
const ACTOR_LIMIT = 64;

export class CachingDisk implements CopyableDisk {
  readonly #graph: Graph;
  #node: Node;

  private constructor(graph: Graph, node: Node) {
    this.#graph = graph;
    this.#node = node;
  }

  static from(disk: MemoryDisk): CachingDisk {
    const graph = new Graph();
    return new CachingDisk(graph, graph.nodeOf(disk));
  }

  get root(): string {
    return this.#node.disk.root;
  }

  copy(): CachingDisk {
    return new CachingDisk(this.#graph, this.#node);
  }

  key(): string {
    return this.#node.key;
  }

  digest(): Digest {
    return digestOf(this.#node);
  }

  /** Equal for two disks only if a power cut could leave the same states. */
  cutDigest(): Digest {
    return digestOf(this.#closed());
  }

  perform(actor: number, call: DiskCall): unknown {
    if (actor >= ACTOR_LIMIT) throw new UsageError(`a run can have at most ${ACTOR_LIMIT} actors`);
    const { latest } = this.#node;
    if (latest[2 * actor] !== call) {
      const cause = this.#graph.numberOf(call) * ACTOR_LIMIT + actor;
      latest[2 * actor + 1] = this.#graph.follow(this.#node, cause, (disk) => disk.perform(actor, call));
      latest[2 * actor] = call;
    }
    const { node, reply } = latest[2 * actor + 1] as Edge;
    this.#node = node;
    return reply;
  }

  failSync(actor: number, fd: number): void {
    this.#follow(`fail ${actor} ${fd}`, (disk) => disk.failSync(actor, fd));
  }

  closeAll(actor: number): void {
    this.#follow(`close ${actor}`, (disk) => disk.closeAll(actor));
  }

  setClock(ms: number): void {
    this.#follow(`clock ${ms}`, (disk) => disk.setClock(ms));
  }

  syncAll(): void {
    this.#follow("sync", (disk) => disk.syncAll());
  }

  stopTracking(): void {
    this.#follow("stop", (disk) => disk.stopTracking());
  }

  cutCount(): number {
    return this.#closed().disk.cutCount();
  }

  /** What {@link cut} would leave. */
  cuts(): readonly CutState[] {
    return this.#closed().disk.cuts();
  }

  get cutsTruncated(): boolean {
    return this.#closed().disk.cutsTruncated;
  }

  get cutsTried(): Tried | null {
    return this.#closed().disk.cutsTried;
  }

  cut(choice: number): readonly string[] {
    // Calls are numbered from zero up, and so these from there down.
    this.#node = this.#closed();
    return this.#follow(-1 - choice, (disk) => disk.cut(choice)) as readonly string[];
  }

  isLocked(actor: number, fd: number): boolean {
    return this.#node.disk.isLocked(actor, fd);
  }

  openCount(actor: number): number {
    return this.#node.disk.openCount(actor);
  }

  text(path: string): string | null {
    return this.#node.disk.text(path);
  }

  watched<T>(watch: (view: View) => T): T {
    return this.#follow("watch", watch) as T;
  }

  snapshot(): Snapshot {
    return this.#follow("snapshot", (disk) => disk.snapshot()) as Snapshot;
  }

  #follow(cause: string | number, change: (disk: MemoryDisk) => unknown): unknown {
    const { node, reply } = this.#graph.follow(this.#node, cause, change);
    this.#node = node;
    return reply;
  }

  /** What a power cut leaves does not depend on what was open. */
  #closed(): Node {
    return this.#graph.follow(this.#node, "close", (disk) => disk.closeAll()).node;
  }
}
