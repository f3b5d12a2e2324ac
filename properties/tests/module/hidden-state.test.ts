// A result that does not show all its data must never lead to a pass.
import { expect, test } from "vitest";
import { toData } from "../../../fuzz/module/values.js";
import { act, checked } from "./support.js";

/** From text, since the test runner would rewrite a class. */
const maker = (source: string) => new Function(`const table = new WeakMap(); return ${source}`)();

test.each([
  "(x) => new (class { path = 'p'; #x = x; })()",
  "(x) => new (class { #x = [x]; get size() { return this.#x.length; } all() { return this.#x; } })()",
  "(x) => new (class extends Map { #x = x; })()",
  "(x) => new (class { #x = x; toJSON() { return {}; } })()",
  "(x) => new (class { constructor() { this.path = 'p'; table.set(this, x); } read() { return table.get(this); } })()",
  "(x) => new (class { constructor() { this.path = 'p'; table.set(this, x); } })()",
  "(x) => ({ path: 'p', read: () => x })",
  "(x) => [Object.create({ read() { return x; } })]",
  "(x) => ({ read: String.bind(null, x) })",
  "(x) => new WeakRef({ x })",
  "(x) => [x].values()",
  "(x) => new Blob([x])",
])("%s is opaque", (source) => {
  const kinds = [];
  toData(maker(source)("a"), (kind) => kinds.push(kind));
  expect(kinds).toHaveLength(1);
});

test.each([
  "(x) => new (class { path = 'p'; #x = x; get x() { return this.#x; } })()",
  "(x) => new (class { constructor() { table.set(this, x); } get x() { return table.get(this); } })()",
  "(x) => new (class { x = x; shout(times = 1) { return String(this.x).repeat(times); } })()",
  "(x) => new (class { #x = x; toJSON() { return this.#x; } })()",
  "(x) => ({ get x() { return x; }, double: (n) => n * 2 })",
  "(x) => Object.defineProperty({}, 'x', { value: x })",
  "(x) => ({ [Symbol.for('x')]: x })",
  "(x) => Object.assign([], { x })",
  "(x) => [new RegExp(x), new URL('file:///' + x), new URLSearchParams(x), Object(x)]",
])("%s is compared", (source) => {
  const dataOf = (x) => toData(maker(source)(x), (kind) => expect.fail(kind));
  expect(dataOf("a")).toEqual(dataOf("a"));
  expect(dataOf("a")).not.toEqual(dataOf("b"));
});

const READER = `export const put = (dir, text) => fs.writeFileSync(dir + "/f", text);
  class Seen { #text; constructor(text) { this.#text = text; } read() { for (const _ of [0]) return this.#text; } }
  export const act = (dir) => new Seen(fs.readFileSync(dir + "/f", "utf8"));`;
const RACE = { setup: (m, dir) => m.put(dir, "old"), actors: [act, (m, dir) => m.put(dir, "new")], faults: [] };

test("an actor's opaque result is no pass", async () => {
  const { verdict, text } = await checked(READER, RACE);
  expect([verdict, text]).toEqual([
    "inconclusive",
    expect.stringMatching(/actors\[0\] returns an object with the private/),
  ]);
});

test("a verify gets the very object of each run", async () => {
  const seen = new Set();
  const { verdict } = await checked(READER, { ...RACE, verify: ({ results }) => void seen.add(results[0].read()) });
  expect([verdict, ...[...seen].sort()]).toEqual(["pass", "", "new", "old"]);
});
