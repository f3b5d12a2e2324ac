import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Linter } from "eslint";
import ts from "typescript-eslint";
import { expect, test } from "vitest";
import { holdfast } from "../../lint/plugin.js";
import { ROOT } from "../support/index.js";

const config = {
  files: ["**/*.ts"],
  languageOptions: { parser: ts.parser },
  plugins: { holdfast },
  rules: { "holdfast/folder-imports": "error" },
};

const complaints = (file, code) =>
  new Linter({ cwd: ROOT }).verify(code, config, join(ROOT, file)).map(({ message }) => message);

test.each([
  ["spec/files.ts", "node:fs", false],
  ["spec/files.ts", "../model/files.js", false],
  ["model/files.ts", "../spec/files.js", true],
  ["model/files.ts", "../impl/sys/calls.js", false],
  ["impl/sys/a.ts", "../../model/files.js", false],
  ["impl/sys/a.ts", "../runtime/b.js", false],
  ["impl/runtime/a.ts", "../durable/b.js", false],
  ["impl/durable/a.ts", "../runtime/b.js", true],
  ["impl/durable/a.ts", "../files/b.js", false],
  ["impl/gate/a.ts", "../files/b.js", false],
  ["impl/gate/store/a.ts", "../b.js", true],
  ["impl/gate/a.ts", "../durable/b.js", true],
  ["impl/gate/a.ts", "../vendor/b.js", false],
  ["impl/vendor/a.ts", "../files/b.js", true],
  ["impl/vendor/a.ts", "../cli/b.js", false],
  ["impl/cli/a.ts", "../vendor/b.js", true],
  ["impl/cli/a.ts", "../../fuzz/index.js", false],
  ["fuzz/engine/a.ts", "../../impl/files/index.js", false],
  ["fuzz/engine/a.ts", "../../impl/sys/calls.js", true],
  ["fuzz/suite/a.ts", "../engine/b.js", false],
  ["fuzz/report/a.ts", "../campaign/b.js", false],
  ["fuzz/exec/tracing/a.ts", "../run/b.js", false],
  ["fuzz/exec/search/a.ts", "../check.js", false],
  ["fuzz/exec/check.ts", "./search/b.js", true],
  ["fuzz/exec/check.ts", "../index.js", false],
  ["fuzz/cli/a.ts", "../../impl/cli/b.js", true],
  ["fuzz/cli/a.ts", "../../properties/stories.js", false],
  ["fuzz/index.ts", "./exec/check.js", true],
  ["properties/main.ts", "../model/files.js", true],
])("%s importing %s is allowed: %s", (file, source, allowed) => {
  for (const code of [
    `import "${source}";`,
    `import type { A } from "${source}";`,
    `type A = import("${source}").A;`,
  ]) {
    expect(complaints(file, code), code).toEqual(allowed ? [] : [expect.stringContaining("may not import")]);
  }
});

test("no exported type of the checker has the name of another", () => {
  const names = readdirSync(join(ROOT, "fuzz"), { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .flatMap(
      (file) => readFileSync(join(ROOT, "fuzz", file), "utf8").match(/(?<=^export (interface|type|class) )\w+/gm) ?? [],
    );
  expect(names).toContain("Suite");
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});
