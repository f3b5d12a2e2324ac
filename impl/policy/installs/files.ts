/** Which file a target of a policy names in this run, and which install that makes it part of. */
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { absolute, inside } from "../../durable/names.js";
import { HoldfastError } from "../../sys/errors.js";
import type { System, Target } from "../schema.js";
import type { Identity, Sibling } from "../store/ledger.js";
import type { Path } from "../values.js";
import type { Variables } from "../variables.js";
import { fingerprint, type Clues, type Installation } from "./identity.js";
import { followed, fromHome, projectAmong, unslashed, type Listed, type Project } from "./project.js";

export interface Surroundings {
  readonly variables: Variables;
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly home: string;
  readonly scope: string | undefined;
  readonly system: System;
  /** The git repository that the targets' full paths lead into. */
  readonly repository?: string | undefined;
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
  const named = fromHome(start === "" ? rest : `~${rest}`, home || variables.valueOf("home"));
  const moved = folderFrom && env[folderFrom] ? join(env[folderFrom], basename(named)) : named;
  const isRelative = start === "" && !isAbsolute(named);
  return { file: absolute(isAbsolute(moved) ? moved : inside(cwd, moved)), isRelative };
}

/** Where an earlier target leads in this run, if the policy did not spell it in full. */
export function fileAgain(sibling: Sibling, around: Surroundings): ReturnType<typeof fileOf> | undefined {
  const { named = sibling.file } = sibling;
  try {
    return isAbsolute(named) ? undefined : fileOf({ ...sibling, file: named }, around);
  } catch (error) {
    // It uses a variable that the policy no longer has.
    if (error instanceof HoldfastError) return undefined;
    throw error;
  }
}

/** The environment variables that may lead a target to another folder. */
export const choosingEnvironment = ({ file, folderFrom, homeFrom }: Naming): string[] => [
  ...[folderFrom, homeFrom].filter((name) => name !== undefined),
  ...(/\{\{(?:xdgConfig|appData)\}\}/.test(file) ? ["XDG_CONFIG_HOME"] : []),
];

/** The paths that a target's surfaces claim, as the policy spells them. */
const pathsOf = ({ surfaces }: Target): Path[] =>
  surfaces.flatMap((surface) => {
    if (surface.policy === "block") return [];
    const keys = "entries" in surface && surface.entries ? Object.keys(surface.entries) : undefined;
    return keys?.map((key) => [...surface.path, key]) ?? [surface.path];
  });

/** Tells each target of a policy which install it belongs to. */
export class Namer {
  readonly listed: readonly Listed[];
  readonly project: Project | undefined;
  readonly #around: Surroundings;
  readonly #targets: Clues["targets"];
  readonly #choosers: ReadonlySet<string>;
  readonly #environment: Identity["environment"];

  /** `listed` are the policy's `targets`. `all` also has the one file that a caller has named. */
  constructor(around: Surroundings, listed: readonly Target[], all: readonly Target[]) {
    const { variables, env } = around;
    const set = listed.flatMap(choosingEnvironment).flatMap((name) => (env[name] ? [[name, env[name]]] : []));
    const files = listed.map((target) => ({ ...fileOf(target, around), named: target.file }));
    this.#around = around;
    this.listed = files;
    this.project = projectAmong(files, around);
    this.#environment = set.length > 0 ? Object.fromEntries(set) : undefined;
    this.#targets = files.map(({ file, named }) => ({ file, named, isChosen: variables.behind(named).length > 0 }));
    this.#choosers = new Set(all.flatMap((one) => variables.behind(JSON.stringify([one.file, pathsOf(one)]))));
  }

  /** The files whose names depend on the variable `name`. */
  chosenBy(name: string): string[] {
    return this.listed
      .filter(({ named }) => this.#around.variables.behind(named).includes(name))
      .map(({ file }) => file);
  }

  *installation(target: Target, file: string, isRelative: boolean): Op<Installation> {
    const { variables, cwd, home, scope } = this.#around;
    const { folder, variable, shownBy } = this.project ?? {};
    const paths = pathsOf(target).filter((path) => variables.behind(JSON.stringify(path)).length > 0);
    // What only leads to this file tells nothing within it, and differs in a copy.
    const leading = new Set(variables.behind(target.file));
    for (const name of variables.behind(JSON.stringify(paths))) leading.delete(name);
    // POLICY-16: a secret that is meant for another file leaves not even a digest beside this one.
    const used = new Set(variables.behind(JSON.stringify(target.surfaces)));
    const known = variables.independent.filter((name) => used.has(name) || !variables.given.has(name));
    const names = [...new Set([...this.#choosers, ...known])].filter((name) => name !== variable).sort();
    const [choosing, others] = [true, false].map((chooses) =>
      names.filter((name) => !leading.has(name) && this.#choosers.has(name) === chooses),
    ) as [string[], string[]];
    const valuesOf = (some: string[], spell: (value: string) => string): Record<string, string> | undefined =>
      some.length === 0 ? undefined : Object.fromEntries(some.map((name) => [name, spell(variables.valueOf(name))]));
    const fromFile = folder && relative(dirname(yield* followed(folder, file)), folder).replaceAll(sep, "/");
    const identity: Identity = {
      scope,
      file: this.#targets.length > 1 ? file : undefined,
      project: folder === undefined || fromFile === undefined ? undefined : { folder, fromFile },
      environment: this.#environment,
      choices: valuesOf(choosing, unslashed),
      leading: valuesOf(
        [...leading].filter((name) => name !== variable),
        unslashed,
      ),
      variables: valuesOf(others, (value) => fingerprint(unslashed(value))),
    };
    const clues: Clues = {
      targets: this.#targets
        .filter((one) => one.file !== file)
        .map((one) => (leading.size > 0 ? { ...one, isChosen: false } : one)),
      paths: paths.map((path) => variables.json(path) as Path),
      isRelative,
      shownBy,
      isAtHome: resolve(folder ?? cwd) === resolve(home),
    };
    return { identity, clues };
  }
}
