// Opens Chromium: the one named by $CHROMIUM, or else the one on the PATH.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const DESKTOP = { width: 1040, height: 760 };
const PHONE = { width: 375, height: 720 };
/** Only a test that is failing waits this long. */
const PATIENCE_MS = 60_000;

/**
 * Fails if the page throws, opens an alert, breaks its content security policy or asks for anything unknown.
 * @param {(page: Page) => Promise<void>} scenario
 */
export async function withPage(scenario) {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  assert(executablePath, "Install chromium, or set CHROMIUM to the browser's path.");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await (await browser.newContext({ viewport: DESKTOP, reducedMotion: "reduce" })).newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(dialog.message())));
    page.on("console", (line) => /Content Security Policy|404/.test(line.text()) && faults.push(line.text()));
    await scenario(page).catch(async (error) => {
      console.error(faults, await page.locator("body").innerText());
      throw error;
    });
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/**
 * Waits until such an element has this text.
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
export function see(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}

/**
 * Checks that the page fits a phone's width. With $SCREENSHOTS, it also saves pictures in that folder.
 * @param {Page} page
 * @param {string} name
 */
export async function look(page, name) {
  const views = /** @type {const} */ ([["phone", PHONE, "light"], ["dark", DESKTOP, "dark"], ["light", DESKTOP, "light"]]);
  for (const [view, size, colorScheme] of views) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const overflowing = await page.locator("html, main, #scroller").evaluateAll((boxes) => {
      return boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id);
    });
    assert.deepEqual(overflowing, [], `${name} is too wide (${view})`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${view}.png`) });
  }
}
