import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { ACME, deny, EXAMPLES, hooks, host, own, policyOf, STOP } from "./support.js";

const example = (name) => JSON.parse(readFileSync(join(EXAMPLES, name), "utf8"));
const fitsSchema = new Ajv().compile(example("policy.schema.json"));
const subset = (fields) => policyOf({ path: ["a"], policy: "own-subset", ...fields });

test.each([
  ["policy.json", example("policy.json")],
  ["arkaos.json", example("arkaos.json")],
  [
    "an entry with a selector",
    policyOf({ path: ["a", { name: "b" }], policy: "entry", value: {}, was: [["b"]], keep: true }),
  ],
  ["one without optional fields", ACME],
  ["entries and an index", policyOf({ path: ["a"], policy: "own-subset", entries: { b: null } }, own(["c", 0], null))],
])("the published schema and the reader both accept %s", (_, policy) => {
  expect(fitsSchema(policy)).toBe(true);
  expect(host({}).assert(policy).changed).toBe(true);
});

test.each([
  [{ surfaces: [] }, "owner: it is missing"],
  [{ ...ACME, version: 2 }, "version"],
  [{ ...ACME, surface: [] }, "surface: no such field"],
  [{ ...ACME, flags: { a: "number" } }, "flags.a"],
  [policyOf({ path: ["a"], policy: "Own", value: 1 }), "surfaces.0.policy"],
  [policyOf({ path: ["a"], policy: "own" }), "surfaces.0.value: it is missing"],
  [policyOf(own("a.b", 1)), "surfaces.0.path"],
  [policyOf(own([], 1)), "the path is empty"],
  [{ ...ACME, targets: [] }, "go into each target"],
  [{ owner: "a", targets: [{ file: "f", when: "sometimes", surfaces: [] }] }, "targets.0.when"],
  [policyOf({ policy: "block", id: "a b", text: "" }), "surfaces.0.id"],
  [policyOf(own([{}], 1)), "a selector such as"],
  [subset({}), "exactly one of"],
  [subset({ items: [], entries: {} }), "exactly one of"],
  [subset({ entries: {}, extensions: { file: "f", key: "k" } }), "extensions go with items"],
  [policyOf(hooks({ ...STOP, timeout: "5" })), "surfaces.0.hooks.0.timeout"],
  [policyOf(hooks({ ...STOP, command: " " })), "must not be blank"],
])("they both reject case %#", (policy, cause) => {
  expect(fitsSchema(policy)).toBe(false);
  expect(() => host().plan(policy)).toThrow(cause);
});

test.each([
  [policyOf(hooks(STOP, STOP)), 'two hooks have the id "stop"'],
  [policyOf(deny("A"), { path: ["permissions"], policy: "operator" }), '"permissions" and "permissions.deny" overlap'],
  [policyOf({ policy: "block", id: "a", text: "" }, own(["a"], 1)), "blocks go with the format"],
  [policyOf(own(["a", { name: "b" }], { name: "c" })), "that the selector"],
  [policyOf(hooks({ ...STOP, timeot: 5 })), "timeot: no such field"],
  [policyOf(own(["a"], 2 ** 53)), "cannot be written exactly"],
  [policyOf(own(["a"], new Map())), "not JSON"],
  [policyOf(own(["a"], JSON.parse("[".repeat(70) + "]".repeat(70)))), "nested more than 64 deep"],
  [{ ...policyOf(own(["a"], "{{typo}}")), variables: {} }, "{{typo}} is not defined"],
])("the reader rejects what a schema cannot express, case %#", (policy, cause) => {
  expect(() => host().plan(policy)).toThrow(cause);
});

test("a policy file may have a byte-order mark, comments and a trailing comma, but no repeated key", () => {
  const text =
    '\uFEFF{\r\n"owner": "a", // c\r\n"variables": {}, "surfaces": [{"path": ["a"], "policy": "own", "value": "{{here}}"},]}';
  const site = host({}, { "good.json": text, "twice.json": '{"owner": "a", "owner": "b", "surfaces": []}' });
  site.assert(join(site.folder, "good.json"));
  expect(site.value()).toEqual({ a: site.folder });
  expect(() => site.assert(join(site.folder, "twice.json"))).toThrow(/column 16.*repeated/);
});

test("the published schema accepts the example installer", () => {
  expect(fitsSchema(example("installer.json"))).toBe(true);
});

test("without variables, the built-in names are filled and other braces are text", () => {
  const site = host({});
  site.assert(policyOf(own(["{{other}}"], "{{state}} {{other}}")));
  expect(site.value()).toEqual({ "{{other}}": `${site.state} {{other}}` });
  site.assert({ ...policyOf(own(["a"], { "{{open}}": "{{open}}home}}" })), variables: { open: "{{" } });
  expect(site.value()).toEqual({ a: { "{{": "{{home}}" } });
});
