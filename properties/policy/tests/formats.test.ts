/** One set of laws and generators for JSON, TOML and YAML, judged by each format's plain parser. */
import fc from "fast-check";
import { parse as parseJsonc } from "jsonc-parser";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { describe, expect, test } from "vitest";
import YAML from "yaml";
import { parse, write } from "../../../impl/policy/formats/index.js";
import { plan } from "../../../impl/policy/plan/planner.js";
import { EMPTY_LEDGER } from "../../../impl/policy/store/ledger.js";
import { age, entry, host, own, policyOf, said } from "./support.js";

const key = fc.constantFrom("a", "b", "no", "é ü");
const scalar = fc.constantFrom("x", "no", "1.0", "a: #b", "it's \"\\\n", "", "\u0085😀", 7, 1e-7, true);
const object = (inner) => fc.dictionary(key, inner, { maxKeys: 3, noNullPrototype: true });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    scalar,
    object(tie("value")),
    fc.array(tie("value"), { maxLength: 2 }),
    fc.array(object(scalar), { maxLength: 2 }),
  ),
}));
const isTable = (part) => typeof part === "object" && !Array.isArray(part);

/** Each writes a value as a person might. `roll(n)` picks among the format's ways. */
const SPELL = {
  json: (root, roll) =>
    JSON.stringify(root, null, [2, "\t", 0][roll(3)]).replace(/,\n/g, () => [",\n", ", // c\n"][roll(2)]) + "\n",
  yaml(root, roll) {
    const document = new YAML.Document(root, { aliasDuplicateObjects: false, version: "1.1" });
    YAML.visit(document, {
      Collection: (_, node) => void (node.flow = roll(4) === 0),
      Scalar: (place, node) => void (place === "value" && roll(6) === 0 && (node.comment = " c")),
    });
    return document.toString({ indent: [2, 4][roll(2)], indentSeq: roll(2) === 0, directives: false });
  },
  toml(root, roll) {
    const name = (path) => path.map((one) => (/^\w+$/.test(one) ? one : `"${one}"`)).join(".");
    const pairs = (path, part) =>
      isTable(part) && Object.keys(part).length > 0 && roll(3) === 0
        ? Object.entries(part).flatMap(([inner, rest]) => pairs([...path, inner], rest))
        : [`${name(path)} = ${inline(part)}`];
    const inline = (part) => {
      if (Array.isArray(part))
        return roll(2)
          ? `[${part.map(inline).join(", ")}]`
          : `[\n${part.map((one) => `  ${inline(one)}, # c\n`).join("")}]`;
      return isTable(part)
        ? `{ ${Object.entries(part)
            .flatMap(([one, rest]) => pairs([one], rest))
            .join(", ")} }`
        : JSON.stringify(part);
    };
    const section = (path, table, header) => {
      const isList = (part) => Array.isArray(part) && part.length > 0 && part.every(isTable);
      const below = Object.entries(table).filter(([, part]) => (isTable(part) || isList(part)) && roll(3) > 0);
      const lines = Object.entries(table)
        .filter(([one]) => !below.some(([other]) => other === one))
        .flatMap(([one, part]) => pairs([one], part));
      const isImplied = !header.startsWith("[[") && lines.length === 0 && below.length > 0 && roll(2);
      return [
        ...(header && !isImplied ? [["", "\n", "\n# c\n"][roll(3)] + header] : []),
        ...lines.map((line) => line + ["", " # c"][roll(2)]),
        ...below.flatMap(([one, part]) =>
          isList(part)
            ? part.flatMap((element) => section([...path, one], element, `[[${name([...path, one])}]]`))
            : section([...path, one], part, `[${name([...path, one])}]`),
        ),
      ];
    };
    return section([], root, "")
      .map((line) => `${line}\n`)
      .join("");
  },
};

const READ = {
  json: (text) => parseJsonc(text),
  toml: (text) => JSON.parse(JSON.stringify(getStaticTOMLValue(parseTOML(text, { tomlVersion: "1.0" })))),
  yaml: (text) => YAML.parse(text, { version: "1.1" }) ?? {},
};

const path = fc.array(key, { minLength: 1, maxLength: 3 });
const rule = fc.oneof(
  fc.record({ kind: fc.constant("value"), policy: fc.constantFrom("own", "seed", "entry"), path, value }),
  fc.record({
    kind: fc.constant("items"),
    path,
    items: fc.array(fc.oneof(scalar, object(scalar)), { minLength: 1, maxLength: 2 }),
    initial: fc.constant([]),
    extensions: fc.constant([]),
  }),
);
const rules = fc.uniqueArray(rule, { minLength: 1, maxLength: 3, selector: (one) => one.path[0] });
const layout = fc.record({
  crlf: fc.boolean(),
  mark: fc.boolean(),
  unended: fc.boolean(),
  dice: fc.array(fc.nat(11), { minLength: 40, maxLength: 40 }),
});
const at = (root, steps) => steps.reduce((part, step) => part?.[step], root);

