/** Workloads whose time must not grow with the stream, and no faster than the number of subjects or claims. */
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkBundle, claimSync, heartbeatSync, publishSync, statusSync } from "../../impl/gate/index.js";

const SUBJECTS = 1000;
const HEARTBEATS = 1000;
const CLAIMS = 1000;
const BATCH = 10_000;
const HOLDER = { actor: "ann", durability: "process" } as const;

/** Returns the folder of a subject that `ann` holds, among `subjects` whose stream has `heartbeats` and is indexed. */
function busyRoot(root: string, subjects: number, heartbeats: number): string {
  const folder = join(root, "subject-0");
  claimSync(folder, HOLDER);
  const end = Date.now();
  const total = subjects + heartbeats;
  for (let first = 0; first < total; first += BATCH) {
    let lines = "";
    for (let index = first; index < Math.min(first + BATCH, total); index++) {
      const type = index < subjects ? "claim" : "heartbeat";
      const at = new Date(end - total + index).toISOString();
      lines += `${JSON.stringify({ type, subjectId: `subject-${index % subjects}`, actor: "ann", at })}\n`;
    }
    appendFileSync(join(root, "liveness/events.jsonl"), lines);
  }
  // Heartbeats keep the index up as they go. These lines were written behind its back.
  statusSync(folder, { actor: "bob" });
  return folder;
}

function bundleOf(claims: number): object {
  const ids = Array.from({ length: claims }, (_, index) => `claim-${index}`);
  return {
    claims: ids.map((id) => ({ id, claimType: "check", status: "verified" })),
    evidence: ids.map((claimId) => ({ claimId, passing: true, execution: { label: `make ${claimId}` } })),
  };
}

export const workloads: Record<string, (folder: string, scale: number) => () => void> = {
  "status, by heartbeats": (root, scale) => {
    const folder = busyRoot(root, SUBJECTS, HEARTBEATS * scale);
    return () => void statusSync(folder, { actor: "bob" });
  },
  "status, by subjects": (root, scale) => {
    const folder = busyRoot(root, SUBJECTS * scale, HEARTBEATS);
    return () => void statusSync(folder, { actor: "bob" });
  },
  "heartbeat, by heartbeats": (root, scale) => {
    const folder = busyRoot(root, SUBJECTS, HEARTBEATS * scale);
    return () => void heartbeatSync(folder, HOLDER);
  },
  "shape check, by claims": (_, scale) => {
    const bundle = bundleOf(CLAIMS * scale);
    return () => void checkBundle(bundle);
  },
  "publish, by claims": (root, scale) => {
    const folder = join(root, "subject");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "trust.bundle"), JSON.stringify(bundleOf(CLAIMS * scale)));
    claimSync(folder, HOLDER);
    return () => void publishSync(folder, { ...HOLDER, repo: root });
  },
};
