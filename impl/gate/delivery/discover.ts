/** Finds the delivery that belongs to a change, by commit ancestry. Folder names play no part. */
import { SEALED } from "../../../spec/gate/schemas.js";
import { BUNDLE, CHECKPOINT } from "../../../spec/gate/terms.js";
import type { Op } from "../../../spec/syscalls.js";
import { inside } from "../../durable/names.js";
import type { FileContent } from "../../durable/read.js";
import { fits } from "../../durable/schema.js";
import * as sys from "../../sys/calls.js";
import { badInput } from "../../sys/errors.js";
import { deliveriesIn } from "../layout.js";
import { hasText, isObject } from "../text.js";
import { subjectsAside } from "./aside.js";
import { commitsNamed, isAncestor } from "./git.js";
import { readDelivered, readFolder, type Delivered } from "./read.js";

export interface Discovery {
  readonly path: string;
  /** A checkpoint is found only where no bundle does better, and proves nothing by itself. */
  readonly kind: "bundle" | "checkpoint";
  /** The commit that the file was sealed at, as the file spells it. */
  readonly commit: string | null;
  /** Whether that commit is the change or an ancestor of it. If not, the file is stale. */
  readonly owns: boolean;
}

const SEALED_NAMES = [BUNDLE, CHECKPOINT];

type Candidate = Omit<Discovery, "owns">;

function parsed(file: FileContent | undefined): Record<string, unknown> | null {
  try {
    const value: unknown = file && JSON.parse(new TextDecoder().decode(file.bytes));
    return isObject(value) ? value : null;
  } catch {
    return null;
  }
}

const commitIn = (fields: unknown): string | null => (fits(SEALED, fields) ? fields.commit_sha.trim() : null);

/** The older flat layout is first, and then each subject's delivery, even one that is set aside just now. */
function* deliveries(repo: string): Op<Delivered[]> {
  const flat = deliveriesIn(repo);
  const names = yield* sys.readdir(flat, "ENOENT");
  if (names === "ENOENT") return [];
  // Listed again, for a delivery that was set aside during the first listing and is back by now.
  const ids = [...names, ...(yield* subjectsAside(repo)), ...(yield* sys.readdir(flat))];
  const found = [{ folder: flat, files: (yield* readFolder(flat, SEALED_NAMES)) ?? new Map() }];
  for (const id of new Set(ids.toSorted())) {
    const delivered = yield* readDelivered(repo, id, SEALED_NAMES);
    if (delivered) found.push(delivered);
  }
  return found;
}

function* candidatesIn(repo: string): Op<Candidate[]> {
  const bundles: Candidate[] = [];
  const checkpoints: Candidate[] = [];
  for (const { folder, files: set } of yield* deliveries(repo)) {
    const bundle = parsed(set.get(BUNDLE));
    const sealedAt = commitIn(parsed(set.get(CHECKPOINT)));
    const commit = bundle && (commitIn(bundle) ?? sealedAt);
    if (set.has(BUNDLE)) bundles.push({ path: inside(folder, BUNDLE), kind: "bundle", commit });
    if (set.has(CHECKPOINT))
      checkpoints.push({ path: inside(folder, CHECKPOINT), kind: "checkpoint", commit: sealedAt });
  }
  return [...bundles, ...checkpoints];
}

export function* discover(repo: string, change: string): Op<Discovery | null> {
  if (!hasText(change) || /\p{Cc}/u.test(change)) throw badInput(`${JSON.stringify(change)} is not a git revision`);
  const candidates = yield* candidatesIn(repo);
  const ids = yield* commitsNamed(repo, [change, ...new Set(candidates.flatMap(({ commit }) => commit ?? []))]);
  const changeId = ids.get(change);
  if (changeId === undefined) throw badInput(`${change} names no commit in ${repo}`);

  let best: { candidate: Candidate; id: string } | undefined;
  // The best only moves to descendants, so a commit that has been looked at cannot win later.
  const seen = new Set<string>();
  for (const candidate of candidates) {
    const id = ids.get(candidate.commit ?? "");
    if (id === undefined || seen.has(id)) continue;
    seen.add(id);
    if (best && !(yield* isAncestor(repo, best.id, id))) continue;
    if (yield* isAncestor(repo, id, changeId)) best = { candidate, id };
  }
  const found = best?.candidate ?? candidates[0];
  return found ? { ...found, owns: best !== undefined } : null;
}
