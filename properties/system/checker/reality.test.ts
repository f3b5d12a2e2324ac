import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BUILT_IN } from "../../suites.js";
import { ROOT, run, scratch } from "../../tests/support/index.js";

const reality = (name, args) => run(process.execPath, [join(ROOT, `dist/properties/reality/${name}.js`), ...args]);

test.each(BUILT_IN)("%s passes in real processes under SIGKILL and SIGSTOP", (name) => {
  const { status, json } = reality("real-processes", [name, "--rounds", "20", "--mix", "0", "--json"]);
  expect(json[name]).toMatchObject({ rounds: 20, violation: null });
  expect(json[name].kills).toBeGreaterThan(0);
  expect(status).toBe(0);
});

test("FILES-6, FILES-11: a write, updates and a shell's appends lose nothing on any mix of back ends", () => {
  const { status, json } = reality("real-processes", ["files", "--rounds", "1", "--mix", "2", "--json"]);
  const { writes, updates, appends, losses } = json["mixed writers"];
  expect({ status, losses }).toEqual({ status: 0, losses: [] });
  expect(Math.min(writes, updates, appends)).toBeGreaterThan(0);
});

test("real processes expose a broken variant", () => {
  const { status, json } = reality("real-processes", ["files", "--variant", "starts-afresh", "--json"]);
  expect({ status, invariant: json.files.violation.invariant }).toEqual({ status: 1, invariant: "FILES-8" });
});

test("the power-cut script says plainly when it cannot run, and mounts nothing", () => {
  const empty = scratch();
  chmodSync(empty, 0o755);
  const script = join(ROOT, "dist/properties/reality/power-cuts.js");
  const { status, stderr } = run(process.execPath, [script, "files"], { env: { PATH: empty } });
  expect(status).toBe(3);
  expect(stderr).toMatch(/it cannot run.*(needs Linux and root|install e2fsprogs)/);
  expect(readFileSync("/proc/mounts", "utf8")).not.toContain(empty);
});
