/** What the model of policy leaves out. */
import type { Examples } from "../../examples/examples.js";
import { programsIn } from "../../examples/programs.js";
import { wrongOptions } from "../../examples/wrong-options.js";
import { failures } from "./failures.js";
import { flags } from "./flags.js";
import { grading } from "./grading.js";
import { installs } from "./installs.js";
import { policies } from "./policies.js";
import { records } from "./records.js";
import { refusals } from "./refusals.js";
import { POLICY } from "./support.js";
import type * as User from "./user.js";

const MODULE = import.meta.resolve("../../../impl/policy/index.js");
const program = programsIn<keyof typeof User>(import.meta.resolve("./user.js"));

/** With no target these would be refused whatever their other options. */
const VALID = [{ ...POLICY, runtime: "claude-code" }];
const WRONG = [{ claim: "yes" }, { variables: { name: null } }];

export const examples: Examples = {
  "wrong options": wrongOptions("POLICY-8", MODULE, () => ({
    ...Object.fromEntries(["status", "assert", "restore", "harden"].map((name) => [name, [VALID, ...WRONG]])),
    plan: [VALID, { verb: "harden" }],
    remove: [VALID, { purge: "yes" }],
    flags: [VALID, { set: "all" }],
  })),
  "each option of each function": program("POLICY-8", MODULE, "eachFunction"),
  ...policies,
  ...refusals,
  ...records,
  ...installs,
  ...failures,
  ...grading,
  ...flags,
};
