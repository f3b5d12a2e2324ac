import fs from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { fc, test as property } from "@fast-check/vitest";
import { expect, test } from "vitest";
import { writeAtomic, writeAtomicSync } from "../../../impl/files/index.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { failsWith } from "./support.js";

const quickly = { durability: "process" };

test("Node streams, web streams and async generators are written", async () => {
  const folder = scratch({ source: "from a file" });
  await writeAtomic(join(folder, "node"), fs.createReadStream(join(folder, "source")));
  await writeAtomic(join(folder, "web"), new Blob(["from ", "the web"]).stream());
  await writeAtomic(join(folder, "empty"), Readable.from([]));
  expect(filesIn(folder)).toEqual({ source: "from a file", node: "from a file", web: "from the web", empty: "" });
});

property.prop(
  [
    fc.array(fc.constantFrom(1, 2, 3, 999, 65_535, 65_536, 65_537), { maxLength: 6 }),
    fc.constantFrom("utf8", "base64", "hex", "bytes"),
  ],
  {
    seed: 1,
    numRuns: 40,
  },
)("the file is the same wherever the pieces are cut", async (sizes, encoding) => {
  const bytes = Buffer.from("é😀a".repeat(30_000));
  const whole = encoding === "bytes" ? bytes : bytes.toString(encoding);
  const path = join(scratch(), "file");
  async function* pieces(at = 0) {
    for (const size of [...sizes, Infinity]) yield whole.slice(at, (at += size));
  }
  await writeAtomic(path, pieces(), { ...quickly, encoding: encoding === "bytes" ? undefined : encoding });
  expect(fs.readFileSync(path).equals(bytes)).toBe(true);
});

test("FILES-1: a stream that fails leaves the old file, and its error passes through", async () => {
  const folder = scratch({ file: "old" });
  const [path, mine] = [join(folder, "file"), new RangeError("mine")];
  async function* failing() {
    yield "x".repeat(100_000);
    throw mine;
  }
  const calls = [failing(), fs.createReadStream(join(folder, "missing")), Readable.from([1])].map((data) =>
    writeAtomic(path, data),
  );
  const [own, missing, wrong] = (await Promise.allSettled(calls)).map(({ reason }) => reason);
  expect([own, missing.code, wrong.code]).toEqual([mine, "ENOENT", "bad-input"]);
  expect(filesIn(folder)).toEqual({ file: "old" });
});

test("an abort ends a stalled stream, and a refused stream is destroyed", async () => {
  const folder = scratch({ file: "old" });
  const [stalled, refused] = [new PassThrough(), new PassThrough()];
  stalled.write("half");
  await expect(writeAtomic(join(folder, "file"), stalled, { signal: AbortSignal.timeout(20) })).rejects.toEqual(
    failsWith("aborted"),
  );
  refused.write(Buffer.alloc(100_000));
  await expect(writeAtomic(folder, refused)).rejects.toEqual(failsWith("not-a-file"));
  expect([stalled.destroyed, refused.destroyed, filesIn(folder)]).toEqual([true, true, { file: "old" }]);
  expect(() => writeAtomicSync(join(folder, "file"), new PassThrough())).toThrow(
    failsWith("bad-input", "without Sync"),
  );
});

test.each([
  ["web stream", () => new Response("new").body],
  [
    "generator",
    () =>
      (async function* () {
        yield "new";
      })(),
  ],
])("a %s that a write has taken, even one that failed, empties no file", async (_, make) => {
  const folder = scratch({ file: "old" });
  for (const first of [join(folder, "other"), folder]) {
    const source = make();
    await writeAtomic(first, source).catch(() => undefined);
    await expect(writeAtomic(join(folder, "file"), source)).rejects.toEqual(failsWith("bad-input", "read already"));
  }
  expect(filesIn(folder)).toEqual({ file: "old", other: "new" });
});

test("a web stream that its owner has read is refused, and an iterable that starts afresh is not", async () => {
  const [path, response] = [join(scratch(), "file"), new Response("new")];
  await response.text();
  await expect(writeAtomic(path, response.body)).rejects.toEqual(failsWith("bad-input"));
  const again = {
    async *[Symbol.asyncIterator]() {
      yield "again";
    },
  };
  await Promise.all([writeAtomic(path, again), writeAtomic(path, again)]);
  expect(filesIn(join(path, ".."))).toEqual({ file: "again" });
});

test("a stream that comes with a bad option can fail without ending the process", async () => {
  const stream = new PassThrough();
  await expect(writeAtomic(join(scratch(), "file"), stream, { mode: "x" })).rejects.toEqual(failsWith("bad-input"));
  expect([stream.destroyed, stream.emit("error", new Error("late"))]).toEqual([true, true]);
});

test("a write behind an idle stream gives up at its deadline", async () => {
  const [folder, idle] = [scratch(), new PassThrough()];
  const first = writeAtomic(join(folder, "file"), idle);
  await expect(writeAtomic(join(folder, "file"), "x", { timeoutMs: 20 })).rejects.toEqual(failsWith("busy"));
  idle.end("first");
  await first;
  expect(filesIn(folder)).toEqual({ file: "first" });
});

test("a stream is never read far ahead of the file", async () => {
  const folder = scratch();
  const piece = Buffer.alloc(10_000);
  let furthest = 0;
  async function* pieces() {
    for (let given = 0; given < 5e6; given += piece.length) {
      const [staged] = fs.readdirSync(folder);
      furthest = Math.max(furthest, given - (staged ? fs.statSync(join(folder, staged)).size : 0));
      yield piece;
    }
  }
  await writeAtomic(join(folder, "file"), pieces(), quickly);
  expect([fs.statSync(join(folder, "file")).size, furthest < 2.5e6]).toEqual([5e6, true]);
});
