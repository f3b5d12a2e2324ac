import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../tests/module/support.js";
import { holdfastCheck, ROOT, run, scratch } from "../../tests/support/index.js";

/** A suite whose write is sound if it syncs the folder. */
const suite = (syncs, name = "flag") => `
  import { defineSuite, syncFolder, sys } from "holdfast/check";
  export default defineSuite({
    spec: { name: "${name}", invariants: { KEPT: { sentence: "A flag that was set stays set." } } },
    model: { step: (set, op) => [op === "set" ? { next: true, result: true, durable: true } : { next: set, result: set }] },
    starts: { unset: { state: false } },
    commands: ["set"], closing: ["get"], runs: 5, faults: ["kill", "power-cut"],
    bind: (command) => command, blame: () => "KEPT", progress: "KEPT",
    *perform(op, root) {
      if (op === "get") return (yield* sys.lstat(root + "/flag", "ENOENT")) !== "ENOENT";
      yield* sys.mkdir(root + "/flag", 0o755, "EEXIST");
      ${syncs ? "yield* syncFolder(root);" : ""}
      return true;
    },
  });`;

const checkout = (syncs) => project({ "checks/flag.js": suite(syncs), "checks/other.js": suite(true, "other") });

test("a trace replays the code of the checkout that it is run in, and one that no longer fits is no pass", () => {
  const [broken, twin, fixed] = [false, false, true].map(checkout);
  holdfastCheck(["checks/flag.js"], { cwd: broken });
  const path = join(broken, "holdfast-traces", fs.readdirSync(join(broken, "holdfast-traces"))[0]);
  const trace = fs.readFileSync(path, "utf8");
  expect(trace).not.toContain(broken);
  expect(holdfastCheck(["--replay", path], { cwd: twin }).status).toBe(1);

  // The first release saved the suite's absolute path.
  const old = join(broken, "old.json");
  fs.writeFileSync(old, JSON.stringify({ ...JSON.parse(trace), suite: join(broken, "checks/flag.js") }));
  for (const one of [path, old]) {
    const { status, stderr } = holdfastCheck(["--replay", one], { cwd: fixed });
    expect([status, stderr]).toEqual([2, expect.stringContaining("no longer fits")]);
    expect(stderr).not.toContain("no violation");
  }
  expect(holdfastCheck(["--replay", path]).stderr).toContain("checks/flag.js is not here");
});

test("under GitHub Actions the culprit's line is annotated, and the summary has the trace", () => {
  const cwd = checkout(false);
  const env = { GITHUB_ACTIONS: "true", GITHUB_STEP_SUMMARY: join(cwd, "summary.md") };
  const { json, stderr } = holdfastCheck(["checks/flag.js", "--json"], { cwd, env });
  expect(json.suites[0].counterexample.culprit).toMatchObject({ step: 1, source: "checks/flag.js:11" });
  expect(stderr).toMatch(
    /^::error file=checks\/flag\.js,line=11,title=flag%3A KEPT is violated::.*%0ACulprit: step 1/m,
  );
  expect(fs.readFileSync(env.GITHUB_STEP_SUMMARY, "utf8")).toMatch(/flag: violation[^]*POWER CUT[^]*Not covered/);
});

test("a pass takes a line a suite, and every form says what it left out", () => {
  const cwd = checkout(true);
  const suites = ["checks/flag.js", "checks/other.js"];
  const { stdout } = holdfastCheck([...suites, "--junit", "out.xml", "--html", "out.html"], { cwd });
  expect(stdout).toMatch(/^flag: pass \(.*\)\nother: pass \(.*\)\nNot covered: [^]*\npass: \d+ runs.*\n$/);
  const verbose = holdfastCheck([...suites, "--verbose"], { cwd }).stdout;
  expect(verbose).toContain("A flag that was set stays set.");
  const [xml, html] = ["out.xml", "out.html"].map((name) => fs.readFileSync(join(cwd, name), "utf8"));
  for (const text of [stdout, verbose, xml, html, holdfastCheck([...suites, "--json"], { cwd }).stdout]) {
    for (const part of [
      "--exhaustive",
      "not injected: error",
      "more than 4 actors",
      "weakest",
      "holdfast-check checks/flag.js",
    ]) {
      expect(text.replace(/\s+/g, " ")).toContain(part);
    }
  }
});

test("a lock that lets in a second holder is blamed on exclusion", () => {
  const copy = scratch();
  for (const name of ["dist", "package.json"]) fs.cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  fs.symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const libc = join(copy, "dist/impl/sys/addon.js");
  fs.writeFileSync(libc, fs.readFileSync(libc, "utf8").replace("try: 2 | 4", "try: 1 | 4"));
  const { json } = run(process.execPath, ["dist/properties/main.js", "files", "--json", "--workers", "1"], {
    cwd: copy,
  });
  expect(json.suites[0].violated).toBe("FILES-4");
});
