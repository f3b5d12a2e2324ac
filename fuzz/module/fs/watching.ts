/**
 * `watch` and `watchFile`. Both look at the disk on a timer, and each look is a step. So a change is reported late, and
 * several together, as a busy system may do.
 */
import { EventEmitter, on } from "node:events";
import { posix } from "node:path";
import { Failure } from "../../../spec/syscalls.js";
import type { DiskStat, Versions } from "../../disk/disk-call.js";
import type { Timer } from "../clock.js";
import { perGuest, running } from "../guest.js";
import { encoded, optionsOf, pathOf, requireLive, wrongType, type Options } from "./arguments.js";
import { blocking, withCallback } from "./forms.js";
import { statsOf } from "./stats.js";
import { absolute, attempt, make, statOf, type FsWork } from "./system.js";

const WATCH_MS = 20;
const WATCH_FILE_MS = 5007;

type Listener = (...args: unknown[]) => void;

/** Calls `look` every `ms`, and gives each reply to `seen`. */
class Poller extends EventEmitter {
  #timer: Timer | undefined;
  #isReferenced = true;
  #isClosed = false;

  protected poll<T>(ms: number, look: () => FsWork<T>, seen: (reply: T) => void): void {
    const { clock } = running();
    const answered = (_: unknown, reply: T): void => {
      if (!this.#isClosed) seen(reply);
      if (!this.#isClosed) wait();
    };
    const fire = (): void => {
      if (this.#timer) clock.clear(this.#timer);
      withCallback([answered], look);
    };
    const wait = (): void => {
      const other = clock.nextTimer()?.call.until ?? Infinity;
      this.#timer = Object.assign(clock.set(fire, ms, true), { referenced: this.#isReferenced });
      // The clock makes a poller late. A deadline must not pass for that reason alone.
      if (other - 1 >= clock.now + ms) this.#timer.until = Math.min(this.#timer.until, other - 1);
    };
    wait();
  }

  protected get isClosed(): boolean {
    return this.#isClosed;
  }

  protected end(): void {
    this.#isClosed = true;
    if (this.#timer) running().clock.clear(this.#timer);
  }

  ref(referenced = true): this {
    this.#isReferenced = referenced;
    if (this.#timer) this.#timer.referenced = referenced;
    return this;
  }

  unref(): this {
    return this.ref(false);
  }
}

class FSWatcher extends Poller {
  #versions: Versions;

  constructor(path: string, options: Options) {
    super();
    const { recursive, persistent = true, signal } = options;
    const depth = recursive ? "all" : "names";
    const call = { name: "stat", path: absolute(path), versions: depth, text: `watch ${absolute(path)}` } as const;
    const first = blocking(make<DiskStat>({ ...call, path }, "watch"));
    this.#versions = first.versions ?? {};
    this.ref(Boolean(persistent));
    if (signal?.aborted) this.close();
    signal?.addEventListener("abort", () => this.close(), { once: true });
    // A path that is read from the real disk never changes.
    if (first.versions === undefined || this.isClosed) return;
    this.poll(
      WATCH_MS,
      () => attempt<DiskStat>(call),
      (reply) => {
        if (reply instanceof Failure && reply.errno !== "ENOENT") return;
        // As with inotify, a file is watched and not its name, so the watch ends with its replacement.
        const isGone = reply instanceof Failure || reply.inode !== first.inode;
        const tell = (event: string, name: string): void =>
          void (this.isClosed || this.emit("change", event, encoded(name || posix.basename(path), options)));
        const [before, now] = [this.#versions, isGone ? {} : (reply.versions ?? {})];
        this.#versions = now;
        for (const name of new Set([...Object.keys(before), ...Object.keys(now)])) {
          const [old, current] = [before[name], now[name]];
          if (old?.[0] !== current?.[0]) tell("rename", name);
          if (current?.[1] && old?.[1] !== current[1]) tell("change", name);
        }
      },
    );
  }

  close(): void {
    if (this.isClosed) return;
    this.end();
    running().ticks.push(() => this.emit("close"));
  }
}

export function watch(path: unknown, options?: unknown, listener = options): FSWatcher {
  const watcher = new FSWatcher(pathOf(path, "filename"), optionsOf(options));
  return typeof listener === "function" ? watcher.on("change", listener as Listener) : watcher;
}

export async function* watchEach(path: unknown, how?: unknown): AsyncGenerator<object> {
  const options = optionsOf(how);
  requireLive(options);
  const watcher = watch(path, options);
  try {
    for await (const [eventType, filename] of on(watcher, "change", { signal: options.signal }))
      yield { eventType, filename };
  } finally {
    watcher.close();
  }
}

const ABSENT: DiskStat = { kind: "other", inode: "0:0", size: 0, mode: 0, uid: 0, gid: 0, links: 0 };

/** libuv polls for this one too. It reports a file that is missing at the start, and then every difference. */
class StatWatcher extends Poller {
  constructor(path: string, options: Options) {
    super();
    const { interval = WATCH_FILE_MS, persistent = true } = options;
    let last: DiskStat | undefined;
    const seen = (reply: DiskStat | Failure): void => {
      const [before, now] = [last ?? ABSENT, reply instanceof Failure ? ABSENT : reply];
      const differs = last
        ? JSON.stringify({ ...last, atimeMs: 0 }) !== JSON.stringify({ ...now, atimeMs: 0 })
        : now === ABSENT;
      last = now;
      if (differs) this.emit("change", statsOf(now, options), statsOf(before, options));
    };
    this.ref(Boolean(persistent));
    withCallback([(_: unknown, reply: DiskStat | Failure) => this.isClosed || seen(reply)], () => statOf(path, true));
    this.poll(Math.max(1, Number(interval)), () => statOf(path, true), seen);
  }

  stop(): void {
    this.end();
    running().ticks.push(() => this.emit("stop"));
  }
}

const statWatchers = perGuest(() => new Map<string, StatWatcher>());
const watchedPath = (path: unknown): string => posix.resolve(absolute(pathOf(path, "filename")));

export function watchFile(given: unknown, options: unknown, listener = options): StatWatcher {
  const path = watchedPath(given);
  if (typeof listener !== "function") return wrongType("listener", "of type function", listener);
  const watcher = statWatchers().get(path) ?? new StatWatcher(path, optionsOf(options));
  statWatchers().set(path, watcher);
  return watcher.on("change", listener as Listener);
}

export function unwatchFile(given: unknown, listener?: unknown): void {
  const path = watchedPath(given);
  const watcher = statWatchers().get(path);
  if (typeof listener === "function") watcher?.off("change", listener as Listener);
  else watcher?.removeAllListeners("change");
  if (watcher?.listenerCount("change") !== 0) return;
  watcher.stop();
  statWatchers().delete(path);
}
