import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { requestOf } from "../../../impl/gate/options.js";
import { release } from "../../../impl/gate/ownership.js";
import { isFenced, splitTrail } from "../../../impl/gate/trail.js";
import { TRAIL_BATCH, TRAIL_KEPT } from "../../../spec/gate/terms.js";
import { as, record, RECORD, stepper, world } from "./support.js";

const LONGEST = TRAIL_KEPT + TRAIL_BATCH;

/** The reason of every entry, in the archives and then in the record. */
function reasonsIn({ root, read }) {
  const archives = readdirSync(join(root, "assignment")).filter((name) => name.includes(".trail-v1-"));
  const archived = archives.sort().flatMap((name) => JSON.parse(read(`assignment/${name}`)));
  const { audit_trail, audit_trail_archived = 0 } = JSON.parse(read(RECORD));
  expect(archived).toHaveLength(audit_trail_archived);
  return [...archived, ...audit_trail].map(({ reason }) => reason);
}

test("GATE-3: a record stays short while holds come and go, and forgets neither a fence nor an entry", () => {
  const made = world();
  const { folder, read } = made;
  gate.claimSync(folder, as("ann", { reason: "first" }));
  gate.releaseSync(folder, as("bob", { force: true, reason: "forced" }));
  const reasons = Array.from({ length: 3 * LONGEST }, (_, index) => String(index));
  for (const reason of reasons) {
    (reason % 2 ? gate.releaseSync : gate.claimSync)(folder, as(`job-${reason >> 1}`, { reason }));
    expect(JSON.parse(read(RECORD)).audit_trail.length).toBeLessThanOrEqual(LONGEST);
  }
  expect(["ann", "job-0"].map((actor) => gate.verifySync(folder, as(actor)).ok)).toEqual([false, true]);
  expect(reasonsIn(made).sort()).toEqual(["first", "forced", ...reasons].sort());
});

test("a change that is killed at any step while it archives, and is repeated, leaves each entry once", () => {
  const reasons = Array.from({ length: 2 * LONGEST }, (_, index) => String(index));
  const stored = record("ann", { audit_trail: reasons.map((reason) => ({ transition: "claim", reason })) });
  for (let steps = 0, wasKilled = true; wasKilled; steps++) {
    const made = world({ [RECORD]: stored });
    const releasing = stepper(release(made.subject, requestOf(as("ann"))));
    wasKilled = releasing.advance(steps);
    releasing.kill();
    gate.releaseSync(made.folder, as("ann"));
    expect(reasonsIn(made)).toEqual([...reasons, "release"]);
    expect(JSON.parse(made.read(RECORD)).audit_trail).toHaveLength(TRAIL_KEPT);
  }
});

test("GATE-3: what is kept of a trail fences the same keys, also with the original's entries", () => {
  const names = ["ann", "bob", "cy", "dee"];
  const keys = [...names, ...names.map((name) => `cli:${name}:box`)];
  const actor = fc.constantFrom(...names).map((session_id) => ({ runtime: "cli", session_id, host: "box" }));
  const [transition, key] = [fc.constantFrom("claim", "supersede", "release"), fc.constantFrom(...keys, null)];
  const entry = fc.oneof(
    fc.record({ transition, from_key: key, to_key: key }),
    fc.record({ transition, from_actor: actor, to_actor: actor }),
  );
  const fenced = (audit_trail) =>
    keys.filter((one) => isFenced({ status: "released", audit_trail }, gate.resolveActor(as(one))));
  const property = fc.property(fc.array(entry, { maxLength: 12 }), (old) => {
    const trail = [...old, ...Array(LONGEST).fill({})];
    const { kept, archived } = splitTrail(trail);
    expect(archived.length).toBeGreaterThanOrEqual(TRAIL_BATCH);
    expect(fenced(kept)).toEqual(fenced(trail));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
