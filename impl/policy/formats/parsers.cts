/**
 * `require` is the one way to load a package that is synchronous and lazy, and that bundlers follow. This file has no
 * type annotations, because test runners such as Vitest do not strip them from a `.cts` file.
 */
/* eslint-disable @typescript-eslint/no-require-imports, @typescript-eslint/explicit-function-return-type */
module.exports = {
  toml: () => require("toml-eslint-parser"),
  yaml: () => require("yaml"),
};
