import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { onPath } from "../../tests/support/index.js";

export const [DESKTOP, PHONE] = [1280, 390];

export const CHROMIUM = process.env.CHROMIUM ?? onPath("chromium");

/** The Chromium that CHROMIUM names, or the one on PATH, with its own use of the network turned off. */
function launch() {
  return chromium.launch({
    executablePath: CHROMIUM,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}

/** A page that can load only files. `problems` collects its errors, and whatever it failed to load. */
async function offlinePage(browser, width) {
  const page = await browser.newPage({ viewport: { width, height: 900 }, offline: true });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("requestfailed", (request) => {
    // Chromium refuses TypeDoc's icon sprite in a file, and TypeDoc then takes its icons from a script.
    const harmless = request.url().endsWith("/icons.svg") || request.failure().errorText === "net::ERR_ABORTED";
    if (!harmless) problems.push(request.url());
  });
  return { page, problems };
}

export const scrollsSideways = (page) => page.evaluate("document.documentElement.scrollWidth > innerWidth");

/** Keeps a browser for the tests of a file, and returns the function that opens a page in it. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = CHROMIUM && (await launch())));
  afterAll(() => browser?.close());
  return async (path, width = DESKTOP) => {
    const opened = await offlinePage(browser, width);
    onTestFinished(() => opened.page.close());
    await opened.page.goto(pathToFileURL(path).href);
    return opened;
  };
}
