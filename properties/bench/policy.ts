/** Workloads whose time should grow in step with their size. At scale 1, each has 1,000 rules. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { assertSync, planSync, removeSync, type Policy, type Surface } from "../../impl/policy/index.js";

const numbered = <T>(scale: number, make: (index: number) => T): T[] =>
  Array.from({ length: 1000 * scale }, (_, index) => make(index));

const denyRules = (scale: number): Surface[] => [
  { path: ["permissions", "deny"], policy: "own-subset", items: numbered(scale, (index) => `Bash(ours-${index} *)`) },
];

/** The operator has as many rules as the policy. Each operation leaves the file as it found it. */
function prepared(folder: string, scale: number, surfaces: Surface[], work: "plan" | "cycle"): () => void {
  const policy: Policy = { owner: "bench", surfaces };
  const options = {
    target: join(folder, "settings.json"),
    state: join(folder, "state"),
    durability: "process",
  } as const;
  const deny = numbered(scale, (index) => `Bash(theirs-${index} *)`);
  writeFileSync(options.target, JSON.stringify({ permissions: { deny } }, null, 2));
  return () => {
    const reports =
      work === "plan" ? [planSync(policy, options)] : [assertSync(policy, options), removeSync(policy, options)];
    if (!reports.every(({ changed }) => changed)) throw new Error("the workload changed nothing");
  };
}

export const workloads: Record<string, (folder: string, scale: number) => () => void> = {
  "assert and remove deny rules": (folder, scale) => prepared(folder, scale, denyRules(scale), "cycle"),
  "plan deny rules": (folder, scale) => prepared(folder, scale, denyRules(scale), "plan"),
  "assert and remove owned keys": (folder, scale) => {
    const surfaces = numbered<Surface>(scale, (value) => ({ path: ["env", `KEY_${value}`], policy: "own", value }));
    return prepared(folder, scale, surfaces, "cycle");
  },
  "assert and remove hooks": (folder, scale) => {
    const hooks = numbered(scale, (index) => ({ id: `h${index}`, event: "Stop", command: `bench ${index}` }));
    return prepared(folder, scale, [{ path: ["hooks"], policy: "own-subset", hooks }], "cycle");
  },
};
