import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { html } from "../../../fuzz/report/html.js";
import { emptyTally } from "../../../fuzz/campaign/tally.js";
import { holdfastCheck, scratch } from "../support/index.js";
import { CHROMIUM, PHONE, scrollsSideways, useBrowser } from "./browser.js";
import { HOSTILE, hostileCatch, SHOWN } from "./hostile.js";

const open = useBrowser();

describe.runIf(CHROMIUM)("holdfast-check --html", () => {
  test("draws every step of a counterexample, beside the JSON", async () => {
    const path = join(scratch(), "report.html");
    const { json } = holdfastCheck(["files", "--variant", "no-folder-sync", "--html", path, "--json"]);
    const { counterexample } = json.suites[0].catches[0];
    const { page, problems } = await open(path, PHONE);
    await page.getByText("no-folder-sync", { exact: true }).click();
    const texts = await page.locator("svg text").allTextContents();
    expect(texts).toEqual(expect.arrayContaining(["POWER CUT", "Z (afterwards)", String(counterexample.steps)]));
    expect(await page.locator("code").innerText()).toBe(counterexample.replay);
    expect([problems, await scrollsSideways(page)]).toEqual([[], false]);
  });

  test("a suite's text stays text, and inside its picture", async () => {
    const { counterexample } = hostileCatch;
    const invariants = [{ id: HOSTILE, sentence: HOSTILE, witness: HOSTILE, reached: 0 }];
    const suite = {
      ...emptyTally(),
      name: HOSTILE,
      verdict: "violation",
      violated: null,
      invariants,
      doubts: [HOSTILE],
    };
    const catches = [hostileCatch, { ...hostileCatch, counterexample: null }];
    const suites = [
      { ...suite, counterexample },
      { ...suite, catches },
    ];
    const path = join(scratch(), "report.html");
    writeFileSync(
      path,
      html({ verdict: "violation", seed: 1, suites }, () => HOSTILE, HOSTILE),
    );

    const { page } = await open(path);
    expect(await page.locator("script, img").count()).toBe(0);
    expect(await page.locator("h2").first().innerText()).toContain(`${SHOWN} a|b & \\u001b[31m`);
    const overhang = await page
      .locator("svg")
      .first()
      .evaluate((svg) => svg.getBBox().width - svg.width.baseVal.value);
    expect(overhang).toBeLessThanOrEqual(0);
  });
});
