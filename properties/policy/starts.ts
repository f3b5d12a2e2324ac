import { asUser } from "../../fuzz/disk/users.js";
import type { Race, Start } from "../../fuzz/suite/suite.js";
import { stageAt } from "../../impl/durable/write.js";
import { untouched, UNUSABLE, type Content, type State, type Target } from "../../model/policy.js";
import { killedBefore } from "../tamper.js";
import { BLANK, FILES, GUARDED, HALF_WRITTEN, itemsOf, PROJECT, SECRET, textOf, type Merging } from "./contents.js";
import { chmod, draftOf, logOf, makePrivate, perform } from "./perform.js";

const merge = (owner: string, wanted: string[], more: Partial<Merging> = {}): Merging => ({
  op: "merge",
  names: ["settings"],
  owner,
  wanted,
  ...more,
});
const BOTH = { names: ["settings", "rules"] } as const;

/** Both owners want `y`. Only acme wants `x`. */
export const MERGES = {
  assert: merge("acme", ["x", "y"]),
  remove: merge("acme", []),
  assertBeta: merge("beta", ["y"]),
  removeBeta: merge("beta", []),
  /** One surface of every kind, and then a version that drops some and adds an item. */
  assertKinds: merge("acme", ["entry", "hook", "own", "seed", "x"]),
  upgradeKinds: merge("acme", ["entry", "x", "y"]),
  assertKindsBeta: merge("beta", ["entry", "hook", "own", "y"]),
  install: merge("acme", ["x", "y"], BOTH),
  uninstall: merge("acme", [], BOTH),
  /** It lists the files the other way round. */
  installBeta: merge("beta", ["y"], { names: ["rules", "settings"] }),
  assertRulesBeta: merge("beta", ["y"], { names: ["rules"] }),
  /** A second install of acme's, which wants `y` too. */
  assertScoped: merge("acme", ["y", "z"], { scope: "second" }),
  removeScoped: merge("acme", [], { scope: "second" }),
  /** A third, for the working folder. Its next version no longer lists the rules. */
  installProject: merge("acme", ["x", "y"], { ...BOTH, scope: PROJECT }),
  upgradeProject: merge("acme", ["y", "z"], { ...BOTH, scope: PROJECT, dropped: "rules" }),
  uninstallProject: merge("acme", [], { ...BOTH, scope: PROJECT }),
  installAmongIdle: merge("acme", ["x", "y"], { ...BOTH, hasIdleParts: true }),
  assertNarrowed: merge("acme", ["x", "y"], { isNarrowed: true }),
  harden: merge("acme", ["x", "y"], { via: "harden" }),
  purge: merge("acme", [], { purges: true }),
  assertAsync: merge("acme", ["x", "y"], { via: "assert" }),
  assertSync: merge("acme", ["x", "y"], { via: "assertSync" }),
  removeAsync: merge("acme", [], { via: "remove" }),
  removeSync: merge("acme", [], { via: "removeSync" }),
} as const;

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
const drafts = (...contents: Content[]): Record<string, string> =>
  Object.fromEntries(contents.map((one) => [draftOf(one), textOf(one)]));
const bothFiles = {
  ...settings("s"),
  [FILES.rules]: textOf("s+y", "rules"),
  ...drafts("b1+s"),
  [draftOf("b1+s", "rules")]: textOf("b1+s", "rules"),
};
const asserted = {
  claims: { acme: { wanted: ["x", "y"], added: ["x", "y"] } },
  changes: { acme: ["added"] },
  logged: { acme: 1 },
};
const claims = itemsOf(["x", "y"]).map((value) => ({ kind: "item", path: ["deny"], added: true, value }));
const ledger = { version: 1, holdings: [{ owner: "acme", claims, refused: [] }], scaffolds: [], unlogged: [] };
const LEDGER = "host/.holdfast.settings.json.ledger";
const empty = { "host/": "", ...NEIGHBOURS };

