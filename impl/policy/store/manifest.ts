/** The manifest: a digest of each surface as it was last asserted. It is output only, and any run can rebuild it. */
import * as v from "valibot";
import { RECORD_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { inside } from "../../durable/names.js";
import { statOwn } from "../../durable/own.js";
import * as sys from "../../sys/calls.js";
import { HoldfastError, refusal } from "../../sys/errors.js";
import { valueOf } from "../formats/tree.js";
import { isOurs as isOwnHolding, labelOf } from "../installs/identity.js";
import type { Job } from "../job.js";
import { load, rejectionFor, type Rejection } from "../load.js";
import { entryName } from "../plan/entries.js";
import type { Plan } from "../plan/planner.js";
import { fieldOf, pathKey, prefixesOf, surfaceName } from "../values.js";
import { timestamp } from "./audit.js";
import { replaceOwn, requireSoundState } from "./state-folder.js";

export interface Stamp {
  readonly surface: string;
  readonly policy: string;
  /** When the surface was first seen with this digest. Both are null if it was adopted or refused. */
  readonly last_asserted: string | null;
  readonly content_sha256: string | null;
  readonly owner?: string | undefined;
  readonly target?: string | undefined;
  /** Tells apart the installs of one owner in one file. */
  readonly install?: string | undefined;
}

export interface Manifest {
  readonly version: 1;
  readonly runtime: string;
  readonly surfaces: readonly Stamp[];
}

export const manifestSchema = v.looseObject({
  version: v.literal(1),
  runtime: v.string(),
  surfaces: v.array(
    v.looseObject({
      surface: v.string(),
      policy: v.string(),
      last_asserted: v.nullable(v.string()),
      content_sha256: v.nullable(v.string()),
      owner: v.optional(v.string()),
      target: v.optional(v.string()),
      install: v.optional(v.string()),
    }),
  ),
});

export const manifestPath = (state: string): string => inside(state, "ownership.json");

export type ManifestError = Rejection["refused"] | "missing" | "invalid-schema" | "later-version";

function* manifestAt(path: string): Op<Manifest | ManifestError> {
  const entry = yield* statOwn(path);
  if (entry?.kind === "symlink")
    throw refusal("untrusted", path, "is a symbolic link, and not our manifest: remove it");
  const loaded = entry && (yield* load(path, { format: "json" }, RECORD_LIMIT_BYTES));
  if (loaded === null || "refused" in loaded) return loaded?.refused ?? "missing";
  if (loaded.document.root.value.vacant) return "invalid-json";
  const stored = valueOf(loaded.document.root.value);
  const checked = v.safeParse(manifestSchema, stored, { abortEarly: true });
  if (checked.success) return checked.output;
  return Number(fieldOf(stored, "version")) > 1 ? "later-version" : "invalid-schema";
}

export function* readManifest(state: string): Op<Manifest | ManifestError> {
  try {
    yield* requireSoundState(state);
    return yield* manifestAt(manifestPath(state));
  } catch (error) {
    return rejectionFor(error).refused;
  }
}

/** A file, and what a job has made of it. */
export interface Merged {
  readonly job: Job;
  readonly path: string;
  readonly plan: Plan;
}

/** The manifest with this owner's stamps for the file in line with its plan, or null if they are already. */
function restamped(before: readonly Stamp[], { job, path: target, plan }: Merged, now: string): Manifest | null {
  const { owner, runtime } = job;
  const rules = job.remove ? [] : job.rules;
  const names = new Set(rules.map((rule) => surfaceName(rule.path)));
  const install = labelOf(job.installation?.identity);
  const kin = plan.ledger.holdings.filter((one) => one.owner === owner && !isOwnHolding(one, owner, job.installation));
  const others = new Set(kin.map((one) => labelOf(one.install)));
  const isOurs = (one: Stamp): boolean =>
    one.owner === undefined
      ? names.has(one.surface)
      : one.owner === owner && one.target === target && (one.install === install || !others.has(one.install));
  const earlier = new Map(before.filter(isOurs).map((one) => [one.surface, one]));
  const skipped = plan.actions.filter(({ action }) => ["refused", "adopted-skip", "unrepaired"].includes(action));
  const unstamped = new Set(skipped.flatMap((one) => prefixesOf(one.path)).map(pathKey));

  const ours = rules.flatMap((rule): Stamp[] => {
    if (rule.kind === "operator") return [];
    const surface = rule.kind === "value" ? entryName(rule) : surfaceName(rule.path);
    const policy = rule.kind === "value" ? rule.policy : "own-subset";
    const digest = unstamped.has(pathKey(rule.path)) ? null : plan.digestAt(rule.path);
    const old = earlier.get(surface);
    if (old?.owner === owner && old.install === install && old.policy === policy && old.content_sha256 === digest)
      return [old];
    return [
      {
        surface,
        policy,
        last_asserted: digest && now,
        content_sha256: digest,
        owner,
        target,
        ...(install && { install }),
      },
    ];
  });
  if (ours.length === earlier.size && ours.every((one) => one === earlier.get(one.surface))) return null;
  return { version: 1, runtime, surfaces: [...before.filter((one) => !isOurs(one)), ...ours] };
}

/** POLICY-9: brings the stamps of `files` into line with their plans. The caller holds the state's lock. */
export function* stamp(state: string, files: readonly Merged[]): Op<void> {
  const path = manifestPath(state);
  const found = yield* manifestAt(path);
  if (found === "later-version") {
    throw new HoldfastError("unsupported", `${path} is from a later release of holdfast: upgrade`, { path });
  }
  const before = typeof found === "string" ? [] : found.surfaces;
  const now = timestamp(yield* sys.now());
  let manifest: Manifest | undefined;
  for (const file of files) manifest = restamped(manifest?.surfaces ?? before, file, now) ?? manifest;
  // POLICY-9: a killed run may have changed it and not synced, and a power cut would then take back our stamps.
  if (manifest === undefined) return yield* syncFolder(state);
  if (manifest.surfaces.length === 0) {
    yield* sys.unlink(path);
    return yield* syncFolder(state);
  }
  yield* replaceOwn(path, `${JSON.stringify(manifest, null, 2)}\n`);
}
