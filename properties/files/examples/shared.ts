/** The parts of `impl/files` that only other protocols call. */
import { otherSpellingOf } from "../../../impl/durable/spelling.js";
import { polling } from "../../../impl/durable/steps.js";
import * as sys from "../../../impl/sys/calls.js";
import { afterCommit, bestEffort } from "../../../impl/sys/errors.js";
import { Failure, type Op } from "../../../spec/syscalls.js";
import { answering, failing, replacing } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives } from "../../examples/expect.js";
import { OWN_ERROR } from "../operations.js";
import { replying } from "../systems.js";

/** When each attempt is made, if each takes `takesMs` and the one at `finalMs` is the last needed. */
function* attemptsIn(waitMs: number, { finalMs = Infinity, takesMs = 0 } = {}): Op<number[]> {
  const [began, times] = [yield* sys.monotonic(), [] as number[]];
  function* attempt(): Op<number> {
    const time = (yield* sys.monotonic()) - began;
    times.push(time);
    if (takesMs > 0) yield* sys.sleep(takesMs);
    return time;
  }
  yield* polling(waitMs, attempt, (time) => time >= finalMs);
  return times;
}

function* thrownBy(op: Op<unknown>): Op<unknown> {
  try {
    yield* op;
  } catch (error) {
    return error;
  }
  return null;
}

export const shared: Examples = {
  polling: {
    invariant: "FILES-7",
    *run() {
      yield* gives(attemptsIn(0), [0]);
      yield* gives(attemptsIn(50), [0, 20, 51]);
      yield* gives(attemptsIn(1000, { finalMs: 50 }), [0, 20, 50]);
      yield* gives(attemptsIn(10, { takesMs: 10 }), [0, 10]);
      yield* fails(failing(attemptsIn(50), "sleep", "ECANCELED"), "aborted");
    },
  },
  "another spelling": {
    invariant: "FILES-5",
    files: { Job: "" },
    *run(root) {
      const ignoringCase = <T>(op: Op<T>): Op<T> => answering(op, "lstat", { kind: "file" });
      yield* gives(ignoringCase(otherSpellingOf(`${root}/job`)), "Job");
      yield* gives(avoids("lstat", otherSpellingOf(`${root}/Job`)), null);
      const mindingCase = replacing(otherSpellingOf(`${root}/job`), "lstat", (call) =>
        replying(call, () => new Failure("ENOENT")),
      );
      yield* gives(mindingCase, null);
      for (const name of ["other", "none/job"]) yield* gives(otherSpellingOf(`${root}/${name}`), null);
      // The rival's name is only in the listing, since this folder may itself ignore case.
      const listings = answering(ignoringCase(otherSpellingOf(`${root}/job`)), "readdir", ["Job"]);
      yield* gives(answering(listings, "readdir", ["Job", "job"]), null);
    },
  },
  "errors that pass through": {
    invariant: "FILES-3",
    *run(root) {
      const throwing = (): Op<never> =>
        sys.invoke(() => {
          throw OWN_ERROR;
        });
      for (const op of [bestEffort(throwing()), afterCommit(throwing())]) {
        expect("whether the caller's error came through", (yield* thrownBy(op)) === OWN_ERROR, true);
      }
      yield* fails(afterCommit(afterCommit(sys.unlink(`${root}/none`))), "unconfirmed", /^[^:]*:[^:]*:[^:]*$/);
    },
  },
};
