/** The files of a run, and what the model's values look like in them. */
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { View } from "../../fuzz/disk/disk.js";
import { deliveryOf, type Event, type Hold } from "../../model/gate.js";
import { BUNDLE, CHECKPOINT, DEFAULT_TTL_SECONDS } from "../../spec/gate/terms.js";
import { UNSOUND } from "./devices.js";

/** The folder of a run is both the root and the repository. */
export const SUBJECT = "job";
export const RECORD = `assignment/${SUBJECT}.json`;
export const STREAM = "liveness/events.jsonl";
export const DELIVERY = `delivery/${SUBJECT}`;
/** No other program reads these, so a copy may call them what it likes. No verdict rests on these names. */
export const STAGING = ".holdfast.staging/.git";
/** Where the delivery lies between two renames. */
export const ASIDE = `${STAGING}/aside/${SUBJECT}`;
export const RECORD_LOCK = `assignment/.holdfast.${SUBJECT}.json.lock`;
const SIGNATURE = "trust.checkpoint.sig.json";

/** The original spells this subject as it spells ours, so the two share a lock and compete for one record's name. */
export const NEIGHBOUR = "jobé";
export const NEIGHBOUR_DELIVERY = `delivery/${NEIGHBOUR}`;
/** Where a subject's record goes when the other has taken the usual name. */
export const secondRecord = (subject: string): string => `assignment/.holdfast.${hash("sha256", subject)}.json`;

/** A symbolic link that one start has among its files. */
export const LINK = "site/index.html";

/** A repository whose `delivery` is a link to ours. */
export const LINKED_REPO = "clone";
/** A field of the record that the gate does not know. */
export const FOREIGN_FIELD = "work_item_ref";

/** The bundle that was delivered before the run. Only its set is signed. */
export const OLD = "old";
/** Another earlier bundle. Its set has the same names as the new one, so no missing file gives a mixture away. */
export const OLD_UNSIGNED = `${OLD}_unsigned`;
/** This bundle's folder has a file that takes more than one read to copy. */
export const LARGE = "large";
/** A delivery that is not the whole of one set. */
export const MIXED = "mixed";

export const bundleText = (bundle: string): string =>
  JSON.stringify({
    claims: [{ id: bundle, claimType: "check", status: bundle === UNSOUND ? "disputed" : "verified" }],
  });

export type Texts = Readonly<Record<string, string>>;

/** Over 1 MiB, in lines whose length divides no chunk. */
const LARGE_TEXT = "a line of é\n".repeat(90_000);

function textsOf(bundle: string, withOthers: boolean): Texts {
  return {
    [BUNDLE]: bundleText(bundle),
    [CHECKPOINT]: bundle.startsWith(OLD) ? "old checkpoint" : "checkpoint",
    ...(bundle === OLD && { [SIGNATURE]: "old signature" }),
    ...(withOthers && { "site/é.html": bundle === LARGE ? LARGE_TEXT : "page", "todo.txt": "" }),
  };
}

export const setFiles = (folder: string, bundle: string, withOthers = false): Texts =>
  Object.fromEntries(Object.entries(textsOf(bundle, withOthers)).map(([name, text]) => [`${folder}/${name}`, text]));

const EVERY_NAME = Object.keys(textsOf(OLD, true));

/** The model's name for the delivery that has these files, or null for none. It is blind to names that no work has. */
export function deliveryIn(all: Texts): string | null {
  if (Object.keys(all).length === 0) return null;
  const texts = Object.fromEntries(Object.entries(all).filter(([name]) => EVERY_NAME.includes(name)));
  const [, name = MIXED] = /"id":"(\w+)"/.exec(texts[BUNDLE] ?? "") ?? [];
  const hasOthers = [false, true].find((withOthers) => isDeepStrictEqual(texts, textsOf(name, withOthers)));
  return hasOthers === undefined ? MIXED : deliveryOf({ name, sound: true, hasOthers }, true);
}

/** What is delivered. A folder without files is no whole set, nor is one with a file that came from no work. */
export function deliveryOn(view: View): string | null {
  const [files, folder] = [view.snapshot(), DELIVERY];
  if (!files.has(folder)) return null;
  const texts: Record<string, string> = {};
  for (const [path, { kind }] of files) {
    if (kind === "file" && path.startsWith(`${folder}/`)) texts[path.slice(folder.length + 1)] = view.text(path) ?? "";
  }
  const isStray = (name: string): boolean => !EVERY_NAME.includes(name) && !files.has(`${SUBJECT}/${name}`);
  return Object.keys(texts).some(isStray) ? MIXED : (deliveryIn(texts) ?? MIXED);
}

/** Like {@link deliveryOn}, but lists no folder. It is quick enough for a look after every change. */
export function deliveryByNames(view: View, folder: string): string | null {
  const texts = EVERY_NAME.map((name) => [name, view.text(`${folder}/${name}`)] as const);
  return deliveryIn(Object.fromEntries(texts.flatMap(([name, text]) => (text === null ? [] : [[name, text]]))));
}

export function eventLine({ type, actor, at }: Event, subjectId = SUBJECT): string {
  const ttlSeconds = type === "claim" ? DEFAULT_TTL_SECONDS : undefined;
  return `${JSON.stringify({ type, subjectId, actor, at: new Date(at).toISOString(), ttlSeconds })}\n`;
}

/** A record in the original's format. If nobody holds, `bob` has released. */
export function recordText({ holder, superseded, since }: Hold, subject = SUBJECT): string {
  const actorOf = (key: string): object => ({ runtime: "cli", session_id: key, host: "box" });
  const key = holder ?? "bob";
  return JSON.stringify({
    schema_version: "1.0",
    subject_id: subject,
    actor: actorOf(key),
    actor_key: key,
    [FOREIGN_FIELD]: "tracker#7",
    claimed_at: since && new Date(since).toISOString(),
    branch: "agent/first",
    status: holder === null ? "released" : "claimed",
    audit_trail: superseded.map((loser) => ({
      transition: "supersede",
      from_actor: actorOf(loser),
      to_actor: actorOf(key),
    })),
  });
}

/** Nina holds the neighbour, and has published it. */
export const NEIGHBOUR_RECORD = recordText({ holder: "nina", superseded: [], serial: 0 }, NEIGHBOUR);
export const NEIGHBOUR_TEXT = bundleText("theirs");
