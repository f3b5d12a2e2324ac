import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { html } from "../../../fuzz/report/html.js";
import { emptyTally } from "../../../fuzz/report/tally.js";
import { holdfastCheck, scratch } from "../../tests/support/index.js";
import { CHROMIUM, DESKTOP, PHONE, scrollsSideways, useBrowser } from "./browser.js";
import { HOSTILE, hostileCatch, SHOWN } from "./hostile.js";

const open = useBrowser();

describe.runIf(CHROMIUM)("holdfast-check --html", () => {
  test("draws every step of a counterexample, beside the JSON", async () => {
    const path = join(scratch(), "report.html");
    const { json } = holdfastCheck(["files", "--variant", "no-folder-sync", "--html", path, "--json"]);
    const { counterexample } = json.suites[0].catches[0];
    const { page, problems } = await open(path, PHONE);
    const texts = await page.locator("svg text").allTextContents();
    expect(texts).toEqual(expect.arrayContaining(["POWER CUT", "Z (afterwards)", String(counterexample.steps)]));
    expect(await page.locator("code").last().innerText()).toBe(counterexample.replay);
    expect([problems, await scrollsSideways(page)]).toEqual([[], false]);
  });

  test("the pages of a variant, a violation and a pass each say what they are, wide and narrow", async () => {
    const cwd = scratch();
    const paths = ["variant", "violation", "pass"].map((name) => join(cwd, `${name}.html`));
    holdfastCheck(["files", "--variant", "no-file-sync", "--html", paths[0]]);
    expect(holdfastCheck(["--replay", paths[0], "--html", paths[1]]).status).toBe(1);
    holdfastCheck(["exec", "--from", scratch(), "--faults", "kill", "--html", paths[2], "--", "mkdir", "d"]);
    for (const width of [DESKTOP, PHONE]) {
      const [variant, violation, pass] = await Promise.all(paths.map(async (path) => (await open(path, width)).page));
      expect(await variant.title()).toBe("holdfast-check: the broken variant no-file-sync was caught");
      expect(await variant.locator(".pass").count()).toBe(0);
      expect(await violation.locator(".culprit").innerText()).toMatch(/renames .* before its data is synced/);
      expect(await violation.locator(".legend").innerText()).toContain("The culprit is yellow");
      expect(await violation.locator(".swipe").first().isVisible()).toBe(width === PHONE);
      expect(await pass.locator("body").innerText()).toMatch(/holdfast-check exec --from[^]*Not covered[^]*power/i);
      for (const page of [variant, violation, pass]) expect(await scrollsSideways(page)).toBe(false);
    }
  });

  test("a suite's text stays text, and inside its picture", async () => {
    const { counterexample } = hostileCatch;
    const invariants = [{ id: HOSTILE, sentence: HOSTILE, witness: HOSTILE, reached: 1 }];
    const suite = {
      ...emptyTally(),
      ...{ conditions: {}, untested: [], findings: [], accept: [], gone: [], toAccept: [] },
      name: HOSTILE,
      sites: null,
      notCovered: [HOSTILE],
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
      html({ verdict: "violation", seed: 1, suites }, () => ({ trace: { HOSTILE }, command: HOSTILE }), HOSTILE),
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