describe.each(["json", "toml", "yaml"])("%s", (format) => {
  const medium = {
    parse: (text) => parse({ format }, "file", text),
    write: (document, before) => write({ format }, "file", before, document),
    copyOf: () => ({ file: "copy", text: "" }),
  };
  const read = (text) => READ[format](text.replace(/^\uFEFF/, ""));

  /** A file and its ledger in memory. */
  function fileOf(root, { crlf, mark, unended, dice }) {
    let rolls = 0;
    let text = SPELL[format](root, (sides) => dice[rolls++ % dice.length] % sides);
    if (unended && !/[|>]/.test(text)) text = text.replace(/\n$/, "");
    text = (mark ? "\uFEFF" : "") + (crlf ? text.replaceAll("\n", "\r\n") : text);
    // The library that spells YAML here sometimes writes what it cannot read.
    fc.pre(format !== "yaml" || YAML.parseDocument(text).errors.length === 0);
    const file = { original: text, text, ledger: EMPTY_LEDGER };
    file.merge = (intent) => {
      const planned = plan(medium, file.text, medium.parse(file.text), file.ledger, {
        owner: "acme",
        rules: [],
        ...intent,
      });
      Object.assign(file, { text: planned.text, ledger: JSON.parse(JSON.stringify(planned.ledger)) });
      return planned;
    };
    return file;
  }
  const check = (arbitraries, law) =>
    fc.assert(
      fc.property(object(value), layout, ...arbitraries, (root, style, ...rest) => law(fileOf(root, style), ...rest)),
      {
        seed: Number(process.env.SEED ?? 3),
        numRuns: Number(process.env.RUNS ?? 200),
      },
    );

  test("an assert meets the policy, leaves other values, and is idempotent", () => {
    const seen = new Set();
    check([rules], (file, some) => {
      const { actions } = file.merge({ rules: some });
      const [before, after] = [read(file.original), read(file.text)];
      for (const name of Object.keys(before))
        if (!some.some((one) => one.path[0] === name)) expect(after[name]).toEqual(before[name]);
      for (const one of some) {
        const { action } = actions.find(({ path }) => path.join() === one.path.join());
        seen.add(action);
        if (action === "created" || (one.policy === "own" && action !== "refused"))
          expect(at(after, one.path)).toEqual(one.value);
        if (one.items && action !== "refused") expect(at(after, one.path)).toEqual(expect.arrayContaining(one.items));
      }
      const { text } = file;
      expect(file.merge({ rules: some }).text).toBe(text);
    });
    expect([...seen]).toEqual(expect.arrayContaining(["created", "repaired", "refused", "adopted-skip", "unrepaired"]));
  });

  test("a removal gives back every byte, after any versions of a policy", () => {
    check([fc.array(rules, { minLength: 1, maxLength: 3 })], (file, versions) => {
      for (const some of versions) file.merge({ rules: some });
      file.merge({ remove: true });
      expect(file.text).toBe(file.original);
    });
  });

  test("two owners whose paths may lie inside one another leave in either order, and lose nothing", () => {
    const nested = rules.map((some) =>
      some.slice(0, 1).map((one) => ({ ...one, path: ["a", ...one.path.slice(1).map(() => "b")] })),
    );
    const seen = new Set();
    check([nested, nested, fc.boolean()], (file, ours, theirs, swap) => {
      const owners = [
        { owner: "acme", rules: ours },
        { owner: "beta", rules: theirs },
      ];
      for (const intent of [...owners, owners[0]])
        for (const { detail } of file.merge(intent).actions) seen.add(/owns all|has an entry in/.test(detail));
      const [first, second] = swap ? owners.toReversed() : owners;
      const held = file.ledger.holdings.find(({ owner }) => owner === second.owner)?.claims ?? [];
      file.merge({ owner: first.owner, remove: true });
      for (const claim of held.filter(({ kind }) => kind === "item"))
        expect(at(read(file.text), claim.path)).toContainEqual(claim.value);
      file.merge({ owner: second.owner, remove: true });
      expect(read(file.text)).toEqual(read(file.original));
    });
    expect(seen).toContain(true);
  });
});

const SERVER = entry(["servers", "acme"], { command: "acme", args: ["mcp", "no", "1.0"] });

