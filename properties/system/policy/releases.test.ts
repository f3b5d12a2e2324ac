/** What the earlier releases stored opens whole. */
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ACME, entry, hooks, host, policyOf, said, STOP } from "../../policy/tests/support.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { firstRelease, secondRelease } from "../../tests/support/release.js";

const load = (release, path) => import(join(release(), "dist/impl", path));
const BEFORE = '{"env": {"ACME_HOME": 1.0}, "hooks": {}}';
const WITH_ENTRY = policyOf(...ACME.surfaces, entry(["servers", { name: "a" }], { k: 1 }));

test.each([
  ["first", 1, firstRelease, ACME],
  ["second", 1, secondRelease, ACME],
  ["second", 2, secondRelease, WITH_ENTRY],
])(
  "what the %s release installed, with a ledger of version %i, is upgraded and removed",
  async (_, version, release, policy) => {
    const site = host(BEFORE);
    const ledger = () => JSON.parse(fs.readFileSync(join(site.folder, ".holdfast.settings.json.ledger"), "utf8"));
    (await load(release, "policy/index.js")).assertSync(policy, { target: site.target, state: site.state });
    expect([ledger().version, said(site.assert(policy))]).toEqual([version, []]);
    site.assert(policyOf(hooks(STOP)));
    expect([ledger().version, site.value().env]).toEqual([2, { ACME_HOME: 1 }]);
    site.remove(policy);
    expect(site.text()).toBe(BEFORE);
  },
  600_000,
);

test("what the first release leaves when it is killed at any step opens whole", async () => {
  const [{ merge }, { rulesOf, loadPolicy }, { driveSync }] = await Promise.all(
    ["policy/merge.js", "policy/rules.js", "io/sync-driver.js"].map((path) => load(firstRelease, path)),
  );
  const site = host(BEFORE);
  const states = new Map();
  function* noting(op) {
    for (let step = op.next(); !step.done; step = op.next(yield step.value))
      states.set(JSON.stringify(filesIn(site.folder)), filesIn(site.folder));
  }
  const { target, state } = site;
  driveSync(
    noting(merge({ ...driveSync(rulesOf(driveSync(loadPolicy(ACME)), state)), verb: "assert", target, state })),
    { durability: "process" },
  );
  expect(states.size).toBeGreaterThan(12);
  for (const files of states.values()) {
    fs.rmSync(site.folder, { recursive: true });
    fs.cpSync(scratch(files), site.folder, { recursive: true });
    site.assert();
    expect(site.logged()).toHaveLength(5);
    site.remove();
    expect(site.text()).toBe(BEFORE);
  }
});
