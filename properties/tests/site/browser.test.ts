import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildSite } from "../../../docs/site/build.js";
import { readPages } from "../../../docs/site/committed.js";
import { pagesOf } from "../../../docs/site/pages.js";
import { PROTOCOLS } from "../../../docs/site/protocols.js";
import { html } from "../../../fuzz/report/html.js";
import { emptyTally } from "../../../fuzz/campaign/tally.js";
import { holdfastCheck, ROOT, scratch } from "../support/index.js";
import { CHROMIUM, launch, offlinePage, scrollsSideways } from "./browser.js";
import { HOSTILE, hostileCatch, SHOWN } from "./hostile.js";

const PHONE = 390;

let browser;
beforeAll(async () => void (browser = CHROMIUM && (await launch())));
afterAll(() => browser?.close());

async function open(path, width) {
  const opened = await offlinePage(browser, width);
  await opened.page.goto(pathToFileURL(path).href);
  return opened;
}

describe.runIf(CHROMIUM)("the site", () => {
  const site = mkdtempSync(join(tmpdir(), "holdfast-test-"));
  const specPage = (name) => join(site, `documents/Specification.${name}.html`);
  afterAll(() => rmSync(site, { recursive: true, force: true }));

  // The committed pages, and one more in which every text is hostile. It stands in the index's place.
  beforeAll(async () => {
    const texts = [HOSTILE];
    const spec = {
      ...{ name: "odd", purpose: HOSTILE, files: { [HOSTILE]: HOSTILE }, operations: { "`": HOSTILE } },
      ...{ crashes: texts, assumptions: texts, notPromised: texts, limits: texts, differences: texts },
      invariants: { "ODD-1": { sentence: HOSTILE, check: HOSTILE } },
      tables: [{ title: "Table", columns: texts, rows: [texts] }],
    };
    const odd = pagesOf({ spec, catches: [hostileCatch], lawCatches: [] });
    const pages = new Map([...readPages(join(ROOT, "docs/spec")), ...odd]);
    await buildSite(pages.set("README.md", `${pages.get("README.md")}\n${odd.get("odd.md")}`), site);
  });

  test("every link and picture leads to a file or an anchor that exists", async () => {
    const paths = readdirSync(site, { recursive: true }).filter((path) => path.endsWith(".html"));
    const { page } = await offlinePage(browser);
    const parsed = await page.evaluate(
      (texts) =>
        texts.map((text) => {
          const tree = new globalThis.DOMParser().parseFromString(text, "text/html");
          const values = (name, selector) => [...tree.querySelectorAll(selector)].map((one) => one.getAttribute(name));
          const loads = [...values("src", "[src]"), ...values("href", "link")];
          return { ids: values("id", "[id]"), links: values("href", "a[href]"), loads };
        }),
      paths.map((path) => readFileSync(join(site, path), "utf8")),
    );
    const pages = new Map(paths.map((path, index) => [join(site, path), parsed[index]]));
    const broken = [...pages].flatMap(([path, { links, loads }]) =>
      [...links, ...loads].flatMap((link) => {
        const url = new URL(link, pathToFileURL(path));
        if (url.protocol !== "file:") return loads.includes(link) ? [`${path} loads ${link}`] : [];
        const target = fileURLToPath(url);
        const anchor = decodeURIComponent(url.hash.slice(1));
        const found = existsSync(target) && (anchor === "" || pages.get(target)?.ids.includes(anchor) !== false);
        return found && !target.endsWith(".md") ? [] : [`${path} links to ${link}`];
      }),
    );
    expect(broken).toEqual([]);
    expect(pages.get(specPage("mailbox")).links).toContain("#mailbox-1");
  });

  test.each(PROTOCOLS)("the page of %s shows its pictures offline, and fits a phone", async (name) => {
    const { page, problems } = await open(specPage(name), PHONE);
    const drawn = await page.locator("img").evaluateAll((all) => all.map((one) => one.naturalWidth > 0));
    const pictures = [...readPages(join(ROOT, "docs/spec", name))];
    expect(drawn).toEqual(pictures.map(() => true));
    expect([problems, await scrollsSideways(page)]).toEqual([[], false]);
  });

  test("a specification's text stays text", async () => {
    const { page, problems } = await open(join(site, "documents/Specification.html"));
    const content = page.locator(".tsd-typography");
    expect(await content.locator("script, [onerror]").count()).toBe(0);
    const cells = await content.locator("#files-on-disk + table td").allTextContents();
    expect(cells).toEqual([HOSTILE, HOSTILE].map(() => expect.stringContaining(`${SHOWN} a|b &`)));
    expect(await content.locator("img").evaluateAll((all) => all.map((one) => one.naturalWidth > 0))).toEqual([true]);
    expect(problems).toEqual([]);
  });
});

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
