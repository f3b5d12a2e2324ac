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
import { ancestorsAmong, commitsNamed, isAncestor, tipsOf } from "./git.js";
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
/** Windows allows a command line 32,767 characters, and an id may have 64. */
const IDS_PER_COMMAND = 400;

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

/** Of the `ids` that own `change`, the first, unless a later one descends from it. */
function* nearest(repo: string, ids: readonly string[], change: string): Op<string | undefined> {
  let best: string | undefined;
  for (let start = 0; start < ids.length; start += IDS_PER_COMMAND) {
    const batch = yield* ancestorsAmong(repo, ids.slice(start, start + IDS_PER_COMMAND), change);
    const owners = best === undefined ? batch : [best, ...batch];
    const tips = yield* tipsOf(repo, owners);
    // One that descends from all the others wins in any order, and nothing descends from a tip.
    best = tips.length === 1 ? tips[0] : owners[0];
    for (const id of owners.slice(1)) {
      if (best !== undefined && !tips.includes(best) && (yield* isAncestor(repo, best, id))) best = id;
    }
  }
  return best;
}

export function* discover(repo: string, change: string): Op<Discovery | null> {
  if (!hasText(change) || /\p{Cc}/u.test(change)) throw badInput(`${JSON.stringify(change)} is not a git revision`);
  const candidates = yield* candidatesIn(repo);
  const ids = yield* commitsNamed(repo, [change, ...new Set(candidates.flatMap(({ commit }) => commit ?? []))]);
  const changeId = ids.get(change);
  if (changeId === undefined) throw badInput(`${change} names no commit in ${repo}`);

  const idOf = ({ commit }: Candidate): string | undefined => ids.get(commit ?? "");
  const best = yield* nearest(repo, [...new Set(candidates.flatMap((one) => idOf(one) ?? []))], changeId);
  const found = best === undefined ? candidates[0] : candidates.find((one) => idOf(one) === best);
  return found ? { ...found, owns: best !== undefined } : null;
}
