// What a user does in the browser. crates/cli/tests/serve/outside.rs starts the server and its provider for each.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { look, see, withPage } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

/** @type {{scenario: string, link: string, folder: string, home: string}} */
const { scenario, link, folder, home } = JSON.parse(process.argv[2]);

/**
 * @param {Page} page
 * @param {string} name
 */
function press(page, name) {
  return page.getByRole("button", { name, exact: true }).or(page.getByRole("link", { name, exact: true })).click();
}

/**
 * @param {Page} page
 * @param {string} text
 * @param {"Set goal" | "Just chat"} button
 */
async function start(page, text, button) {
  await page.goto(link);
  await page.fill("#outcome", text);
  await press(page, button);
  await page.locator("#composer").waitFor();
}

/**
 * @param {Page} page
 * @param {string} text
 */
async function say(page, text) {
  await page.getByLabel("Message").fill(text);
  await page.keyboard.press("Enter");
}

/**
 * The commands of a session's tool calls, from its very start.
 * @param {Page} page
 */
async function allCalls(page) {
  for (let earlier; (earlier = await page.$(".earlier:first-child")); ) {
    await earlier.click();
    await earlier.waitForElementState("hidden");
  }
  return page.locator(".call .subject").allInnerTexts();
}

/** @param {number} length */
function steps(length) {
  return Array.from({ length }, (_, step) => `echo step-${step + 1}`);
}

