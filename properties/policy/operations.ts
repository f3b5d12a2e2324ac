/** What the suite's actors can be told to do, and what each command means to the model. */
import fc from "fast-check";
import type { Binding, Operations } from "../../fuzz/suite/suite.js";
import { contentFrom, type Name, type Operation, type Result } from "../../model/policy.js";
import { formOf, inBothForms, options, YES, type Manner } from "../public-calls.js";
import { PROJECT, type Asking } from "./contents.js";

export type Bound = Operation & Asking & Manner;

/** What each version of a policy wants. Every install wants `y`. */
export const VERSIONS = {
  first: ["x", "y"],
  next: ["y", "z"],
  /** One surface of every kind, and then a version that drops some and adds an item. */
  kinds: ["entry", "hook", "own", "seed", "x"],
  fewerKinds: ["entry", "x", "y"],
  /** The same entry, with another argument each. */
  v1: ["entry", "v1"],
  v2: ["entry", "v2"],
  v3: ["entry", "v3"],
};

export const version = (...names: (keyof typeof VERSIONS)[]): fc.Arbitrary<string> => fc.constantFrom(...names);
export const owner = fc.constant("beta");
const install = { owner, scope: fc.constant("second"), claim: YES };

export const PUBLIC = inBothForms({
  assert: { args: options({ ...install, version: version("next") }) },
  remove: { args: options(install) },
  restore: {},
  harden: {},
  plan: { args: options({ removes: YES }) },
  status: {},
});

/** An editor reads and then saves, or saves what it had open. `write` is a `writeAtomic`. */
export const OTHERS: Operations = { edit: {}, save: {}, write: {}, read: {} };

export const operations: Operations = { ...PUBLIC, ...OTHERS };

interface Given extends Asking {
  readonly owner?: string;
  readonly scope?: string;
  readonly version?: keyof typeof VERSIONS;
  /** The default is the settings alone. Beta lists both the other way round. */
  readonly files?: "both" | "rules";
  /** Its policy has relative targets, and its next version no longer lists the rules. */
  readonly project?: true;
  readonly inCopy?: true;
  readonly claim?: true;
  readonly purge?: true;
  readonly savedDuring?: true;
  readonly removes?: true;
  readonly part?: string;
}

export function bind(command: string, { label, args }: Binding<Result>): Bound {
  const { name: verb, manner } = formOf(command, args);
  const {
    owner = "acme",
    scope,
    version,
    files,
    project,
    claim,
    purge,
    removes,
    part,
    savedDuring,
    ...rest
  } = args as Given;
  const common = { ...rest, ...manner };
  const name: Name = files === "rules" ? files : "settings";
  if (verb === "copy") return { op: verb };
  if (verb === "read") return { op: verb, name, ...common };
  if (verb === "edit") return { op: verb, name, label, ...common };
  if (verb === "extend") return { op: verb, name, part: part ?? "argument" };
  if (verb === "save" || verb === "write") return { op: verb, name, content: contentFrom(["s", label]), ...common };

  const policy = version ? VERSIONS[version] : owner === "beta" && verb !== "remove" ? ["y"] : VERSIONS.first;
  const wish = {
    owner,
    ...((project ?? scope) && { scope: project ? PROJECT : scope }),
    wanted: removes || verb === "remove" ? [] : policy,
  };
  if (verb === "plan" || verb === "status")
    return { op: "plan", name, ...wish, ...(verb === "status" && { verb }), ...common };
  const both: Name[] = owner === "beta" ? ["rules", "settings"] : ["settings", "rules"];
  return {
    ...{ op: "merge", names: project || files === "both" ? both : [name], ...wish, ...common },
    ...(project && version && { dropped: "rules" }),
    ...(claim && { takes: policy }),
    ...(savedDuring && { meets: contentFrom(["s", label]) }),
    ...(purge && { purges: true }),
    ...((verb === "restore" || verb === "harden") && { verb }),
  };
}
