/** The first release, for the tests that hold today's code to what it stored, exported and locked. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./index.js";

/** Version 1 of every stored format. */
export const FIRST_RELEASE = "41673a2";

/** The folder of that package, built from this clone's history the first time that it is asked for. */
export function firstRelease() {
  const cache = join(realpathSync(ROOT), ".cache");
  const folder = join(cache, `holdfast-${FIRST_RELEASE}`);
  if (existsSync(folder)) return folder;
  mkdirSync(cache, { recursive: true });
  const staged = mkdtempSync(`${folder}-`);
  try {
    const archive = execFileSync("git", ["archive", FIRST_RELEASE], { cwd: ROOT, maxBuffer: 2 ** 28 });
    execFileSync("tar", ["-x"], { cwd: staged, input: archive });
    symlinkSync(realpathSync(join(ROOT, "node_modules")), join(staged, "node_modules"));
    execFileSync("npm", ["run", "--silent", "build"], { cwd: staged });
    renameSync(staged, folder);
  } catch (error) {
    // Another test may have built it meanwhile.
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(staged, { recursive: true, force: true });
  }
  return folder;
}
