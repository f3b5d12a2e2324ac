import fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { publish } from "../../../impl/gate/operations.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { Failure } from "../../../spec/syscalls.js";
import { pretend, tamper } from "../../tamper.js";
import { filesIn, run, scratch } from "../../tests/support/index.js";
import { caseless } from "./mounts.js";
import { as, bundle, repository, stepper, thrown, world } from "./support.js";

const withoutExchange = ({ op }) =>
  tamper(op, ({ name }) => (name === "exchange" ? pretend(new Failure("EINVAL")) : undefined));
const read = (repo, subject = "job") => String(gate.readDeliverySync(repo, subject)?.["trust.bundle"]);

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
    const found = read(repo);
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
  expect(read(merged)).toBe(bundle("first"));
  fs.rmSync(join(merged, "delivery/job"), { recursive: true });
  expect([publishing().published, publishing().published, read(merged)]).toEqual([true, true, bundle("second")]);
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
  expect([read(repo, "Job"), gate.readDeliverySync(repo, "job")]).toEqual(["ann's", null]);
});

test("where letter case counts, subjects that differ only in it have a delivery each", () => {
  const { root, repo } = world({ "Job/trust.bundle": bundle("upper") });
  for (const name of ["job", "Job", "job"]) gate.publishSync(join(root, name), as("ann", { repo }));
  expect([read(repo, "job"), read(repo, "Job")]).toEqual([bundle("first"), bundle("upper")]);
});
