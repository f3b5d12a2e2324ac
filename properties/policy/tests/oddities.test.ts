/** Rare but valid TOML and YAML. At every place in each, a change is made and taken back byte for byte, or refused. */
import { expect, test } from "vitest";
import { parse, write } from "../../../impl/policy/formats/index.js";
import { UnsafeEdit } from "../../../impl/policy/formats/lines.js";
import { membersOf } from "../../../impl/policy/formats/tree.js";
import { plan } from "../../../impl/policy/plan/planner.js";
import { EMPTY_LEDGER } from "../../../impl/policy/store/ledger.js";

const ODDITIES = {
  yaml: [
    "%YAML 1.2\n%TAG !e! tag:example.com,2026:\n---\na: !e!thing b\n...\n# after\n",
    "--- !<tag:example.com,2026:order>\nid: 1\nto:\n  name: b\n",
    "--- !!map\n? a\n: b\n",
    "!local\na: b\n",
    "--- &top\n&key a: &value b\n",
    "---\n...\n",
    "--- # nothing\n",
    "a: |+\n  kept\n\n\n",
    "a: |+\n\n",
    "a: >-\n\nb: >\n\nc: |+\n  \n",
    "a: |2\n    deep\n  # text\n # comment\n\n# comment\n",
    "a: |\n  b\n   \n",
    "a: |-\n \tb\n",
    "a:\n  - |+\n    b\n\n  - >\n    c\n\n\nd: 1\n",
    "a:\n  b: |+\n    c\n\n# d\n",
    "a:\n   !!str\n  >1\n b\n",
    "? a\n? b\nc:\n",
    "? |\n  key\n: - one\n  - two\n",
    "? - a\n  - b\n: - c\n? [d,\n   e]\n: [f]\n",
    "? a\n: b: 1\n  c: 2\n",
    "?\n",
    ": a\n: b\n",
    ":\n",
    "a: &x\nb: *x\n",
    "a: &x: b\n&y: c: d\n",
    "a: !!null\n!!str : b\n",
    "a: !!seq\n- b\nc: !!map\n  d: e\n",
    "a:\n &x\n- b\n",
    "a: &x\n  !!map\n  &y b: c\n",
    "a:\t1\t\nb:\n  -\tc\n  - - d\n    -\te\n\t\n",
    "  a: 1\n  b:\n      c: 2\n",
    "a:    # one\n        # two\n  b\n\n",
    'a: "b\n\n  c\\\n  d "\ne: f\n  g\n\n  h\n',
    "{ a, b: , : c, ? d : e, ? }\n",
    '{ "a":b, "c"\n  :d, e:f }\n',
    "{\n? a\n: b,\n? c\n}\n",
    "{ a: !!str , !!str : b, }\n",
    "--- { a\n  b: c, d: [e: f, {g}] # h\n}\n...\n",
    "{ a: 1\n # b\n, c: 2 }\n",
    "{a: [b, c], [d]: e}\n",
    "{ a: }\n",
    "{ a:\n}\n",
    "{ &x a: b, *x : c }\n",
    "\t{}\n",
    "a: [\n  ]\nb: {\n  }\nc: [ # d\n ]\n",
    "a:\n- b: 1\n  c:\n  - d\n-\n  e: 2\n- # f\n- ? g\n",
    "a: !!binary |\n  aGk=\nb: 2026-01-02\nc: .nan\nd: 0o7\ne: -0\nf: ~\n",
    "a: !!omap\n- b: 1\nc: !!set\n  ? d\n",
    "a: !!timestamp 2026-01-02\n__proto__: 1\n",
    "%YAML 1.1\n---\na: !!pairs\n- b: yes\n<<: {c: 1}\n",
    "a: b\n... # end\n",
    "a: 1\r\nb: 2 # c\nd:\n  e: 3\r\n",
  ],
  toml: [
    '"" = 1\n"\\u0000" = 2\n\'a.b\' = 3\n__proto__.x = 4\n[a."".\'\']\n',
    "[ a . b ] # c\n\t[[ d . 'e]' ]]\n\t[[ d . 'e]' ]] # f\n\tg = 1\n",
    "[a.b.c]\nd = 1\n[z]\n[a]\ne = 2\n",
    "[[a.b]]\nc = 1\n[a]\nd = 2\n",
    "[[a]]\n[a.b]\nc = 1\n[[a.d]]\n[[a]]\n[[a.d]]\n",
    "a.b = 1\nc.d = 2\na.e = 3\n",
    "[a]\nb.c.d = 1\n[a.b.e]\nf = 2\n",
    "1.2 = 3\ntrue = false\n2026-01-02 = 2026-01-02\n",
    "a = 2026-12-31T23:59:60Z\nb = 0001-01-01 00:00:00.123456789-07:00\nc = 07:32\nd = 2026-01-02t03:04z\n",
    "a = -nan\nb = +inf\nc = -0.0\nd = 9_223_372_036_854_775_807\ne = 0xdead_BEEF\nf = 1e400\n",
    "a = \"\"\"\n[b]\n# c\\\n\n  \"\"\"\"\" # d\ne = ''''\n'''''\n",
    'a = "\\e\\x41\\U0001F600 😀"#b\n',
    "a = [ # b\n  1 # c\n  , [ ] ,\n  # d\n]\ne = [#f\n]\n",
    "a = {\n  b = 1, # c\n  d.e = { },\n}\nf = {#g\n}\n",
    "a = { b.c = 1, d = 2, b.e = [{ f.g = 3 }] }\n",
    "a = 1\n \t\n\t",
    "\n\n[a]\n\n\n",
    " \n",
    "[a]#b\n#c\n[d]#e\n",
    "a = 1\r\nb = 2 # c\n[d] # e\nf = 3\r\n",
  ],
};

