/** Editors and our own writes beside an update, at the worst moment. */
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { updateText, updateTextSync, writeAtomic, writeAtomicSync } from "../../../impl/files/index.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import * as sys from "../../../impl/sys/calls.js";
import { files } from "../../../spec/files.js";
import { tamper } from "../../tamper.js";
import { answering, interrupted, put, subjectOf } from "../../tests/support/arrange.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { appending, CROWD, failsWith, runUntil, textAt, watchingSyncs, writing } from "./support.js";

const fileWith = (content, others = {}) => join(scratch({ f: content, ...others }), "f");
const withoutExchange = (op) => answering(op, "can exchange", false, Infinity);

function* saving(path, text) {
  yield* put(join(dirname(path), "draft"), text);
  yield* sys.rename(join(dirname(path), "draft"), path);
}

describe.each([
  ["with exchange", (op) => op, {}],
  ["without exchange", withoutExchange, {}],
  ["in a large folder", withoutExchange, CROWD],
])("FILES-11, %s", (_, limited, others) => {
  test("a write that stands before its rename is not undone by an update that has made its last read", () => {
    const path = fileWith("old", others);
    const replaces = (call) => call.to === path;
    const write = runUntil(writing(path, "written"), replaces);
    const update = runUntil(limited(appending(path, "+")), replaces);
    expect(write.resume).toThrow(failsWith("unconfirmed"));
    expect(textAt(path)).toBe("old");
    update.resume();
    expect(textAt(path)).toBe("old+");
  });

  test("an update builds on a write that was acknowledged during its callback", () => {
    const path = fileWith("old", others);
    const update = interrupted(appending(path, "+"), "invoke", writing(path, "written"));
    expect(driveSync(limited(update))).toMatchObject({ value: "written+", conflicts: [] });
  });
});

test("FILES-6: of two rival saves, the newer is live and the older is the conflict", () => {
  const path = fileWith("old");
  const saves = ["older", "newer"];
  function* afterSave(call) {
    yield* saving(path, saves.shift());
    return yield call;
  }
  const racing = (call) => (call.name === "exchange" && saves.length > 0 ? afterSave(call) : undefined);
  const { conflicts } = driveSync(tamper(appending(path, "+"), racing));
  expect([textAt(path), conflicts.map(textAt)]).toEqual(["newer", ["older"]]);
});

describe("FILES-6: a program that appends, as a shell does for >>,", () => {
  test("is waited for, and its line is built on", () => {
    const path = fileWith("old");
    const fd = fs.openSync(path, "a");
    const finishing = sys.invoke(() => (fs.writeSync(fd, " line"), fs.closeSync(fd)));
    expect(driveSync(interrupted(appending(path, "+"), "hasWriter", finishing)).value).toBe("old line+");
  });

  test("finds its line in a conflict file if it keeps the file open", () => {
    const path = fileWith("old");
    const fd = fs.openSync(path, "a");
    const { conflicts } = updateTextSync(path, (text) => `${text}+`);
    fs.writeSync(fd, " line");
    fs.closeSync(fd);
    expect([textAt(path), conflicts.map(textAt)]).toEqual(["old+", ["old line"]]);
  });

  test("keeps its line if it opened a content that a dying update then took back", () => {
    const path = fileWith("old");
    let [fd, exchanges] = [undefined, 0];
    const opening = (call) => void (call.name === "exchange" && ++exchanges === 2 && (fd = fs.openSync(path, "a")));
    const update = interrupted(tamper(appending(path, "+"), opening), "exchange", saving(path, "saved"));
    runUntil(update, (call) => exchanges === 2 && call.name !== "exchange").die();
    const { conflicts } = updateTextSync(path, (text) => text);
    fs.writeSync(fd, " line");
    fs.closeSync(fd);
    expect([textAt(path), conflicts.map(textAt)]).toEqual(["saved", ["old+ line"]]);
  });
});

describe("the specification shows a real trace of", () => {
  /** Runs an update and an editor in the order of a table's rows, and gives each row as it really happened. */
  function replay(title, path, actors) {
    const { rows } = files.tables.find((table) => table.title === title);
    const paths = new Map();
    const shown = (call) => {
      const names = subjectOf(call, (fd) => paths.get(fd) ?? "").split(" → ");
      return `\`${call.name}\` ${names.map((name) => basename(name)).join(" → ")}`;
    };
    const seen = [];
    const pending = actors.map((op) => op.next());
    function* stepUntil(actor, wanted) {
      for (let last; last !== wanted && !pending[actor].done;) {
        const call = pending[actor].value;
        last = shown(call);
        const reply = yield call;
        if (call.name === "open") paths.set(reply, call.path);
        pending[actor] = actors[actor].next(reply);
        if (last === wanted) seen.push([actor ? "" : last, actor ? last : "", textAt(path)]);
      }
    }
    driveSync(
      (function* () {
        // The table begins after the update has staged its content.
        yield* stepUntil(0, "`fsync` .holdfast.f.new");
        seen.length = 0;
        for (const [ours, theirs] of rows) yield* stepUntil(ours ? 0 : 1, ours || theirs);
        for (const actor of [0, 1]) yield* stepUntil(actor, null);
      })(),
    );
    expect(seen).toEqual(rows);
    expect(filesIn(dirname(path))).toEqual({ f: "old+update", ".holdfast.f.lock": "" });
  }

  test("a save that is lost", () => {
    const path = fileWith("old");
    replay("A save that is lost", path, [withoutExchange(appending(path, "+update")), saving(path, "saved")]);
  });

  test("a line that is lost", () => {
    const path = fileWith("old");
    const update = answering(appending(path, "+update"), "hasWriter", false, Infinity);
    replay("A line that is lost", path, [update, put(path, "line", "append")]);
  });
});

test("FILES-9: a mode that is narrowed during a callback or a stream stays", async () => {
  const [updated, streamed] = [fileWith("old"), fileWith("old")];
  updateTextSync(updated, () => (fs.chmodSync(updated, 0o600), "new"));
  async function* pieces() {
    yield Buffer.alloc(100_000);
    fs.chmodSync(streamed, 0o600);
    yield "end";
  }
  await writeAtomic(streamed, pieces());
  expect([updated, streamed].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
});

test("a callback that throws gets its own error, although its group's commit fails", async () => {
  const [path, mine] = [fileWith("old"), new RangeError("mine")];
  watchingSyncs(() => textAt(path) === "new" && Object.assign(new Error("EIO"), { code: "EIO", errno: -5 }));
  const throwing = () => {
    throw mine;
  };
  writeAtomicSync(join(dirname(path), ".holdfast.f.lock"), "");
  const told = await Promise.allSettled([() => "new", throwing].map((update) => updateText(path, update)));
  expect(told.map(({ reason }) => reason)).toEqual([failsWith("unconfirmed"), mine]);
});
