/**
 * Recognises an install whose identity has changed though its place has not: a new version spells its targets in
 * another way, or a host's folder has moved. What is only alike proves nothing, since a project's install and the
 * user's may want the same entries in a file that they share.
 */
import { dirname, isAbsolute, resolve } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { recordPath } from "../../durable/journal.js";
import * as sys from "../../sys/calls.js";
import { DENIED } from "../../sys/errors.js";
import type { Job } from "../job.js";
import { locate } from "../load.js";
import type { Claim, Holding, Identity, Ledger } from "../store/ledger.js";
import { pathKey, type Path } from "../values.js";
import { choosingEnvironment, fileAgain, type Namer, type Surroundings } from "./files.js";
import { differingChoices, haveSameProject, isOurs } from "./identity.js";
import { isWithin } from "./project.js";

/** A ledger of one of the policy's files, and the file that the job's links lead to. */
export interface Seen {
  readonly job: Job;
  readonly path: string;
  readonly ledger: Ledger;
}

const liesAt = (claim: Claim, path: Path): boolean => pathKey(claim.path.slice(0, path.length)) === pathKey(path);
const hasChoice = ({ choices, leading }: Identity, name: string): boolean =>
  Object.hasOwn({ ...choices, ...leading }, name);

function* ledgerInode(file: string): Op<string | undefined> {
  const path = yield* locate(file);
  const found = typeof path === "string" ? yield* sys.lstat(recordPath(path), "ENOENT", "ENOTDIR", ...DENIED) : "";
  return typeof found === "string" ? undefined : found.inode;
}

/** A shell's `$PWD` keeps the links in a path, and the working folder does not. */
function* isOneFolder(...paths: [string, string]): Op<boolean> {
  const inodes: (string | undefined)[] = [];
  for (const path of paths) {
    const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ELOOP", ...DENIED);
    inodes.push(typeof found === "string" ? undefined : found.inode);
  }
  return inodes[0] !== undefined && inodes[0] === inodes[1];
}

/** Compares this run with one holding of its owner and scope. */
class Comparison {
  readonly #seen: Seen;
  readonly #holding: Holding;
  readonly #install: Identity;
  readonly #namer: Namer;
  /** The files that the holding was made for. */
  readonly #files: ReadonlySet<string>;

  constructor(seen: Seen, holding: Holding, namer: Namer) {
    const { install = {}, siblings = [] } = holding;
    this.#seen = seen;
    this.#holding = holding;
    this.#install = install;
    this.#namer = namer;
    // Behind a link, the file may be the user's as well as a project's.
    const isPlain = seen.path === seen.job.target && namer.project?.shownBy !== "relative";
    const own = install.file ?? (isPlain ? seen.job.target : []);
    this.#files = new Set(siblings.map(({ file }) => file).concat(own));
  }

  /** This run lists every file that the holding was made for. */
  get #dropsNothing(): boolean {
    return [...this.#files].every((file) => this.#namer.listed.some((one) => one.file === file));
  }

  /** `claim` says that what this version has gained makes no other install of it. */
  get #isClaimed(): boolean {
    return this.#seen.job.claim === true && this.#dropsNothing;
  }

  /** Where only one side shows a project, a file of both that lies in it settles the matter. */
  *hasProject(known: readonly Identity[], home: string): Op<boolean> {
    const [{ job, path }, { project, listed }, { project: earlier }] = [this.#seen, this.#namer, this.#install];
    if (known.some((one) => haveSameProject(one, this.#install))) return true;
    if (earlier && project && (yield* isOneFolder(earlier.folder, project.folder))) return true;
    if (earlier && project && project.shownBy !== "full") return false;
    if (!earlier && this.#isClaimed) return true;
    const isShared = (file: string, before: string | undefined): boolean =>
      [before, project?.folder].every((one) => one === undefined || (isWithin(one, file) && !isWithin(one, home)));
    if (listed.some(({ file }) => this.#files.has(file) && isShared(file, earlier?.folder))) return true;
    // A ledger that was copied with its project names the original's files.
    const isInFull = path === job.target && listed.some(({ file, named }) => file === path && isAbsolute(named));
    return isInFull && isShared(path, earlier && resolve(dirname(path), earlier.fromFile));
  }

  /** A variable that only one side has must choose what the other side spells out. */
  hasChoices(known: readonly Identity[], all: readonly Seen[]): boolean {
    const isExplained = (now: Identity, name: string): boolean =>
      hasChoice(now, name)
        ? !hasChoice(this.#install, name) && (this.#isClaimed || this.#isGained(name, all))
        : this.#dropsNothing && this.#isLost(name, all);
    return known.some((now) => differingChoices(now, this.#install).every((name) => isExplained(now, name)));
  }

  #claimsIn({ ledger }: Seen, fits: (install: Identity) => boolean): Claim[] {
    const { owner } = this.#holding;
    return ledger.holdings.flatMap(({ install = {}, ...one }) =>
      one.owner === owner && install.scope === this.#install.scope && fits(install) ? one.claims : [],
    );
  }

  #isGained(name: string, all: readonly Seen[]): boolean {
    const files = this.#namer.chosenBy(name).map((file) => this.#files.has(file));
    const paths = all.flatMap((seen) => {
      const claims = this.#claimsIn(seen, (install) => !hasChoice(install, name));
      return (seen.job.installation?.clues?.paths ?? []).map((path) => claims.some((one) => liesAt(one, path)));
    });
    return files.length + paths.length > 0 && [...files, ...paths].every(Boolean);
  }

  #isLost(name: string, all: readonly Seen[]): boolean {
    const value = this.#install.choices?.[name] ?? "";
    return all.every((seen) =>
      this.#claimsIn(seen, ({ choices }) => choices?.[name] === value)
        .filter(({ path }) => JSON.stringify(path).includes(JSON.stringify(value).slice(1, -1)))
        .every((claim) => seen.job.rules.some(({ path }) => liesAt(claim, path))),
    );
  }

  /** Another environment makes another install only while that one lives on, in a file that this run does not reach. */
  *hasEnvironment(around: Surroundings): Op<boolean> {
    const isChanged = (name: string): boolean => (around.env[name] || undefined) !== this.#install.environment?.[name];
    for (const sibling of this.#holding.siblings ?? []) {
      if (!choosingEnvironment({ ...sibling, file: sibling.named ?? "" }).some(isChanged)) continue;
      const [there, now] = [yield* ledgerInode(sibling.file), fileAgain(sibling, around)?.file];
      if (there !== undefined && now !== undefined && there !== (yield* ledgerInode(now))) return false;
    }
    return true;
  }
}

/** The identities under which the ledger of `seen` has this install, other than those that its job knows. */
export function* predecessorsIn(seen: Seen, all: readonly Seen[], namer: Namer, around: Surroundings): Op<Identity[]> {
  const { owner, installation } = seen.job;
  if (installation === undefined) return [];
  const known = [installation.identity, ...(installation.formerly ?? [])];
  const found: Identity[] = [];
  for (const holding of [...seen.ledger.holdings, ...(seen.ledger.leaving ?? [])]) {
    const { install } = holding;
    if (holding.owner !== owner || !install || install.scope !== around.scope) continue;
    if (isOurs(holding, owner, installation)) continue;
    const comparison = new Comparison(seen, holding, namer);
    if (!(yield* comparison.hasProject(known, around.home)) || !comparison.hasChoices(known, all)) continue;
    if (yield* comparison.hasEnvironment(around)) found.push(install);
  }
  return found;
}
