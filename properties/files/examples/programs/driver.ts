/** What the asynchronous driver does for other protocols: sleeps, programs, and operations that go wrong. */
import assert from "node:assert/strict";
import type * as Library from "../../../../impl/io/async-driver.js";
import type { Request } from "../../../../impl/io/request.js";
import { Failure, type Call, type Op } from "../../../../spec/syscalls.js";
import { allEnd, delay, ends, endsAfter, throwing, type Bench } from "./support.js";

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

export async function sleeps({ run, drive }: typeof Library, bench: Bench): Promise<void> {
  const file = bench.path();
  const start = (request: Request<unknown>, signal?: AbortSignal): Promise<unknown> =>
    run({ file, ...request }, SETTINGS, signal);
  const sleep: Call = { name: "sleep", ms: 20 };
  function* holding(): Op<unknown> {
    const fd = (yield { name: "open", path: file, how: "append", mode: 0o644 }) as number;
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
  await ends(drive(making(), { timeoutMs: -1 }), "bad-input");

  const program = { command: "ls", args: ["-dlnL", "--", file] };
  assert.equal(((await drive(making({ name: "run", program }))) as { status: number }).status, 0);
  const fd = (await drive(making({ name: "open", path: file, how: "append", mode: 0o644 }))) as number;
  await drive(making({ name: "fsync", fd }, { name: "close", fd }), { durability: "process" });
  assert.equal(bench.count("fsync"), 0);
  function* faulty(): Op<unknown> {
    yield { name: "durable" };
    return throwing();
  }
  const ops = [throwing, faulty(), making({ name: "invoke", callback: throwing })];
  await allEnd(
    ops.map((op) => start({ op })),
    "own",
    "io",
    "own",
  );
}
