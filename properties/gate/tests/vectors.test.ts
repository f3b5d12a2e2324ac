import { join } from "node:path";
import { expect, test } from "vitest";
import { checkBundle, resolveActor, statusSync, takeoverSync, verifySync } from "../../../impl/gate/index.js";
import { scratch } from "../../tests/support/index.js";
import { thrown } from "./support.js";
import vectors from "./vectors.json" with { type: "json" };

const cases = (kind) => vectors.cases.filter((one) => one.kind === kind);

test.each(cases("hold"))("$id: $name", ({ files, subject, actor, stable, env, host, now, expect: expected }) => {
  const folder = join(scratch(files), subject);
  const options = env ? { env, host, now } : { env: {}, actor, now };
  expect(resolveActor(options)).toMatchObject(stable ? { key: actor, stable } : { stable });
  if (expected.error) {
    for (const ask of [statusSync, verifySync, takeoverSync])
      expect(thrown(() => ask(folder, options)).code).toBe(expected.error);
    return;
  }
  const verdict = verifySync(folder, options);
  const advice = takeoverSync(folder, options);
  expect({
    ...statusSync(folder, options),
    verify_hold_ok: verdict.ok,
    verify_hold_state: verdict.effective_state,
    verify_hold_holder_actor: verdict.holder?.actor ?? null,
    takeover_action: advice.action,
    takeover_ok: advice.ok,
    resume_branch: advice.resume_branch ?? null,
    grace_seconds: advice.grace_seconds ?? null,
  }).toEqual(expected);
});

test.each(cases("shape"))("$id: $name", ({ bundle, manifest, derived, expect: expected }) => {
  const issues = checkBundle(bundle, { manifest, derived }).map(({ type }) => type);
  expect({ ok: issues.length === 0, issues }).toEqual(expected);
});
