/**
 * `require` is the one way to load a package that is synchronous and lazy, and that bundlers follow. This file has no
 * type annotations, because test runners such as Vitest do not strip them from a `.cts` file.
 */
/* eslint-disable @typescript-eslint/no-require-imports */
module.exports = {
  toml: () => require("toml-eslint-parser"),
  yaml: () => require("yaml"),
};