/** @type {Record<string, (page: Page) => Promise<void>>} */
const scenarios = {
  async goal(page) {
    await page.goto(new URL(link).origin);
    await see(page, "h1", "Sign in");
    await start(page, "slug handles capitals and repeated spaces, and the tests pass --max-turns 8", "Set goal");
    await see(page, "#badge", "active 1/8 turns");
    await see(page, "#reason", "repeated spaces become one dash");
    await see(page, ".diff .added", "tr -s");
    await look(page, "conversation");

    await press(page, "Pause");
    await see(page, "#toast", "paused");
    await see(page, "#badge", "paused 1/8 turns");
    await say(page, "/subgoal the README has an example");
    await see(page, "#toast", "Added subgoal 1");
    await say(page, "/goal status");
    await see(page, "dialog", "1. the README has an example");
    await look(page, "panel");
    await press(page, "Close");
    await press(page, "Resume");
    await see(page, "#toast", "Goal resumed");
    await see(page, "#badge", "met 2/8 turns");
    await see(page, "#messages", "Goal met");
    const messages = await page.innerText("#messages");
    assert.doesNotMatch(messages, /\/subgoal|\/goal (status|pause|resume)|Added subgoal|Goal (paused|changed|resumed)/);
    await page.locator("#toast").click({ timeout: 100 }).catch(() => "It has gone by itself.");
    await look(page, "met");
    await page.setViewportSize({ width: 320, height: 600 });
    const fromEnd = await page.locator("#scroller").evaluate(async (box) => {
      for (let frames = 0; frames < 2; frames++) await new Promise((go) => globalThis.requestAnimationFrame(go));
      return box.scrollHeight - box.scrollTop - box.clientHeight;
    });
    assert(fromEnd < 2, "A phone that turns stays at the latest message.");
    await page.setViewportSize({ width: 1040, height: 760 });
    await page.reload();
    assert.equal(await page.innerText("#messages"), messages);
    await press(page, "Diff");
    await see(page, "dialog .added", "# slugify");
    await press(page, "Close");

    await press(page, "Report");
    await see(page, ".timeline", /Turn 1: not met.*Turn 2: met.*confirmed by sh test.sh/);
    const cost = await page.locator(".tile", { hasText: "Cost" }).locator("strong").innerText();
    assert.match(cost, /^\$0\.\d*[1-9]/);
    await look(page, "report");
    await press(page, "Usage");
    await see(page, ".tile", /In all\$0\.\d{4}/);
    const total = await page.locator(".tile", { hasText: "In all" }).locator("strong").innerText();
    assert(Math.abs(Number(total.slice(1)) - Number(cost.slice(1))) <= 0.005, `${total} is not ${cost}`);
    await see(page, ".tile", /Judge\$.*2 requests/);
    await see(page, ".tile", /Cache savings\$0\.\d*[1-9]/);
    await see(page, ".model", "claude-sonnet");
    assert.equal(await page.locator(".columns rect").count(), 1);
    await look(page, "usage");

    await press(page, "Settings");
    await page.getByLabel("Turns").fill("0");
    assert(await page.getByLabel("Judge model").isHidden());
    await press(page, "Save");
    await see(page, "#toast", "above zero");
    await page.getByLabel("Turns").fill("12");
    await press(page, "Save");
    await see(page, "#toast", "Saved");
    assert.match(readFileSync(join(home, "attain/config.json"), "utf8"), /\/\/ Mine\.[^]*"maxTurns": 12\s*}/);
    await look(page, "settings");
    await press(page, "Sessions");
    await see(page, ".entry", "met 2/8 turns");
    await look(page, "sessions");
    await start(page, "another", "Set goal");
    await see(page, "#badge", "/12 turns");
  },

  async chat(page) {
    await page.goto(link);
    await see(page, "h1", "Sessions");
    assert.equal(new URL(page.url()).hash, "");
    assert.deepEqual(await page.context().cookies(), []);
    await start(page, "<i>hi</i>", "Just chat");
    await see(page, ".user", "<i>hi</i>");
    await see(page, ".prose", "<img src=x onerror=alert(1)> run pixel bold");
    await page.click(".call summary");
    await see(page, ".call pre", "<b id=page>out</b>");
    assert.equal(await page.locator("#messages :is(img, a, i, b)").count(), 0);

    await say(page, "go on");
    await see(page, "#draft", /\w/);
    await press(page, "Stop");
    await see(page, "#messages", "Run interrupted");
    await page.getByLabel("Message").fill("/sub");
    await see(page, "#completions", "/subgoal");
    await look(page, "completions");
    await page.keyboard.press("Tab");
    assert.equal(await page.getByLabel("Message").inputValue(), "/subgoal ");
    await say(page, "/goal x --max-turn 3");
    await see(page, "#toast", "--max-turns");
    assert.equal(await page.getByLabel("Message").inputValue(), "/goal x --max-turn 3");
  },

  async input(page) {
    await page.goto(link);
    await page.fill("#outcome", "/help");
    await press(page, "Set goal");
    await see(page, "dialog", "/subgoal");
    await press(page, "Close");
    await page.locator("#start button.primary:enabled").waitFor();
    await page.reload();
    await see(page, "#sessions", "No sessions yet");
    await start(page, "/goal pause", "Just chat");
    await see(page, "#toast", "No goal is active");

    await page.getByLabel("Message").fill("half a thought");
    await page.reload();
    assert.equal(await page.getByLabel("Message").inputValue(), "half a thought");
    await press(page, "Send");
    await see(page, ".prose", "Noted.");
    await page.reload();
    assert.equal(await page.getByLabel("Message").inputValue(), "");

    await press(page, "Sessions");
    assert.equal(await page.inputValue("#outcome"), "");
    await page.route("**/input", (route) => route.fetch().then(() => route.abort()));
    await page.fill("#outcome", "an answer that gets lost");
    await press(page, "Just chat");
    await see(page, "#toast", "does not answer");
    await page.reload();
    await page.locator(".entry", { hasText: "an answer that gets lost" }).click();
    await press(page, "Delete");
    await see(page, ".entry", "half a thought");
    assert.equal(await page.locator(".entry").count(), 1);
  },

  async long(page) {
    await start(page, "/goal pause", "Just chat");
    await see(page, "#title", "New session");
    await say(page, "count");
    await see(page, "#messages", "Counted.");
    assert((await page.locator(".call").count()) < 190, "A page that follows a session drops its old messages.");
    assert.deepEqual(await allCalls(page), steps(190));

    await say(page, "write at length");
    await see(page, "#settled", "Paragraph 1.");
    await see(page, "#draft", /\w/);
    await press(page, "Stop");
    await page.locator("#settled:empty").waitFor({ state: "attached" });
  },

  async approvals(page) {
    await start(page, "make files", "Just chat");
    await see(page, ".approval", "touch denied");
    await look(page, "approval");
    await press(page, "Deny");
    await see(page, ".approval", "touch allowed");
    await press(page, "Allow");
    await see(page, ".prose", "Done.");
  },

  async elsewhere(page) {
    await page.goto(link);
    await see(page, "#sessions", "No sessions yet");
    writeFileSync(join(folder, "watching"), "");
    await page.locator(".entry", { hasText: "active 0/20 turns" }).click();
    await see(page, "#messages", "step-120");
    await press(page, "Pause");
    await see(page, "#badge", "paused");
    await page.reload();
    await see(page, "#messages", "step-120");
    assert((await page.locator(".call").count()) < 120);
    assert.deepEqual(await allCalls(page), steps(120));
  },
};

await withPage(scenarios[scenario]);
