import { expect, test } from "vitest";
import { installer, machine } from "./machine.js";
import { block, entry } from "./support.js";

const MARKED = "\r\n# BEGIN holdfast tool:a\r\nours\r\n# END holdfast tool:a\r\n";

// What the merge adds stands between « and ».
test.each([
  [
    "line ends",
    "a.json",
    '{\n  "a": 1,\n  "s": {\r\n    "b": 1«,\r\n    "t": {\r\n      "k": [\r\n        "x"\r\n      ]\r\n    }»\r\n  }\n}\n',
  ],
  [
    "indentation",
    "a.json",
    '{\n  "a": 1,\n  "s": {\n  \t"b": 1«,\n  \t"t": {\n  \t\t"k": [\n  \t\t\t"x"\n  \t\t]\n  \t}»\n  }\n}\n',
  ],
  ["short arrays", "a.json", '{\n  "s": {\n    "b": ["y"]«,\n    "t": {\n      "k": ["x"]\n    }»\n  }\n}\n'],
  ["line ends", "a.toml", 'a = 1\n\n[s.b]\r\nc = 1\r\n«\r\n[s.t]\r\nk = ["x"]\r\n»'],
  ["indentation and quotes", "a.toml", "a = 1\n\n[s.b]\n  c='y'\n«\n[s.t]\n  k=['x']\n»"],
  ["long arrays", "a.toml", '[s.b]\nc = [\n    "y",\n]\n«\n[s.t]\nk = [\n    "x",\n]\n»'],
  ["line ends", "a.yaml", "a: 1\ns:\r\n  b: 1\r\n«  t:\r\n    k:\r\n      - x\r\n»z: 1\n"],
  ["indentation", "a.yaml", "a:\n  b: 1\ns:\n    b:\n        c:\n        - y\n«    t:\n        k:\n        - x\n»"],
  ["short arrays", "a.yaml", "s:\n  b:\n    c: [z]\n«  t:\n    k: [x]\n»"],
  ["line ends", ".zshrc", `a\nb\r\n«${MARKED}»`],
])("new text has the %s of its neighbours in %s", (_, name, marked) => {
  const before = marked.replace(/«.*»/s, "");
  const pc = machine({ [name]: before });
  const policy = installer({ [name]: [name === ".zshrc" ? block("a", "ours") : entry(["s", "t"], { k: ["x"] })] });
  pc.assert(policy);
  expect(pc.read(name)).toBe(marked.replace(/[«»]/g, ""));
  pc.remove(policy);
  expect(pc.read(name)).toBe(before);
});
