/** Which file a target of a policy names in this run, and which install that makes it part of. */
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { absolute, inside } from "../../durable/names.js";
import * as sys from "../../sys/calls.js";
import { DENIED } from "../../sys/errors.js";
import type { Target } from "../schema.js";
import type { Identity } from "../store/ledger.js";
import type { Path } from "../values.js";
import type { Variables } from "../variables.js";
import { fingerprint, type Clues, type Installation } from "./identity.js";

export interface Surroundings {
  readonly variables: Variables;
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly home: string;
  readonly scope: string | undefined;
}

export type Naming = Pick<Target, "file" | "folderFrom" | "homeFrom">;

/** It is relative if it starts at the working folder. */
export function fileOf(
  { file, folderFrom, homeFrom }: Naming,
  { variables, cwd, env }: Surroundings,
): { file: string; isRelative: boolean } {
  const home = homeFrom && env[homeFrom];
  const [start = ""] = /^(?:~|\{\{home\}\})(?=[\\/])/.exec(file) ?? [];
  const rest = variables.fill(file.slice(start.length));
  const named = start === "" ? rest : (home || variables.valueOf("home")) + rest;
  const moved = folderFrom && env[folderFrom] ? join(env[folderFrom], basename(named)) : named;
  const isRelative = start === "" && !isAbsolute(named);
  return { file: absolute(isAbsolute(moved) ? moved : inside(cwd, moved)), isRelative };
}

/** Linux gives up after as many. */
const LINK_LIMIT = 40;

/** `path` with the links in the project followed, since one may lead to a file that other projects share. */
function* followed(project: string, path: string, links = 0): Op<string> {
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

/** The paths that a target's surfaces claim, as the policy spells them. */
const pathsOf = ({ surfaces }: Target): Path[] =>
  surfaces.flatMap((surface) => {
    if (surface.policy === "block") return [];
    const keys = "entries" in surface && surface.entries ? Object.keys(surface.entries) : undefined;
    return keys?.map((key) => [...surface.path, key]) ?? [surface.path];
  });

/** A folder is the same with a slash at its end. */
const unslashed = (value: string): string => value.replace(/(?<=.)[\\/]$/, "");

/** Tells each target of a policy which install it belongs to. */
export class Namer {
  readonly #around: Surroundings;
  readonly #targets: Clues["targets"];
  readonly #choosers: ReadonlySet<string>;
  readonly #hasProject: boolean;

  /** `listed` are the policy's `targets`. `all` also has the one file that a caller has named. */
  constructor(around: Surroundings, listed: readonly Target[], all: readonly Target[]) {
    const { variables } = around;
    const files = listed.map((target) => ({ ...fileOf(target, around), named: target.file }));
    this.#around = around;
    this.#hasProject = files.some(({ isRelative }) => isRelative);
    this.#targets = files.map(({ file, named }) => ({ file, named, isChosen: variables.behind(named).length > 0 }));
    this.#choosers = new Set(all.flatMap((one) => variables.behind(JSON.stringify([one.file, pathsOf(one)]))));
  }

  *installation(target: Target, file: string, isRelative: boolean): Op<Installation> {
    const { variables, cwd, home, scope } = this.#around;
    const paths = pathsOf(target).filter((path) => variables.behind(JSON.stringify(path)).length > 0);
    // What only leads to this file tells nothing within it, and differs in a copy.
    const leading = new Set(variables.behind(target.file));
    for (const name of variables.behind(JSON.stringify(paths))) leading.delete(name);
    // POLICY-16: a secret that is meant for another file leaves not even a digest beside this one.
    const used = new Set(variables.behind(JSON.stringify(target.surfaces)));
    const known = variables.independent.filter((name) => used.has(name) || !variables.given.has(name));
    const names = [...new Set([...this.#choosers, ...known])].sort();
    const [choosing, others] = [true, false].map((chooses) =>
      names.filter((name) => !leading.has(name) && this.#choosers.has(name) === chooses),
    ) as [string[], string[]];
    const valuesOf = (some: string[], spell: (value: string) => string): Record<string, string> | undefined =>
      some.length === 0 ? undefined : Object.fromEntries(some.map((name) => [name, spell(variables.valueOf(name))]));
    const fromFile = this.#hasProject && relative(dirname(yield* followed(cwd, file)), cwd).replaceAll(sep, "/");
    const identity: Identity = {
      scope,
      file: this.#targets.length > 1 ? file : undefined,
      project: fromFile === false ? undefined : { folder: cwd, fromFile },
      choices: valuesOf(choosing, unslashed),
      leading: valuesOf([...leading], unslashed),
      variables: valuesOf(others, (value) => fingerprint(unslashed(value))),
    };
    const clues: Clues = {
      targets: this.#targets
        .filter((one) => one.file !== file)
        .map((one) => (leading.size > 0 ? { ...one, isChosen: false } : one)),
      paths: paths.map((path) => variables.json(path) as Path),
      isRelative,
      isAtHome: resolve(cwd) === resolve(home),
    };
    return { identity, clues };
  }
}
