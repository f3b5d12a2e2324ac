import { defineConfig } from "vitest/config";

// A tier inherits nothing, or it would run the set-up again and ignore `--maxWorkers`.
const tier = (name: string, files: string) => ({
  test: { name, include: [files], testTimeout: 180_000, hookTimeout: 180_000 },
});

export default defineConfig({
  test: {
    projects: [tier("quick", "properties/**/tests/**/*.test.ts"), tier("system", "properties/system/**/*.test.ts")],
    globalSetup: "properties/tests/support/setup.ts",
    // One more than the cores, since many tests spend their time waiting for another process.
    maxWorkers: 3,
  },
});
