/** The files of a run, and what the model's values look like in them. */
import type { View } from "../../fuzz/disk/disk.js";
import { UNSOUND, type Event, type Hold } from "../../model/gate.js";
import { BUNDLE, CHECKPOINT, DEFAULT_TTL_SECONDS } from "../../spec/gate/terms.js";

/** The folder of a run is both the root and the repository. */
export const SUBJECT = "job";
export const RECORD = `assignment/${SUBJECT}.json`;
export const STREAM = "liveness/events.jsonl";
export const DELIVERY = `delivery/${SUBJECT}`;
export const NEIGHBOUR = `delivery/other/${BUNDLE}`;
/** What the neighbour was at the start, in a run that has one. */
export const NEIGHBOUR_COPY = "neighbour";
const SIGNATURE = "trust.checkpoint.sig.json";

/** The bundle that was delivered before the run. Only its set is signed. */
export const OLD = "old";
/** A delivery that is not the whole of one set. */
export const MIXED = "mixed";

export const bundleText = (bundle: string): string =>
  JSON.stringify({
    claims: [{ id: bundle, claimType: "check", status: bundle === UNSOUND ? "disputed" : "verified" }],
  });

type Texts = Readonly<Record<string, string | null | undefined>>;

const textsOf = (bundle: string): Record<string, string> => ({
  [BUNDLE]: bundleText(bundle),
  ...(bundle === OLD
    ? { [CHECKPOINT]: "old checkpoint", [SIGNATURE]: "old signature" }
    : { [CHECKPOINT]: "checkpoint" }),
});

export const setFiles = (folder: string, bundle: string): Record<string, string> =>
  Object.fromEntries(Object.entries(textsOf(bundle)).map(([name, text]) => [`${folder}/${name}`, text]));

/** The bundle whose whole set `texts` is, or null for no files at all. */
export function deliveryIn(texts: Texts): string | null {
  const names = [BUNDLE, CHECKPOINT, SIGNATURE];
  if (names.every((name) => (texts[name] ?? null) === null)) return null;
  const [, bundle = MIXED] = /"id":"(\w+)"/.exec(texts[BUNDLE] ?? "") ?? [];
  const whole = textsOf(bundle);
  return names.every((name) => (texts[name] ?? undefined) === whole[name]) ? bundle : MIXED;
}

export const deliveryOn = (view: View): string | null =>
  deliveryIn(
    Object.fromEntries([BUNDLE, CHECKPOINT, SIGNATURE].map((name) => [name, view.text(`${DELIVERY}/${name}`)])),
  );

export function eventLine({ type, actor, at }: Event, subjectId = SUBJECT): string {
  const ttlSeconds = type === "claim" ? DEFAULT_TTL_SECONDS : undefined;
  return `${JSON.stringify({ type, subjectId, actor, at: new Date(at).toISOString(), ttlSeconds })}\n`;
}

/** A record in the original's format. If nobody holds, `last` has released. */
export function recordText({ holder, superseded }: Hold, last = "bob"): string {
  const actorOf = (key: string): object => ({ runtime: "cli", session_id: key, host: "box" });
  const key = holder ?? last;
  return JSON.stringify({
    schema_version: "1.0",
    subject_id: SUBJECT,
    actor: actorOf(key),
    actor_key: key,
    status: holder === null ? "released" : "claimed",
    audit_trail: superseded.map((loser) => ({
      transition: "supersede",
      from_actor: actorOf(loser),
      to_actor: actorOf(key),
    })),
  });
}
