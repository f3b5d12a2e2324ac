import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../tests/support/index.js";
import { hasWine, windowsNode, windowsPath } from "../../tests/windows/wine.js";

test.runIf(hasWine)("under Windows' Node, folders are replaced, and no name breaks or merges subjects", () => {
  const paths = [join(import.meta.dirname, "on-windows.mjs"), scratch()].map(windowsPath);
  expect(windowsNode(paths)).toEqual({ status: 0, stdout: "passed", stderr: "" });
});
