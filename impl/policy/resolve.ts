/** Turns a policy into jobs. Whatever depends on the machine is settled here, so that the planner is pure. */
import { dirname, join, resolve } from "node:path";
import { TARGET_LIMIT } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { absolute } from "../durable/names.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
import { homeFolder, stateFolder } from "../sys/home.js";
import { dialectOf } from "./blocks/languages.js";
import { blockName } from "./blocks/markers.js";
import { isSettingsPath, settingsPath, showsClaudeCode } from "./claude-code/settings.js";
import { formatOfFile, type Format } from "./formats/index.js";
import { fileOf, Namer, type Surroundings } from "./installs/files.js";
import { historyOf } from "./installs/history.js";
import { repositoryAmong } from "./installs/project.js";
import type { Install, Job, Verb } from "./job.js";
import { readJson, startOf } from "./load.js";
import { rulesOf } from "./rules-of.js";
import { appliesOn, badPolicy, checkPolicy, type CheckedPolicy, type System, type Target } from "./schema.js";
import type { Sibling } from "./store/ledger.js";
import { Variables } from "./variables.js";

export interface Loaded {
  readonly policy: CheckedPolicy;
  /** The policy's path, or words for one that was given as a value. */
  readonly source: string;
  readonly folder: string;
}

/** A call of a verb, with everything fixed that could change while it waits. */
export interface Invocation extends Pick<Job, "claim" | "restore" | "remove"> {
  readonly verb: Verb;
  readonly policy: string | Loaded;
  readonly target?: string | undefined;
  readonly state?: string | undefined;
  readonly scope?: string | undefined;
  readonly variables?: Readonly<Record<string, string>> | undefined;
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  /** The default is the one that we run on. */
  readonly system?: System | undefined;
}

export function* loadPolicy(given: string | Loaded): Op<Loaded> {
  if (typeof given !== "string") return given;
  const value = yield* readJson(given);
  if (value === undefined) throw new HoldfastError("bad-input", `the policy ${given} does not exist`, { path: given });
  return { policy: checkPolicy(given, value), source: given, folder: dirname(given) };
}

export function stateOf({ owner }: CheckedPolicy, { state, env, cwd }: Invocation): string {
  const folder = owner.replace(/^\.|\.$|[^\w.@-]/gu, (odd) => `%${odd.codePointAt(0)?.toString(16)}`);
  return absolute(resolve(cwd, state ?? join(stateFolder(env), "holdfast", folder)));
}

const thisSystem = (): System =>
  process.platform === "win32" ? "windows" : process.platform === "darwin" ? "macos" : "linux";

/** The folders in which programs keep their settings: desktop programs, and those that follow XDG on every system. */
function settingsFolders(env: NodeJS.ProcessEnv, system: System): { appData: string; xdgConfig: string } {
  const home = homeFolder(env);
  const xdgConfig = env.XDG_CONFIG_HOME || join(home, ".config");
  if (system === "windows") return { xdgConfig, appData: env.APPDATA || join(home, "AppData", "Roaming") };
  return { xdgConfig, appData: system === "macos" ? join(home, "Library", "Application Support") : xdgConfig };
}

function* whySkipped(file: string, when: Target["when"]): Op<string | null> {
  if (when === undefined || when === "always") return null;
  const path = when === "file-exists" ? file : dirname(file);
  const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ELOOP", ...DENIED);
  return found === "ENOENT" || found === "ENOTDIR" ? `${path} does not exist` : null;
}

function formatOf({ format, surfaces, comment, shell, language }: Target, file: string): Format {
  if ((format ?? (surfaces[0]?.policy === "block" && "text")) !== "text")
    return { format: format ?? formatOfFile(file) };
  return {
    format: "text",
    comment: typeof comment === "string" ? [comment] : comment,
    language: language ?? (shell === "none" ? undefined : shell),
  };
}

/** One call of a verb, with its policy read. */
class Resolver {
  readonly state: string;
  readonly system: System;
  readonly around: Surroundings;
  readonly namer: Namer;
  readonly #invocation: Invocation;
  readonly #loaded: Loaded;

  constructor(invocation: Invocation, loaded: Loaded, repository: string | undefined) {
    const { env, cwd, system = thisSystem(), scope = loaded.policy.scope } = invocation;
    const { policy, source, folder } = loaded;
    const [state, home] = [stateOf(policy, invocation), homeFolder(env)];
    const builtIn = { home, here: folder, state, ...settingsFolders(env, system) };
    const variables = new Variables(source, builtIn, policy.variables, invocation.variables ?? {});
    const { targets = [], surfaces } = policy;
    this.#invocation = invocation;
    this.#loaded = loaded;
    this.state = state;
    this.system = system;
    this.around = { variables, cwd, env, home, scope, system, repository };
    this.namer = new Namer(this.around, targets, surfaces ? [{ file: "", surfaces }] : targets);
  }

