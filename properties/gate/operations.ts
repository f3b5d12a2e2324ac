/** What the checker's processes can be told to do. Any of them may act as any actor of the gate. */
import fc from "fast-check";
import { EPOCH_MS, type Binding, type Operations } from "../../fuzz/suite/suite.js";
import { DEFAULT_TTL_SECONDS } from "../../spec/gate/terms.js";
import { formOf, inBothForms, options, YES } from "../public-calls.js";
import { ANON } from "./actors.js";
import { GRACE_MS, UNSOUND, type Operation, type Result } from "./devices.js";

const THREE_DAYS_ON = EPOCH_MS + 3 * 86_400_000;

/** None, or one that outlasts a lease. */
export const graceMs = fc.constantFrom(0, 2 * DEFAULT_TTL_SECONDS * 1000);

/** The public functions, for these actors. A question or a publish may also come from the `nameless`. */
export function publicFor(actors: readonly string[], nameless: readonly string[] = []): Operations {
  const by = (names: readonly string[], fields: Record<string, fc.Arbitrary<unknown>>): Operations[string] => ({
    args: fc.record(
      { actor: fc.constantFrom(...names), ...fields },
      { requiredKeys: ["actor"], noNullPrototype: true },
    ),
  });
  const [branch, reason] = [fc.constant("work/é"), fc.constant("because")];
  const terms = { ttlSeconds: fc.constantFrom(60, 7200), human: YES, branch, reason };
  const question = {
    assignee: fc.constant("Zoë"),
    given: fc.constantFrom("no_assignment_no_liveness", "fresh_liveness_heartbeat"),
  };
  const judging = { ...question, tracked: YES, mode: fc.constantFrom("strict", "advisory") };
  const [asking, at] = [[...actors, ...nameless], fc.constant(THREE_DAYS_ON)];
  return inBothForms({
    claim: by(actors, { ...terms, ifFree: YES }),
    publish: by(asking, { ...judging, whole: YES, checked: YES }),
    heartbeat: by(actors, { throttleSeconds: fc.constantFrom(600, 100_000) }),
    release: by(actors, { force: YES, reason }),
    supersede: by(actors, {
      ...terms,
      force: YES,
      from: fc.constantFrom(...actors.slice(0, 2)),
      graceMs,
    }),
    status: by(actors, { ...question, at }),
    verify: by(asking, { ...judging, at }),
    takeover: by(actors, { ...question, at, graceMs: fc.constant(0) }),
    read: {},
  });
}

export const PUBLIC = publicFor(["ann", "bob"], [ANON]);

export const operations: Operations = { ...PUBLIC, edit: { args: options({ unsound: YES }) } };

export function bind(command: string, { label, args }: Binding<Result>): Operation {
  const { name: op, manner } = formOf(command, args);
  const { force, mode, unsound, ...rest } = args;
  if (op === "edit") return { op, bundle: unsound ? UNSOUND : label };
  return {
    op: force ? (op === "release" ? "forceRelease" : "forceSupersede") : op,
    ...((op === "supersede" || op === "takeover") && !force && { graceMs: GRACE_MS }),
    ...rest,
    ...(typeof mode === "string" && { [mode]: true }),
    ...(rest["actor"] === ANON && { unstable: true }),
    ...manner,
  } as Operation;
}
