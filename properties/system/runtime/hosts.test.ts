/** The library inside other people's programs: it never hangs past its deadline, ends the process, or blocks the loop. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT, run, scratch, script } from "../../tests/support/index.js";

/** What `source` prints, as JSON. It has `files` and `dir`, and `before` runs before the library is loaded. */
function printedBy(source, { before = "", flags = [], env = {}, descriptors = 4096 } = {}) {
  const program = `${before}; const files = await import("holdfast/files"); const dir = "${scratch()}";
    const ending = (promise) => promise.then(() => "done", ({ code }) => code);
    const print = (value) => process.stdout.write(JSON.stringify(value)); ${source}`;
  const args = ["-c", `ulimit -n ${descriptors} && exec "$@"`, "sh", process.execPath, ...flags, ...script(program)];
  const { status, stdout, stderr } = run("sh", args, { env, timeout: 120_000 });
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

const FAKES = {
  "node:test, before the import": { before: '(await import("node:test")).mock.timers.enable()' },
  "a frozen hrtime": { before: "process.hrtime = Object.assign(() => [0, 0], { bigint: () => 0n })" },
  "Sinon's way, in the timers module too": {
    before: `for (const where of [globalThis, process.getBuiltinModule("node:timers")])
      for (const name of ["setTimeout", "setImmediate", "clearTimeout"]) where[name] = Object.assign(() => 1, { clock: {} })`,
  },
};

describe.each(["1", "0"])("with HOLDFAST_ADDON=%s", (HOLDFAST_ADDON) => {
  test.each(Object.keys(FAKES))("calls end, and deadlines pass, under fake timers: %s", (name) => {
    const source = `await files.writeAtomic(dir + "/f", "1"); await files.updateJson(dir + "/f", (n) => n + 1);
      await files.lock(dir + "/f"); const { read } = await import("holdfast/mailbox");
      print([await ending(files.withLock(dir + "/f", () => 0, { timeoutMs: 50 })), await read(dir, "job", { waitMs: 50 })]);`;
    expect(printedBy(source, { ...FAKES[name], env: { HOLDFAST_ADDON } })).toEqual(["busy", { note: null, sha: null }]);
  });

  test("under the permission model a call works or is unsupported, and a file keeps its mode", () => {
    const model = process.allowedNodeEnvironmentFlags.has("--permission")
      ? "--permission"
      : "--experimental-permission";
    const flags = [model, "--allow-fs-read=*", "--allow-fs-write=*", "--allow-addons", "--allow-child-process"];
    const source = `const fs = await import("node:fs"); const file = dir + "/f"; fs.writeFileSync(file, "1"); fs.chmodSync(file, 0o640);
      const durable = await ending(files.writeAtomic(dir + "/new/f", "2"));
      const quick = await ending(files.updateJson(file, () => 3, { durability: "process" }));
      print([durable, quick, fs.statSync(file).mode & 0o777]);`;
    expect(printedBy(source, { flags, env: { HOLDFAST_ADDON } })).toEqual([
      expect.stringMatching(/^(done|unsupported)$/),
      "done",
      0o640,
    ]);
  });
});

test("without the addon, no asynchronous call waits for a program on the spot, or forks twice in one turn", () => {
  const before = `const programs = process.getBuiltinModule("node:child_process"), { spawn } = programs;
    let [blocking, inTurn, most] = [0, 0, 0];
    programs.spawnSync = () => blocking++;
    programs.spawn = (...args) => ((most = Math.max(most, ++inTurn)), spawn(...args));
    const turn = () => ((inTurn = 0), setImmediate(turn).unref()); turn();`;
  const source = `const all = (call) => Promise.all(Array.from({ length: 12 }, (_, i) => call(dir + "/" + i)));
    await all((file) => files.writeAtomic(file, "1"));
    await all((file) => Promise.all([files.updateJson(file, () => 2), files.isLocked(file), files.writeAtomic(file, "3")]));
    print([blocking, most]);`;
  expect(printedBy(source, { before, env: { HOLDFAST_ADDON: "0" } })).toEqual([0, 1]);
});

test("any number of streams may be idle, and calls that only wait hold up no other", () => {
  const source = `const { PassThrough } = await import("node:stream");
    const uploads = Array.from({ length: 600 }, () => new PassThrough());
    const writes = uploads.map((upload, i) => ending(files.writeAtomic(dir + "/upload-" + i, upload, { timeoutMs: 10, durability: "process" })));
    let load; const loaded = new Promise((resolve) => (load = resolve));
    const jobs = Array.from({ length: 100 }, (_, i) => ending(files.withLock(dir + "/job-" + i, () => loaded, { timeoutMs: 100 })));
    await Promise.race(jobs);
    const update = await ending(files.updateJson(dir + "/state", () => 1));
    load(); for (const upload of uploads) upload.end("x");
    print([update, [...new Set(await Promise.all(jobs))].sort(), [...new Set(await Promise.all(writes))]]);`;
  expect(printedBy(source, { descriptors: 256 })).toEqual(["done", ["busy", "done"], ["done"]]);
});

test("a worker does without the addon unless it is told, since Node aborts if it is terminated while that loads", () => {
  const guardIn = (env) =>
    printedBy(
      `const { Worker } = await import("node:worker_threads");
      const code = 'import("${join(ROOT, "dist/impl/files/index.js")}").then((files) => files.updateJson(' + JSON.stringify(dir + "/f") +
        ', () => 1)).then(({ guard }) => require("node:worker_threads").parentPort.postMessage(guard))';
      new Worker(code, { eval: true, execArgv: [] }).on("message", print);`,
      { env },
    );
  expect([guardIn({}), guardIn({ HOLDFAST_ADDON: "1" })]).toEqual(["reread", "exchange"]);
});
