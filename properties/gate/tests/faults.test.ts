/** What callers see when a call fails, or another program acts, at an awkward moment. */
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { stagingIn } from "../../../impl/gate/layout.js";
import * as operations from "../../../impl/gate/operations.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { DELIVERY_LIMIT_BYTES } from "../../../spec/gate/terms.js";
import { amending, answering, exit, failing, replacing } from "../../tests/support/arrange.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { ago, as, bundle, clock, deliveredBundle, line, NOW, record, RECORD, repository } from "./support.js";
import { stepper, STREAM, thrown, withoutExchange, world } from "./support.js";

const COMMIT = "rename → *delivery/job";
const failure = (op) => thrown(() => driveSync(op));
const status = (folder) => operations.status(folder, as("cy")).op;

/** Another program does `act` just before the first call that fits. */
const meanwhile = (op, pattern, act) =>
  replacing(op, pattern, function* (call) {
    act();
    return yield call;
  });

/** "first" is delivered, and "second" is ready. */
function delivered() {
  const made = world({ "other/trust.bundle": bundle("other") });
  const { root, folder, repo, write } = made;
  gate.publishSync(folder, as("ann", { repo }));
  write("job/trust.bundle", bundle("second"));
  const request = (name = "job", more = {}) => operations.publish(join(root, name), as("ann", { repo, ...more }));
  return { ...made, request, contents: () => Object.values(filesIn(repo)).filter(Boolean).sort() };
}

test("a record that may not be opened is an error, and not a free subject", () => {
  const { op } = operations.claim(world({ [RECORD]: record("bob") }).folder, as("ann"));
  expect(failure(failing(op, `open ${RECORD}`, "EACCES")).code).toBe("io");
});

test("GATE-8: a status tells of one moment, though the hold changes hands during it", () => {
  clock();
  const { folder, write } = world({ [RECORD]: record("ann"), [STREAM]: line("claim", "bob", ago(1)) });
  const op = meanwhile(status(folder), `open ${STREAM}`, () => write(RECORD, record("bob")));
  expect(driveSync(op)).toMatchObject({ effective_state: "held", holder: { actor: "bob" } });
});

test("GATE-8: a heartbeat outlasts writes that take nothing, and is unconfirmed if none ever does", () => {
  const { folder } = world({ [RECORD]: record("ann") });
  const beat = (times) => answering(operations.heartbeat(folder, as("ann")).op, `write ${STREAM}`, 0, times);
  expect(failure(beat(Infinity)).code).toBe("unconfirmed");
  expect(driveSync(beat(2)).ok).toBe(true);
  expect(driveSync(status(folder)).reason).toBe("fresh_liveness_heartbeat");
});

test.each([
  ["died in mid-line", '{"type":"hea'],
  ["appended a whole line", line("claim", "bob", ago(1))],
])("GATE-8: an event has one line of its own, though a rival %s just before it", (_, text) => {
  clock();
  const { root, folder, read } = world({ [RECORD]: record("ann") });
  const rival = () => fs.appendFileSync(join(root, STREAM), text);
  driveSync(meanwhile(operations.heartbeat(folder, as("ann")).op, `write ${STREAM}`, rival));
  expect(
    read(STREAM)
      .split(/(?<=\n)/)
      .filter((one) => one === line("heartbeat", "ann", NOW)),
  ).toHaveLength(1);
});

test("a stream that is cut short during a read gives what is left", () => {
  clock();
  const { folder } = world({ [STREAM]: line("claim", "bob", ago(1)) });
  expect(driveSync(amending(status(folder), `fstat ${STREAM}`, { size: 9999 })).holder.actor).toBe("bob");
});

test("where names are as on Windows, a reserved one is refused, and no record gets one", () => {
  const { root } = world();
  const claim = (name) => answering(operations.claim(join(root, name), as("ann")).op, "can anyName", false, Infinity);
  expect(failure(claim("con")).code).toBe("bad-input");
  expect(driveSync(claim("con!")).ok).toBe(true);
  expect(fs.existsSync(join(root, "assignment/con.json"))).toBe(false);
  expect(gate.claimSync(join(root, "con"), as("bob")).ok).toBe(true);
});