/** Two saves around one change, which is what it takes to make a conflict file. */
export const FORK: Race = {
  start: "in conflict",
  actors: [["assert"], ["save", "save"]],
  faults: 0,
  kinds: [],
  quick: true,
};

/** These take too many steps for the sweep's real folder, so the default check searches them in memory. */
export const INSTALL_CRASHES: Race = {
  start: "two files",
  actors: [["install"]],
  faults: 1,
  kinds: ["kill", "error", "power-cut"],
  quick: true,
};
export const DELETION: Race = { start: "made", actors: [["remove"], ["save"]], faults: 0, kinds: [], quick: true };

/** With no exchange, nothing but the two writers' care for each other keeps the write. */
export const WRITE: Race = {
  start: "no exchange",
  actors: [["assert"], ["write"]],
  faults: 0,
  kinds: [],
  quick: true,
  preemptions: 1,
};

export const KEEPING: Race = {
  start: "secret",
  actors: [["assertKinds", "remove"]],
  faults: 1,
  kinds: ["power-cut"],
  quick: true,
};

const inProject = { ...asserted, claims: { [`acme/${PROJECT}`]: asserted.claims.acme } };
const project: State = { ...holding("s+x+y", inProject), rules: { ...untouched("s+x+y"), ...inProject } };
const projectFiles = { ...settings("s"), [FILES.rules]: textOf("s", "rules") };

/** The planted ledger says that the operator's entries are acme's, so a removal that believes it takes them. */
const planted = {
  state: { ...holding("s+x+y"), isPlanted: true },
  commands: [],
  closing: ["plan", "remove", "read", "assertBeta", "read"],
} as const;

