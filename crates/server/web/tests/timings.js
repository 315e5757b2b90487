// Times the pages for bench/web.py, which starts the server. Prints milliseconds by name, as JSON.

import { readFileSync } from "node:fs";
import { withPage } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

/** @type {{part: string, link: string, session: string, command: string}} */
const { part, link, session, command } = JSON.parse(readFileSync(0, "utf8"));
const { origin } = new URL(link);

/**
 * Waits until such an element has been drawn, and gives the time on the page's clock, which starts with its loading.
 * @param {Page} page
 * @param {string} selector
 * @returns {Promise<number>}
 */
function drawn(page, selector) {
  return page.evaluate(async (selector) => {
    const frame = () => new Promise((go) => globalThis.requestAnimationFrame(() => setTimeout(go)));
    while (!globalThis.document.querySelector(selector)) await new Promise((go) => setTimeout(go, 2));
    await frame();
    return performance.now();
  }, selector);
}

/**
 * The median of three.
 * @param {Page} page
 * @param {string} path
 * @param {string} selector
 */
async function open(page, path, selector) {
  const times = [];
  for (let round = 0; round < 3; round++) {
    await page.goto(origin + path, { waitUntil: "commit" });
    times.push(await drawn(page, selector));
  }
  return times.sort((a, b) => a - b)[1];
}

/**
 * Nothing if the page has no such button.
 * @param {Page} page
 * @param {string} button
 * @param {string} result
 */
async function press(page, button, result) {
  const pressed = await page.evaluate((button) => {
    const found = /** @type {HTMLElement | null} */ (globalThis.document.querySelector(button));
    found?.classList.add("pressed");
    found?.click();
    return found && performance.now();
  }, button);
  return pressed ? (await drawn(page, result)) - pressed : undefined;
}

/**
 * Sends the command from this box. It comes in one go, like a paste, where Playwright would type a line at a time.
 * @param {Page} page
 * @param {string} form
 */
async function submit(page, form) {
  await page.locator(`${form} textarea`).evaluate((box, value) => {
    Object.assign(box, { value }).dispatchEvent(new Event("input"));
  }, command);
  await page.locator(`${form} .primary`).dispatchEvent("click");
}

/** @type {Record<string, (page: Page) => Promise<Record<string, number | undefined>>>} */
const parts = {
  async open(page) {
    return {
      sessions: await open(page, "/", ".entry"),
      search: await open(page, "/?search=exhausted+pass", ".entry"),
      usage: await open(page, "/usage", ".numbers"),
      settings: await open(page, "/settings", "#settings"),
      report: await open(page, `/sessions/${session}/report`, ".timeline"),
      conversation: await open(page, `/sessions/${session}`, "#composer"),
      "earlier messages": await press(page, ".earlier", "#messages:not(:has(> .pressed))"),
      diff: await press(page, "[data-input*='/diff']", "dialog[open] .diff"),
    };
  },

  async start(page) {
    const began = performance.now();
    await submit(page, "#start");
    await page.waitForURL("**/sessions/*", { waitUntil: "commit" });
    await drawn(page, "#composer");
    return { "set a goal, until its page shows": performance.now() - began };
  },

  async follow(page) {
    // A page that opens during a reply is not streamed that one, so this one is live before the goal is set.
    const live = page.waitForResponse("**/live?at=*");
    await page.goto(`${origin}/sessions/${session}`);
    await live;
    const tools = await page.context().newCDPSession(page);
    await tools.send("Performance.enable", { timeDomain: "threadTicks" });
    const began = performance.now();
    await submit(page, "#composer");
    await page.locator("#badge .warning").waitFor();
    await drawn(page, "#composer");
    const took = performance.now() - began;
    const { metrics } = await tools.send("Performance.getMetrics");
    const freezes = await page.evaluate(() => {
      const observer = new PerformanceObserver(() => {});
      observer.observe({ type: "longtask", buffered: true });
      return observer.takeRecords().map(({ duration }) => duration);
    });
    return {
      "follow a goal to its end": took,
      "  its longest freeze, if over 50": Math.max(0, ...freezes),
      "  the page's CPU": 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN),
    };
  },
};

await withPage(async (page) => {
  await page.goto(link);
  await drawn(page, "#start");
  console.log(JSON.stringify(await parts[part](page)));
});