  *job(target: Target, file: string, isClaudeCode: boolean, isRelative = false): Op<Job> {
    const { verb, claim, restore, remove } = this.#invocation;
    const { policy, source } = this.#loaded;
    const { state, system, around } = this;
    const { owner, targets } = policy;
    const runtime = target.runtime ?? (isClaudeCode ? "claude-code" : "json");
    const format = formatOf(target, file);
    const applying = target.surfaces.filter((one) => appliesOn(system, one));
    const mayQuote = applying.some((one) => one.policy === "block" && one.text.includes("{{"));
    const { language } = dialectOf(file, mayQuote ? yield* startOf(file) : "", format);
    const surfaces = applying.map((one) => around.variables.surface(one, target.shell, language));
    const mayBeClaudeCode =
      runtime === "claude-code" || (!targets && !target.runtime && !/[\\/]\.(?:gemini|codex|cursor)[\\/]/.test(file));
    const places = surfaces.flatMap((one) =>
      one.policy === "block" && one.place ? [[blockName(owner, one.id), one.place]] : [],
    );
    return {
      ...(yield* rulesOf({ owner, runtime, state, source, system, mayBeClaudeCode }, surfaces)),
      ...{ verb, owner, runtime, target: file, state, claim, restore, remove, home: around.home },
      ...{ ...format, places: places.length > 0 ? Object.fromEntries(places) : undefined },
      ...{ optional: target.optional, mode: target.mode === undefined ? undefined : Number.parseInt(target.mode, 8) },
      installation: yield* this.namer.installation({ ...target, surfaces: applying }, file, isRelative),
    };
  }
}

export function* resolveInstall(invocation: Invocation): Op<Install> {
  const { verb, remove, env } = invocation;
  const loaded = yield* loadPolicy(invocation.policy);
  const { policy, source } = loaded;
  const { targets } = policy;
  if (targets && targets.length > TARGET_LIMIT) throw badPolicy(source, `it has more than ${TARGET_LIMIT} targets`);
  // With one file there is no other to share or to drop.
  const named = targets && targets.length > 1 ? targets.map(({ file }) => file) : [];
  const resolver = new Resolver(invocation, loaded, yield* repositoryAmong(named, homeFolder(env)));
  const { state, system, around } = resolver;

  if (targets === undefined) {
    const target = { file: "", runtime: policy.runtime, surfaces: policy.surfaces ?? [] };
    const isClaudeCode = showsClaudeCode(target.surfaces);
    if (invocation.target === undefined && (policy.runtime ?? (isClaudeCode && "claude-code")) !== "claude-code") {
      const advice = 'give a target, or set "runtime": "claude-code" in the policy';
      throw new HoldfastError("bad-input", `${source} does not say which file it is for: ${advice}`);
    }
    const file = invocation.target ?? absolute(resolve(invocation.cwd, settingsPath(env)));
    return { verb, state, jobs: [yield* resolver.job(target, file, isClaudeCode)] };
  }

  if (invocation.target !== undefined)
    throw new HoldfastError("bad-input", `${source} lists its own targets: give none`);
  const [given, listed]: [Job[], { file: string; skipped: string | null }[]] = [[], []];
  const files: Sibling[] = [];
  for (const target of targets) {
    const { file, isRelative } = fileOf(target, around);
    if (!appliesOn(system, target)) {
      listed.push({ file, skipped: `it is for ${target.systems?.join(" and ")}` });
      continue;
    }
    const isClaudeCode = isSettingsPath(`/${around.variables.fill(target.file)}`) || isSettingsPath(file);
    const job = yield* resolver.job(target, file, isClaudeCode, isRelative);
    // A removal also forgets a file that has been deleted since.
    const skipped = yield* whySkipped(file, remove && target.when === "file-exists" ? "folder-exists" : target.when);
    listed.push({ file, skipped });
    if (skipped !== null) continue;
    given.push(job);
    const { folderFrom, homeFrom, optional } = target;
    const systems = target.systems && [...target.systems];
    files.push({
      file,
      format: job.format,
      language: job.language,
      named: target.file,
      folderFrom,
      homeFrom,
      optional,
      systems,
    });
  }
  const applying = targets.filter((target) => appliesOn(system, target));
  const names = new Set(applying.flatMap((target) => [fileOf(target, around).file, target.file]));
  function* afresh(): Op<Install> {
    const { jobs, dropped, spared } = yield* historyOf(given, names, around, resolver.namer);
    return {
      ...{ verb, state, afresh },
      jobs: [...jobs.map((job) => ({ ...job, siblings: files.filter(({ file }) => file !== job.target) })), ...dropped],
      targets: [
        ...listed.filter(({ file }) => !dropped.some(({ target }) => target === file)),
        ...spared,
        ...dropped.map(({ target }) => ({ file: target, skipped: null })),
      ],
    };
  }
  return yield* afresh();
}