export const starts = {
  /** The operator has `y` before anyone. */
  present: { state: holding("s+y"), files: settings("s+y") },
  installed: {
    state: holding("s+x+y", asserted),
    files: { ...settings("s"), ...drafts("b1+s") },
    setup: (root) => perform(MERGES.assert, root),
    commands: ["read"],
    closing: ["remove", "read", "removeBeta", "read"],
  },
  /** The same, with the records written out, in a ledger of version 1. That spares each run of the sweep a merge. */
  "on record": {
    state: holding("s+x+y", asserted),
    files: {
      ...settings("s+x+y"),
      "host/.holdfast.settings.json.lock": "",
      [LEDGER]: JSON.stringify(ledger),
      [logOf("acme")]: '{"action": "repaired", "id": "0-0"}\n',
    },
    commands: ["assertBeta"],
    closing: ["remove", "read", "removeBeta", "read"],
  },
  absent: { state: holding(null), files: { [FIRST_RUN]: "" }, commands: ["assert"], closing: ["read", "assert"] },
  /** We made the file, so a removal deletes it. */
  made: {
    state: holding("x+y", { ...asserted, made: "x+y" }),
    files: { ...empty, ...drafts("b1+s") },
    setup: (root) => perform(MERGES.assert, root),
    commands: ["read"],
  },
  /** Actor B's saves are staged already, which spares a race the steps that no merge can see. */
  "editor open": { state: holding("s"), files: { ...settings("s"), ...drafts("b1+s", "b2+s") }, commands: ["read"] },
  /** An earlier fork has left a conflict file, which the next must not replace. */
  "in conflict": {
    state: holding("s", { file: { ...untouched("s").file, conflicts: ["old"] } }),
    files: { ...settings("s"), ...drafts("b1+s", "b2+s"), "host/.holdfast.settings.json.conflict-1": textOf("old") },
    commands: ["read"],
  },
  /** One owner changes a long file with every kind of surface, and the other comes before it can recover. */
  "every kind": {
    state: holding("long+s"),
    files: settings("long+s"),
    commands: ["read"],
    closing: ["assertKindsBeta", "read", "assertKinds"],
  },
  /** The first command afterwards is another owner's, on one of the files, and must finish the install of both. */
  "two files": {
    state: holding("s", {}, "s+y"),
    files: bothFiles,
    commands: ["read"],
    closing: ["assertBeta", "read", "readRules", "installBeta", "install"],
  },
  "two files, one broken": {
    state: holding(UNUSABLE, {}, "s"),
    files: { ...empty, [FILES.settings]: HALF_WRITTEN, [FILES.rules]: textOf("s", "rules") },
    commands: ["readRules"],
    closing: ["install", "read", "readRules"],
  },
  /** Merges start from here only in a race, to keep the default check short. */
  "no exchange": {
    state: holding(null),
    files: empty,
    lacks: ["exchange", "renameNoReplace"],
    commands: ["read"],
    closing: ["assert", "read", "remove", "read"],
  },
  "half written": {
    state: holding(UNUSABLE),
    files: { ...empty, [FILES.settings]: HALF_WRITTEN },
    commands: ["assert"],
    closing: ["assert", "read"],
  },
  /** Through the public functions and their drivers. */
  public: { state: holding("s"), files: settings("s"), commands: ["read"], closing: ["read", "remove", "read"] },
  /** These two have no commands, so each runs once and without faults, through the verbs that no other start has. */
  "long blank": {
    state: holding(""),
    files: {
      ...empty,
      [FILES.settings]: BLANK,
      "host/settings.local.json": '{"hooks": {"Stop": [{"command": "~/a"}]}}',
    },
    commands: [],
    closing: ["status", "plan", "harden", "status", "plan", "read", "removeSync", "plan", "purge", "read"],
  },
  "idle targets": {
    state: holding("s", {}, "s+y"),
    files: bothFiles,
    commands: [],
    closing: ["installAmongIdle", "status", "read", "readRules", "installAmongIdle", "uninstall", "read", "readRules"],
  },
  "two installs": {
    state: holding("s+x+y", asserted),
    files: settings("s"),
    setup: (root) => perform(MERGES.assert, root),
    commands: [],
    closing: ["assertScoped", "read", "remove", "read", "removeScoped", "read"],
  },
  /** The user's install and the project's have the same files, as they do in the home folder. */
  "project at home": {
    state: holding("s", {}, "s"),
    files: projectFiles,
    commands: [],
    closing: [
      "install",
      "installProject",
      "copy",
      "upgradeProject",
      "readRules",
      "uninstall",
      "read",
      "readRules",
      "readCopy",
      "uninstallProject",
      "read",
    ],
  },
  copied: {
    state: { ...project, copy: project },
    files: projectFiles,
    *setup(root) {
      yield* perform(MERGES.installProject, root);
      yield* perform({ op: "copy" }, root);
    },
    commands: [],
    closing: ["upgradeProjectCopy", "read", "readRules", "readCopy", "readRulesCopy", "uninstallProject", "readCopy"],
  },
  /** One secret is where a policy overwrites it, and one is only near. */
  secret: {
    state: holding("s"),
    files: {
      ...NEIGHBOURS,
      [FILES.settings]: JSON.stringify({ deny: itemsOf(["s"]), env: { OWN: SECRET, KEY: SECRET } }),
      [GUARDED]: "",
    },
    commands: [],
    closing: ["assertKinds", "plan", "read", "remove", "read"],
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
    commands: [],
    closing: ["assertNarrowed", "read"],
  },
  /** The merge that finishes the install has nothing of its own to write beside the settings. */
  "narrowed after a kill": {
    state: {
      ...holding("s", {}, "s+y"),
      install: { owner: "acme", wanted: ["x", "y"], behind: BOTH.names, fresh: BOTH.names },
    },
    files: bothFiles,
    *setup(root) {
      yield* killedBefore(perform(MERGES.install, root), (call) => "to" in call && call.to.endsWith(FILES.rules));
      yield* makePrivate(root);
    },
    commands: [],
    closing: ["removeBeta", "read", "readRules"],
  },
} as const satisfies Record<string, Start<State>>;
