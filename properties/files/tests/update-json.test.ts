import fs from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fc, test as property } from "@fast-check/vitest";
import { expect, test } from "vitest";
import { readFile } from "../../../impl/durable/read.js";
import { removeUnlessChanged } from "../../../impl/durable/replace.js";
import { updateJson, updateJsonSync, withLock } from "../../../impl/files/index.js";
import { formatDocument, parseDocument } from "../../../impl/files/json-document.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { Failure } from "../../../spec/syscalls.js";
import { pretend, tamper } from "../../tamper.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { besidesCrowd, CROWD, failsWith, save, textAt, updating } from "./support.js";

const fileWith = (content) => join(scratch({ "data.json": content }), "data.json");
const addB = (value) => ({ ...value, b: 2 });

test("an absent file is given as undefined, and the result says what happened", async () => {
  const path = join(scratch(), "new/data.json");
  const result = await updateJson(path, async (current) => ({ was: String(current) }));
  expect(result).toEqual({ value: { was: "undefined" }, changed: true, conflicts: [], guard: "exchange" });
  expect(textAt(path)).toBe('{\n  "was": "undefined"\n}\n');
});

test.each([
  ['{"a":1}', '{"a":1,"b":2}'],
  ['{\n\t"a": 1\n}\n', '{\n\t"a": 1,\n\t"b": 2\n}\n'],
  ['\ufeff{\r\n    "a": 1\r\n}\r\n', '\ufeff{\r\n    "a": 1,\r\n    "b": 2\r\n}\r\n'],
  ["\n\n{}\n", '{\n  "b": 2\n}\n'],
])("the layout of %j is kept", (before, after) => {
  const path = fileWith(before);
  updateJsonSync(path, addB);
  expect(textAt(path)).toBe(after);
});

test("an update that changes nothing leaves the bytes alone, and one made in place is noticed", () => {
  const path = fileWith('{ "a" : 1.10 }');
  expect(updateJsonSync(path, (value) => value).changed).toBe(false);
  expect(textAt(path)).toBe('{ "a" : 1.10 }');
  expect(updateJsonSync(path, (value) => Object.assign(value, { a: 2 })).changed).toBe(true);
  expect(JSON.parse(textAt(path))).toEqual({ a: 2 });
});

test.each([
  ["", "it is empty"],
  ['{\n  "a": 1\n  "b": 2\n}', "line 3, column 3: not valid JSON (a comma or } is expected"],
  ['{"a": 1,}', "a trailing comma"],
  ['{"a": 1} // note', "a comment"],
  ['{"id": 9007199254740993}', "9007199254740993 would be rewritten as 9007199254740992"],
  ["[0.1234567890123456789012]", "would be rewritten"],
  ["[1e999]", "would be rewritten as null"],
  ["[1e-999]", "would be rewritten as 0"],
  ["[-0]", "would be rewritten as 0"],
  ['{"a": 1, "a": 2}', 'the key "a" is repeated'],
  ['[{"b": {"a": ":", "\\u0061": 2}}]', 'the key "a" is repeated'],
  ['{"__proto__": 1, "__proto__": 1}', "is repeated"],
  [`${"[".repeat(513)}${"]".repeat(513)}`, "nested more than 512"],
  [Buffer.from("\ufeff{}", "utf16le"), "not UTF-8"],
  [`${"[".repeat(100_000)}${"]".repeat(100_000)}`, "nested more than 512"],
])("FILES-8: case %# is refused, and no byte changes", (content, cause) => {
  const path = fileWith(content);
  expect(() => updateJsonSync(path, addB)).toThrow(cause);
  expect(fs.readFileSync(path)).toEqual(Buffer.from(content));
});

test("a file past the size limit is refused without being read", () => {
  const path = fileWith("");
  fs.truncateSync(path, 2 ** 33);
  expect(() => updateJsonSync(path, addB)).toThrow(expect.objectContaining({ code: "too-large" }));
});

test("numbers that are only spelled differently are accepted", () => {
  expect(updateJsonSync(fileWith("[1.10, 1e3, 0.0, 12E-1, 100]"), (list) => [...list, 0]).value).toEqual([
    1.1, 1000, 0, 1.2, 100, 0,
  ]);
});

const cycle = {};
cycle.self = cycle;
const unwritable = [
  ...[undefined, { a: NaN }, { a: 1n }, [undefined], new Array(1), { a: () => 1 }, cycle],
  ...[new Map(), new Set(), new WeakMap(), /x/, new Error("boom"), new Date("nope"), new Uint8Array(1)].map((a) => ({
    a,
  })),
  ...[[1].values(), (function* () {})(), new ArrayBuffer(1), { then() {} }, Object(NaN)].map((a) => [{ a }]),
  { a: { toJSON: async () => 1 } },
];
test.each(unwritable.map((value) => [value]))("a result that JSON would alter is refused: case %#", (value) => {
  const path = fileWith("{}");
  expect(() => updateJsonSync(path, () => value)).toThrow(expect.objectContaining({ code: "bad-input" }));
  expect(textAt(path)).toBe("{}");
});

