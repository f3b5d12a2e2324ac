/** A suite small enough to test the checker itself with: a counter in one file. */
import { locked } from "../../../impl/durable/lock.js";
import * as sys from "../../../impl/sys/calls.js";

export function* get(root) {
  const fd = yield* sys.open(`${root}/count`, "read");
  try {
    return Number(Buffer.from(yield* sys.read(fd, 16, 0)).toString());
  } finally {
    yield* sys.close(fd);
  }
}

export function* increment(root, label) {
  const count = (yield* get(root)) + 1;
  const fd = yield* sys.create(`${root}/${label}`, "truncate", 0o644);
  yield* sys.write(fd, Buffer.from(String(count)));
  yield* sys.fsync(fd);
  yield* sys.close(fd);
  yield* sys.rename(`${root}/${label}`, `${root}/count`);
  return count;
}

export function* forgotten(root) {
  yield* sys.rmdir(root);
}

/** `increment` takes no lock. */
export const unlocked = ({ op, label }, root) => (op === "get" ? get(root) : increment(root, label));

export const counter = {
  spec: { name: "counter", invariants: { COUNT: { sentence: "No increment is lost." } } },
  model: {
    step: (count, { op }) => [op === "get" ? { next: count, result: count } : { next: count + 1, result: count + 1 }],
  },
  starts: { zero: { state: 0, files: { count: "0" } } },
  commands: ["increment", "get"],
  bind: (op, { label }) => ({ op, label }),
  perform: (operation, root) =>
    operation.op === "get" ? get(root) : locked(`${root}/count`, increment(root, operation.label)),
  closing: ["get"],
  blame: () => "COUNT",
  progress: "COUNT",
  faults: ["kill", "power-cut"],
  runs: 10,
};

export const race = (actors, more = {}) => ({ start: "zero", actors, faults: 0, kinds: [], ...more });