const OURS = { command: "acme", args: ["mcp", "no"] };

/** A key added to each table, an item to each list, and each value overwritten. */
function rulesWithin(node, path = []) {
  const inner = membersOf(node).flatMap(({ key, value }, index) => [
    ...["word", OURS].map((ours) => ({ kind: "value", policy: "own", path: [...path, key ?? index], value: ours })),
    ...(value.kind === "scalar" ? [] : rulesWithin(value, [...path, key ?? index])),
  ]);
  return [
    node.kind === "array"
      ? { kind: "items", path, items: [OURS], initial: [], extensions: [] }
      : { kind: "value", policy: "entry", path: [...path, "servers", "acme"], value: OURS },
    ...inner,
  ];
}

function merged(format, text, ledger, intent) {
  const medium = {
    parse: (given) => parse({ format }, "file", given),
    write: (document, before) => write({ format }, "file", before, document),
    copyOf: () => ({ file: "copy", text: "" }),
  };
  try {
    return plan(medium, text, medium.parse(text), ledger, { owner: "acme", rules: [], ...intent });
  } catch (error) {
    if (error instanceof UnsafeEdit) return { text, ledger };
    throw error;
  }
}

test.each(["yaml", "toml"])("odd %s is given back, and takes a new entry at its top", (format) => {
  const faults = [];
  for (const sample of ODDITIES[format]) {
    for (const text of [sample, `\uFEFF${sample.replace(/\r?\n/g, "\r\n")}`, sample.replace(/\r?\n$/, "")]) {
      for (const [index, rule] of rulesWithin(parse({ format }, "file", text).root.value).entries()) {
        const after = merged(format, text, EMPTY_LEDGER, { rules: [rule] });
        const back = merged(format, after.text, JSON.parse(JSON.stringify(after.ledger)), { remove: true }).text;
        const isStuck = index === 0 && after.text === text;
        if (back !== text || isStuck) faults.push(JSON.stringify([text, rule.path, after.text, back]));
      }
    }
  }
  expect(faults).toEqual([]);
});