property.prop([fc.jsonValue(), fc.jsonValue(), fc.constantFrom("", " ", "\t")], { seed: 1 })(
  "whatever is written reads back as the same value",
  (before, after, indent) => {
    const old = parseDocument("file", Buffer.from(JSON.stringify(before, null, indent)));
    const bytes = formatDocument("file", after, old);
    expect(JSON.stringify(bytes ? parseDocument("file", bytes).value : old.value)).toBe(JSON.stringify(after));
  },
);

/** Texts of tokens that `JSON.stringify` spells in the same way and in another, with any blanks between them. */
const { spelt } = fc.letrec((tie) => {
  const padded = (part) => fc.tuple(fc.constantFrom("", " ", "\r\n\t"), part).map((both) => both.join(""));
  const string = fc.constantFrom(...String.raw`"a"|"\u0061"|"a b"|"ab"|"/"|"\/"|"2"|"1"|"\\"|"\" :"|"é"`.split("|"));
  const scalar = fc.constantFrom(..."1 1.0 1e0 -1 0 0.5 0.50 0.0000001 1e-7 1e+21 true null".split(" "));
  const list = (part) => fc.array(padded(part), { maxLength: 3 });
  // After such a key, the `JSON.parse` of Node 24 and 26 takes any other key of one escape for it, and so is no judge.
  const key = string.filter((one) => one !== String.raw`"\\"`);
  const members = list(fc.tuple(key, padded(tie("spelt"))).map((both) => both.join(":")));
  const containers = [list(tie("spelt")).map((all) => `[${all}]`), members.map((all) => `{${all}}`)];
  return { spelt: fc.oneof({ maxDepth: 2 }, scalar, string, ...containers) };
});

property.prop([spelt, spelt], { seed: 1, numRuns: 2000 })(
  "FILES-8: in any spelling, just the repeated keys are refused, and just another value is written",
  (text, other) => {
    const parsing = () => parseDocument("file", Buffer.from(text));
    const keysOf = (json) => json.replace(/"(\\.|[^"\\])*"/g, "").split(":").length;
    const [value, next] = [JSON.parse(text), JSON.parse(other)];
    if (keysOf(text) > keysOf(JSON.stringify(value))) return void expect(parsing).toThrow("is repeated");
    expect(formatDocument("file", value, parsing())).toBeNull();
    expect(formatDocument("file", next, parsing()) === null).toBe(JSON.stringify(next) === JSON.stringify(value));
  },
);

test("FILES-8: a key that this Node misreads is refused, and never rewritten", () => {
  const text = String.raw`{"only here":1,"\n":2}`;
  const path = fileWith(text);
  const isMisread = [String.raw`{"only here":1,"\\":1}`, text]
    .map((one) => JSON.parse(one))
    .every((value) => "\\" in value);
  const update = () => updateJsonSync(path, (value) => ({ ...value, more: 3 }));
  if (isMisread) expect(update).toThrow("misreads the key");
  else update();
  expect(textAt(path)).toBe(isMisread ? text : text.replace("}", ',"more":3}'));
});

test("a blank inside a string is a change", () => {
  expect(updateJsonSync(fileWith('["\\"a b"]'), () => ['"ab']).changed).toBe(true);
});

test("what the update throws comes out unchanged, and the lock is free again", () => {
  const path = fileWith("1");
  const mine = new RangeError("mine");
  const throwing = () => {
    throw mine;
  };
  expect(() => updateJsonSync(path, throwing)).toThrow(mine);
  expect(() => updateJsonSync(path, async () => 5)).toThrow("cannot wait for a promise");
  expect(updateJsonSync(path, (count) => count + 1, { timeoutMs: 0 }).value).toBe(2);
});

test.each(["exchange", "reread"])("FILES-6: an editor's save during an update is merged again (%s)", (guard) => {
  const path = fileWith("{}");
  let calls = 0;
  const update = (value) => {
    if (calls++ === 0) save(path, { a: 1 });
    return addB(value);
  };
  const lacking = (call) =>
    guard === "reread" && call.name === "exchange" ? pretend(new Failure("EINVAL")) : undefined;
  const result = driveSync(tamper(updating(path, update), lacking));
  expect(result).toEqual({ value: { a: 1, b: 2 }, changed: true, conflicts: [], guard });
  expect(Object.keys(filesIn(join(path, ".."))).sort()).toEqual([".holdfast.data.json.lock", "data.json"]);
});

test("FILES-6: a displaced save whose history has forked is reported until it is removed", () => {
  const path = fileWith("{}");
  const editing = (call) => {
    if (call.name === "exchange") save(path, { first: true });
    if (call.name === "open" && call.path.endsWith(".swap")) save(path, { second: true });
  };
  const { conflicts } = driveSync(tamper(updating(path, addB), editing));
  expect(conflicts.map(textAt)).toEqual(['{"first":true}']);
  expect(updateJsonSync(path, addB)).toMatchObject({ value: { second: true, b: 2 }, conflicts });
  fs.rmSync(conflicts[0]);
  expect(updateJsonSync(path, addB).conflicts).toEqual([]);
});

