/**
 * `require` is the one way to load a package that is synchronous and lazy, and that bundlers follow. This file has no
 * type annotations, because test runners such as Vitest do not strip them from a `.cts` file. The TOML parser
 * stays at 0.12, its last CommonJS version: `require` cannot load an ES module under tsx or Jest.
 */
/* eslint-disable @typescript-eslint/no-require-imports */
module.exports = {
  toml: () => require("toml-eslint-parser"),
  yaml: () => require("yaml"),
};
