/** A copy of the built package, in which code may be changed. */
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../../..");

const COPIED = "dist docs fuzz impl model properties spec bundle.js package.json tsconfig.json vitest.config.ts";
const LINKED = ["node_modules", ".git", ".cache"];

/** Where the build of the source file `path` lies. */
export const builtPath = (copy: string, path: string): string => join(copy, "dist", path.replace(/ts$/, "js"));

/** The copy is removed also when the process exits first, as it does on Ctrl-C. */
export async function withCopy<T>(use: (copy: string) => Promise<T>): Promise<T> {
  const copy = mkdtempSync(join(tmpdir(), "holdfast-mutate-"));
  const remove = (): void => rmSync(copy, { recursive: true, force: true });
  process.once("exit", remove);
  try {
    for (const name of COPIED.split(" ")) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    for (const name of LINKED) if (existsSync(join(ROOT, name))) symlinkSync(join(ROOT, name), join(copy, name));
    return await use(copy);
  } finally {
    process.off("exit", remove);
    remove();
  }
}
