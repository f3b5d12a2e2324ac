import { join } from "node:path";
import { expect, test } from "vitest";
import { beginSync, peekSync, publishSync } from "../../../impl/sentinel/index.js";
import { filesIn, holdfast, scratch, start } from "../../tests/support/index.js";

const inFolder = (dir) => (args, options) => holdfast(["sentinel", ...args, "--dir", dir], options);

test("a buffer is begun, published from standard input, and taken once", () => {
  const sentinel = inFolder(scratch());
  const { ticket } = sentinel(["begin", "k", "--json"]).json;
  const published = sentinel(["publish", "k", "--ticket", ticket, "--query", "q", "--json"], { input: "a\x1b[2Jb\n" });
  expect(published.json).toEqual({ published: true, token: ticket });
  expect(sentinel(["peek", "k"]).stdout).toBe("a\\u001b[2Jb\n");
  const hit = { context: "a\x1b[2Jb\n", query: "q", telemetry: {}, token: ticket };
  expect(sentinel(["take", "k", "--wait", "400", "--json"]).json).toEqual(hit);
  expect(sentinel(["take", "k", "--json"])).toMatchObject({ status: 0, json: { context: null, reason: "not-newer" } });
  expect(sentinel(["peek", "k", "--after", "0", "--json"]).json).toEqual(hit);
});

test("the halves of a publish, and a refusal", () => {
  const sentinel = inFolder(scratch());
  const ticket = sentinel(["begin", "k"]).stdout.trim();
  expect(sentinel(["write", "k", "text", "--ticket", ticket]).status).toBe(0);
  expect(sentinel(["exists", "k", "--json"]).json).toEqual({ exists: false });
  expect(sentinel(["invalidate", "k", "--json"]).json).toEqual({ invalidated: true });
  expect(sentinel(["seal", "k", "--ticket", ticket])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("was invalidated"),
  });
  expect(sentinel(["abandon", "k", "--ticket", ticket, "--json"]).json).toEqual({ abandoned: false });
});

test("a take answers and fails alike with and without commander", () => {
  const dir = scratch({ file: "" });
  const outcome = (args, folder) => {
    publishSync(dir, "k", beginSync(dir, "k").ticket, "a\x07b");
    const { status, stdout, stderr } = inFolder(folder)(["take", "k", ...args]);
    return { status, stdout, stderr };
  };
  expect(outcome([], dir)).toEqual({ status: 0, stdout: "a\\u0007b\n", stderr: "" });
  expect(outcome(["--wait=0"], dir)).toEqual(outcome([], dir));
  const failed = outcome(["--json"], join(dir, "file"));
  expect(failed).toMatchObject({ status: 1, stdout: expect.stringContaining("ENOTDIR") });
  expect(outcome(["--json", "--wait=0"], join(dir, "file"))).toEqual(failed);
});

test.each([
  [["take", "k", "--wait", "soon"], "", 2, "usage"],
  [["publish", "k", "text", "--ticket", "1.5"], "", 2, "bad-input"],
  [["publish", "k", "text", "--ticket", "1", "--telemetry", "{"], "", 2, "bad-input"],
  [["publish", "k", "--ticket", "1"], Buffer.from([0xff]), 2, "bad-input"],
  [["publish", "k", "--ticket", "1"], "x".repeat(2 ** 24 + 1), 1, "too-large"],
])("%j is refused, and writes nothing", (args, input, status, code) => {
  const dir = scratch();
  expect(inFolder(dir)([...args, "--json"], { input })).toMatchObject({ status, json: { code } });
  expect(filesIn(dir)).toEqual({});
});

test("the folder defaults to the original's", () => {
  const home = scratch();
  holdfast(["sentinel", "begin", "a"], { env: { HOME: home } });
  holdfast(["sentinel", "begin", "b"], { env: { HOME: home, HINDSIGHT_PREFETCH_BUFFER_DIR: join(home, "set") } });
  const ledgers = Object.keys(filesIn(home)).filter((path) => path.endsWith(".ledger"));
  expect(ledgers.sort()).toEqual([".hindsight/prefetch-buffer/.holdfast.a.ledger", "set/.holdfast.b.ledger"]);
});

test("among real processes that produce and consume, no token is taken twice or with another's text", async () => {
  const dir = scratch();
  const source = `
    import { appendFileSync } from "node:fs";
    import { beginSync, publishSync, takeSync } from "holdfast/sentinel";
    const [dir, fast] = [${JSON.stringify(dir)}, { durability: "process" }];
    for (let turn = 0; turn < 100; turn++) {
      const { ticket } = beginSync(dir, "k", fast);
      publishSync(dir, "k", ticket, String(ticket), fast);
      const { context, token } = takeSync(dir, "k", fast);
      if (context !== null) appendFileSync(dir + "/taken", context + " " + token + "\\n");
    }`;
  expect(await Promise.all([1, 2, 3].map(() => start(source).exited))).toEqual([0, 0, 0]);
  const taken = filesIn(dir).taken.trim().split("\n");
  expect(new Set(taken).size).toBe(taken.length);
  for (const line of taken) expect(line).toMatch(/^(\d+) \1$/);
});

test.runIf(process.platform === "linux")("with --pid, a ticket is in progress until that process ends", async () => {
  const dir = scratch();
  const { child, exited } = start("process.stdin.resume()");
  expect(inFolder(dir)(["begin", "k", "--pid", String(child.pid)]).status).toBe(0);
  expect(peekSync(dir, "k").inProgress).toBe(true);
  child.stdin.end();
  await exited;
  expect(peekSync(dir, "k").inProgress).toBe(false);
});
