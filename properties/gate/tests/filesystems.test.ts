import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { publish } from "../../../impl/gate/operations.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { filesIn } from "../../tests/support/index.js";
import { as, bundle, deliveredBundle, repository, stepper, withoutExchange, world } from "./support.js";

test("without an exchange a delivery is replaced by two renames, and the result says so", () => {
  const { folder, repo, write } = world();
  const publishing = () => driveSync(withoutExchange(publish(folder, as("ann", { repo }))));
  expect(publishing().guard).toBe("one-step");
  write("job/trust.bundle", bundle("second"));
  expect(publishing().guard).toBe("two-renames");
  expect(Object.values(filesIn(repo)).filter(Boolean)).toEqual([bundle("second")]);
});

test("GATE-12: killed at any step of two renames, the delivery is read, and any next publish puts it back", () => {
  const seen = new Set();
  for (let steps = 0, more = true; more; steps++) {
    const { root, folder, repo, write } = world({ "other/trust.bundle": bundle("other") });
    gate.publishSync(folder, as("ann", { repo }));
    write("job/trust.bundle", bundle("second"));
    const publisher = stepper(withoutExchange(publish(folder, as("ann", { repo }))));
    publisher.until(({ name }) => name === "readdir");
    more = publisher.advance(steps);
    publisher.kill();
    const found = deliveredBundle(repo);
    seen.add(`${found} ${fs.existsSync(join(repo, "delivery/job"))}`);
    gate.publishSync(join(root, "other"), as("bob", { repo }));
    expect(Object.entries(filesIn(repo)).filter(([, text]) => text)).toHaveLength(2);
    expect(filesIn(join(repo, "delivery/job"))).toEqual({ "trust.bundle": found });
  }
  expect([...seen]).toEqual([`${bundle("first")} true`, `${bundle("first")} false`, `${bundle("second")} true`]);
});

test("GATE-12: a delivery that is set aside is still found by its commit", () => {
  const { repo, commit } = repository();
  const sealed = JSON.stringify({ claims: [], commit_sha: commit("one") });
  const { folder } = world({ "job/trust.bundle": sealed });
  gate.publishSync(folder, as("ann", { repo }));
  const publisher = stepper(withoutExchange(publish(folder, as("ann", { repo }))));
  publisher.until(({ name, to }) => name === "rename" && to.endsWith("delivery/job"));
  publisher.kill();
  const { path, owns } = gate.findDeliverySync(repo, "HEAD");
  expect([owns, fs.existsSync(join(repo, "delivery/job")), fs.readFileSync(path, "utf8")]).toEqual([
    true,
    false,
    sealed,
  ]);
});

test("where letter case counts, subjects that differ only in it have a delivery each", () => {
  const { root, repo } = world({ "Job/trust.bundle": bundle("upper") });
  for (const name of ["job", "Job", "job"]) gate.publishSync(join(root, name), as("ann", { repo }));
  expect([deliveredBundle(repo, "job"), deliveredBundle(repo, "Job")]).toEqual([bundle("first"), bundle("upper")]);
});
