/** A user's program that calls each public function with its options. The checker runs it in a simulated process. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import type * as Library from "../../../impl/policy/index.js";
import type { Bench } from "../../examples/bench.js";
import { rejectionOf } from "../../examples/rejection.js";

type Policy = typeof Library;
type Name = "status" | "plan" | "assert" | "restore" | "remove" | "harden" | "flags";

const POLICY = {
  owner: "acme",
  variables: { value: "default" },
  surfaces: [{ path: ["seed"], policy: "seed", value: "{{value}}" }],
  flags: { strict: "boolean" },
} as const satisfies Library.Policy;

async function inOneForm(library: Pick<Policy, Name>, bench: Bench, folder: string): Promise<void> {
  const file = `${folder}/f.json`;
  const options = { target: bench.path(file), state: bench.path(`${folder}/state`), variables: { value: "é" } };
  const hasLog = (): boolean =>
    [...bench.disk.snapshot().keys()].some((path) => path.startsWith(`${folder}/state/audit/`));
  const seed = (): unknown => (JSON.parse(bench.text(file) ?? "{}") as { seed?: unknown }).seed;
  assert.equal((await library.status(POLICY, options)).drift.ok, false);
  const unspellable = { ...options, variables: { value: null as never } };
  assert.match(await rejectionOf(() => library.plan(POLICY, unspellable)), /the variable value must be a string/);
  await library.assert(bench.path("policy.json"), options);
  assert.equal(seed(), "é");
  writeFileSync(options.target, '{"seed": "theirs"}');
  assert.equal((await library.plan(POLICY, options)).changed, false);
  assert.equal((await library.plan(POLICY, { ...options, verb: "restore" })).changed, true);
  assert.equal((await library.harden(POLICY, options)).scan_grade, "A");
  assert.equal(seed(), "theirs");
  await library.restore(POLICY, options);
  assert.equal(seed(), "é");
  await library.remove(POLICY, options);
  assert.ok(hasLog());
  await library.remove(POLICY, { ...options, purge: true });
  assert.ok(!hasLog());
  await library.flags(POLICY, { state: options.state, set: { strict: true } });
  assert.match(bench.text(`${folder}/state/config.json`) ?? "", /true/);
}

export async function eachFunction(library: Policy, bench: Bench): Promise<void> {
  writeFileSync(bench.path("policy.json"), JSON.stringify(POLICY));
  const blocking = new Proxy({ ...library }, { get: (all, name: Name) => all[`${name}Sync`] });
  await inOneForm(library, bench, "async");
  await inOneForm(blocking, bench, "blocking");
  const installer = { owner: "acme", targets: [{ file: bench.path("f.json"), surfaces: [] }] };
  assert.equal((await library.plan(installer)).ok, true);
}
