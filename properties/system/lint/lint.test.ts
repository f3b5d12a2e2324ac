import { ESLint } from "eslint";
import { expect, test } from "vitest";
import { ROOT } from "../../tests/support/index.js";

const eslint = new ESLint({ cwd: ROOT });

/** The rules of our own that `source` breaks if it stands in place of the file at `filePath`. */
async function broken(filePath, source) {
  const [{ messages }] = await eslint.lintText(source, { filePath });
  return messages.map(({ ruleId, message }) => ruleId ?? message).filter((rule) => !rule.startsWith("@typescript"));
}

test("an import that leads back to its own file is refused, unless it is of types alone", async () => {
  const file = "fuzz/engine/thread.ts";
  expect(await broken(file, 'import "./run.js";')).toEqual(["holdfast/no-import-circle"]);
  expect(await broken(file, 'export const later = import("./run.js");')).toEqual(["holdfast/no-import-circle"]);
  expect(await broken(file, 'export type { Run } from "./run.js";')).toEqual([]);
});

test.each([
  ["sys.fsync(3);", false],
  ["yield sys.fsync(3);", false],
  ['if (sys.flock(3, "try")) yield* sys.fsync(3);', false],
  ["return sys.fsync(3);", false],
  ["yield* sys.fsync(3);", true],
])("%s is allowed: %s", async (statement, allowed) => {
  const source = `import * as sys from "../sys/calls.js";\nexport function* f(): unknown { yield* sys.now(); ${statement} }`;
  expect(await broken("impl/files/index.ts", source)).toEqual(allowed ? [] : ["holdfast/no-floating-op"]);
});
