import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { claimSync, publishSync, releaseSync, statusSync } from "../../../impl/gate/index.js";
import { growing, numbered, put, textOf, UNSYNCED, verbsOf } from "./scene.js";
import type { Case, Scene, Site, Trial } from "./scene.js";

const SUBJECT = "subject";
const FORCE = { force: true, reason: "bench" };
const verb = verbsOf("gate");
const subjectAt = ({ folder }: Site): string => join(folder, "work", SUBJECT);

function heldBy(site: Site, actor: string | null): void {
  releaseSync(subjectAt(site), { actor: "admin", ...FORCE, ...UNSYNCED });
  if (actor !== null) claimSync(subjectAt(site), { actor, ...UNSYNCED });
  // Heartbeats keep the index up as they go, but a scene writes its events behind the gate's back.
  statusSync(subjectAt(site), { actor: "bob" });
}

const as = (actor: string, site: Site, options: object = {}, ...words: string[]): Trial => ({
  args: [subjectAt(site), { actor, ...options }],
  words: [subjectAt(site), "--actor", actor, ...words],
});

const bundleOf = (claims: number): object => ({
  claims: numbered(claims, (index) => ({ id: `c${index}`, claimType: "check", status: "verified" })),
  evidence: numbered(claims, (index) => ({
    claimId: `c${index}`,
    passing: true,
    execution: { label: `make ${index}` },
  })),
});

function publishing(site: Site, claims: number): Trial {
  put(subjectAt(site), "trust.bundle", bundleOf(claims));
  heldBy(site, "ann");
  return as("ann", site, { repo: site.folder }, "--repo", site.folder);
}

function publishingFolder(site: Site): Trial {
  const [repo, from] = [site.folder, join(site.folder, "source")];
  heldBy(site, "ann");
  return as("ann", site, { repo, from }, "--repo", repo, "--from", from);
}

const reading = (publication: (site: Site) => Trial): Case => ({
  call: "readDelivery",
  command: "gate read",
  prepare(site) {
    if (!existsSync(join(site.folder, "delivery", SUBJECT))) {
      publishSync(...(publication(site).args as Parameters<typeof publishSync>));
    }
    return { args: [site.folder, SUBJECT], words: [SUBJECT, "--repo", site.folder] };
  },
});

const small = (site: Site): Trial => publishing(site, 1);

const ON_ONE_SUBJECT: Case[] = [
  verb("claim", (site) => (heldBy(site, null), as("ann", site))),
  ...["heartbeat", "release", "verify", "takeover"].map((name) =>
    verb(name, (site) => (heldBy(site, "ann"), as("ann", site))),
  ),
  verb("status", (site) => (heldBy(site, "ann"), as("bob", site))),
  verb("supersede", (site) => (heldBy(site, "ann"), as("bob", site, FORCE, "--force", "--reason", FORCE.reason))),
  verb("publish", small),
];

function addEvents({ folder }: Site, count: number, eventOf: (index: number) => object): void {
  const start = Date.now() - count;
  const lineOf = (index: number): string =>
    `${JSON.stringify({ ...eventOf(index), actor: "carl", at: new Date(start + index).toISOString() })}\n`;
  mkdirSync(join(folder, "work/liveness"), { recursive: true });
  appendFileSync(join(folder, "work/liveness/events.jsonl"), numbered(count, lineOf).join(""));
}

/** A history with one commit for each delivery, which was sealed at it. */
function addDeliveries({ folder, size }: Site): void {
  const git = (input: string, ...args: string[]): string =>
    execFileSync("git", ["-C", folder, ...args], { input, encoding: "utf8" });
  git("", "init", "--quiet", "--initial-branch=main");
  const commit = (index: number): string => `commit refs/heads/main\ncommitter A <a@a> ${1e9 + index} +0000\ndata 0\n`;
  git(numbered(size, commit).join(""), "fast-import", "--quiet");
  for (const commit_sha of git("", "rev-list", "main").trim().split("\n")) {
    put(folder, `delivery/${commit_sha.slice(0, 12)}/trust.bundle`, { commit_sha });
  }
}

export const scenes: Scene[] = [
  {
    protocol: "gate",
    unit: "other subjects",
    size: 100,
    fill(site) {
      addEvents(site, site.size, (index) => ({ type: "claim", subjectId: `other-${index}` }));
      numbered(site.size, (index) => put(site.folder, `work/assignment/other-${index}.json`, "{}"));
    },
    cases: [...ON_ONE_SUBJECT, { call: "resolveActor", prepare: () => ({ args: [] }) }],
  },
  {
    protocol: "gate",
    unit: "heartbeats",
    size: 1000,
    fill: (site) =>
      addEvents(site, site.size, (index) => ({ type: index ? "heartbeat" : "claim", subjectId: "other" })),
    cases: ON_ONE_SUBJECT,
  },
  {
    protocol: "gate",
    unit: "claims",
    size: 30,
    cases: growing(
      verb("publish", (site) => publishing(site, site.size)),
      reading((site) => publishing(site, site.size)),
      {
        call: "checkBundle",
        command: "gate reconcile-preflight",
        prepare: (site) => (publishing(site, site.size), { args: [bundleOf(site.size)], words: [subjectAt(site)] }),
      },
    ),
  },
  {
    protocol: "gate",
    unit: "files",
    size: 3,
    fill: ({ folder, size }) => numbered(size, (index) => put(folder, `source/${index % 10}/${index}.txt`, textOf(1))),
    cases: growing(verb("publish", publishingFolder, "of a folder"), reading(publishingFolder)),
  },
  {
    protocol: "gate",
    unit: "other deliveries",
    size: 3,
    fill: addDeliveries,
    cases: [
      ...growing({
        call: "findDelivery",
        command: "gate find",
        prepare: ({ folder }) => ({ args: [folder, "HEAD"], words: ["--repo", folder] }),
      }),
      verb("publish", small),
      reading(small),
    ],
  },
];
