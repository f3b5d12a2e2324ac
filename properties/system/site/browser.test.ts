import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildSite } from "../../../docs/site/build.js";
import { readPages } from "../../../docs/site/committed.js";
import { evidencePagesOf, promisePagesOf } from "../../../docs/site/pages.js";
import { PROTOCOLS } from "../../../docs/site/protocols.js";
import { searcherOf } from "../../../docs/site/search/engine.js";
import { GROUPS } from "../../../docs/site/stage.js";
import { ROOT } from "../../tests/support/index.js";
import { CHROMIUM, DESKTOP, PHONE, scrollsSideways, useBrowser } from "./browser.js";
import { HOSTILE, hostileCatch, SHOWN } from "./hostile.js";

const open = useBrowser();

describe.runIf(CHROMIUM)("the site", () => {
  const site = mkdtempSync(join(tmpdir(), "holdfast-test-"));
  const specPage = (name, part = "") => join(site, `documents/The_${name}_specification${part && `.${part}`}.html`);
  const readIndex = () => runInNewContext(readFileSync(join(site, "assets/search-index.js"), "utf8"));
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
    const evidence = evidencePagesOf({ spec, catches: [hostileCatch], lawCatches: [] });
    const odd = [...promisePagesOf({ spec }, { keepers: [], laws: [] }, evidence), ...evidence];
    const text = odd
      .flatMap(([path, page]) => (path.endsWith(".md") ? page : []))
      .join("")
      .replace(/\]\([./\w-]+\.md[#\w-]*\)/g, "](files.md)")
      .replace("](odd-1-", "](odd/odd-1-");
    const pages = new Map([...readPages(join(ROOT, "docs/spec")), ...odd.filter(([path]) => path.endsWith(".svg"))]);
    await buildSite(pages.set("README.md", `${pages.get("README.md")}\n${text}`), site);
  });

  test("every link and picture leads to a file or an anchor that exists", async () => {
    const paths = readdirSync(site, { recursive: true }).filter((path) => path.endsWith(".html"));
    const { page } = await open(join(site, "index.html"));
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
    // The search leads from the first page to each of its entries.
    pages.get(join(site, "index.html")).links.push(...readIndex().entries.map(({ url }) => url));
    const broken = [...pages].flatMap(([path, { links, loads }]) =>
      [...links, ...loads].flatMap((link) => {
        const url = new URL(link, pathToFileURL(path));
        if (url.protocol !== "file:") return loads.includes(link) ? [`${path} loads ${link}`] : [];
        const target = fileURLToPath(url);
        const anchor = decodeURIComponent(url.hash.slice(1));
        const found = existsSync(target) && (anchor === "" || pages.get(target)?.ids.includes(anchor) !== false);
        return found && !/\.(md|ts)$/.test(target) ? [] : [`${path} links to ${link}`];
      }),
    );
    expect(broken).toEqual([]);
    expect(pages.get(specPage("mailbox", "Evidence")).links).toContain("The_mailbox_specification.html#mailbox-1");
  });

  test.each(PROTOCOLS)("the pages of %s show their pictures offline, and fit a phone", async (name) => {
    const drawn = [];
    for (const part of ["", "Laws_and_code", "The_model", "Evidence"]) {
      const { page, problems } = await open(specPage(name, part), PHONE);
      drawn.push(...(await page.locator("img").evaluateAll((all) => all.map((one) => one.naturalWidth > 0))));
      expect([part, problems, await scrollsSideways(page)]).toEqual([part, [], false]);
    }
    const pictures = [...readPages(join(ROOT, "docs/spec", name)).keys()].filter((path) => path.endsWith(".svg"));
    expect(drawn).toEqual(pictures.map(() => true));
  });

  test("a link to the code that keeps an invariant opens its line", async () => {
    const { page } = await open(specPage("sentinel"), PHONE);
    await page.locator(".tsd-typography a", { hasText: "takeHeld" }).first().click();
    expect(await page.locator(":target").innerText()).toContain("// SENTINEL-5");
    expect([await page.title(), await scrollsSideways(page)]).toEqual(["impl/sentinel/take.ts", false]);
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

  test.each(["gate", "sentinel"])(
    "on a phone, the pictures of %s keep their size and say that they go on",
    async (name) => {
      const { page } = await open(specPage(name, "Evidence"), PHONE);
      await page.locator(".swipe-hint").first().waitFor();
      const pictures = await page.locator(".tsd-typography > p > img").evaluateAll((all) =>
        all.map(({ width, naturalWidth, parentElement: { clientWidth, previousElementSibling } }) => ({
          shrunk: width < naturalWidth,
          unhinted: width > clientWidth + 4 && !previousElementSibling.matches(".swipe-hint"),
        })),
      );
      expect(pictures.length).toBeGreaterThan(5);
      expect(pictures).toEqual(pictures.map(() => ({ shrunk: false, unhinted: false })));
    },
  );

  test("on a phone, a state diagram opens on a state, below a hint that nothing covers", async () => {
    const { page } = await open(specPage("gate", "The_model"), PHONE);
    await page.locator(".swipe-hint + p > img").waitFor();
    const seen = await page.locator(".swipe-hint + p").evaluate((frame) => ({
      middle: (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth,
      half: frame.clientWidth / 2 / frame.scrollWidth,
    }));
    const gaps = await page
      .locator(".swipe-hint")
      .evaluateAll((all) =>
        all.map((hint) => hint.nextElementSibling.getBoundingClientRect().top - hint.getBoundingClientRect().bottom),
      );
    expect(Math.min(...gaps)).toBeGreaterThanOrEqual(0);

    await page.goto(await page.locator(".swipe-hint + p > img").evaluate((picture) => picture.src));
    const [left, right] = await page.locator("#node1").evaluate((state) => {
      const [box, whole] = [state, state.ownerSVGElement].map((one) => one.getBoundingClientRect());
      return [box.left / whole.width, box.right / whole.width];
    });
    expect(right, "this state would be in view without help").toBeGreaterThan(2 * seen.half);
    expect([left >= seen.middle - seen.half, right <= seen.middle + seen.half]).toEqual([true, true]);
  });

  test.each(["The_gate_specification.Evidence", "The_checker", "Checking_any_program"])(
    "on a desktop, no trace of %s is clipped or wrapped",
    async (name) => {
      const { page } = await open(join(site, `documents/${name}.html`));
      await page.locator(".col-content").waitFor();
      const excess = await page.locator(".tsd-typography :is(pre, p:has(> img))").evaluateAll((all) =>
        all.map((one) => {
          if (one.textContent.includes("│")) one.style.whiteSpace = "pre";
          return one.scrollWidth - one.clientWidth;
        }),
      );
      expect(new Set(excess)).toEqual(new Set([0]));
    },
  );

  describe("the search", () => {
    let search;
    beforeAll(() => void (search = searcherOf(readIndex())));

    test.each([
      ["power cut", /^Glossary.* Power cut$/],
      ["power loss", /^Glossary.* Power cut$/],
      ["ext4", /^The disk model/],
      ["--replay", /Replaying$|--replay FILE$/],
      ["node:fs", /^Checking modules/],
      ["MAILBOX-3", /^The mailbox specification MAILBOX-3$/],
      ["gate-1", /^The gate specification GATE-1$/],
      ["DISK-5", /^The disk model.* DISK-5$/],
      ["mailbox", /^ Mailbox$/],
      ["witness", /^Glossary.* Witness$/],
      ["vendorng", /^ Vendoring$/],
      ["updateJson", /^holdfast\/files updateJson$/],
      ["timeoutMs", /^Files.* timeoutMs$/],
      ["bad-record", /^Errors bad-record$/],
      ["what is the culprit", /culprit$/i],
    ])("for %s leads first to %s", (query, place) => {
      const [{ within, title }] = search(query);
      expect(`${within} ${title}`).toMatch(place);
    });

    test("is not swamped by the evidence, whose headings it still finds", () => {
      const urls = ["fsync", "rename", "kill", "consume"].flatMap((query) => search(query).slice(0, 5));
      expect(urls.filter(({ url }) => /Evidence|System_calls/.test(url))).toEqual([]);
      expect(search("evidence for GATE-4")[0].url).toMatch(/Evidence.html#evidence-for-gate-4$/);
    });

    test("takes any text as a query", () => {
      for (const query of ["", "*", "(", "a:b^2~", "\\", "--", "__proto__", "constructor", "☕", HOSTILE]) {
        expect(search(query).length).toBeLessThanOrEqual(20);
      }
      expect(search("zzzzqqqq")).toEqual([]);
    });

    test.each([DESKTOP, PHONE])("works by keyboard at %i px, and closes on a hit in the same page", async (width) => {
      const { page, problems } = await open(join(site, "documents/The_checker.html"), width);
      await page.locator(".col-content").waitFor();
      await page.keyboard.press("/");
      // Enter may come before the index has loaded.
      await page.keyboard.insertText("--exhaustive");
      await page.keyboard.press("Enter");
      await page.locator("#tsd-search").waitFor({ state: "hidden" });
      expect(await page.locator(":target:focus").innerText()).toContain("--exhaustive");

      await page.keyboard.press("Control+k");
      await page.keyboard.insertText("GATE-4");
      const second = await page
        .locator("#tsd-search-results a")
        .nth(1)
        .evaluate((link) => link.href);
      for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
      await page.waitForURL(second);
      expect(problems).toEqual([]);
    });

    test("shows a page's text and a query as text", async () => {
      const { page, problems } = await open(join(site, "index.html"));
      await page.locator("#tsd-search-trigger").click();
      await page.locator("#tsd-search-input").fill("ODD-1");
      expect(await page.locator("#tsd-search-results li").first().innerText()).toContain("<script>");
      await page.locator("#tsd-search-input").fill("<qqq>");
      expect(await page.locator("#tsd-search-status").innerText()).toContain("<qqq>");
      expect([await page.locator("#tsd-search :is(script, img)").count(), problems]).toEqual([0, []]);
    });
  });

  test("a function's page has a row for each code, which leads to its explanation", async () => {
    const { page } = await open(join(site, "functions/holdfast_policy.assertSync.html"));
    const codes = await page.locator(".tsd-tag-throws td:first-child").allTextContents();
    expect([codes.includes("invalid-json"), codes.includes("aborted")]).toEqual([true, false]);
    await page.locator(".tsd-tag-throws a", { hasText: "unconfirmed" }).click();
    expect(await page.locator(":target + p").innerText()).toContain("may have been applied");
  });

  test("the sidebar has headings, and no two entries alike", async () => {
    const { page } = await open(join(site, "index.html"));
    await page.locator("#tsd-nav-container a", { hasText: "Mailbox" }).first().waitFor();
    const headings = await page.locator("#tsd-nav-container > li > details > summary").allTextContents();
    expect(headings.map((text) => text.trim())).toEqual(Object.keys(GROUPS).toSpliced(-1, 0, "API"));
    const entries = await page
      .locator("#tsd-nav-container > li > details > div > ul > li")
      .evaluateAll((all) => all.map((one) => one.querySelector("a").textContent.toLowerCase()));
    expect(entries).toEqual([...new Set(entries)]);
  });

  test("an invariant's name is a link in the manual too, and a promise of no loss links to its exceptions", async () => {
    const manual = await open(join(site, "documents/The_disk_model.html"));
    expect(await manual.page.locator("p > a", { hasText: /^DISK-5$/ }).count()).toBeGreaterThan(0);
    const { page } = await open(specPage("mailbox"), PHONE);
    expect(await page.locator('#mailbox-2 + p + ul a[href$="#not-promised"]').count()).toBe(1);
  });

  test("a page that was built without the full check says that it has no verdict", async () => {
    const { page } = await open(specPage("files", "Evidence"));
    expect(await page.locator(".tsd-typography").innerText()).toContain("This page has no verdict and no counts");
  });

  test("each function's page says what it throws, and has an example and a link to the manual", () => {
    const lacking = readdirSync(join(site, "functions")).flatMap((name) => {
      const text = readFileSync(join(site, "functions", name), "utf8");
      const parts = { throws: "tsd-tag-throws", example: "tsd-tag-example", link: 'href="../documents/' };
      return Object.entries(parts).flatMap(([part, mark]) => (text.includes(mark) ? [] : [`${name}: ${part}`]));
    });
    expect(lacking).toEqual([]);
    expect(readdirSync(join(site, "types")).join()).toMatch(/^(?=.*\.ErrorCode\.html)(?=.*\.Guard\.html)/);
  });
});