test("FILES-8: a forgotten await is named with its place", async () => {
  const path = fileWith('{"users":[{"name":"ann"}]}');
  const update = ({ users }) => ({ users: users.map(async (user) => user) });
  await expect(updateJson(path, update)).rejects.toEqual(failsWith("bad-input", 'await missing?) at ["users",0]'));
  expect(textAt(path)).toBe('{"users":[{"name":"ann"}]}');
});

test("values that JSON writes faithfully are accepted", () => {
  class Point {
    x = 1;
  }
  const path = fileWith("{}");
  updateJsonSync(path, () => [
    new Point(),
    new Date(0),
    new URL("a:b"),
    Object("s"),
    Object.create(null),
    { a: undefined },
  ]);
  expect(JSON.parse(textAt(path))).toEqual([{ x: 1 }, "1970-01-01T00:00:00.000Z", "a:b", "s", {}, {}]);
});

test("a text that would be huge is refused without being made, and is no obstacle if nothing changes", () => {
  const text = `{\n  "a": ${"[".repeat(500)}${"0,".repeat(100_000)}0${"]".repeat(500)}}`;
  const path = fileWith(text);
  expect(updateJsonSync(path, (value) => value).changed).toBe(false);
  expect(() => updateJsonSync(path, addB)).toThrow(failsWith("too-large"));
  let doubled = ["x".repeat(1000)];
  for (let level = 0; level < 40; level++) doubled = [doubled, doubled];
  expect(() => updateJsonSync(path, () => doubled)).toThrow(failsWith("too-large"));
  expect(textAt(path)).toBe(text);
});

test("the mode is set although the value stays", () => {
  const path = fileWith("{ }");
  expect(updateJsonSync(path, (value) => value, { mode: 0o600 }).changed).toBe(false);
  expect([fs.statSync(path).mode & 0o777, textAt(path)]).toEqual([0o600, "{ }"]);
});

test.each([
  ["small", {}],
  ["large", CROWD],
])("in a %s folder, a conflict file is reported after an earlier one is removed", (_, crowd) => {
  const names = [2, 7, 10].map((number) => `.holdfast.data.json.conflict-${number}`);
  const folder = scratch({
    ...crowd,
    ...Object.fromEntries(names.map((name) => [name, ""])),
    ".holdfast.other.conflict-1": "",
  });
  expect(updateJsonSync(join(folder, "data.json"), addB).conflicts).toEqual(names.map((name) => join(folder, name)));
  expect(besidesCrowd(folder)).toHaveLength(6);
});

test.each([1024 * 1024 - 1, 1024 * 1024, 2_500_000])(
  "FILES-6: a save that differs only at byte %d is noticed",
  (size) => {
    const list = (last) => ["x".repeat(size - 6), last];
    const path = fileWith(JSON.stringify(list(1)));
    const { value } = updateJsonSync(path, ([text, last]) => (last === 1 && save(path, list(2)), [text, last + 5]));
    expect(value[1]).toBe(7);
  },
);

test.each(["while the update waits for the lock", "during the callback"])(
  "a file that becomes a link %s is followed",
  async (when) => {
    const folder = scratch({ "data.json": "1" });
    const [path, real] = [join(folder, "data.json"), join(folder, "real.json")];
    const move = () =>
      fs.existsSync(real) ? undefined : (fs.renameSync(path, real), fs.symlinkSync("real.json", path));
    const holder = when === "during the callback" ? null : withLock(path, () => setTimeout(20).then(move));
    await updateJson(path, (count) => (move(), count + 1));
    await holder;
    expect([fs.readlinkSync(path), textAt(real)]).toEqual(["real.json", "2"]);
  },
);

test.each([false, true])("FILES-6: a guarded removal spares a save made in the last instant: %s", (saves) => {
  const path = fileWith("{}");
  const editing = (call) => void (saves && call.name === "rename" && call.path === path && save(path, 1));
  const removed = driveSync(tamper(removeUnlessChanged(path, driveSync(readFile(path, 100))), editing));
  expect([removed, filesIn(join(path, ".."))]).toEqual([!saves, saves ? { "data.json": "1" } : {}]);
});

test.each([
  ["a blank in a late string", (list) => list.with(-1, "a  b"), true],
  ["one more item", (list) => [...list, ""], true],
  ["nothing", (list) => list, false],
])("in a large file whose last line is laid out otherwise, a change of %s is told rightly", (_, change, changed) => {
  const path = join(scratch(), "data.json");
  fs.writeFileSync(path, JSON.stringify(Array(20_000).fill("a b"), null, 2).replace(/\n]$/, " ]"));
  expect(updateJsonSync(path, change).changed).toBe(changed);
});
