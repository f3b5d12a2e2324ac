/** Turns a policy into jobs. Whatever depends on the machine is settled here, so that the planner is pure. */
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { TARGET_LIMIT } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { recordPath } from "../durable/journal.js";
import { absolute, inside } from "../durable/names.js";
import { exists } from "../durable/read.js";
import { mayLeadTo } from "../durable/own.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
import { homeFolder, stateFolder } from "../sys/home.js";
import { isSettingsPath, settingsPath, showsClaudeCode } from "./claude-code/settings.js";
import { formatOfFile } from "./formats/index.js";
import { commentSyntaxOf } from "./formats/text.js";
import type { Install, Job, Verb } from "./job.js";
import { locate, readJson } from "./load.js";
import { rulesOf } from "./rules-of.js";
import { badPolicy, checkPolicy, type CheckedPolicy, type Target } from "./schema.js";
import { foreseeLedger } from "./store/ledger.js";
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
  readonly variables?: Readonly<Record<string, string>> | undefined;
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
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

/** Where desktop programs keep their settings. */
function appDataFolder(env: NodeJS.ProcessEnv): string {
  const home = homeFolder(env);
  if (process.platform === "win32") return env.APPDATA || join(home, "AppData", "Roaming");
  if (process.platform === "darwin") return join(home, "Library", "Application Support");
  return env.XDG_CONFIG_HOME || join(home, ".config");
}

function fileOf({ file, folderFrom }: Target, variables: Variables, { cwd, env }: Invocation): string {
  const named = variables.fill(file.replace(/^~(?=[\\/])/, "{{home}}"));
  const moved = folderFrom && env[folderFrom] ? join(env[folderFrom], basename(named)) : named;
  return absolute(isAbsolute(moved) ? moved : inside(cwd, moved));
}

function* whySkipped(file: string, when: Target["when"]): Op<string | null> {
  if (when === undefined || when === "always") return null;
  const path = when === "file-exists" ? file : dirname(file);
  const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ELOOP", ...DENIED);
  return found === "ENOENT" || found === "ENOTDIR" ? `${path} does not exist` : null;
}

interface Dropped {
  readonly dropped: readonly Job[];
  /** POLICY-12: those that a ledger has no right to name. */
  readonly spared: readonly { file: string; skipped: string }[];
}

/**
 * The files that an earlier version of the policy changed and this one does not list, as its ledgers name them.
 * `listed` also has each target as the policy spells it: a run in another project leaves the first one's file alone.
 */
function* droppedTargets(jobs: readonly Job[], listed: readonly string[]): Op<Dropped> {
  const [dropped, doubted] = [new Map<string, Job>(), new Map<string, string>()];
  const paths = new Set<unknown>();
  for (const job of jobs) {
    const path = yield* locate(job.target);
    const found = typeof path === "string" && paths.add(path) ? yield* foreseeLedger(path) : path;
    if (typeof found === "string" || "refused" in found || !found.stat) continue;
    const holding = found.ledger.holdings.find(({ owner }) => owner === job.owner);
    for (const { file, format, named = file } of holding?.siblings ?? []) {
      if (listed.includes(file) || listed.includes(named)) continue;
      const real = yield* locate(file);
      if (typeof real !== "string" || (yield* mayLeadTo(found.stat, real))) {
        dropped.set(file, { ...job, target: file, format, rules: [], warnings: [], remove: true, runtime: "json" });
      } else if (yield* exists(recordPath(real))) {
        doubted.set(file, `only the ledger of ${job.target} names it, and whoever wrote that may not write it`);
      }
    }
  }
  const gone: Job[] = [];
  // A file that is now listed under another name is not dropped.
  for (const job of dropped.values()) if (!paths.has(yield* locate(job.target))) gone.push(job);
  const spared = [...doubted].filter(([file]) => !dropped.has(file)).map(([file, skipped]) => ({ file, skipped }));
  return { dropped: gone, spared };
}

export function* resolveInstall(invocation: Invocation): Op<Install> {
  const { verb, claim, restore, remove, env } = invocation;
  const { policy, source, folder } = yield* loadPolicy(invocation.policy);
  const { owner, targets } = policy;
  const [state, home] = [stateOf(policy, invocation), homeFolder(env)];
  const builtIn = { home, here: folder, state, appData: appDataFolder(env) };
  const variables = new Variables(source, builtIn, policy.variables ?? {}, invocation.variables ?? {});

  function* jobFor(target: Target, file: string, isClaudeCode: boolean): Op<Job> {
    const runtime = target.runtime ?? (isClaudeCode ? "claude-code" : "json");
    const surfaces = policy.variables
      ? target.surfaces.map((one) => variables.surface(one, file, target.shell))
      : target.surfaces;
    const mayBeClaudeCode =
      runtime === "claude-code" || (!targets && !target.runtime && !/[\\/]\.(?:gemini|codex|cursor)[\\/]/.test(file));
    const rules = yield* rulesOf({ owner, runtime, state, source, mayBeClaudeCode }, surfaces);
    const format = target.format ?? (surfaces[0]?.policy === "block" ? "text" : formatOfFile(file));
    const comment =
      typeof target.comment === "string" ? ([target.comment] as const) : (target.comment ?? commentSyntaxOf(file));
    return { ...rules, verb, owner, runtime, target: file, state, format, comment, claim, restore, remove, home };
  }

  if (targets === undefined) {
    const target = { file: "", runtime: policy.runtime, surfaces: policy.surfaces ?? [] };
    const isClaudeCode = showsClaudeCode(target.surfaces);
    if (invocation.target === undefined && (policy.runtime ?? (isClaudeCode && "claude-code")) !== "claude-code") {
      const advice = 'give a target, or set "runtime": "claude-code" in the policy';
      throw new HoldfastError("bad-input", `${source} does not say which file it is for: ${advice}`);
    }
    const file = invocation.target ?? absolute(resolve(invocation.cwd, settingsPath(env)));
    return { verb, state, jobs: [yield* jobFor(target, file, isClaudeCode)] };
  }

  if (invocation.target !== undefined)
    throw new HoldfastError("bad-input", `${source} lists its own targets: give none`);
  if (targets.length > TARGET_LIMIT) throw badPolicy(source, `it has more than ${TARGET_LIMIT} targets`);
  const [jobs, listed]: [Job[], { file: string; skipped: string | null }[]] = [[], []];
  const files: NonNullable<Job["siblings"]> = [];
  for (const target of targets) {
    const file = fileOf(target, variables, invocation);
    const job = yield* jobFor(target, file, isSettingsPath(variables.fill(target.file)) || isSettingsPath(file));
    // A removal also forgets a file that has been deleted since.
    const skipped = yield* whySkipped(file, remove && target.when === "file-exists" ? "folder-exists" : target.when);
    listed.push({ file, skipped });
    if (skipped !== null) continue;
    jobs.push(job);
    files.push({ file, format: job.format, named: target.file });
  }
  const { dropped, spared } = yield* droppedTargets(
    jobs,
    [...listed, ...targets].map(({ file }) => file),
  );
  return {
    ...{ verb, state },
    jobs: [...jobs.map((job) => ({ ...job, siblings: files.filter(({ file }) => file !== job.target) })), ...dropped],
    targets: [...listed, ...spared, ...dropped.map(({ target }) => ({ file: target, skipped: null }))],
  };
}
