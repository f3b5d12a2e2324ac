/** The listed starts: the operator's own files, and what no history can make. The checker reaches all others from these. */
import fc from "fast-check";
import { asUser } from "../../fuzz/disk/users.js";
import { commandOf, type Args } from "../../fuzz/suite/commands.js";
import type { Operations, Start } from "../../fuzz/suite/suite.js";
import { stageAt } from "../../impl/durable/write.js";
import { untouched, UNUSABLE, type Content, type Result, type State, type Target } from "../../model/policy.js";
import type { Op } from "../../spec/syscalls.js";
import { options, some, YES } from "../public-calls.js";
import { killedBefore } from "../tamper.js";
import {
  BLANK,
  EXCLUDE,
  FILES,
  GUARDED,
  HALF_WRITTEN,
  itemsOf,
  NO_EXCHANGE,
  PROJECT,
  SECRET,
  textOf,
} from "./contents.js";
import { chmod, makePrivate } from "./editors.js";
import { bind, owner, PUBLIC, version } from "./operations.js";
import { logOf, perform } from "./perform.js";

/** Another file's records and staged files, under names that begin like ours. No run may touch them. */
export const NEIGHBOURS: Readonly<Record<string, string>> = Object.fromEntries(
  ["ledger", "merged", "journal", "install", "conflict-1"].map((suffix) => [
    `host/.holdfast.settings.json.bak.${suffix}`,
    `their ${suffix}`,
  ]),
);

/** Marks a start with no file of the operator's and no neighbours, which spares each step the search for them. */
export const FIRST_RUN = "host/first-run";

const holding = (settings: Content | null, more: Partial<Target> = {}, rules: Content | null = null): State => ({
  settings: { ...untouched(settings), ...more },
  rules: untouched(rules),
  install: null,
  last: null,
});

const settings = (content: Content): Record<string, string> => ({ [FILES.settings]: textOf(content), ...NEIGHBOURS });
const twoFiles = { state: holding("s", {}, "s+y"), files: { ...settings("s"), [FILES.rules]: textOf("s+y", "rules") } };
const asserted = {
  claims: { acme: { wanted: ["x", "y"], added: ["x", "y"] } },
  changes: { acme: ["added"] },
  logged: { acme: 1 },
};
const claims = itemsOf(["x", "y"]).map((value) => ({ kind: "item", path: ["deny"], added: true, value }));
const ledger = { version: 1, holdings: [{ owner: "acme", claims, refused: [] }], scaffolds: [], unlogged: [] };
const LEDGER = "host/.holdfast.settings.json.ledger";
const LOCK = "host/.holdfast.settings.json.lock";
const empty = { "host/": "", ...NEIGHBOURS };

const inProject = { ...asserted, claims: { [`acme/${PROJECT}`]: asserted.claims.acme } };
const project: State = { ...holding("s+x+y", inProject), rules: { ...untouched("s+x+y"), ...inProject } };
const projectFiles = { ...settings("s"), [FILES.rules]: textOf("s", "rules") };

const doing = (name: string, args: Args, root: string): Op<Result> =>
  perform(bind(name, { label: "", actor: "", seen: [], args }), root);

const BOTH = { files: "both" };
const BETA = { owner: "beta" };
const READ_RULES = commandOf("read", { files: "rules" });
const MERGES = some({}, ["assert", "remove"]);
const IN_PROJECT: Operations = {
  assert: { args: options({ version: version("next") }) },
  remove: {},
};

/** The second owner shows what the first has left to it. */
export const CLOSING = ["read", "remove", "read", commandOf("assert", BETA)];

/** Each operation meets it once, with no fault and no rival. */
const quiet = (operations: Operations): Partial<Start<State>> => ({ operations, faults: [], alone: 1 });

/** The planted ledger says that the operator's entries are acme's, so a removal that believes it takes them. */
const planted = {
  state: { ...holding("s+x+y"), isPlanted: true },
  ...quiet(some(PUBLIC, ["remove", "plan"])),
} as const;