test.each([
  ["a.toml", "x=1\n", 'x=1\n\n[servers.acme]\ncommand="acme"\nargs=["mcp", "no", "1.0"]\n'],
  [
    "a.toml",
    "[servers.b]\nc = 'd'\n# off = 1\n\n[z]\n",
    "[servers.b]\nc = 'd'\n# off = 1\n\n[servers.acme]\ncommand = 'acme'\nargs = ['mcp', 'no', '1.0']\n\n[z]\n",
  ],
  [
    "a.toml",
    "[servers]\nb = { c = 1 }\n",
    '[servers]\nb = { c = 1 }\nacme = { command = "acme", args = ["mcp", "no", "1.0"] }\n',
  ],
  [
    "a.toml",
    "servers.b.c = 1\n",
    'servers.b.c = 1\nservers.acme = { command = "acme", args = ["mcp", "no", "1.0"] }\n',
  ],
  ["a.toml", "# nothing yet", '# nothing yet\n\n[servers.acme]\ncommand = "acme"\nargs = ["mcp", "no", "1.0"]'],
  [
    "a.yml",
    "servers: # none\nz:\n- 1\n",
    'servers: # none\n  acme:\n    command: acme\n    args:\n    - mcp\n    - "no"\n    - "1.0"\nz:\n- 1\n',
  ],
  ["a.yaml", "servers: {b: 1}\n", 'servers: {b: 1, acme: {command: acme, args: [mcp, "no", "1.0"]}}\n'],
  [
    "a.yaml",
    "a: |\n  b",
    'servers:\n  acme:\n    command: acme\n    args:\n      - mcp\n      - "no"\n      - "1.0"\na: |\n  b',
  ],
  ["a.json", '{"servers": {}}', '{"servers": {"acme": {"command": "acme", "args": ["mcp", "no", "1.0"]}}}'],
])("new text in %s follows %j", (name, before, after) => {
  const site = host(before, {}, name);
  site.assert(policyOf(SERVER));
  expect(site.text()).toBe(after);
  site.remove(policyOf(SERVER));
  expect(site.text()).toBe(before);
});

test.each([
  ["a.yaml", "servers: &all\n  b: 1\nmore: *all\n", "the anchor &all on line 1"],
  ["a.yaml", "base: &all {b: 1}\nservers: *all\n", "the alias *all"],
  ["a.yaml", "base: &all {servers: {b: 1}}\n<<: *all\n", "the merge key"],
  ["a.yaml", "servers: !!set {b}\n", "the tag"],
  ["a.yaml", "a: 1\n---\nb: 2\n", "line 2, column 1: a second YAML document"],
  ["a.yaml", "a:\n\tb: 1\n", "line 2, column 1: not valid YAML"],
  ["a.yaml", `a: ${"[".repeat(5000)}${"]".repeat(5000)}`, "nested more than 512"],
  [
    "a.yaml",
    `a0: &a0 [1, 1]\n${Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join("")}`,
    "aliases stand for",
  ],
  ["a.yaml", "a: 1\rb: 2\r", "a carriage return alone"],
  ["a.toml", "a = 1\na = 2\n", "line 2, column 1: not valid TOML"],
  ["a.toml", `a = ${"[".repeat(5000)}${"]".repeat(5000)}`, "nested"],
])("%s is refused by name, case %#", (name, text, cause) => {
  const site = host(text, {}, name);
  expect(site.assert(policyOf(SERVER))).toMatchObject({ ok: false, refusals: [expect.stringContaining(cause)] });
  expect(site.text()).toBe(text);
});

test("TOML refuses null, and an edit that the file's layout cannot take is not written", () => {
  const site = host("[[list]]\na = 1\n", {}, "a.toml");
  expect(said(site.assert(policyOf(own(["a"], { b: null }))))).toEqual(["refused settings:a TOML has no null"]);
  expect(site.assert(policyOf({ path: ["list"], policy: "own-subset", items: ["word"] })).ok).toBe(false);
  expect(site.assert(policyOf(own(["list", 0], "word"))).refused).toBe("unsafe-edit");
  expect(site.text()).toBe("[[list]]\na = 1\n");
});

test.each(["a.json", "a.toml", "a.yaml"])(
  "%s has no settings if it has long been empty, and is refused if just emptied",
  (name) => {
    for (const text of ["", name === "a.json" ? "// none\n" : "# none\n"]) {
      const site = host(text, {}, name);
      if (text === "") expect(site.assert(policyOf(SERVER)).error).toContain("may be rewriting it");
      age(site.target);
      expect(site.assert(policyOf(SERVER))).toMatchObject({ ok: true, changed: true });
      expect([site.remove(policyOf(SERVER)).ok, site.text(), site.remove(policyOf(SERVER)).ok]).toEqual([
        true,
        text,
        true,
      ]);
    }
  },
);
