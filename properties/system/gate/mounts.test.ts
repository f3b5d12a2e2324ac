import fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { caseless } from "../../gate/tests/mounts.js";
import { as, bundle, deliveredBundle, thrown } from "../../gate/tests/support.js";
import { run, scratch } from "../../tests/support/index.js";

test("a delivery in an overlay's lower layer is refused, with advice that works", ({ skip }) => {
  const [lower, top] = [scratch({ "job/trust.bundle": bundle("first") }), scratch()];
  const [upper, work, merged] = ["upper", "work", "merged"].map((name) => join(top, name));
  for (const path of [upper, work, merged]) fs.mkdirSync(path);
  gate.publishSync(join(lower, "job"), as("ann", { repo: lower }));
  const layers = `lowerdir=${lower},upperdir=${upper},workdir=${work},redirect_dir=off`;
  if (run("mount", ["-t", "overlay", "overlay", "-o", layers, merged]).status !== 0) skip("it needs root and overlays");
  onTestFinished(() => void run("umount", [merged]));
  fs.writeFileSync(join(merged, "job/trust.bundle"), bundle("second"));
  const publishing = () => gate.publishSync(join(merged, "job"), as("ann", { repo: merged }));
  expect(thrown(publishing)).toMatchObject({ code: "unsupported", message: expect.stringContaining("remove it") });
  expect(deliveredBundle(merged)).toBe(bundle("first"));
  fs.rmSync(join(merged, "delivery/job"), { recursive: true });
  expect([publishing().published, publishing().published, deliveredBundle(merged)]).toEqual([
    true,
    true,
    bundle("second"),
  ]);
});

test("GATE-6: where letter case is ignored, holds are kept apart, and a second delivery is refused", ({ skip }) => {
  const repo = caseless(skip);
  const [upper, lower] = [join(repo, "Job"), join(repo, "job")];
  const from = (text) => scratch({ "trust.bundle": text });
  expect([gate.claimSync(upper, as("ann")).ok, gate.claimSync(lower, as("bob")).ok]).toEqual([true, true]);
  expect([upper, lower].map((folder) => gate.statusSync(folder, as("cy")).holder.actor)).toEqual(["ann", "bob"]);
  gate.publishSync(upper, as("ann", { repo, from: from("first") }));
  expect(gate.publishSync(upper, as("ann", { repo, from: from("ann's") })).guard).toBe("two-renames");
  const error = thrown(() => gate.publishSync(lower, as("bob", { repo, from: from("bob's") })));
  expect(error).toMatchObject({ code: "bad-input", message: expect.stringContaining("job from Job") });
  expect([deliveredBundle(repo, "Job"), gate.readDeliverySync(repo, "job")]).toEqual(["ann's", null]);
});
