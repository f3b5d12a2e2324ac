/** The fields that say how a server is started or reached. They mean something only together. */
import { programName } from "../shell.js";
import { equal, fieldOf, isList, isObject, type Json, type JsonObject } from "../values.js";

const PROGRAM = ["command", "cmd"];
const ADDRESS = ["url", "uri", "serverUrl", "httpUrl"];
const KIND = ["type", "transport"];
/** A host may reject one of these beside the other way to reach a server. */
const WITH_ONE_WAY = [
  ...["env", "envs", "env_vars", "env_keys", "environment", "envFile", "cwd"],
  ...["headers", "http_headers", "env_http_headers", "bearer_token_env_var", "oauth"],
];
/** Their first arguments are their own, and mean nothing to another program. */
export const LAUNCHER =
  /^(?:npx|bunx|pnpx|npm|pnpm|yarn|bun|deno|node|uvx?|pipx|python[\d.]*|docker|podman|cmd|java|dotnet|go|cargo|(?:ba|z)?sh)$/;

const has = (value: Json | undefined, keys: readonly string[]): boolean =>
  keys.some((key) => fieldOf(value, key) !== undefined);
const wayOf = (value: Json | undefined): number => Number(has(value, PROGRAM)) + 2 * Number(has(value, ADDRESS));

export const isWay = (key: unknown): boolean => [...PROGRAM, ...ADDRESS].includes(key as string);
export const differInWay = (one: Json, other: Json): boolean =>
  wayOf(one) * wayOf(other) > 0 && wayOf(one) !== wayOf(other);

/** Some hosts have the arguments in the list `command`. */
function lineOf(server: Json | undefined): { program: Json | undefined; args: readonly Json[] } {
  const [start] = [...PROGRAM, ...ADDRESS].flatMap((key) => (has(server, [key]) ? [fieldOf(server, key)] : []));
  const args = fieldOf(server, "args");
  return isList(start)
    ? { program: start[0], args: start.slice(1) }
    : { program: start, args: isList(args) ? args : [] };
}

/** How the operator's arguments relate to ours. */
export type ArgumentMerge = (
  base: readonly Json[],
  current: readonly Json[],
  wanted: readonly Json[],
) => "added" | "changed" | "conflict";

/**
 * The fields of a server that must all come from one side, since a merge one by one would give a server that nobody
 * chose. None if that merge is sound. With `force`, the operator's changes are about to be undone.
 */
export function boundFields(
  base: Json | undefined,
  current: JsonObject,
  wanted: JsonObject,
  force: boolean,
  compare: ArgumentMerge,
): string[] {
  if (wayOf(current) + wayOf(wanted) === 0) return [];
  const switches = differInWay(current, wanted);
  const keys = [...PROGRAM, ...ADDRESS, ...KIND, "args", ...(switches ? WITH_ONE_WAY : [])];
  const open = keys.filter((key) => !equal(fieldOf(current, key), fieldOf(wanted, key)));
  const changedBy = (side: JsonObject): string[] =>
    open.filter((key) => !equal(fieldOf(base, key), fieldOf(side, key)));
  const [theirs, weChange] = [changedBy(current), force || changedBy(wanted).length > 0];
  if (theirs.length === 0 || !weChange) return [];
  if (switches) return keys;
  const [old, found, next] = [lineOf(base), lineOf(current), lineOf(wanted)];
  if (theirs.some((key) => KIND.includes(key) && has(base, [key]))) return keys;
  if (equal(found.program, next.program) || (found.program === undefined && !isObject(base))) return [];
  if (!equal(found.program, old.program)) return keys;
  if (equal(old.args, found.args) || equal(found.args, next.args)) return [];
  const [from = "", to = ""] = [old, next].map(({ program }) => programName(String(program)));
  const merge = compare(old.args, found.args, next.args);
  if (from === to) return merge === "conflict" ? keys : [];
  const carriesOn = old.args.length === 0 || old.args.some((one) => next.args.some((other) => equal(one, other)));
  return merge === "added" && carriesOn && !LAUNCHER.test(from) && !LAUNCHER.test(to) ? [] : keys;
}
