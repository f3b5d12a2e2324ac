/** What the worked examples of the files suite share. */
import { beside } from "../../../impl/durable/names.js";
import { asText } from "../../../impl/files/formats.js";
import { resultOf, updateRequest, writeRequest, type FileOptions } from "../../../impl/files/requests.js";
import type { UpdateResult } from "../../../impl/files/update.js";
import * as sys from "../../../impl/sys/calls.js";
import type { Call, Op } from "../../../spec/syscalls.js";
import { put, replacing, type Pattern } from "../../examples/arrange.js";
import { opOf } from "../perform.js";

/** The name of one of holdfast's own files beside the file `f`. */
export const own = (suffix: string): string => beside("/f", suffix).slice(1);

export const USED = { f: "old", [own("lock")]: "" };

export const write = (path: string, text = "new", options: FileOptions = {}): Op<void> =>
  opOf(writeRequest(path, Buffer.from(text), options));

export function* update(path: string, added = "+new", options: FileOptions = {}): Op<UpdateResult<string>> {
  return resultOf(yield* opOf(updateRequest(asText, path, (text = "") => text + added, options)));
}

/** Saves as an editor does, by a rename. */
export function* save(path: string, text: string): Op<void> {
  yield* put(`${path}~`, text);
  yield* sys.rename(`${path}~`, path);
}

export function* relink(path: string, text: string): Op<void> {
  yield* sys.symlink(text, `${path}~`);
  yield* sys.rename(`${path}~`, path);
}

/** Another program acts just before each call that fits, until `rival` has nothing more for it to do. */
export function contested<T>(op: Op<T>, pattern: Pattern, rival: (count: number) => Op<unknown> | undefined): Op<T> {
  let count = 0;
  function* after(call: Call): Op<unknown> {
    yield* rival(count++) ?? [];
    return yield call;
  }
  return replacing(op, pattern, after, Infinity);
}

/** Runs `op` as if this process were the user `uid`, whoever runs the check. */
export function* asUser<T>(uid: number, op: Op<T>): Op<T> {
  for (let reply: unknown; ;) {
    const real = Reflect.get(process, "geteuid") as unknown;
    let state: IteratorResult<Call, T>;
    process.geteuid = () => uid;
    try {
      state = op.next(reply);
    } finally {
      Reflect.set(process, "geteuid", real);
    }
    if (state.done) return state.value;
    reply = yield state.value;
  }
}
