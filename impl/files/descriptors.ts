import type { Op } from "../../spec/syscalls.js";
import { naming } from "../io/errors.js";
import * as sys from "../io/sys.js";

/** Runs `body`, then closes `fd`, which was opened for `path`. */
export function* closing<T>(fd: number, path: string, body: Op<T>): Op<T> {
  try {
    return yield* body;
  } catch (error) {
    throw naming(path, error);
  } finally {
    yield* sys.close(fd);
  }
}
