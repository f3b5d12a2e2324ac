import { defineConfig } from "vitest/config";

const tier = (name: string, files: string) => ({ extends: true as const, test: { name, include: [files] } });

export default defineConfig({
  test: {
    projects: [tier("quick", "properties/**/tests/**/*.test.ts"), tier("system", "properties/system/**/*.test.ts")],
    globalSetup: "properties/tests/support/setup.ts",
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // One more than the cores, since many tests spend their time waiting for another process.
    maxWorkers: 3,
  },
});
