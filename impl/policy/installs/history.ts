/** What the ledgers say of an install's past: where its project was, and the files that it no longer lists. */
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { recordPath } from "../../durable/journal.js";
import { mayLeadTo } from "../../durable/own.js";
import * as sys from "../../sys/calls.js";
import { DENIED } from "../../sys/errors.js";
import type { Job } from "../job.js";
import { locate } from "../load.js";
import type { Holding, Identity, Ledger, Sibling } from "../store/ledger.js";
import { ledgerBesideLink } from "../store/linked.js";
import { foreseeLedger } from "../store/stub.js";
import { fileAgain, type fileOf, type Namer, type Surroundings } from "./files.js";
import { holdingOf, isOurs, projectOf, type Installation } from "./identity.js";
import { predecessorsIn, type Seen } from "./succession.js";

interface Authored extends Seen {
  /** Of the ledger's file, which says who may have written it. */
  readonly author: Stat;
}

function* isGone(path: string): Op<boolean> {
  const found = yield* sys.lstat(path, "ENOENT", "ENOTDIR", ...DENIED);
  return found === "ENOENT" || found === "ENOTDIR";
}

function* ledgersOf(job: Job, path: string): Op<Authored[]> {
  const found = [yield* foreseeLedger(path), yield* ledgerBesideLink(job.target, path)];
  return found.flatMap((one) =>
    one && "stat" in one && one.stat ? [{ job, path, ledger: one.ledger, author: one.stat }] : [],
  );
}

/** A copy leaves its original where it was, and a move does not. `claim` also takes over from a deleted project. */
function* formerIdentities(seen: readonly Seen[]): Op<Identity[]> {
  const former: Identity[] = [];
  for (const { job, ledger } of seen) {
    const ours = holdingOf(ledger, job);
    const now = job.installation?.identity;
    for (const holding of ledger.holdings.filter(({ owner }) => owner === job.owner)) {
      const { install } = holding;
      const folder = install ? install.project?.folder : projectOf(holding);
      const isCandidate = holding === ours || install === undefined || (job.claim && install.scope === now?.scope);
      if (!isCandidate || !now) continue;
      if (folder !== undefined && folder !== now.project?.folder && now.project && (yield* isGone(folder)))
        former.push({ project: { folder, fromFile: folder } });
      else if (holding === ours && install?.file && install.file !== job.target && (yield* isGone(install.file)))
        former.push({ choices: install.leading });
    }
  }
  return former;
}

/** `installation`, which is also known by what it was in each of its `former` places. */
function knownAs(installation: Installation, former: readonly Identity[]): Installation {
  const { identity } = installation;
  const formerly = former.map(({ project = identity.project, choices = {} }) => {
    const earlier = Object.entries(identity.choices ?? {}).map(([name, value]) => [name, choices[name] ?? value]);
    return { ...identity, project, choices: Object.fromEntries(earlier) };
  });
  return formerly.length === 0 ? installation : { ...installation, formerly };
}

/** `job`, which also takes for its own the holdings that have one of `identities`. */
function succeeding(job: Job, identities: readonly Identity[]): Job {
  const { installation } = job;
  if (installation === undefined || identities.length === 0) return job;
  return { ...job, installation: { ...installation, formerly: [...(installation.formerly ?? []), ...identities] } };
}

/** `install` as the ledgers of its other files have it. */
const elsewhere = ({ project, choices, leading, ...rest }: Identity): Identity => ({
  ...rest,
  project: project && { folder: project.folder, fromFile: project.folder },
  choices: { ...leading, ...choices },
});

/** Where `file` is, if it went along when `from` became `to`. */
function carried(file: string, from: string, to: string): string | undefined {
  const [old, next] = [from.split(sep), to.split(sep)];
  while (old.length > 1 && next.length > 1 && old.at(-1) === next.at(-1))
    [old.length, next.length] = [old.length - 1, next.length - 1];
  const within = relative(old.join(sep) || sep, file);
  return within.split(sep)[0] === ".." || isAbsolute(within) ? undefined : resolve(next.join(sep) || sep, within);
}

/** Where the holding of a ledger without identities was made, by what its other target's ledger says of it. */
function* formerPlace(job: Job, { file }: Sibling): Op<string | undefined> {
  const path = yield* locate(file);
  const found = typeof path === "string" ? yield* foreseeLedger(path) : path;
  const holdings = "ledger" in found ? found.ledger.holdings.filter(({ owner }) => owner === job.owner) : [];
  const files = holdings.flatMap(({ siblings = [] }) => siblings.map((one) => one.file));
  const name = (path: string): string => relative(dirname(path), path);
  return files.find((one) => one === job.target) ?? files.find((one) => name(one) === name(job.target));
}

