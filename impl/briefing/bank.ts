/** BRIEFING-8: the bank that Hindsight's plugin writes a session's memories to. */
import { realpath } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { Failure } from "../../spec/syscalls.js";
import { absolute } from "../durable/names.js";
import { IS_WINDOWS } from "../sys/builtins.js";
import { runProgram } from "../sys/programs.js";
import type { Config } from "./config.js";
import type { Environment } from "./local-files.js";

/** Null for what can name no folder. */
function pinned(path: string): string | null {
  try {
    return absolute(path);
  } catch {
    return null;
  }
}

/** Follows links as far as the path exists. */
async function real(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch {
    return dirname(path) === path ? path : join(await real(dirname(path)), basename(path));
  }
}

const spelling = async (path: string): Promise<string> => (IS_WINDOWS ? (await real(path)).toLowerCase() : real(path));

/** The bank of the first entry for this very folder. One for a folder above it does not count. */
async function mappedBank(
  folder: string | null,
  entries: readonly (readonly [folder: string | null, bank: string])[],
  ending: AbortSignal,
): Promise<string | undefined> {
  if (folder === null || entries.length === 0) return undefined;
  const wanted = await spelling(folder);
  for (const [path, bank] of entries) {
    ending.throwIfAborted();
    if (path !== null && (await spelling(path)) === wanted) return bank;
  }
  return undefined;
}

/** The name of the folder that holds the main repository, which its worktrees and subfolders share. */
async function repositoryName(folder: string, env: Environment, ending: AbortSignal): Promise<string | undefined> {
  const args = ["-C", folder, "rev-parse", "--path-format=absolute", "--git-common-dir"];
  const variables = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? null]));
  // Windows looks for a program in the working folder first, and a project must not get to supply its own git.
  const cwd = dirname(process.execPath);
  const exit = await runProgram({ command: "git", args, cwd, env: variables }, ending);
  ending.throwIfAborted();
  if (exit instanceof Failure || exit.status !== 0) return undefined;
  return basename(dirname(new TextDecoder().decode(exit.stdout).trim()));
}

/** Reads at once all that may change later, and returns the function that finds the bank. `input` is the hook's. */
export function bankFinder(
  config: Config,
  input: Readonly<Record<string, unknown>>,
  environment: Environment,
): (ending: AbortSignal) => Promise<string> {
  const env = { ...environment };
  const [cwd = "", session] = [input["cwd"], input["session_id"]].map((one) => (typeof one === "string" ? one : ""));
  const folder = pinned(cwd);
  const entries = Object.entries(config.directoryBankMap).map(([path, bank]) => [pinned(path), bank] as const);

  async function dynamicBank(ending: AbortSignal): Promise<string> {
    const fields = config.dynamicBankGranularity;
    const asksGit = folder !== null && config.resolveWorktrees && fields.includes("project");
    // Not `basename`: to the plugin, a path that ends in a separator has an empty name.
    const ownName = cwd === "" ? "unknown" : cwd.replaceAll(sep, "/").split("/").at(-1);
    const values = new Map([
      ["agent", config.agentName],
      ["project", (asksGit ? await repositoryName(folder, env, ending) : undefined) ?? ownName],
      ["session", session || "unknown"],
      ["channel", env["HINDSIGHT_CHANNEL_ID"] || "default"],
      ["user", env["HINDSIGHT_USER_ID"] || "anonymous"],
    ]);
    return fields.map((field) => values.get(field) ?? "unknown").join("::");
  }

  // BRIEFING-8: the plugin's order is a mapped folder, a dynamic name, and then the fixed id, each with the prefix.
  return async (ending) => {
    const mapped = await mappedBank(folder, entries, ending);
    const id = mapped ?? (config.dynamicBankId ? await dynamicBank(ending) : config.bankId);
    return config.bankIdPrefix ? `${config.bankIdPrefix}-${id}` : id;
  };
}
