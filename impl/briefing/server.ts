/** The requests to the memory server. */
import { MODELS_LIMIT, RESPONSE_LIMIT_BYTES } from "../../spec/briefing/limits.js";
import { isObject } from "../durable/schema.js";
import { checked, requireType } from "../runtime/entry.js";
import { HoldfastError } from "../sys/errors.js";
import { withinDeadline, type Limits } from "./deadline.js";
import { decode } from "./local-files.js";
import { trim } from "./text.js";

/** The server's own page size, so a shorter page is the last unless a `total` says otherwise. */
const PAGE_SIZE = 100;
/** What the server stores in a new model, under a fresh date, until the first refresh has ended. */
const PLACEHOLDER = "Generating content...";

export interface Source {
  /** An http or https URL. */
  readonly url: string;
  readonly token?: string | undefined;
  readonly bank: string;
  /** The model's exact name. */
  readonly model: string;
}

export interface FetchOptions extends Limits {
  /** Ask `/health` first, within the same deadline. */
  readonly checkHealth?: boolean | undefined;
}

export interface Fetched {
  /** Empty, and without a date, while the server is still generating a new model. */
  readonly content: string;
  readonly lastRefreshedAt: string | null;
  /** True if the server says that it has no newer memories for this model, and so no reason to refresh it. */
  readonly upToDate?: boolean;
}

/** What can go wrong with the server, beside `bad-input`, `too-large` and `aborted`. */
export type FetchErrorCode = "unreachable" | "timeout" | "http-status" | "bad-response";

const failure = (code: FetchErrorCode, message: string, cause?: unknown): HoldfastError<FetchErrorCode> =>
  new HoldfastError(code, message, { cause });

function baseOf(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : null;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password || parsed.search) {
    throw new HoldfastError("bad-input", "the server's URL must be http or https, without a user or a query");
  }
  const names = parsed.pathname.split("/");
  return parsed.origin + names.slice(0, names.findLastIndex(Boolean) + 1).join("/");
}

function segment(value: string): string {
  // However they are encoded, `fetch` resolves dots, and the request would go to another path.
  if (typeof value !== "string" || /^\.{0,2}$|\p{Cs}/u.test(value)) {
    throw new HoldfastError("bad-input", `${JSON.stringify(value)} cannot be part of a URL's path`);
  }
  return encodeURIComponent(value).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

function headersOf(token: string | undefined): Record<string, string> {
  // Checked here, since the error that `fetch` gives would quote it.
  if (token && (typeof token !== "string" || /[^ -~]/.test(token)))
    throw new HoldfastError("bad-input", "the token must be printable ASCII");
  const common = { "Content-Type": "application/json", "User-Agent": "holdfast" };
  return token ? { ...common, Authorization: `Bearer ${token}` } : common;
}

async function get(url: string, init: RequestInit): Promise<Uint8Array> {
  const response = await fetch(url, init);
  if (!response.ok) throw failure("http-status", `${url} answered with status ${response.status}`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > RESPONSE_LIMIT_BYTES)
      throw new HoldfastError("too-large", `${url} sent over ${RESPONSE_LIMIT_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function getObject(url: string, init: RequestInit): Promise<Record<string, unknown>> {
  const bytes = await get(url, init);
  let value: unknown;
  try {
    value = JSON.parse(decode(bytes));
  } catch (cause) {
    throw failure("bad-response", `${url} did not send JSON`, cause);
  }
  if (!isObject(value)) throw failure("bad-response", `${url} did not send a JSON object`);
  return value;
}

/** Goes through the list page by page. Without `detail=metadata`, each page would carry every model's content. */
async function findModel(models: string, name: string, init: RequestInit): Promise<Record<string, unknown> | null> {
  let previous = "";
  for (let offset = 0; offset < MODELS_LIMIT;) {
    const { items, total } = await getObject(`${models}?detail=metadata&limit=${PAGE_SIZE}&offset=${offset}`, init);
    if (!Array.isArray(items)) throw failure("bad-response", `${models} sent no list of items`);
    const listed = items.filter(isObject);
    const match = listed.find((item) => item["name"] === name);
    if (match !== undefined) return match;
    offset += items.length;
    const isLast = typeof total === "number" ? offset >= total : items.length < PAGE_SIZE;
    // A server that knows no pages sends its whole list again.
    const page = listed.map(({ id }) => (typeof id === "object" ? "" : id)).join();
    if (isLast || items.length === 0 || (page === previous && offset > items.length)) return null;
    previous = page;
  }
  throw new HoldfastError(
    "too-large",
    `${models} lists over ${MODELS_LIMIT} models, and ${name} is not among the first`,
  );
}

async function readModel(models: string, name: string, init: RequestInit): Promise<Fetched | null> {
  const match = await findModel(models, name, init);
  if (match === null) return null;
  const { id } = match;
  if (!id || (typeof id !== "string" && typeof id !== "number"))
    throw failure("bad-response", `${models} gave ${name} no id`);
  const url = `${models}/${segment(String(id))}?detail=full`;
  const model = await getObject(url, init);
  const content = model["content"] ?? "";
  if (typeof content !== "string") throw failure("bad-response", `${url} sent content that is not text`);
  if (trim(content) === PLACEHOLDER) return { content: "", lastRefreshedAt: null };
  const date = model["last_refreshed_at"];
  const lastRefreshedAt = typeof date === "string" ? date : null;
  return { content, lastRefreshedAt, ...(model["is_stale"] === false && { upToDate: true }) };
}

const OPTION_TYPES = { timeoutMs: "duration", signal: "signal", checkHealth: "boolean" } as const;

/** Checks `source` at once, and returns the function that makes the requests. */
export function readerOf(source: Source, checkHealth = false): (signal: AbortSignal) => Promise<Fetched | null> {
  requireType("the source", source, "object");
  requireType("the model's name", source.model, "string");
  const { model } = source;
  const base = baseOf(source.url);
  const models = `${base}/v1/default/banks/${segment(source.bank)}/mental-models`;
  const headers = headersOf(source.token);
  return async (signal) => {
    try {
      if (checkHealth) await get(`${base}/health`, { signal });
      return await readModel(models, model, { headers, signal });
    } catch (error) {
      if (error instanceof HoldfastError) throw error;
      const { message } = ((error as Error).cause ?? error) as Error;
      throw failure("unreachable", `${base} cannot be reached: ${message}`, error);
    }
  };
}

/**
 * Reads the first model with the wanted name, or gives null if the bank has none. It never retries.
 *
 * @throws {@link HoldfastError}
 * - `unreachable`, `timeout`, `http-status` or `bad-response`.
 * - `too-large` if an answer, or the bank's list of models, is past its limit.
 * - `bad-input` or `aborted`.
 * @example
 * ```ts
 * const found = await fetchBriefing({ url, bank: "team", model: "orientation" }, { timeoutMs: 3000 });
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export async function fetchBriefing(source: Source, options: FetchOptions = {}): Promise<Fetched | null> {
  const read = checked(options, OPTION_TYPES, () => readerOf(source, options.checkHealth));
  const { url } = source;
  return withinDeadline(options, () => url, read);
}
