import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setSync, type Harness, type Mark } from "../../../impl/hold/index.js";
import { DEFAULT_NAMESPACE } from "../../../spec/hold.js";
import { growing, numbered, put, textOf, UNSYNCED, verbsOf } from "./scene.js";
import type { Case, Scene, Site, Trial } from "./scene.js";

const AGENT = "agent";
const verb = verbsOf("hold");
const markOf = (reason: string): Mark => ({ tool_use_id: "t0", tool: "bash", reason });
const makeRepository = ({ folder }: Site): unknown => execFileSync("git", ["init", "--quiet", "--bare", folder]);
const unparked = ({ folder }: Site): void => rmSync(join(folder, DEFAULT_NAMESPACE, AGENT), { force: true });

/** Each is parked by a loose ref. */
function addAgents(site: Site): void {
  makeRepository(site);
  const input = JSON.stringify(markOf("needs review"));
  const oid = execFileSync("git", ["--git-dir", site.folder, "hash-object", "-w", "--stdin"], { input });
  numbered(site.size, (index) => put(site.folder, `${DEFAULT_NAMESPACE}/other-${index}`, String(oid)));
}

/** A step whose calls all pass, but for the last. */
const harnessOf = (calls: number, reason: string): Harness => ({
  step: () => ({ calls: numbered(calls, (index) => ({ id: `t${index}`, name: "bash" })), answered: [] }),
  control: ({ id }) => (id === `t${calls - 1}` ? { verdict: "hold", reason } : { verdict: "pass" }),
  run: () => undefined,
  commit: () => undefined,
});

function casesOf(reasonAt: (site: Site) => string, callsAt: (site: Site) => number = () => 1): Case[] {
  const parked = (site: Site): unknown => setSync(site.folder, AGENT, markOf(reasonAt(site)), UNSYNCED);
  const onAgent = ({ folder }: Site, args: unknown[] = [], ...words: string[]): Trial => ({
    args: [folder, AGENT, ...args],
    words: [AGENT, "--repo", folder, ...words],
  });
  const driving = (site: Site): Trial => onAgent(site, [harnessOf(callsAt(site), reasonAt(site))]);
  return [
    { call: "begin", prepare: (site) => (unparked(site), driving(site)) },
    { call: "resume", prepare: (site) => (parked(site), driving(site)) },
    verb("set", (site) => {
      unparked(site);
      return onAgent(site, [markOf(reasonAt(site))], "--call", "t0", "--tool", "bash", "--reason", reasonAt(site));
    }),
    verb("show", (site) => (parked(site), onAgent(site))),
    verb("clear", (site) => (parked(site), onAgent(site, ["t0"], "--call", "t0"))),
    {
      call: "screenEntry",
      prepare: (site) =>
        onAgent(site, [{ id: "t0", name: "bash", input: reasonAt(site) }, { control: () => ({ verdict: "pass" }) }]),
    },
  ];
}

const listing = verb("list", ({ folder }) => ({ args: [folder], words: ["--repo", folder] }));
const short = (): string => "needs review";

export const scenes: Scene[] = [
  // Linux allows an argument 128 KiB.
  {
    protocol: "hold",
    unit: "KiB",
    size: 1,
    fill: makeRepository,
    cases: growing(...casesOf(({ size }) => textOf(size))),
  },
  {
    protocol: "hold",
    unit: "other agents",
    size: 30,
    fill: addAgents,
    cases: [...casesOf(short), ...growing(listing)],
  },
  {
    protocol: "hold",
    unit: "calls in the step",
    size: 10,
    fill: makeRepository,
    cases: growing(...casesOf(short, ({ size }) => size).slice(0, 2)),
  },
];
