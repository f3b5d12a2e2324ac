import { isObject } from "../durable/schema.js";
import { checked } from "../runtime/entry.js";
import { bankFinder } from "./bank.js";
import { loadConfig, type Config } from "./config.js";
import { withinDeadline } from "./deadline.js";
import { refresherFor, type Environment } from "./local-files.js";
import { coldNotice, renderBriefing } from "./render.js";
import { readerOf } from "./server.js";
import { classifyStaleness } from "./staleness.js";
import { trim } from "./text.js";

export interface SessionStartOptions {
  readonly env?: Environment | undefined;
  /** For finding the bank and all requests together. The default is 5,000. */
  readonly timeoutMs?: number | undefined;
  /** Ends the requests with the code `aborted`. No refresh is asked for then. */
  readonly signal?: AbortSignal | undefined;
}

export interface SessionStart {
  /** The briefing or the cold notice, or null if the hook is off. */
  readonly context: string | null;
  /** Why there is no briefing, and whatever else the operator should know. */
  readonly problems: readonly string[];
}

const OPTION_TYPES = { env: "object", timeoutMs: "duration", signal: "signal" } as const;

/** Throws the reason if there is nothing fit to show. */
async function briefingOf(config: Config, bank: string, ending: AbortSignal): Promise<string> {
  const { hindsightApiUrl, memoryOrientationModel: model } = config;
  const url = hindsightApiUrl || `http://127.0.0.1:${config.apiPort}`;
  const source = { url, token: config.hindsightApiToken, bank, model };
  const found = await readerOf(source, !hindsightApiUrl)(ending);
  if (found === null) throw new Error(`the bank ${bank} has no model named ${model}`);
  if (trim(found.content) === "") throw new Error(`the model ${model} is blank, or not yet generated`);
  const { state, hoursAgo } = classifyStaleness(
    found.lastRefreshedAt,
    config.memoryOrientationCadenceHours,
    new Date(),
    found.upToDate,
  );
  // BRIEFING-9: only these two keep a summary from being shown.
  if (state === "unknown") throw new Error(`the model ${model} has no usable last_refreshed_at`);
  if (state === "degraded") throw new Error(`the model ${model} was last refreshed ${Math.round(hoursAgo)} hours ago`);
  return renderBriefing(found.content, state, hoursAgo);
}

/**
 * The start-up hook, given the host's input. Every failure of the configuration or the server becomes the cold notice.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if an option has the wrong type.
 * - `aborted`.
 * @example
 * ```ts
 * const { context, problems } = await sessionStart({ cwd: "/src/app" });
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export async function sessionStart(input?: unknown, options: SessionStartOptions = {}): Promise<SessionStart> {
  const { env = process.env, timeoutMs, signal } = checked(options, OPTION_TYPES, () => options);
  const { config, usable, ...loaded } = loadConfig(env);
  const problems = [...loaded.problems];
  if (!config.memoryOrientationEnabled) return { context: null, problems };
  // Before the first wait, since the working folder and the environment may change during it.
  const refresh = refresherFor(env);
  const findBank = bankFinder(config, isObject(input) ? input : {}, env);
  let bank: string | undefined;
  const awaited = (): string => (bank === undefined ? "the search for the bank" : "the memory server");
  try {
    const context = await withinDeadline({ timeoutMs, signal }, awaited, async (ending) => {
      bank = await findBank(ending);
      return usable ? briefingOf(config, bank, ending) : null;
    });
    if (context !== null) return { context, problems };
  } catch (error) {
    if (signal?.aborted) throw error;
    problems.push((error as Error).message);
  }
  // BRIEFING-10: the only request. The notice mentions it only if it has returned.
  if (bank === undefined) return { context: coldNotice(false), problems };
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
