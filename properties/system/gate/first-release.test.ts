import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { built, killedAfter } from "../../gate/tests/releases.js";
import { as, bundle, clock, world } from "../../gate/tests/support.js";
import { firstRelease } from "../../tests/support/release.js";

const RELEASE = firstRelease();
const old = (path = "index") => built(RELEASE, `gate/${path}`);
const request = (actor) => old("options").requestOf(as(actor));

const OPERATIONS = {
  claim: (subject) => old("ownership").claim(subject, request("ann")),
  heartbeat: (subject) => old("ownership").heartbeat(subject, request("ann").caller),
  release: (subject) => old("ownership").release(subject, request("ann")),
  supersede: (subject) => old("ownership").supersede(subject, { ...request("bob"), graceSeconds: 0 }),
  publish: (subject, repo) => old("publish").publish(subject, { ...old("options").inquiryOf(as("ann")), repo }),
};

const seenBy = (release, { folder, repo }) => ({
  answers: ["ann", "bob"].flatMap((actor) =>
    [release.statusSync, release.verifySync].map((ask) => ask(folder, as(actor))),
  ),
  delivery: release.readDeliverySync(repo, "job"),
});

test.each(Object.keys(OPERATIONS))("what the first release's %s leaves at any step opens whole", (name) => {
  const pass = clock();
  const seen = new Set();
  for (let steps = 0, more = true; more; steps++) {
    const made = world({ "job/trust.checkpoint.json": "checkpoint" });
    const { folder, repo, write } = made;
    old().claimSync(folder, as("ann"));
    old().publishSync(folder, as("ann", { repo }));
    write("job/trust.bundle", bundle("second"));
    rmSync(join(folder, "trust.checkpoint.json"));
    pass(3600);
    more = killedAfter(RELEASE, OPERATIONS[name](old("layout").subjectAt(folder), repo), steps);

    const now = seenBy(gate, made);
    expect(now).toEqual(seenBy(old(), made));
    seen.add(JSON.stringify([now.answers.map(({ effective_state }) => effective_state), now.delivery]));
    gate.releaseSync(folder, as("cy", { force: true, reason: "why" }));
    for (let count = 0; count < 2; count++) expect(gate.claimSync(folder, as("cy")).ok).toBe(true);
    expect(gate.publishSync(folder, as("cy", { repo })).files).toEqual(["trust.bundle"]);
    expect(readdirSync(join(repo, ".holdfast.staging/.git"))).toEqual([]);
  }
  expect(seen.size).toBeGreaterThan(1);
});
