/** One run as root in a user's folders must not shut that user out of them. */
import { chmodSync, chownSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { beginSync, publishSync } from "../../../impl/sentinel/index.js";
import { run, scratch, script } from "../../tests/support/index.js";

const USER = 1234;

describe.runIf(process.getuid?.() === 0)("after root", () => {
  test("the folder's owner can go on with the mailbox, the sentinel and the gate", () => {
    const cwd = scratch({ "dist/index.html": "hello" });
    chownSync(cwd, USER, USER);
    const source = `import * as gate from "holdfast/gate";
      import * as mailbox from "holdfast/mailbox";
      import * as sentinel from "holdfast/sentinel";
      function use(who) {
        const { sha } = mailbox.postSync("home", "job", who);
        sentinel.publishSync("buffers", "key", sentinel.beginSync("buffers", "key").ticket, who);
        const taken = sentinel.takeSync("buffers", "key").context;
        sentinel.invalidateSync("buffers", "old");
        const [actor, repo] = [who, "."];
        console.log([
          mailbox.consumeSync("home", "job", sha).consumed,
          taken === who,
          sentinel.pruneSync("buffers").pruned === 1,
          gate.claimSync("work/site", { actor }).ok,
          gate.releaseSync("work/site", { actor }).ok,
          gate.publishSync("work/" + who, { actor, repo, from: "dist" }).published,
        ].every(Boolean));
      }
      use("root");
      process.setgroups([]);
      process.setgid(${USER});
      process.setuid(${USER});
      use("user");`;
    expect(run(process.execPath, script(source), { cwd })).toMatchObject({ stderr: "", stdout: "true\ntrue\n" });
  });

  test("the owner of a folder that everybody shares gains nothing", () => {
    const dir = scratch();
    chownSync(dir, USER, USER);
    chmodSync(dir, 0o1777);
    publishSync(dir, "k", beginSync(dir, "k").ticket, "root's");
    expect(["k.buffer.json", ".holdfast.k.lock"].map((name) => statSync(join(dir, name)).uid)).toEqual([0, 0]);
  });
});
