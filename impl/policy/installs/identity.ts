/**
 * POLICY-15: tells the installs of one owner apart, by their scope, their project and the variables that choose their
 * files and paths. A ledger has one holding for each install.
 */
import { isAbsolute, resolve } from "node:path";
import { sha256 } from "../../durable/names.js";
import { claimKey, type Holding, type Identity, type Ledger, type Sibling } from "../store/ledger.js";
import { canonical, pathKey, type Json, type Path } from "../values.js";
import { isWithin, type Project } from "./project.js";

/** An install, as one of its files sees it. */
export interface Installation {
  readonly identity: Identity;
  /** What it was known by before its project was moved, and the deleted projects that it is told to claim. */
  readonly formerly?: readonly Identity[] | undefined;
  /** For a holding that has no identity, as in a ledger of version 1 or 2: what shows whose it is. */
  readonly clues?: Clues | undefined;
}

export interface Clues {
  /** The policy's other targets, and whether variables choose each. */
  readonly targets: readonly (Pick<Sibling, "file" | "named"> & { readonly isChosen: boolean })[];
  /** The paths in this file that variables choose. */
  readonly paths: readonly Path[];
  /** The policy names this file from the working folder. */
  readonly isRelative: boolean;
  readonly shownBy?: Project["shownBy"] | undefined;
  /** There, a project's files are also the user's. */
  readonly isAtHome: boolean;
}

/** A variable may be a secret, and the manifest holds no value. */
export const fingerprint = (value: string): string => sha256(value).slice(0, 12);

/** A variable that chooses for either install must have one value in both, unless it only leads to this file. */
export function differingChoices(one: Identity, other: Identity): string[] {
  const leading = { ...one.leading, ...other.leading };
  const valueIn = ({ choices, variables }: Identity, name: string): string | undefined =>
    choices && Object.hasOwn(choices, name) ? fingerprint(choices[name] as string) : variables?.[name];
  return Object.keys({ ...one.choices, ...other.choices }).filter(
    (name) => !Object.hasOwn(leading, name) && valueIn(one, name) !== valueIn(other, name),
  );
}

/** A file that was copied or moved with its project still lies in the same place from it. */
export const haveSameProject = ({ project: one }: Identity, { project: other }: Identity): boolean =>
  one && other ? one.folder === other.folder || one.fromFile === other.fromFile : one === other;

const isSame = (one: Identity, other: Identity): boolean =>
  one.scope === other.scope &&
  haveSameProject(one, other) &&
  differingChoices(one, other).length === 0 &&
  canonical(one.environment ?? {}) === canonical(other.environment ?? {});

export const isRelativeName = (named: string): boolean => !isAbsolute(named) && !/^(?:~[\\/]|\{\{)/.test(named);

/** The project of a holding without an identity, where one of its other targets shows it. */
export function projectOf({ siblings = [] }: Holding): string | undefined {
  const { file, named } = siblings.find((one) => one.named && isRelativeName(one.named)) ?? {};
  if (file === undefined || named === undefined) return undefined;
  const depth = named.split(/[\\/]/).filter((name) => name !== "" && name !== ".").length;
  return named.includes("..") ? undefined : resolve(file, "../".repeat(depth));
}

function hasOtherPaths({ claims }: Holding, { paths }: Clues): boolean {
  const isOn = (path: Path): boolean => claims.some((one) => pathKey(one.path.slice(0, path.length)) === pathKey(path));
  return paths.length > 0 && !paths.some(isOn);
}

/** Before installs had identities an owner had one, so it is ours unless it was plainly made for something else. */
function isOursByClues(holding: Holding, { identity, formerly = [], clues }: Installation): boolean {
  if (identity.scope !== undefined) return false;
  if (clues === undefined) return true;
  if (hasOtherPaths(holding, clues)) return false;
  const { siblings = [] } = holding;
  const project = projectOf(holding);
  const namesakes = clues.targets.flatMap((one) =>
    siblings.filter(({ named }) => named === one.named).map(({ file }) => ({ ...one, isSame: file === one.file })),
  );
  const folders = [identity, ...formerly].map((one) => one.project?.folder);
  const isInProject = (file: string): boolean => folders.some((one) => one !== undefined && isWithin(one, file));
  const isProjectFile =
    clues.isRelative || (clues.shownBy !== "relative" && /^[./]*$/.test(identity.project?.fromFile ?? "-"));
  if (isProjectFile) return !clues.isAtHome || project !== undefined || namesakes.length > 0 || !siblings[0];
  if (clues.shownBy === "full") return siblings.some(({ file }) => isInProject(file));
  if (clues.shownBy === "relative" ? !folders.includes(project) : project !== undefined) return false;
  const chosen = namesakes.filter(({ isChosen }) => isChosen);
  if (chosen.length > 0) return chosen.some((one) => one.isSame);
  return clues.paths.length > 0 || !clues.targets.some(({ isChosen }) => isChosen);
}

/** POLICY-15: whether `holding` is this install's. A job of an earlier release has no installation, only an owner. */
export function isOurs(holding: Holding, owner: string, installation: Installation | undefined): boolean {
  const { install } = holding;
  if (holding.owner !== owner) return false;
  if (installation === undefined) return install === undefined;
  if (install === undefined) return isOursByClues(holding, installation);
  return [installation.identity, ...(installation.formerly ?? [])].some((one) => isSame(install, one));
}

export interface Claimant {
  readonly owner: string;
  readonly installation?: Installation | undefined;
}

/** The holding of this install. One that it has from before a move is part of it. */
export function holdingOf(
  { holdings }: Pick<Ledger, "holdings">,
  { owner, installation }: Claimant,
): Holding | undefined {
  const [first, ...more] = holdings.filter((one) => isOurs(one, owner, installation));
  if (first === undefined || more.length === 0) return first;
  const all = [first, ...more].flatMap(({ claims }) => claims);
  const ranked = all.toSorted((one, other) => Number(one.added) - Number(other.added));
  return { ...first, claims: [...new Map(ranked.map((claim) => [claimKey(claim), claim])).values()] };
}

/** An install in words. */
export function nameOf({ owner, install }: Pick<Holding, "owner" | "install">): string {
  const { scope, project, choices, environment } = install ?? {};
  const marks = [
    ...(scope === undefined ? [] : [`the scope ${scope}`]),
    ...(project ? [`the project ${project.folder}`] : []),
    ...Object.entries({ ...choices, ...environment }).map(([name, value]) => `${name}=${value}`),
  ];
  return marks.length === 0 ? owner : `${owner}, for ${marks.join(" and ")},`;
}

/** A short name for the manifest. An install with nothing to tell it apart has none. */
export function labelOf(identity: Identity | undefined): string | undefined {
  const { scope = null, project, choices = {} } = identity ?? {};
  const isPlain = scope === null && !project && Object.keys(choices).length === 0;
  return isPlain ? undefined : fingerprint(canonical([scope, project?.folder ?? null, choices]));
}

/** Whether two installs that want different `values` differ only in the version of their policy. */
export function differInVersion(one: Identity = {}, other: Identity = {}, values: Json): boolean {
  const text = JSON.stringify(values);
  const marks = [one, other].flatMap(({ project, choices = {} }) => [project?.folder ?? "", ...Object.values(choices)]);
  const { variables = {} } = one;
  return (
    one.scope === other.scope &&
    Object.entries(other.variables ?? {}).every(([name, value]) => (variables[name] ?? value) === value) &&
    !marks.some((mark) => mark !== "" && text.includes(JSON.stringify(mark).slice(1, -1)))
  );
}