/** The file that an earlier target means now. In a copied project that is the copy's, and never the original's. */
function* whereNow(
  job: Job,
  { install }: Holding,
  sibling: Sibling,
  around: Surroundings,
): Op<ReturnType<typeof fileOf> | undefined> {
  const { file } = sibling;
  const again = fileAgain(sibling, around);
  if (again?.isRelative) return again;
  const was = install ? install.file : yield* formerPlace(job, sibling);
  if (was === job.target) return { file, isRelative: false };
  if (again || was === undefined) return again;
  const isToldApart = install?.project !== undefined || install?.leading !== undefined;
  const now = carried(file, was, job.target) ?? (isToldApart || (yield* isGone(was)) ? file : undefined);
  return now === undefined ? undefined : { file: now, isRelative: false };
}

/**
 * POLICY-3: `ledger`, which remembers that the install of `job` is leaving `files`. Otherwise the run after a crash
 * would not know of them, and their notes and audit lines would wait for ever.
 */
export function withLeaving(ledger: Ledger, job: Job, files: Sibling[] | undefined): Ledger {
  const { owner, installation, target } = job;
  const others = ledger.leaving?.filter((one) => !isOurs(one, owner, installation)) ?? [];
  const install = { ...installation?.identity, file: target };
  const leaving = files ? [...others, { owner, install, claims: [], refused: [], siblings: files }] : others;
  return { ...ledger, leaving: leaving.length > 0 ? leaving : undefined };
}

export interface History {
  /** The jobs that were given, each knowing its install's former places. */
  readonly jobs: readonly Job[];
  /** Removals from the files that an earlier version of the policy changed, and this one does not list. */
  readonly dropped: readonly Job[];
  /** POLICY-12: those that a ledger has no right to name. */
  readonly spared: readonly { file: string; skipped: string }[];
}

/** `listed` has each target of the policy both as a file and as it is spelled. */
export function* historyOf(
  given: readonly Job[],
  listed: ReadonlySet<string>,
  around: Surroundings,
  namer: Namer,
): Op<History> {
  const [paths, seen]: [Set<unknown>, Authored[]] = [new Set(), []];
  for (const job of given) {
    const path = yield* locate(job.target);
    if (typeof path === "string" && paths.add(path)) seen.push(...(yield* ledgersOf(job, path)));
  }
  const former = yield* formerIdentities(seen);
  const moved = (job: Job): Job => ({ ...job, installation: job.installation && knownAs(job.installation, former) });
  const earlier = new Map<Job, Identity[]>();
  for (const one of seen) {
    const found = yield* predecessorsIn({ ...one, job: moved(one.job) }, seen, namer, around);
    earlier.set(one.job, [...(earlier.get(one.job) ?? []), ...found]);
    for (const { project } of found)
      if (project && (yield* isGone(project.folder)))
        former.push({ project: { ...project, fromFile: project.folder } });
  }
  const informed = (job: Job): Job => succeeding(moved(job), earlier.get(job) ?? []);
  const [dropped, doubted] = [new Map<string, Job>(), new Map<string, string>()];
  const files: Sibling[] = [];
  for (const { job, ledger, author } of seen) {
    const holdings = [ledger.holdings, ledger.leaving ?? []].flatMap(
      (some) => holdingOf({ holdings: some }, informed(job)) ?? [],
    );
    for (const [holding, sibling] of holdings.flatMap(
      (one) => one.siblings?.map((other) => [one, other] as const) ?? [],
    )) {
      const { format, language, optional, systems, named = sibling.file } = sibling;
      // The ledger has come from another system, whose install still wants that file.
      if (systems?.includes(around.system) === false) continue;
      if (listed.has(sibling.file) || listed.has(named)) continue;
      const { file, isRelative = false } = (yield* whereNow(job, holding, sibling, around)) ?? {};
      if (file === undefined || listed.has(file) || dropped.has(file)) continue;
      const real = yield* locate(file);
      // A file that is now listed under another name is not dropped.
      if (paths.has(real)) continue;
      if (typeof real !== "string" || (yield* mayLeadTo(author, real))) {
        const installation = yield* namer.installation({ file: named, surfaces: [] }, file, isRelative);
        const { verb, owner, state, home } = job;
        const removal = {
          verb,
          owner,
          state,
          home,
          format,
          language,
          optional,
          rules: [],
          warnings: [],
          siblings: [],
          remove: true,
        };
        // Its holding may have no identity, and the ledger that names it has shown that it is ours.
        const sure = holding.install ? installation : { ...installation, clues: undefined };
        const leaving = moved({ ...removal, target: file, runtime: "json", installation: sure });
        dropped.set(file, succeeding(leaving, holding.install ? [elsewhere(holding.install)] : []));
        files.push({ ...sibling, file });
      } else if (!(yield* isGone(recordPath(real)))) {
        doubted.set(file, `only the ledger of ${job.target} names it, and whoever wrote that may not write it`);
      }
    }
  }
  const spared = [...doubted].filter(([file]) => !dropped.has(file)).map(([file, skipped]) => ({ file, skipped }));
  const jobs = given.map((job) => ({ ...informed(job), dropped: files.length > 0 ? files : undefined }));
  return { jobs, dropped: [...dropped.values()], spared };
}
