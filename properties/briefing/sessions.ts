/** Holds the whole hook to the model, in generated situations. */
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { settingsOf, start, type Situation, type Start } from "../../model/briefing.js";
import type { Implementation, Law } from "./implementation.js";
import { situations } from "./situations.js";
import { onStage, REQUESTS } from "./stage.js";

interface Promised {
  /** The parts of a start that the invariant is about. */
  readonly parts: readonly (keyof Start)[];
  /** Whether a situation puts it to the test. */
  witness(situation: Situation, expected: Start): boolean;
  readonly inputs?: fc.Arbitrary<Situation>;
  readonly runs?: number;
  wrap?(implementation: Implementation): Implementation;
}

function agreement({ parts, witness, inputs = situations, runs = 100, wrap = (it) => it }: Promised): Law {
  const partsOf = (whole: Start): object => Object.fromEntries(parts.map((part) => [part, whole[part]]));
  return (implementation, seed = 1) =>
    onStage(async (play) => {
      let [reached, told] = [0, ""];
      const property = fc.asyncProperty(inputs, async (situation) => {
        const expected = start(situation);
        const [allowed, actual] = [partsOf(expected), partsOf(await play(wrap(implementation), situation))];
        if (witness(situation, expected)) reached++;
        if (isDeepStrictEqual(actual, allowed)) return true;
        told = `sessionStart in ${JSON.stringify(situation)}\n  gives ${JSON.stringify(actual)}\n  where the model has ${JSON.stringify(allowed)}`;
        return false;
      });
      const { numRuns, failed, errorInstance } = await fc.check(property, { seed, numRuns: runs });
      return { runs: numRuns, reached, counterexample: failed ? told || String(errorInstance) : null };
    });
}

/** As in a test that fakes the timers: one that is set during the call never fires. */
const withFakeTimers = (it: Implementation): Implementation => ({
  ...it,
  async sessionStart(...args) {
    const real = globalThis.setTimeout;
    Object.assign(globalThis, { setTimeout: () => real(() => undefined, 0) });
    try {
      return await it.sessionStart(...args);
    } finally {
      globalThis.setTimeout = real;
    }
  },
});

/** What keeps a request from being made is then a link, to where it could be written. */
const withLink = (it: Implementation): Implementation => ({
  ...it,
  sessionStart(input, options) {
    const state = String(options?.env?.["HINDSIGHT_STATE_DIR"]);
    rmSync(state);
    mkdirSync(`${state}/behind`, { recursive: true });
    symlinkSync(`${state}/behind/${REQUESTS}`, `${state}/${REQUESTS}`);
    return it.sessionStart(input, options);
  },
});

export const sessionLaws = {
  "BRIEFING-8": agreement({
    parts: ["asks"],
    witness: ({ folder }, { asks }) => folder?.repository !== folder?.name && asks?.includes("shop") === true,
  }),
  "BRIEFING-9": agreement({
    parts: ["shows"],
    witness: (situation, { shows }) =>
      shows === "summary with its age" &&
      typeof situation.answer === "object" &&
      Number(situation.answer.ageMinutes) >= 180 * Number(settingsOf(situation).memoryOrientationCadenceHours),
  }),
  "BRIEFING-10": agreement({
    parts: ["requests", "claimsRequest"],
    witness: ({ canRequest }, { shows }) => shows === "cold notice" && !canRequest,
  }),
  "BRIEFING-11": agreement({
    parts: ["shows"],
    witness: (_, { asks }) => asks !== null,
    inputs: fc.noShrink(situations.map((situation) => ({ ...situation, answer: "late" }))),
    runs: 20,
    wrap: withFakeTimers,
  }),
  "BRIEFING-12": agreement({
    parts: ["requests", "claimsRequest"],
    witness: (_, { shows }) => shows === "cold notice",
    inputs: fc.noShrink(situations.map((situation) => ({ ...situation, answer: "missing", canRequest: false }))),
    runs: 20,
    wrap: withLink,
  }),
};
