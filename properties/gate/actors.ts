/** How each of the model's actors makes itself known to the gate. One that is not listed gives its name. */
import { resolveActor, type ActorOptions } from "../../impl/gate/index.js";
import { DEFAULT_TTL_SECONDS } from "../../spec/gate/terms.js";

const LONG = "d".repeat(64);

/** Pairs that differ only in what the original drops from an id, or never looks at. */
const LOOKALIKES: Readonly<Record<string, ActorOptions>> = {
  dee: { actor: `${LONG}e` },
  dée: { actor: `${LONG}é` },
  eve: { env: { FLOW_AGENTS_ACTOR: `${LONG}1` } },
  ève: { env: { FLOW_AGENTS_ACTOR: `${LONG}2` } },
  flo: { env: { PI_SESSION_ID: "a1" } },
  fló: { env: { PI_SESSION_ID: "a/1" } },
  gus: { env: { CODEX_SESSION_ID: "s", CODEX_THREAD_ID: "1" } },
  güs: { env: { CODEX_SESSION_ID: "s", CODEX_THREAD_ID: "2" } },
};

export const LOOKALIKE_NAMES = Object.keys(LOOKALIKES);
/** It has no stable identity. */
export const ANON = "anon";
/** The key that such a caller had under another parent process. */
export const UNSTABLE_KEY = "cli:anc-0123456789ab:box";

export function optionsOf(name: string): ActorOptions {
  const { actor, env } = name === ANON ? {} : (LOOKALIKES[name] ?? { actor: name });
  // The length of a lease is given, so that a vendored copy may have another default.
  return { actor, env: { ...env, FLOW_AGENTS_LIVENESS_TTL_SECONDS: String(DEFAULT_TTL_SECONDS) }, host: "box" };
}

const KEYS = new Map(LOOKALIKE_NAMES.map((name) => [name, resolveActor(optionsOf(name)).key]));

export const keyOf = (name: string): string => KEYS.get(name) ?? name;

/** The model's name for a key in a result. */
export const nameOf = (key: string): string => LOOKALIKE_NAMES.find((name) => keyOf(name) === key) ?? key;
