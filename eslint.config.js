import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";
import { holdfast } from "./properties/lint/plugin.js";

export default defineConfig(
  { ignores: ["dist", "site", ".cache"] },
  js.configs.recommended,
  ts.configs.strict,
  {
    plugins: { holdfast },
    languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly", Buffer: "readonly" } },
    rules: {
      "holdfast/folder-imports": "error",
      "holdfast/no-import-circle": "error",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      // `Op<void>` and `Op<void | "ENOENT">` are how a protocol says that a call returns nothing.
      "@typescript-eslint/no-invalid-void-type": "off",
    },
  },
  {
    files: ["**/*.ts"],
    ignores: ["properties/**/tests/**", "properties/system/**", "docs/examples/**", "*.config.ts"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "holdfast/no-floating-op": "error",
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  {
    files: ["properties/**/tests/**", "properties/system/**"],
    rules: { "@typescript-eslint/no-non-null-assertion": "off" },
  },
);
