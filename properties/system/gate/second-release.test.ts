import { expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { built } from "../../gate/tests/releases.js";
import { as, world } from "../../gate/tests/support.js";
import { secondRelease } from "../../tests/support/release.js";

const old = built(secondRelease(), "gate/index");

test.each([
  { FLOW_AGENTS_ACTOR: "ann" },
  { CLAUDE_CODE_SESSION_ID: "s".repeat(70) },
  { CODEX_SESSION_ID: "t-9", CODEX_THREAD_ID: "t-9" },
  { JENKINS_URL: "u", BUILD_TAG: "jenkins-app-fix%2Flogin-7" },
])("a hold and a fence that the second release stored for %j are still that actor's", (env) => {
  const { folder, repo } = world();
  const options = as(undefined, { env, repo });
  old.claimSync(folder, options);
  expect(gate.publishSync(folder, options).reason).toBe("self_is_holder");
  old.releaseSync(folder, as("bob", { force: true, reason: "why" }));
  expect(() => gate.publishSync(folder, options)).toThrow(gate.NotFreshHolderError);
});
