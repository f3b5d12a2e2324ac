import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { abandonSync, peekSync, pruneSync, publishSync, takeSync } from "../../../impl/sentinel/index.js";
import { run, scratch, script, start } from "../../tests/support/index.js";

describe.runIf(process.platform === "linux")("a producer's process", () => {
  const BEGIN = (dir) => `import { begin } from "holdfast/sentinel";
    console.log(String((await begin("${dir}", "k", { leaseMs: Infinity })).ticket));`;

  test("a wait ends when its process is killed, and its ticket can still publish", async () => {
    const dir = scratch();
    const { child, spoke } = start(`${BEGIN(dir)} process.stdin.resume();`);
    const ticket = String(await spoke);
    expect(peekSync(dir, "k").inProgress).toBe(true);
    child.kill("SIGKILL");
    // We do not reap the child while this blocks, so it is a zombie.
    expect(takeSync(dir, "k", { waitMs: 60_000 })).toMatchObject({ context: null, inProgress: false });
    expect(pruneSync(dir)).toEqual({ pruned: 0 });
    expect(publishSync(dir, "k", ticket, "passed on").published).toBe(true);
  });

  test.each([
    ["throws has died", "throw new Error();", false],
    ["ends well may have passed its ticket on", "", true],
  ])("a process that %s", (_, ending, inProgress) => {
    const dir = scratch();
    expect(run(process.execPath, script(BEGIN(dir) + ending)).stdout).toMatch(/^\d+\n$/);
    expect(peekSync(dir, "k").inProgress).toBe(inProgress);
  });

  test("one that ends well does not make a removed folder again", () => {
    const dir = join(scratch(), "buffers");
    const removing = `(await import("node:fs")).rmSync("${dir}", { recursive: true });`;
    expect([run(process.execPath, script(BEGIN(dir) + removing)).status, existsSync(dir)]).toEqual([0, false]);
  });

  test("one that ends well does not hide the death of another", async () => {
    const dir = scratch();
    const { child, spoke, exited } = start(`${BEGIN(dir)} process.stdin.resume();`);
    await spoke;
    const { stdout } = run(process.execPath, script(BEGIN(dir)));
    abandonSync(dir, "k", stdout);
    expect(peekSync(dir, "k").inProgress).toBe(true);
    child.kill("SIGKILL");
    await exited;
    expect(peekSync(dir, "k").inProgress).toBe(false);
  });
});
