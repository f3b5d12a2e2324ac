import Ajv from "ajv";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fill } from "../../docs/site/formats/template.js";
import { fits, misfitIn } from "../../impl/durable/schema.js";
import * as files from "../../spec/files/schemas.js";
import * as gate from "../../spec/gate/schemas.js";
import * as hold from "../../spec/hold/schemas.js";
import * as policy from "../../spec/policy/schemas.js";
import * as sentinel from "../../spec/sentinel/schemas.js";

const DIGITS = ["7", "7\n", "1".repeat(31), "1".repeat(41), "a".repeat(64), `1-${"a".repeat(26)}-${"0".repeat(26)}`];
const TEXTS = ["", " ", "x", " beef ", ...DIGITS];
const anything = fc.constantFrom(null, true, 0, 1, 2.5, [], [[]], {}, ...TEXTS);

/** Values that mostly follow `schema`, and stray from it in a place or two. */
function near(schema) {
  const all = Object.assign({}, ...[...(schema.anyOf ?? []), schema].map((one) => one.properties));
  const fields = Object.fromEntries(Object.entries(all).map(([name, one]) => [name, near(one)]));
  const byType = {
    null: () => fc.constant(null),
    number: () => fc.nat(2),
    string: () => fc.constantFrom(...TEXTS.filter((text) => new RegExp(schema.pattern ?? "").test(text))),
    array: () =>
      Array.isArray(schema.items)
        ? fc.tuple(fc.nat(4), ...schema.items.map(near)).map(([length, ...items]) => items.slice(0, length))
        : fc.array(near(schema.items ?? {}), { maxLength: 2 }),
    object: () => fc.record(fields, { requiredKeys: [] }),
  };
  const choices =
    schema.enum?.map((value) => fc.constant(value)) ?? [schema.type ?? []].flat().map((type) => byType[type]());
  return fc.oneof(anything, ...choices.map((arbitrary) => ({ arbitrary, weight: 9 })));
}

const SCHEMAS = [files, gate, hold, policy, sentinel].flatMap((module) => Object.entries(module));

test.each(SCHEMAS)("%s means to our reader what it means to a validator of JSON Schema", (_, schema) => {
  const validate = new Ajv().compile(schema);
  const values = fc.sample(near(schema), { numRuns: 400, seed: 1 });
  expect(values.filter((value) => fits(schema, value) !== validate(value))).toEqual([]);
  expect(new Set(values.map((value) => fits(schema, value)))).toEqual(new Set([true, false]));
});

test("a number that is too large for a double fits no schema of a number", () => {
  expect(fits(sentinel.LEASE, JSON.parse("[1, 1e999]"))).toBe(false);
});

test("the misfit is the first field, in the schema's order, that is missing or malformed", () => {
  expect(misfitIn(sentinel.PAYLOAD, { token: 7, schema: 2 })).toBe("schema");
  expect(misfitIn(sentinel.PAYLOAD, { token: 7 })).toBe("context");
  expect(misfitIn(sentinel.PAYLOAD, { context: "" })).toBeUndefined();
});

test("a page is refused if its example does not fit, or a field is not explained", () => {
  const page = (prose, text) => () =>
    fill(`# Floor\n${prose} {{schema FLOOR}} {{example one | f}}`, {
      constants: sentinel,
      folders: [{ name: "one", files: { f: text }, cases: [] }],
      names: [],
      usage: [],
    });
  expect(page("`floor`", '{"floor":"7"}')()).toContain('{"floor":"7"}');
  expect(page("`floor`", '{"floor":7}')).toThrow("does not fit");
  expect(page("", '{"floor":"7"}')).toThrow("nothing explains floor");
  expect(page("`floor`", '{"floor":"7","more":1}')).toThrow("nothing explains more");
});
