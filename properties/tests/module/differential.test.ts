// Holds the simulated `node:fs` against the real one, call by call.
import { fc, test } from "@fast-check/vitest";
import { expect } from "vitest";
import { toData } from "../../../fuzz/module/values.js";
import { scratch } from "../support/index.js";
import { perform } from "./fixtures/script.js";
import { END, FORMS, KNOWN, line, simulated, START } from "./scripts.js";

async function compare(form, lines) {
  expect((await simulated(form, lines)).results).toEqual(toData(await perform(scratch(), form, lines)));
}

const numRuns = Number(process.env.HOLDFAST_DIFFERENTIAL_RUNS ?? 40);

for (const form of FORMS) {
  test.prop([fc.array(line, { minLength: 1, maxLength: 20, size: "max" })], { seed: 16, numRuns })(
    `the ${form} form gives what Node gives, errors included`,
    (middle) => compare(form, [...START, ...middle, ...END]),
  );

  test.each(Object.keys(KNOWN))(`the ${form} form follows this version of Node: %s`, (name) =>
    compare(form, [...START, ...KNOWN[name], ...END]),
  );
}