export const starts = {
  /** The operator has `y` before anyone. */
  present: { state: holding("s+y"), files: settings("s+y"), reach: 8 },
  "no file": {
    state: holding(null),
    files: { [FIRST_RUN]: "" },
    operations: { ...MERGES, save: {} },
    closing: ["read", "remove", "read"],
    faults: ["kill", "power-cut"],
    reach: 1,
  },
  /** The first merge afterwards is another owner's, on one of the files, and must finish an install of both. */
  "two files": {
    ...twoFiles,
    operations: {
      ...some({ assert: { args: options({ owner }) } }, ["assert", "remove"], BOTH),
      ...some({}, ["save"], { files: "rules" }),
    },
    closing: [commandOf("assert", BETA), "read", READ_RULES, commandOf("assert", BOTH)],
    faults: ["kill", "error", "power-cut"],
    reach: 1,
  },
  "an entry": {
    state: holding("s"),
    files: settings("s"),
    operations: {
      assert: { args: fc.record({ version: version("v1", "v2", "v3") }, { noNullPrototype: true }) },
      extend: { args: options({ part: fc.constant("field") }) },
      ...some({}, ["restore"], { version: "v2" }),
    },
    closing: [
      "read",
      commandOf("assert", { version: "v2" }),
      "read",
      commandOf("assert", { version: "v3" }),
      "read",
      "remove",
      "read",
    ],
    faults: [],
    reach: 5,
  },
  /** All that differs between two of its contents lies far into the file. */
  "every kind": {
    state: holding("long+s"),
    files: settings("long+s"),
    operations: {
      assert: { args: fc.record({ version: version("kinds", "fewerKinds") }, { noNullPrototype: true }) },
      edit: {},
    },
    closing: [commandOf("assert", { ...BETA, version: "kinds" }), "read", "remove", "read"],
    faults: ["kill"],
    reach: 1,
  },
  "a ledger of version 1": {
    state: holding("s+x+y", asserted),
    files: {
      ...settings("s+x+y"),
      [LEDGER]: JSON.stringify(ledger),
      [logOf("acme")]: '{"action": "repaired", "id": "0-0"}\n',
    },
    ...quiet({ ...some(PUBLIC, ["assert", "status"]), remove: { args: options({ purge: YES }) } }),
    closing: ["remove", "read", commandOf("remove", BETA), "read"],
  },
  /** An earlier fork has left a conflict file, which the next must not replace. */
  "in conflict": {
    state: holding("s", { file: { ...untouched("s").file, conflicts: ["old"] } }),
    files: { ...settings("s"), "host/.holdfast.settings.json.conflict-1": textOf("old"), [LOCK]: "" },
    operations: { ...some({}, ["assert"], { savedDuring: true }), save: {} },
    closing: ["read", "remove", "read"],
    faults: ["kill", "power-cut"],
    reach: 0,
  },
  // A save just before the rename is lost there, as the specification says. So no editor runs.
  "no exchange": {
    state: holding(null),
    files: empty,
    lacks: ["exchange", "renameNoReplace"],
    operations: { ...MERGES, write: {} },
    closing: ["read", "remove", "read"],
    faults: ["power-cut"],
    reach: 1,
  },
  "two files, one broken": {
    state: holding(UNUSABLE, {}, "s"),
    files: { ...empty, [FILES.settings]: HALF_WRITTEN, [FILES.rules]: textOf("s", "rules") },
    ...quiet(some({}, ["assert", "restore"], BOTH)),
    closing: ["read", READ_RULES],
  },
  "half written": {
    state: holding(UNUSABLE),
    files: { ...empty, [FILES.settings]: HALF_WRITTEN },
    ...quiet(some({}, ["assert", "remove", "restore", "harden"])),
    closing: ["read"],
  },
  blank: {
    state: holding(""),
    files: {
      ...empty,
      [FILES.settings]: BLANK,
      "host/settings.local.json": '{"hooks": {"Stop": [{"command": "~/a"}]}}',
    },
    ...quiet(some({}, ["status", "plan", "harden", "assert"])),
    closing: ["status", "read", commandOf("remove", { purge: true }), "plan", "read"],
  },
  "idle targets": {
    ...twoFiles,
    files: { ...twoFiles.files, [GUARDED]: "" },
    ...quiet(some({}, ["assert"], { ...BOTH, hasIdleParts: true })),
    closing: ["status", "read", READ_RULES, commandOf("remove", BOTH), "read", READ_RULES],
  },
  /** The user's install and the project's have the same files, as they do in the home folder. */
  "project at home": {
    state: holding("s", {}, "s"),
    files: projectFiles,
    operations: {
      ...some(IN_PROJECT, ["assert", "remove"], { project: true }),
      ...some({}, ["assertSync", "removeSync"], BOTH),
    },
    closing: [
      "read",
      READ_RULES,
      commandOf("remove", BOTH),
      "read",
      READ_RULES,
      commandOf("remove", { project: true }),
      "read",
    ],
    faults: [],
    reach: 3,
  },
  copied: {
    state: { ...project, copy: project },
    files: projectFiles,
    *setup(root) {
      yield* doing("assert", { project: true }, root);
      yield* doing("copy", {}, root);
    },
    operations: some(IN_PROJECT, ["assert", "remove"], { project: true, inCopy: true }),
    closing: [
      ...["read", READ_RULES, commandOf("assert", { project: true, inCopy: true, version: "next" })],
      ...[
        commandOf("remove", { project: true }),
        commandOf("read", { inCopy: true }),
        commandOf("read", { inCopy: true, files: "rules" }),
      ],
      commandOf("remove", { project: true, inCopy: true }),
    ],
    faults: ["kill"],
    alone: 1,
  },
  /** One secret is where a policy overwrites it, and one is only near. */
  secret: {
    state: holding("s"),
    files: {
      ...NEIGHBOURS,
      [FILES.settings]: JSON.stringify({ deny: itemsOf(["s"]), env: { OWN: SECRET, KEY: SECRET } }),
      [GUARDED]: "",
      ...{ ".git/HEAD": "", [EXCLUDE]: "" },
    },
    operations: { ...some({}, ["assert"], { version: "kinds" }), remove: {} },
    closing: [commandOf("plan", { removes: true }), "read", "remove", "read"],
    faults: ["power-cut"],
    reach: 1,
  },
  /** A new file is renamed into place, and has the policy's values. */
  "no file, in a repository": {
    state: holding(null),
    files: { [FIRST_RUN]: "", [GUARDED]: "", ".git/HEAD": "", [EXCLUDE]: "" },
    ...quiet(some({}, ["assert"])),
    closing: ["read"],
  },
  "linked ledger": {
    ...planted,
    files: { ...settings("s+x+y"), "host/elsewhere": JSON.stringify(ledger), [LEDGER]: { symlink: "elsewhere" } },
  },
  "stranger's ledger": {
    ...planted,
    users: true,
    files: settings("s+x+y"),
    *setup(root) {
      yield* chmod(root, 0o755, "folder");
      yield* chmod(`${root}/host`, 0o1777, "folder");
      yield* asUser(1000, stageAt(`${root}/${LEDGER}`, Buffer.from(JSON.stringify(ledger))));
    },
  },
  "narrowed meanwhile": {
    state: holding("s"),
    files: settings("s"),
    ...quiet(some({}, ["assert"], { isNarrowed: true })),
    closing: ["read"],
  },
  /** A team shared the settings. The merge that finishes the install has nothing of its own to write beside them. */
  "narrowed after a kill": {
    state: {
      ...twoFiles.state,
      install: { owner: "acme", wanted: ["x", "y"], behind: ["settings", "rules"], fresh: ["settings", "rules"] },
    },
    files: twoFiles.files,
    *setup(root) {
      yield* chmod(`${root}/${FILES.settings}`, 0o664);
      yield* killedBefore(doing("assert", BOTH, root), (call) => "to" in call && call.to.endsWith(FILES.rules));
      yield* makePrivate(root);
    },
    ...quiet(some({}, ["remove"], BETA)),
    closing: ["read", READ_RULES],
  },
  // The driver must really make and await its syncs.
  "through the driver": {
    state: holding("s"),
    files: settings("s"),
    operations: some({}, ["assert"], { driver: true }),
    closing: ["read", "assert"],
    faults: ["power-cut"],
    alone: 1,
  },
} satisfies Record<string, Start<State>>;

/** A start as it runs where a save just before the rename is lost. A driver finds its own back end. */
export function withoutEditor(start: Start<State>, name: string): Start<State> | null {
  const { edit: _, save: __, ...rest } = start.operations ?? { ...PUBLIC, write: {}, read: {} };
  if (name === "through the driver") return null;
  return {
    ...start,
    files: { ...start.files, [NO_EXCHANGE]: "" },
    operations: rest,
    reach: Math.min(start.reach ?? 0, 1),
  };
}
