/** The operations that made a start are not in a run's history, so blame must read them from the model's state. */
import { expect, test } from "vitest";
import { model } from "../../../model/sentinel.js";
import suite from "../suite.js";

const SEALED = { open: [], draft: null, buffer: { work: "s", taken: false }, exists: true };
const after = (...operations) => operations.reduce((state, one) => model.step(state, one)[0].next, SEALED);
const [begin, publish, store, seal] = ["begin", "publish", "store", "seal"].map((op) => ({ op, work: "a" }));
const [take, invalidate] = [{ op: "take" }, { op: "invalidate" }];

function blame(result, states, history = []) {
  const expected = states.flatMap((state) => model.step(state, take).map((outcome) => outcome.result));
  return suite.blame({ operation: take, result, expected, states, history, faults: [] });
}

test.each([
  ["SENTINEL-4", "the start's buffer, withdrawn", "s", [invalidate]],
  ["SENTINEL-4", "a published buffer, withdrawn", "a", [begin, publish, store, seal, invalidate]],
  ["SENTINEL-5", "a buffer that was taken", "s", [take]],
  ["SENTINEL-1", "a draft after an invalidation", "a", [invalidate, begin, publish, store]],
])("%s is violated by serving %s", (invariant, _, served, operations) => {
  expect(blame({ served }, [after(...operations)])).toBe(invariant);
});

test("files that a killed invalidation removed before its commit violate SENTINEL-4, and no promise to a waiter", () => {
  const states = [after(take, begin), after(take, begin, invalidate)];
  const miss = { served: null, reason: "absent", inProgress: true };
  expect(blame(miss, states, [{ operation: invalidate }])).toBe("SENTINEL-4");
  expect(blame({ ...miss, reason: "not-newer", inProgress: false }, [after(take, begin)])).toBe("SENTINEL-7");
});

test("to serve what the repair of a damaged ledger has withdrawn violates SENTINEL-4", () => {
  expect(blame({ served: "s" }, [{ ...after(begin), buffer: null, damaged: true }])).toBe("SENTINEL-4");
});
