/** The hold mark among many others. Each workload leaves the repository as it found it, so it can be repeated. */
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { clearSync, listSync, resumeSync, setSync, showSync } from "../../impl/hold/index.js";
import { DEFAULT_NAMESPACE } from "../../spec/hold.js";

const USUAL_MARKS = 100;
const MARK = { tool_use_id: "t1", tool: "bash", reason: "needs review" };

/** A repository in which `scale` times the usual number of agents are parked, each by a loose ref. */
function parked(folder: string, scale: number): string {
  const repo = join(folder, "repo.git");
  execFileSync("git", ["init", "--quiet", "--bare", repo]);
  const oid = execFileSync("git", ["--git-dir", repo, "hash-object", "-w", "--stdin"], { input: JSON.stringify(MARK) });
  mkdirSync(join(repo, DEFAULT_NAMESPACE), { recursive: true });
  for (let agent = 0; agent < USUAL_MARKS * scale; agent++)
    writeFileSync(join(repo, DEFAULT_NAMESPACE, `a${agent}`), oid);
  return repo;
}

const among =
  (operation: (repo: string) => unknown) =>
  (folder: string, scale: number): (() => void) => {
    const repo = parked(folder, scale);
    return () => void operation(repo);
  };

export const workloads: Record<string, (folder: string, scale: number) => () => void> = {
  show: among((repo) => showSync(repo, "a0")),
  list: among((repo) => listSync(repo)),
  "set and clear": among((repo) => [setSync(repo, "new", MARK), clearSync(repo, "new", "t1")]),
  "resume, held again": among((repo) =>
    resumeSync(repo, "a0", {
      step: () => ({ calls: [{ id: "t1", name: "bash" }], answered: [] }),
      control: () => ({ verdict: "hold", reason: MARK.reason }),
      run: () => undefined,
      commit: () => undefined,
    }),
  ),
};
