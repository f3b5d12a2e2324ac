/** A stream is ours from the moment of the call. */
import { spawn } from "node:child_process";
import { EventEmitter, on, once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { expect, test } from "vitest";
import { updateText, writeAtomic } from "../../../impl/files/index.js";
import { scratch } from "../support/index.js";

const LINES = ["one\n", "two\n", "three\n"];
const child = () => spawn("printf", [LINES.join("")]).stdout;

const SOURCES = {
  "a child's output": child,
  "a stream with a progress listener": () => Readable.from(LINES).on("data", () => undefined),
  "a stream that is also piped elsewhere"() {
    const stream = Readable.from(LINES);
    return (stream.pipe(new PassThrough().resume()), stream);
  },
  "a generator around a child's output": () =>
    (async function* (output) {
      yield* output;
    })(child()),
  "a generator that subscribes to events"() {
    const events = new EventEmitter();
    setImmediate(() => [...LINES, null].forEach((line) => events.emit("line", line)));
    return (async function* () {
      for await (const [line] of on(events, "line"))
        if (line === null) return;
        else yield line;
    })();
  },
  "a web stream": () => Readable.toWeb(child()),
};

test.each(Object.keys(SOURCES))(
  "all that %s gives is written, although the call must wait for its turn",
  async (name) => {
    const file = join(scratch(), "f");
    await Promise.all([updateText(file, () => pause(100, "earlier")), writeAtomic(file, SOURCES[name]())]);
    expect(readFileSync(file, "utf8")).toBe(LINES.join(""));
  },
);

test("two writes from one stream each get all of it", async () => {
  const [folder, stream] = [scratch(), Readable.from(Array(500).fill("x".repeat(1000)))];
  await Promise.all(["a", "b"].map((name) => writeAtomic(join(folder, name), stream)));
  expect(["a", "b"].map((name) => readFileSync(join(folder, name)).length)).toEqual([500_000, 500_000]);
});

test("a stream that has been used up or destroyed is refused, and the old file stays", async () => {
  const file = join(scratch({ f: "old" }), "f");
  const [used, destroyed] = [Readable.from(LINES).resume(), Readable.from(LINES).destroy()];
  await once(used, "end");
  await expect(writeAtomic(file, used)).rejects.toMatchObject({ code: "bad-input" });
  await expect(writeAtomic(file, destroyed)).rejects.toMatchObject({ code: "ERR_STREAM_PREMATURE_CLOSE" });
  expect(readFileSync(file, "utf8")).toBe("old");
});

test("a generator may await a call on the file that it is written to", async () => {
  const file = join(scratch({ f: "old" }), "f");
  async function* lines() {
    await pause(1);
    yield (await updateText(file, (text) => `${text}er`)).value;
  }
  await writeAtomic(file, lines());
  expect(readFileSync(file, "utf8")).toBe("older");
});

test.each(["", "x"])("a generator that gives %j without end lets a timer abort the write", async (piece) => {
  const [file, state] = [join(scratch({ f: "old" }), "f"), { ended: false }];
  async function* endless() {
    try {
      for (;;) yield piece;
    } finally {
      state.ended = true;
    }
  }
  await expect(writeAtomic(file, endless(), { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
    code: "aborted",
  });
  await expect.poll(() => state.ended).toBe(true);
  expect(readFileSync(file, "utf8")).toBe("old");
});
