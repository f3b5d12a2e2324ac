/**
 * Tells whether a store still works an hour after a crash: its commands are run again, on the files that were left.
 *
 * An hour cannot pass, so it is feigned in two ways, and a command has failed only if it fails in both. Its files are
 * made older, which is enough for a lock that goes stale by its time. Then its clock is put ahead, for a lock that holds
 * a time in its name or content.
 */
import { remembered } from "../../base/remembered.js";
import { serialOrders } from "../../oracle/serial.js";
import { Digester, readFiles } from "../power-cuts/files.js";
import { writeFiles } from "../power-cuts/record.js";
import type { Files } from "../stage/stage.js";
import type { CommandEnding, Shell } from "../stage/subject.js";

const HOUR_SECONDS = 3600;
/** More actors have too many orders, and only the prefixes of one are run. */
const ORDERED_ACTORS = 4;

export interface Command {
  /** Such as `actor A`. */
  readonly name: string;
  readonly line: string;
  /** An actor has ended when all its processes have. */
  readonly until: "exit" | "end";
}

export interface UsedStore {
  readonly actors: readonly Command[];
  readonly recover: Command | undefined;
  /** The serial runs are its specification, since it has no `verify`. */
  readonly isSerial: boolean;
  setUp(shell: Shell): void;
}

/** How a command ended. Null if it did not. */
export type Retry = CommandEnding | null;

function ordersOf(count: number): number[][] {
  if (count <= ORDERED_ACTORS) return serialOrders(count);
  return Array.from({ length: count + 1 }, (_, length) => [...Array(length).keys()]);
}

function attemptOn(shell: Shell, files: Files, { line, until }: Command, aheadSeconds: number): Retry {
  shell.empty();
  writeFiles(shell.root, files);
  return shell.attempt(line, until, aheadSeconds);
}

/** The folder is left as the last attempt leaves it. */
export function anHourLater(shell: Shell, files: Files, command: Command): Retry {
  const mtimesMs = new Map(Array.from(files.mtimesMs, ([inode, ms]) => [inode, Math.max(ms - HOUR_SECONDS * 1000, 0)]));
  const aged = attemptOn(shell, { ...files, mtimesMs }, command, 0);
  return aged?.exit === 0 ? aged : attemptOn(shell, files, command, HOUR_SECONDS);
}

/** Pids and times aside. */
const failureKey = (attempt: Retry): string => `${attempt?.exit} ${attempt?.stderr.replace(/\d+/g, "")}`;

/** All its methods use the folder for their own runs. */
export class Usability {
  readonly #store: UsedStore;
  /** By line: how a command fails after serial runs. Known only of those that have failed after a crash. */
  readonly #usualFailures = new Map<string, readonly string[]>();
  /** By state and line. Undefined where the store is not to blame. */
  readonly #failures = new Map<string, { readonly attempt: Retry } | undefined>();
  #serialFiles: Files[] | undefined;

  constructor(store: UsedStore) {
    this.#store = store;
  }

  /** For the report: the actors that say little of the store by failing. */
  get gaps(): string[] {
    const unless = this.#store.isSerial ? ", unless a leftover file is in its way" : "";
    return this.#store.actors
      .filter(({ line }) => this.#usualFailures.get(line)?.length)
      .map(({ name }) => `whether ${name} can run again after a crash${unless}: it can fail without one too`);
  }

  /** The first actor that should work on `files`, and does not. */
  failure(shell: Shell, files: Files): { readonly actor: Command; readonly attempt: Retry } | undefined {
    const digest = new Digester(shell.root).digest("", files.snapshot);
    for (const actor of this.#store.actors) {
      const key = digest + actor.line;
      if (!this.#failures.has(key)) this.#failures.set(key, this.#failureOf(shell, files, actor));
      const failure = this.#failures.get(key);
      if (failure) return { actor, ...failure };
    }
    return undefined;
  }

  /** Whether it succeeds after every run of one actor at a time, as `rm f` and `git commit` do not. */
  isReliable(shell: Shell, command: Command): boolean {
    const failures = remembered(this.#usualFailures, command.line, () => {
      this.#serialFiles ??= this.#runSerially(shell);
      const { recover } = this.#store;
      const attempts = this.#serialFiles.map((files) => {
        if (recover === undefined || command === recover) return anHourLater(shell, files, command);
        attemptOn(shell, files, recover, 0);
        return anHourLater(shell, readFiles(shell.root), command);
      });
      return (attempts.length > 0 ? attempts : [null]).filter((one) => one?.exit !== 0).map(failureKey);
    });
    return failures.length === 0;
  }

  #failureOf(shell: Shell, files: Files, actor: Command): { readonly attempt: Retry } | undefined {
    if (this.#usualFailures.get(actor.line)?.length && !this.#withoutLeftovers(files)) return undefined;
    const attempt = anHourLater(shell, files, actor);
    if (attempt?.exit === 0) return undefined;
    if (this.isReliable(shell, actor)) return { attempt };
    // Its work may be done already. But then it fails as it does with no crash, whatever else lies about.
    const tidy = this.#withoutLeftovers(files);
    if (!tidy || this.#usualFailures.get(actor.line)?.includes(failureKey(attempt))) return undefined;
    return anHourLater(shell, tidy, actor)?.exit === 0 ? { attempt } : undefined;
  }

  /** Without the names that no serial run leaves. Undefined if it has none, or if a `verify` has accepted them. */
  #withoutLeftovers(files: Files): Files | undefined {
    const serial = this.#serialFiles ?? [];
    const kept = [...files.snapshot].filter(([path]) => serial.some(({ snapshot }) => snapshot.has(path)));
    const hasAny = this.#store.isSerial && serial.length > 0 && kept.length < files.snapshot.size;
    return hasAny ? { ...files, snapshot: new Map(kept) } : undefined;
  }

  /** What each order leaves. Empty if the actors need each other in order to end. */
  #runSerially(shell: Shell): Files[] {
    const { actors, setUp } = this.#store;
    const left: Files[] = [];
    for (const order of ordersOf(actors.length)) {
      shell.empty();
      setUp(shell);
      if (order.some((actor) => shell.attempt(actors[actor]?.line ?? "", "end") === null)) return [];
      left.push(readFiles(shell.root));
    }
    return left;
  }
}
