import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as verbs from "../../../impl/policy/index.js";
import { home, HOSTS, QUICK, V1, V2 } from "../../policy/tests/example-home.js";
import { interrupted } from "../../policy/tests/support.js";
import { scratch } from "../../tests/support/index.js";

test.each([
  ["install", null, V1, "assert"],
  ["upgrade", V1, V2, "assert"],
  ["removal", V1, V1, "remove"],
])(
  "POLICY-11: the example's %s, killed at every step that changes a host's folder, is all or nothing",
  (_, earlier, policy, verb) => {
    const { folder, edit, theirs, litter } = home();
    if (earlier) verbs.assertSync(earlier, QUICK);
    if (earlier) edit(".codex/config.toml", '["mcp"]', '["mcp", "--mine"]');
    // A kill leaves the files as they are at that moment, so one run gives every state that a kill can leave.
    const [before, states] = [theirs(), []];
    let hasChanged = true;
    interrupted(policy, { verb }, ({ name, path = "", to = path }) => {
      if (hasChanged) cpSync(folder, states[states.push(scratch()) - 1], { recursive: true, verbatimSymlinks: true });
      hasChanged =
        ["rename", "renameNoReplace", "exchange", "unlink"].includes(name) &&
        !to.includes("/.local/") &&
        !states.isOver;
      // Once the last note is gone, only the records are left to write.
      if (name === "unlink" && path.endsWith(".claude.json.install")) states.isOver = true;
    });
    const after = theirs();
    const names = Object.keys(HOSTS).filter((name) => name !== ".cursor/argv.json");
    const seen = new Set();
    for (const [index, state] of states.entries()) {
      rmSync(folder, { recursive: true });
      cpSync(state, folder, { recursive: true, verbatimSymlinks: true });
      // The next command is another owner's, on any one of the files.
      const file = states.isOver && index >= states.length - 12 ? ".claude.json" : names[index % names.length];
      const format = /md$|rc$/.test(file) ? "text" : undefined;
      verbs.assertSync({ owner: "other", targets: [{ file: join(folder, file), format, surfaces: [] }] }, QUICK);
      const found = theirs();
      expect([before, after]).toContainEqual(found);
      seen.add(JSON.stringify(found) === JSON.stringify(before));
      if (index % 8 > 0) continue;
      verbs[`${verb}Sync`](policy, QUICK);
      expect([theirs(), litter()]).toEqual([after, []]);
    }
    expect([states.length > 50, seen.size]).toEqual([true, 2]);
  },
);
