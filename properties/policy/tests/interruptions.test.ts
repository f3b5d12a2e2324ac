/** Merges and installs that an editor overtakes, or that die, in ways which the suite's model leaves out. */
import { existsSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Failure } from "../../../spec/syscalls.js";
import { answering, killedAt, replacing } from "../../tests/support/arrange.js";
import { drive, failure, host, ITEM, policyOf, project, THEIRS } from "./support.js";

const POLICY = policyOf(ITEM);
const SAVED = '{"deny": ["saved"]}';

function save(path, text) {
  writeFileSync(`${path}~`, text);
  renameSync(`${path}~`, path);
}

/** Does `act` before each of the first calls that fit. */
const before = (op, pattern, act, times = 1) =>
  replacing(
    op,
    pattern,
    function* (call) {
      act();
      return yield call;
    },
    times,
  );

describe("one file", () => {
  test("two saves around a merge leave a conflict, and both of its changes are reported and logged", () => {
    const site = host(THEIRS);
    const saves = [SAVED, THEIRS];
    const report = drive(before(site.merging(POLICY), "exchange", () => save(site.target, saves.shift()), 2));
    expect(report.conflicts.map((path) => readFileSync(path, "utf8"))).toEqual([SAVED]);
    expect([site.value(), report.actions.length, site.logged().length]).toEqual([{ deny: ["s", "x"] }, 2, 2]);
  });

  test("against an editor that never stops saving, the merge gives up and the last save stays", () => {
    const site = host(THEIRS);
    let saves = 0;
    const contested = before(site.merging(POLICY), "rename → *journal", () => site.write({ saves: ++saves }), Infinity);
    expect(() => drive(contested)).toThrow(failure("busy"));
    expect(site.value()).toEqual({ saves });
  });

  test("a file that becomes a link while we wait is written through", () => {
    const site = host(THEIRS, { "real.json": SAVED });
    drive(before(site.merging(POLICY), "flock", () => (rmSync(site.target), symlinkSync("real.json", site.target))));
    expect(JSON.parse(readFileSync(join(site.folder, "real.json"), "utf8"))).toEqual({ deny: ["saved", "x"] });
  });

  test("without an exchange, a warning says what may be lost", () => {
    const report = drive(answering(host(THEIRS).merging(POLICY), "exchange", new Failure("EINVAL")));
    expect(report).toMatchObject({ changed: true, warnings: [expect.stringContaining("cannot be exchanged")] });
  });

  test("a file that we made, and that a killed removal had emptied, goes with the next", () => {
    const site = host();
    site.assert(POLICY);
    drive(killedAt(site.merging(POLICY, "remove"), "rename /settings.json → *"));
    expect([site.value(), site.plan(POLICY, { verb: "remove" }).changed]).toEqual([{}, true]);
    expect([site.remove(POLICY).changed, existsSync(site.target)]).toEqual([true, false]);
  });
});

describe("an install", () => {
  const TARGETS = ["a.json", "b.json"];
  const twoFiles = () => project({ "a.json": THEIRS, "b.json": THEIRS });
  const nothingFor = (file) => [{ file, surfaces: [] }];
  const denied = (site) => TARGETS.map((name) => site.value(name).deny.join());

  /** It will be whole, and no file shows it yet. */
  function killed() {
    const site = twoFiles();
    drive(killedAt(site.merging(TARGETS), "exchange"));
    return site;
  }

  test("a plan counts a killed one as done, except in a file that has been saved since", () => {
    const site = killed();
    expect(site.plan(TARGETS)).toMatchObject({ changed: false, pending: expect.stringContaining("did not finish") });
    save(site.at("b.json"), SAVED);
    expect(site.plan(TARGETS).targets).toMatchObject([{ changed: false }, { changed: true }]);
  });

  test("a save that it had displaced when it was killed is merged by the next owner", () => {
    const site = twoFiles();
    const overtaken = before(site.merging(TARGETS), "exchange /b.json", () => save(site.at("b.json"), SAVED));
    drive(killedAt(overtaken, "lstat b.json.kept/merged"));
    expect(denied(site)).toEqual(["s,x", "s,x"]);
    site.assert(nothingFor("a.json"), { owner: "beta" });
    expect(denied(site)).toEqual(["s,x", "saved,x"]);
  });

  test("a file that an editor makes unfit on the way is refused, and the others stay changed", () => {
    const site = twoFiles();
    const report = drive(before(site.merging(TARGETS), "exchange /b.json", () => save(site.at("b.json"), "[]")));
    expect(report).toMatchObject({
      ok: false,
      targets: [{ changed: true }, { refused: "not-an-object", pending: null }],
    });
    expect([site.value("a.json"), site.text("b.json")]).toEqual([{ deny: ["s", "x"] }, "[]"]);
  });

  test("a user who may not read one of its ledgers cannot finish it, and leaves it to one who may", () => {
    const site = killed();
    const shutOut = answering(
      site.merging(nothingFor("a.json"), "beta"),
      "open b.json.ledger",
      new Failure("EACCES"),
      Infinity,
    );
    expect(() => drive(shutOut)).toThrow(failure("busy", /as the user who began it/));
    site.assert(nothingFor("a.json"), { owner: "beta" });
    expect(denied(site)).toEqual(["s,x", "s,x"]);
  });
});
