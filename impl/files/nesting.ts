import type { Op } from "../../spec/syscalls.js";
import { enter, enterSync } from "../io/entry.js";
import type { AsyncOptions, Options } from "../io/options.js";
import * as sys from "../io/sys.js";

export interface Locking<T> {
  readonly acquiring: () => Op<T>;
  readonly nested: (target: string) => Op<T>;
}

export const runLockingSync = <T>(file: string, { acquiring }: Locking<T>, options: Options): T =>
  enterSync(options, {}, () => ({ file, op: acquiring }));

export const runLocking = <T>(file: string, { acquiring }: Locking<T>, options: AsyncOptions): Promise<T> =>
  enter(options, {}, () => ({ file, op: acquiring }));

export const inSection = <T>(_target: string, body: () => T | Promise<T>, _kind: "sync" | "async"): Op<T> =>
  sys.section(body);
