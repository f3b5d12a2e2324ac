import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Builds the commands that tests run, and keeps every test away from the real home folder. */
export default function setup() {
  // CI has built them already, in `npm ci`.
  if (!process.env.HOLDFAST_TEST_BUILT) execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
  const home = mkdtempSync(join(tmpdir(), "holdfast-home-"));
  process.env.HOLDFAST_TEST_REAL_HOME = process.env.HOME;
  process.env.HOME = home;
  for (const name of Object.keys(process.env)) {
    if (/^(CAMUS|CLAUDE|HINDSIGHT|FLOW_AGENTS|CODEX|ARKA|XDG_|GITHUB_ACTIONS|GITHUB_STEP|GITHUB_WORKSPACE)/.test(name))
      Reflect.deleteProperty(process.env, name);
  }
  return () => rmSync(home, { recursive: true, force: true });
}
