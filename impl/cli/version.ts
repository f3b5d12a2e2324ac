import { createRequire } from "node:module";

export const { version } = createRequire(import.meta.url)("holdfast/package.json") as { version: string };
