/** Finds the project that a policy installs into, however its targets spell it. */
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import * as sys from "../../sys/calls.js";
import { DENIED } from "../../sys/errors.js";
import type { Variables } from "../variables.js";

export interface Project {
  readonly folder: string;
  /** What shows it: a relative target, a variable that targets start with, or a full path into it. */
  readonly shownBy: "relative" | "variable" | "full";
  readonly variable?: string;
}

/** A target as the policy spells it, and where that leads in this run. */
export interface Listed {
  readonly named: string;
  readonly file: string;
  readonly isRelative: boolean;
}

export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** A folder is the same with a slash at its end. */
export const unslashed = (value: string): string => value.replace(/(?<=.)[\\/]$/, "");

/** No shell expands the `~` of `--var root=~/x`, or of a default. */
export const fromHome = (path: string, home: string): string => path.replace(/^~(?=[\\/]|$)/, () => home);

/** The declared variable whose value is the folder that `named` starts at. */
function rootOf(named: string, variables: Variables): string | undefined {
  const [name = ""] = variables.behind(/^\{\{.*?\}\}/.exec(named)?.[0] ?? "");
  if (!variables.independent.includes(name)) return undefined;
  const [folder, file] = [unslashed(variables.valueOf(name)), variables.fill(named)];
  return folder !== "" && file.startsWith(folder) && /[\\/]/.test(file.charAt(folder.length)) ? name : undefined;
}

/** The first repository that one of the `named` files, given in full, lies in. Those of the user's own settings are none. */
export function* repositoryAmong(named: readonly string[], home: string): Op<string | undefined> {
  const passed = new Set<string>();
  for (const file of named.filter((one) => isAbsolute(one) && !one.includes("\0"))) {
    if (isWithin(home, file) && relative(home, file).startsWith(".")) continue;
    for (let folder = dirname(file); !isWithin(folder, home) && !passed.has(folder); folder = dirname(folder)) {
      passed.add(folder);
      const found = yield* sys.lstat(join(folder, ".git"), "ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", ...DENIED);
      if (typeof found !== "string") return folder;
    }
  }
  return undefined;
}

export function projectAmong(
  targets: readonly Listed[],
  {
    variables,
    cwd,
    home,
    repository,
  }: { variables: Variables; cwd: string; home: string; repository?: string | undefined },
): Project | undefined {
  const roots = targets.map(({ named }) => rootOf(named, variables));
  const [variable, second] = new Set(roots.filter((root) => root !== undefined));
  if (targets.some(({ isRelative }, at) => isRelative && (second !== undefined || roots[at] === undefined)))
    return { folder: cwd, shownBy: "relative" };
  if (variable !== undefined && second === undefined)
    return { folder: resolve(cwd, fromHome(variables.valueOf(variable), home)), shownBy: "variable", variable };
  // From the home folder or above it, the user's own files would pass for a project's.
  const isInside = !isWithin(cwd, home) && targets.some(({ named, file }) => isAbsolute(named) && isWithin(cwd, file));
  const folder = isInside && !(repository && isWithin(cwd, repository)) ? cwd : repository;
  return folder === undefined ? undefined : { folder, shownBy: "full" };
}

/** Linux gives up after as many. */
export const LINK_LIMIT = 40;

/** `path` with the links in the project followed, since one may lead to a file that other projects share. */
export function* followed(project: string, path: string, links = 0): Op<string> {
  const names = relative(project, path).split(sep);
  for (let depth = 1; depth <= names.length && names[0] !== ".." && links < LINK_LIMIT; depth++) {
    const part = resolve(project, ...names.slice(0, depth));
    const found = yield* sys.lstat(part, "ENOENT", "ENOTDIR", ...DENIED);
    if (typeof found === "string") break;
    if (found.kind !== "symlink") continue;
    const onward = resolve(dirname(part), yield* sys.readlink(part), ...names.slice(depth));
    return yield* followed(project, onward, links + 1);
  }
  return path;
}
