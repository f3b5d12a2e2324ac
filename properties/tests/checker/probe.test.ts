import { expect, test } from "vitest";
import { check, formatReport } from "../../../fuzz/index.js";
import { parseTrace, replay, traceOf } from "../../../fuzz/report/replay.js";
import { syncFolder } from "../../../impl/durable/folders.js";
import * as sys from "../../../impl/sys/calls.js";
import { afterCommit, bestEffort } from "../../../impl/sys/errors.js";
import { counter } from "./counter.js";

function* write(path, text, sync = sys.fsync) {
  const fd = yield* sys.create(path, "truncate", 0o644);
  try {
    yield* sys.write(fd, Buffer.from(text));
    yield* sync(fd);
  } finally {
    yield* sys.close(fd);
  }
}

const passedOver = (fd) => bestEffort(sys.fsync(fd));

function* save(root, { sync, confirm = afterCommit } = {}) {
  yield* write(`${root}/staged`, "1", sync);
  yield* sys.rename(`${root}/staged`, `${root}/count`);
  yield* confirm(syncFolder(root));
  return 1;
}

const probing = (run, kept = /^count$/) => ({
  ...counter,
  commands: [],
  probes: { save: { invariant: "SAVE", files: { count: "0" }, kept, run } },
});

test("each call of a probe fails in turn, and the report says so", () => {
  const report = check(probing(save));
  expect(report).toMatchObject({ verdict: "pass", probes: { ran: 1, failedCalls: 6 } });
  expect(formatReport(report)).toContain("probes: 6 calls of 1 operation failed in turn");
});

test.each(
  Object.entries({
    *"an extra sync"(root) {
      yield* syncFolder(root);
      return yield* save(root);
    },
    *"an extra sync whose failure is passed over"(root) {
      const result = yield* save(root);
      yield* bestEffort(syncFolder(root));
      return result;
    },
    *"a log file"(root) {
      yield* bestEffort(write(`${root}/log`, "saving"));
      return yield* save(root);
    },
    *"a change that is never durable, with a failure passed over"(root) {
      yield* afterCommit(write(`${root}/count`, "1", () => []));
      yield* bestEffort(write(`${root}/log`, "saved"));
    },
  }),
)("a probe passes with %s", (_, run) => {
  expect(check(probing(run)).verdict).toBe("pass");
});

test.each(
  Object.entries({
    "says that nothing was changed, but count was": (root) => save(root, { confirm: (rest) => rest }),
    "count did not survive the power cut": (root) => save(root, { sync: passedOver }),
    "count is not as it is with no failure": (root) => bestEffort(save(root)),
    *"left a descriptor open"(root) {
      const fd = yield* sys.open(root, "folder");
      yield* sys.fsync(fd);
      yield* sys.close(fd);
    },
    *"it threw TypeError"(root) {
      try {
        yield* save(root);
      } catch {
        throw new TypeError("no");
      }
    },
    *"it returned 0, and with no failure it returns 1"(root) {
      try {
        return yield* save(root);
      } catch {
        return 0;
      }
    },
  }),
)("a broken probe gives a counterexample that replays: %s", (detail, run) => {
  const suite = probing(run);
  const { counterexample } = check(suite);
  expect(counterexample).toMatchObject({ invariant: "SAVE", detail: expect.stringContaining(detail) });
  const trace = parseTrace("saved", JSON.parse(JSON.stringify(traceOf("counter", undefined, counterexample))));
  expect(replay(suite, trace).rows).toEqual(counterexample.rows);
});

test("the sweep follows a failed sync that was passed over with a power cut", () => {
  const suiteWith = (increment) => ({
    ...counter,
    model: {
      step: (count, { op }) => [op === "get" ? { next: count, result: count } : { next: 1, result: 1, durable: true }],
    },
    commands: ["increment"],
    perform: (operation, root) => (operation.op === "get" ? counter.perform(operation, root) : increment(root)),
    faults: ["error", "power-cut"],
    sweep: { rivals: [], recovery: [] },
    runs: 0,
  });
  const { counterexample } = check(suiteWith((root) => save(root, { confirm: bestEffort })));
  expect(counterexample.scenario.closing).toMatchObject([{ fault: { kind: "power-cut" } }]);
  function* syncingTwice(root) {
    yield* save(root);
    yield* bestEffort(syncFolder(root));
    return 1;
  }
  expect(check(suiteWith(syncingTwice)).verdict).toBe("pass");
});
