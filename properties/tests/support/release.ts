/** Earlier releases, for the tests that hold today's code to what they stored and exported. */
import { execFileSync } from "node:child_process";
import { realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { cachedFolder, ROOT } from "./index.js";

/** Version 1 of every stored format. */
export const FIRST_RELEASE = "41673a2";

/** Version 2 of policy's ledger and of exec's traces, and version 1 of the formats that the first release lacks. */
export const SECOND_RELEASE = "ee4f6bf";

export const firstRelease = () => builtRelease(FIRST_RELEASE);
export const secondRelease = () => builtRelease(SECOND_RELEASE);

/** The folder of that package, built from this clone's history the first time that it is asked for. */
export const builtRelease = (commit) =>
  cachedFolder(`holdfast-${commit}`, (cwd) => {
    const archive = execFileSync("git", ["archive", commit], { cwd: ROOT, maxBuffer: 2 ** 28 });
    execFileSync("tar", ["-x"], { cwd, input: archive });
    symlinkSync(realpathSync(join(ROOT, "node_modules")), join(cwd, "node_modules"));
    execFileSync("npm", ["run", "--silent", "build"], { cwd });
  });
