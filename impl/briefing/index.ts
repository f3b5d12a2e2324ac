/**
 * Fetches a dated summary for the start of an agent's session, keeps it within a token cap, and never lets it look
 * fresher than it is. The requests and the output are those of switchroom's orientation hook.
 *
 * @module briefing
 */
export { HoldfastError } from "../sys/errors.js";
export { loadConfig, type Config, type LoadedConfig } from "./config.js";
export { decideDirectives, type Decision } from "./directives.js";
export { sessionStart, type SessionStart, type SessionStartOptions } from "./hook.js";
export type { Environment } from "./local-files.js";
export { coldNotice, renderBriefing } from "./render.js";
export { fetchBriefing, type Fetched, type FetchErrorCode, type FetchOptions, type Source } from "./server.js";
export { classifyStaleness, type Staleness } from "./staleness.js";
export { estimateTokens } from "./text.js";
export { truncateToBudget, type Truncation } from "./truncate.js";
