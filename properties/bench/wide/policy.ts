import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { assertSync, type Block, type Installer, type Policy, type Surface } from "../../../impl/policy/index.js";
import { growing, numbered, put, UNSYNCED, verbsOf, type Case, type Scene, type Site, type Trial } from "./scene.js";

const verb = verbsOf("policy");
const VERBS = ["status", "plan", "assert", "restore", "remove", "harden"];

/** The policy, and the files in `home/` as the operator has them. */
interface Setup {
  readonly policy: Policy | Installer;
  readonly files: Readonly<Record<string, string | object>>;
}

/** `harden` gives a poor grade to a hook whose script is missing. */
function scriptIn(folder: string, index: number): string {
  const name = `hooks/hook-${index}.sh`;
  if (!existsSync(join(folder, name))) chmodSync(put(folder, name, "#!/bin/sh\n"), 0o755);
  return join(folder, name);
}

const hooks = (folder: string, count: number): Surface => ({
  path: ["hooks"],
  policy: "own-subset",
  hooks: numbered(count, (index) => ({ id: `h${index}`, event: "Stop", command: scriptIn(folder, index) })),
});

const denied = (whose: string, count: number): string[] => numbered(count, (index) => `Bash(${whose}-${index} *)`);

const single = (surfaces: Surface[], settings: object = { model: "theirs" }): Setup => ({
  policy: { owner: "bench", surfaces },
  files: { "settings.json": settings },
});

function casesOf(setupAt: (site: Site) => Setup, verbs = VERBS): Case[] {
  /** Putting the files back takes as long as the call, so it is done only where the call needs it. */
  const installed = new Set<string>();
  const prepare =
    (before: "bare" | "installed", after: "bare" | "installed") =>
    (site: Site): Trial => {
      const { policy, files } = setupAt(site);
      const { folder } = site;
      const target = "targets" in policy ? undefined : join(folder, "home/settings.json");
      const options = { target, state: join(folder, "state") };
      if (before === "bare" || !installed.has(folder)) {
        for (const name of ["home", "state"]) rmSync(join(folder, name), { recursive: true, force: true });
        for (const [name, content] of Object.entries(files)) put(folder, `home/${name}`, content);
        if (before === "installed") assertSync(policy, { ...options, ...UNSYNCED });
      }
      installed[after === "installed" ? "add" : "delete"](folder);
      const words = [put(folder, "policy.json", policy), "--state", options.state];
      return { args: [policy, options], words: target ? [...words, "--target", target] : words };
    };
  const idle = prepare("installed", "installed");
  return [
    verb("plan", prepare("bare", "bare")),
    verb("assert", prepare("bare", "installed")),
    verb("assert", idle, "with nothing to do"),
    ...["status", "restore", "harden"].map((name) => verb(name, idle)),
    verb("remove", prepare("installed", "bare")),
  ].filter(({ call = "" }) => verbs.includes(call));
}

function targets({ folder, size }: Site): Setup {
  const names = numbered(size, (index) => `tool-${index}/settings.json`);
  return {
    policy: {
      owner: "bench",
      targets: names.map((name) => ({ file: join(folder, "home", name), surfaces: [hooks(folder, 3)] })),
    },
    files: Object.fromEntries(names.map((name) => [name, { model: "theirs" }])),
  };
}

const inFormat =
  (name: string, lineOf: (index: number) => string, surface: Surface | Block) =>
  ({ folder, size }: Site): Setup => ({
    policy: { owner: "bench", targets: [{ file: join(folder, "home", name), surfaces: [surface] }] },
    files: { [name]: numbered(size, lineOf).join("") },
  });

function flagging({ folder, size }: Site): Trial {
  const flags = Object.fromEntries(numbered(size, (index) => [`flag${index}`, "boolean"]));
  const [policy, state] = [{ owner: "bench", surfaces: [], flags }, join(folder, "state")];
  put(state, "config.json", { hooks: Object.fromEntries(Object.keys(flags).map((name) => [name, false])) });
  return {
    args: [policy, { state, set: { flag0: true } }],
    words: [put(folder, "policy.json", policy), "--state", state, "--set", "flag0=true"],
  };
}

const scene = (unit: string, size: number, cases: Case[]): Scene => ({
  protocol: "policy",
  unit,
  size,
  cases: growing(...cases),
});

const ENTRY: Surface = { path: ["servers", "bench"], policy: "entry", value: { command: "bench" } };
const BLOCK: Block = { policy: "block", id: "path", text: "export BENCH=1" };
const owned = (value: number): Surface => ({ path: ["env", `KEY_${value}`], policy: "own", value });
const rules = (count: number): Setup =>
  single([{ path: ["permissions", "deny"], policy: "own-subset", items: denied("ours", count) }], {
    permissions: { deny: denied("theirs", count) },
  });
const CHANGES = ["assert", "remove"];

export const scenes: Scene[] = [
  scene("targets with three hooks each", 1, casesOf(targets, ["plan", "status", ...CHANGES])),
  scene(
    "hooks",
    3,
    casesOf(({ folder, size }) => single([hooks(folder, size)])),
  ),
  scene(
    "deny rules",
    10,
    casesOf(({ size }) => rules(size), ["plan", "harden", ...CHANGES]),
  ),
  scene(
    "owned keys",
    10,
    casesOf(({ size }) => single(numbered(size, owned)), CHANGES),
  ),
  scene(
    "entries of JSON",
    100,
    casesOf(
      ({ size }) =>
        single([ENTRY], {
          servers: Object.fromEntries(numbered(size, (index) => [`s${index}`, { command: "theirs" }])),
        }),
      ["plan", "assert"],
    ),
  ),
  scene(
    "entries of TOML",
    10,
    casesOf(
      inFormat("config.toml", (index) => `[servers.s${index}]\ncommand = "theirs"\n`, ENTRY),
      ["assert"],
    ),
  ),
  scene(
    "entries of YAML",
    10,
    casesOf(
      inFormat("config.yaml", (index) => `s${index}:\n  command: theirs\n`, ENTRY),
      ["assert"],
    ),
  ),
  scene(
    "lines of shell",
    100,
    casesOf(
      inFormat(".zshrc", (index) => `alias a${index}='ls -l'\n`, BLOCK),
      ["assert"],
    ),
  ),
  scene("flags", 10, [verb("flags", flagging)]),
  {
    protocol: "policy",
    unit: "other files",
    size: 100,
    fill: ({ folder, size }) => numbered(size, (index) => put(folder, `other-${index}`, "")),
    cases: ["status", "assert"].map((name) =>
      verb(name, ({ folder }) => {
        const { policy } = single([hooks(folder, 3)]);
        const [target, state] = [put(folder, "settings.json", {}), join(folder, "state")];
        const words = [put(folder, "policy.json", policy), "--target", target, "--state", state];
        return { args: [policy, { target, state }], words };
      }),
    ),
  },
];
