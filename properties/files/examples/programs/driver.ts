/** What the asynchronous driver does for other protocols: sleeps, programs, and operations that go wrong. */
import assert from "node:assert/strict";
import type * as Tasks from "../../../../impl/runtime/task.js";
import type * as Entry from "../../../../impl/runtime/entry.js";
import type { Request } from "../../../../impl/runtime/request.js";
import { Failure, type Call, type Op } from "../../../../spec/syscalls.js";
import { allEnd, delay, ends, endsAfter, OWN_ERROR, throwing, type Bench } from "./support.js";

const SETTINGS = { durable: true, timeoutMs: 10_000 };

/** Gives the last reply, or the errno of the first call that fails. */
function* making(...calls: Call[]): Op<unknown> {
  let reply: unknown;
  for (const call of calls) {
    reply = yield call;
    if (reply instanceof Failure) return reply.errno;
  }
  return reply;
}

function* faulty(): Op<unknown> {
  yield { name: "durable" };
  return throwing();
}

export async function sleeps({ run, drive }: typeof Tasks & typeof Entry, bench: Bench): Promise<void> {
  const file = bench.path();
  const start = (request: Request<unknown>, signal?: AbortSignal): Promise<unknown> =>
    run({ file, ...request }, SETTINGS, signal);
  const sleep: Call = { name: "sleep", ms: 20 };
  function* holding(): Op<unknown> {
    const fd = (yield { name: "open", path: file, how: "append", mode: 0o644 }) as number;
    yield { name: "open", path: file, how: "create-new", mode: 0o644 };
    const reply = yield sleep;
    yield { name: "close", fd };
    return reply instanceof Failure ? reply.errno : yield* making(sleep);
  }
  // The next call has its turn as soon as the sleeper holds nothing, unless that is only waiting to try a call again.
  for (const [op, turnMs, endMs] of [
    [making(sleep), 0, 20],
    [holding(), 20, 40],
    [making({ ...sleep, retry: true }), 20, 20],
  ] as const) {
    await Promise.all([
      endsAfter(bench, endMs, "ok", () => start({ op })),
      endsAfter(bench, turnMs, "ok", () => start({ op: making() })),
      endsAfter(bench, 5, "ok", () => delay(5)),
    ]);
  }
  for (const [request, reply] of [
    [{ op: making(sleep) }, "ECANCELED"],
    [{ op: holding() }, "ECANCELED"],
    [{ op: making({ ...sleep, retry: true }, sleep) }, "ECANCELED"],
    [{ op: making({ ...sleep, retry: true }) }, undefined],
    [{ op: making(sleep), ownsSignal: true }, undefined],
  ] as const) {
    const controller = new AbortController();
    const called = start(request, controller.signal);
    await delay(5);
    controller.abort();
    assert.equal(await called, reply);
  }
  await endsAfter(bench, 20, "ok", () => Promise.all(Array.from({ length: 70 }, () => drive(making(sleep)))));
  // Calls that name no file do not wait for one another.
  const retrying = (): Promise<unknown> => drive(making({ ...sleep, retry: true }));
  await endsAfter(bench, 20, "ok", () => Promise.all([retrying(), retrying()]));
  await ends(drive(making(), { timeoutMs: -1 }), "bad-input");

  const program = { command: "ls", args: ["-dlnL", "--", file] };
  assert.equal(((await drive(making({ name: "run", program }))) as { status: number }).status, 0);
  const fd = (await drive(making({ name: "open", path: file, how: "append", mode: 0o644 }))) as number;
  await drive(making({ name: "fsync", fd }, { name: "close", fd }), { durability: "process" });
  assert.equal(bench.count("fsync"), 0);
  const ops = [throwing, faulty(), making({ name: "invoke", callback: throwing })];
  await allEnd(
    ops.map((op) => start({ op })),
    "own",
    "io",
    "own",
  );
}

export async function blocking({ driveSync }: typeof Entry, bench: Bench): Promise<void> {
  await ends(() => driveSync(making(), { timeoutMs: -1 }), "bad-input");
  function* lockingTwice(): Op<void> {
    const opening: Call = { name: "open", path: bench.path(), how: "append", mode: 0o644 };
    const fds = [(yield opening) as number, (yield opening) as number] as const;
    try {
      yield* making({ name: "flock", fd: fds[0], wait: false }, { name: "flock", fd: fds[1], wait: true });
    } finally {
      for (const fd of fds) yield { name: "close", fd };
    }
  }
  assert.throws(() => driveSync(lockingTwice()), /has taken this lock already/);
  const program = { command: "ls", args: ["-dlnL", "--", bench.disk.root] };
  assert.equal((driveSync(making({ name: "run", program })) as { status: number }).status, 0);
}

/** A Sync call takes an earlier one to its end, wherever that one is waiting. */
export async function hurrying({ enter, enterSync }: typeof Entry, bench: Bench): Promise<void> {
  const file = bench.path();
  const done: string[] = [];
  const opening: Call = { name: "open", path: file, how: "append", mode: 0o644 };
  function* locking(label: string, calls: (fd: number) => Call[] = () => []): Op<void> {
    const fd = (yield opening) as number;
    yield* making({ name: "flock", fd, wait: true }, ...calls(fd));
    done.push(label);
    yield { name: "close", fd };
  }
  const retry: Call = { name: "sleep", ms: 20, retry: true };
  // Calls that name no file are in no queue, so only the lock leads from one to the other.
  for (const queued of [{ file }, {}]) {
    const resume = bench.stall("fsync");
    const earlier = enter({}, {}, () => ({
      ...queued,
      op: locking("a", (fd) => [retry, retry, { name: "fsync", fd }]),
    }));
    await delay(1);
    await endsAfter(bench, 40, "ok", () => enterSync({}, {}, () => ({ ...queued, op: locking("b") })));
    resume();
    await earlier;
    assert.deepEqual(done.splice(0), ["a", "b"]);
  }
  await ends(() => enterSync({}, {}, () => ({ op: faulty() })), "io");

  // The pool's late reply to a call that was made again must not end the wait that follows it.
  const resume = bench.stall("fsync");
  const syncThenSleep = (fd: number): Call[] => [
    { name: "fsync", fd },
    { name: "sleep", ms: 20 },
  ];
  const sleeper = enter({}, {}, () => ({ file, op: locking("a", syncThenSleep) }));
  await delay(1);
  enterSync({}, {}, () => ({ file, op: making() }));
  resume();
  await endsAfter(bench, 20, "ok", () => sleeper);
}

/** Followers get their own results, and one that the leader forgets is told so. */
export async function followers({ enter }: typeof Entry, bench: Bench): Promise<void> {
  const taken: number[] = [];
  const leading: Request<unknown>["op"] = function* (take) {
    const [first, second] = take(2);
    const rest = take();
    taken.push(rest.length);
    first?.resolve("shared");
    second?.reject(OWN_ERROR);
    second?.giveBack();
    return yield* making();
  };
  const call = (): Promise<unknown> =>
    enter({}, {}, () => ({ file: bench.path(), op: leading, batch: { kind: "any", item: null } }));
  await allEnd([call(), call(), call(), call()], "ok", "ok", "own", "io");
  assert.deepEqual(taken, [1]);
  await endsAfter(bench, 0, "ok", call);
}
