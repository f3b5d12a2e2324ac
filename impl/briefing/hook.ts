import { checked } from "../io/entry.js";
import { bankOf, loadConfig, type Config } from "./config.js";
import { isRecord, refresherFor, type Environment } from "./local-files.js";
import { coldNotice, renderBriefing } from "./render.js";
import { fetchBriefing } from "./server.js";
import { classifyStaleness } from "./staleness.js";
import { trim } from "./text.js";

export interface SessionStartOptions {
  readonly env?: Environment | undefined;
  /** For all requests together. The default is 5,000. */
  readonly timeoutMs?: number | undefined;
}

export interface SessionStart {
  /** The briefing or the cold notice, or null if the hook is off. */
  readonly context: string | null;
  /** Why there is no briefing, and whatever else the operator should know. */
  readonly problems: readonly string[];
}

/** Throws the reason if there is nothing fit to show. */
async function briefingOf(config: Config, bank: string, timeoutMs: number | undefined): Promise<string> {
  const { hindsightApiUrl, memoryOrientationModel: model } = config;
  const url = hindsightApiUrl || `http://127.0.0.1:${config.apiPort}`;
  const source = { url, token: config.hindsightApiToken, bank, model };
  const found = await fetchBriefing(source, { timeoutMs, checkHealth: !hindsightApiUrl });
  if (found === null) throw new Error(`the bank ${bank} has no model named ${model}`);
  if (trim(found.content) === "") throw new Error(`the model ${model} is blank, or not yet generated`);
  const { state, hoursAgo } = classifyStaleness(
    found.lastRefreshedAt,
    config.memoryOrientationCadenceHours,
    new Date(),
  );
  if (state === "unknown") throw new Error(`the model ${model} has no usable last_refreshed_at`);
  if (state === "degraded") throw new Error(`the model ${model} was last refreshed ${Math.round(hoursAgo)} hours ago`);
  return renderBriefing(found.content, state, hoursAgo);
}

/**
 * The start-up hook, given the host's input. Every failure of the configuration or the server becomes the cold notice.
 *
 * @throws {@link HoldfastError} `bad-input` if an option has the wrong type.
 * @example
 * ```ts
 * const { context, problems } = await sessionStart({ cwd: "/src/app" });
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export async function sessionStart(input?: unknown, options: SessionStartOptions = {}): Promise<SessionStart> {
  const { env = process.env, timeoutMs } = checked(options, { env: "object", timeoutMs: "duration" }, () => options);
  const { config, usable, ...loaded } = loadConfig(env);
  const problems = [...loaded.problems];
  if (!config.memoryOrientationEnabled) return { context: null, problems };
  const bank = bankOf(config, isRecord(input) ? input : {}, env);
  // Before the first wait, since the working folder and the environment may change during it.
  const refresh = refresherFor(env);
  try {
    if (usable) return { context: await briefingOf(config, bank, timeoutMs), problems };
  } catch (error) {
    problems.push((error as Error).message);
  }
  try {
    refresh(bank, config.memoryOrientationModel);
    return { context: coldNotice(true), problems };
  } catch (error) {
    return {
      context: coldNotice(false),
      problems: [...problems, `no refresh was requested: ${(error as Error).message}`],
    };
  }
}