test("a delivery on another filesystem is unsupported, and stays as it is", () => {
  const { request, contents } = delivered();
  for (const op of [
    failing(request("other").op, "rename → *delivery/other", "EXDEV"),
    failing(request().op, "exchange", "EXDEV"),
    failing(withoutExchange(request()), "rename delivery/job → *", "EXDEV"),
  ]) {
    expect(failure(op).code).toBe("unsupported");
  }
  expect(contents()).toEqual([bundle("first")]);
});

test("GATE-4: a first delivery replaces one that another root has just made", () => {
  const { folder, repo } = world();
  const rival = () => gate.publishSync(world({ "job/trust.checkpoint.json": "theirs" }).folder, as("bob", { repo }));
  driveSync(meanwhile(operations.publish(folder, as("ann", { repo })).op, COMMIT, rival));
  expect(filesIn(repo)).toEqual({ "delivery/job/trust.bundle": bundle("first") });
});

test.each(["open", "flock"])("GATE-10: a publish goes on if a rival removes its new folder before its %s", (name) => {
  const { repo, request } = delivered();
  const rival = () => driveSync(request("other").op);
  driveSync(meanwhile(request().op, `${name} ${stagingIn(repo)}/*`, rival));
  expect([deliveredBundle(repo), deliveredBundle(repo, "other")]).toEqual([bundle("second"), bundle("other")]);
});

test("GATE-12: if the second of two renames fails, the old delivery is back at once", () => {
  const { repo, request } = delivered();
  expect(failure(failing(withoutExchange(request()), COMMIT))).toMatchObject({ code: "io", applied: "no" });
  expect(filesIn(join(repo, "delivery"))).toEqual({ "job/trust.bundle": bundle("first") });
});

test("GATE-12: what a live publisher has set aside is left to it", () => {
  const { repo, request, contents } = delivered();
  const publisher = stepper(withoutExchange(request()));
  publisher.until(({ name, to }) => name === "rename" && to.endsWith("delivery/job"));
  driveSync(request("other").op);
  expect(publisher.finish().guard).toBe("two-renames");
  expect([deliveredBundle(repo), contents()]).toEqual([bundle("second"), [bundle("other"), bundle("second")]]);
});

test("GATE-12: a publish replaces a delivery that was set aside after its own clean-up", () => {
  const { request, contents } = delivered();
  const [late, dying] = [stepper(withoutExchange(request())), stepper(withoutExchange(request()))];
  late.until(({ name }) => name === "write");
  dying.until(({ name, to }) => name === "rename" && to.endsWith("delivery/job"));
  dying.kill();
  expect(late.finish().published).toBe(true);
  expect(contents()).toContain(bundle("second"));
  expect(contents()).not.toContain(bundle("first"));
});

test("a link that cannot be made is unsupported, and a file that grows is copied to its end", () => {
  const { repo, request } = delivered();
  const from = scratch({ page: "longer than it was" });
  fs.symlinkSync("page", join(from, "link"));
  expect(failure(failing(request("job", { from }).op, "symlink", "EPERM")).code).toBe("unsupported");
  driveSync(amending(request("job", { from }).op, `fstat ${from}/page`, { size: 1 }));
  expect(filesIn(repo)).toEqual({ "delivery/job/page": "longer than it was" });
});

test("GATE-4: a reader reports an error only about the delivery that still stands, and refuses one past its limit", () => {
  const { repo, request } = delivered();
  const reading = () => operations.readDelivery(repo, "job").op;
  expect(failure(failing(reading(), "read")).code).toBe("io");
  expect(failure(amending(reading(), "lstat trust.bundle", { size: DELIVERY_LIMIT_BYTES + 1 })).code).toBe("too-large");
  const overtaken = meanwhile(failing(reading(), "read"), "fstat trust.bundle", () => driveSync(request().op));
  expect(String(driveSync(overtaken)["trust.bundle"])).toBe(bundle("second"));
});

test("without git a repository root must be given, and a git that fails is an error", () => {
  const { repo, commit } = repository();
  const { folder } = world({ "job/trust.bundle": JSON.stringify({ claims: [], commit_sha: commit("one") }) });
  expect(failure(failing(operations.publish(folder, as("ann")).op, "run", "ENOENT")).code).toBe("unsupported");
  gate.publishSync(folder, as("ann", { repo }));
  commit("two");
  for (const command of ["cat-file", "merge-base"]) {
    expect(failure(answering(operations.findDelivery(repo, "HEAD").op, `run ${command} *`, exit(128))).code).toBe("io");
  }
});
