import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["properties/**/tests/**/*.test.ts"],
    globalSetup: "properties/tests/support/setup.ts",
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // One more than the cores, since many tests spend their time waiting for another process.
    maxWorkers: 3,
  },
});
