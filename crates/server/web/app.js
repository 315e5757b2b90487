// Loads a page's contents, keeps them live, and carries out its forms and buttons.

import { Refusal, follow, post, request, signIn } from "./client.js";
import { enhance, fill } from "./composer.js";
import { describe, element, entitle, panel, parse, patch, scrollToEnd, stickToEnd, toast } from "./view.js";

/** @typedef {{type: "panel" | "toast" | "turn" | "offer", title: string, text: string, html: string}} Answer */
/** @typedef {(form: HTMLFormElement, fields: Record<string, string>, button: string) => Promise<void>} Submit */

const DELETE = "End this session's work, and delete its log? Your files stay as they are.";

/** The settings as the file has them, so that a save touches only what was changed. */
let saved = /** @type {Record<string, string>} */ ({});

/** @type {Record<string, Submit>} */
const forms = {
  async start(_, { text, folder }, prefix) {
    /** @type {{name: string}[]} */
    const commands = await (await request("/api/commands")).json();
    const isCommand = commands.some(({ name }) => text.trim().split(/\s/, 1)[0] === `/${name}`);
    const id = await createSession(folder);
    if (!id) return;
    const answer = await send(id, { type: "text", text: isCommand ? text : prefix + text }).catch(async (error) => {
      // With no answer at all, the work may well have begun.
      if (error instanceof Refusal) await deleteSession(id);
      throw error;
    });
    if (answer.type === "panel" || answer.type === "offer") return void (await deleteSession(id));
    fill(textBox(), "");
    if (answer.type === "toast") sessionStorage.setItem("toast", answer.html);
    location.assign(`/sessions/${id}`);
  },

  async composer(_, { text }) {
    // Emptied at once, so that the next message can be typed while this one is taken.
    fill(textBox(), "");
    try {
      await send(session(), { type: "text", text });
    } catch (error) {
      fill(textBox(), [text, textBox().value].filter(Boolean).join("\n"));
      throw error;
    }
  },

  async search(_, fields) {
    location.assign(`/?${new URLSearchParams(fields)}`);
  },

  async settings(_, fields) {
    await post("/ui/settings", Object.fromEntries(Object.entries(fields).filter(([key, text]) => saved[key] !== text)));
    saved = fields;
    toast("Saved. New goals start from these settings.");
  },
};

/** @returns {string} */
function session() {
  return document.querySelector("[data-session]")?.getAttribute("data-session") ?? "";
}

/** @returns {HTMLTextAreaElement} */
function textBox() {
  return /** @type {HTMLTextAreaElement} */ (document.querySelector("textarea[name=text]"));
}

/**
 * @param {HTMLFormElement} form
 * @returns {Record<string, string>}
 */
function fieldsOf(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

/**
 * @param {string} folder
 * @param {boolean} [trust]
 * @returns {Promise<string | undefined>} Nothing if the user does not trust the folder's config.
 */
async function createSession(folder, trust = false) {
  try {
    return (await (await post("/api/sessions", { folder, flags: { trust } })).json()).id;
  } catch (error) {
    if (!(error instanceof Refusal && error.untrusted)) throw error;
    const question = `This folder's .attain/config.json\n- ${error.untrusted.join("\n- ")}\n\nDo you trust it?`;
    return confirm(question) ? createSession(folder, true) : undefined;
  }
}

/** @param {string} id */
async function deleteSession(id) {
  await request(`/api/sessions/${id}`, { method: "DELETE" });
}

/**
 * @param {string} id
 * @param {object} input
 * @returns {Promise<Answer>}
 */
async function send(id, input) {
  /** @type {Answer} */
  const answer = await (await post(`/ui/sessions/${id}/input`, input)).json();
  toast(answer.type === "panel" ? "" : parse(answer.html));
  if (answer.type === "panel") panel(answer.title, parse(answer.html));
  if (answer.type === "offer") fill(textBox(), answer.text);
  if (answer.type === "turn") scrollToEnd();
  return answer;
}

/** @param {HTMLButtonElement} button */
async function press(button) {
  const { input, earlier } = button.dataset;
  if (input) await send(session(), JSON.parse(input));
  if ("delete" in button.dataset && confirm(DELETE)) {
    await deleteSession(session());
    location.replace("/");
  }
  if (earlier) {
    const messages = parse(await (await request(earlier)).text());
    const scroller = element("scroller");
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    button.replaceWith(messages);
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }
}

/**
 * Keeps a button from being pressed twice, and shows what went wrong.
 * @param {HTMLButtonElement | null} button
 * @param {Promise<void>} work
 */
function attend(button, work) {
  button?.toggleAttribute("disabled", true);
  work.catch((error) => toast(describe(error), "error")).finally(() => button?.toggleAttribute("disabled", false));
}

async function load() {
  const path = location.pathname;
  for (const tab of document.querySelectorAll("nav .tab")) {
    if (tab.getAttribute("href") === (path.startsWith("/sessions/") ? "/" : path)) tab.ariaCurrent = "page";
  }
  const contents = await request(`/ui${path === "/" ? "" : path}${location.search}`);
  element("page").replaceChildren(parse(await contents.text()));
  entitle();
  stickToEnd();
  const carried = sessionStorage.getItem("toast");
  sessionStorage.removeItem("toast");
  if (carried) toast(parse(carried));
  if (textBox()) enhance(textBox(), document.getElementById("completions"));
  if (matchMedia("(pointer: fine)").matches) textBox()?.focus();
  const settings = document.forms.namedItem("settings");
  if (settings) saved = fieldsOf(settings);
  const live = document.querySelector("[data-live]")?.getAttribute("data-live");
  if (live) await follow(live, patch, (isOffline) => (element("offline").hidden = !isOffline));
}

/** @param {unknown} error */
function giveUp(error) {
  const isSignedOut = error instanceof Refusal && error.status === 401;
  const notice = Object.assign(document.createElement("div"), { className: "empty" });
  notice.append(Object.assign(document.createElement("h1"), { textContent: isSignedOut ? "Sign in" : "Cannot show this" }));
  notice.append(describe(error));
  element("offline").hidden = true;
  element("page").replaceChildren(notice);
}

addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = /** @type {HTMLButtonElement | null} */ (event.submitter);
  attend(form.id === "composer" ? null : button, forms[form.id](form, fieldsOf(form), button?.value ?? ""));
});

addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("[data-input], [data-earlier], [data-delete]");
  if (button instanceof HTMLButtonElement) attend(button, press(button));
});

addEventListener("hashchange", () => signIn() && location.reload());
// Another tab has opened a newer link.
addEventListener("storage", () => location.reload());

signIn();
load().catch(giveUp);
