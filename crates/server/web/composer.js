// The text box: Enter sends, slash commands complete, and what is unsent outlasts a reload.

import { request } from "./client.js";

/**
 * @param {HTMLTextAreaElement} box
 * @param {HTMLElement | null} list Where completions go.
 */
export function enhance(box, list) {
  const draft = `draft ${location.pathname}`;
  box.addEventListener("input", () => {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight + 2}px`;
    if (list) suggest(box, list).catch(() => list.replaceChildren());
    if (box.value) sessionStorage.setItem(draft, box.value);
    else sessionStorage.removeItem(draft);
  });
  const unsent = sessionStorage.getItem(draft);
  if (unsent) fill(box, unsent);
  box.addEventListener("keydown", (event) => {
    if (event.isComposing || (list && choose(list, event))) return;
    // A phone's keyboard has no other way to a new line.
    if (event.key === "Enter" && !event.shiftKey && matchMedia("(pointer: fine)").matches) {
      event.preventDefault();
      box.form?.querySelector("button")?.click();
    }
  });
}

/**
 * @param {HTMLTextAreaElement} box
 * @param {string} text
 */
export function fill(box, text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

/**
 * @param {HTMLTextAreaElement} box
 * @param {HTMLElement} list
 */
async function suggest(box, list) {
  const text = box.value;
  /** @type {{word: string, description: string}[]} */
  const choices = text.startsWith("/")
    ? await (await request(`/api/completions?${new URLSearchParams({ text })}`)).json()
    : [];
  if (box.value !== text) return;
  const options = choices.map(({ word, description }) => {
    const option = Object.assign(document.createElement("div"), { role: "option" });
    option.append(Object.assign(document.createElement("code"), { textContent: word }), description);
    option.onclick = () => {
      fill(box, `${text.replace(/\S*$/, "")}${word} `);
      box.focus();
    };
    return option;
  });
  list.replaceChildren(...options);
}

/**
 * @param {HTMLElement} list
 * @param {KeyboardEvent} event
 * @returns {boolean} Whether the key was for the list.
 */
function choose(list, event) {
  const options = [...list.querySelectorAll("div")];
  const current = options.findIndex((option) => option.ariaSelected === "true");
  if (options.length === 0) return false;
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    const next = options.at(event.key === "ArrowDown" ? (current + 1) % options.length : Math.max(current, 0) - 1);
    for (const option of options) option.ariaSelected = String(option === next);
    next?.scrollIntoView({ block: "nearest" });
  } else if ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && current >= 0)) {
    options[Math.max(current, 0)].click();
  } else if (event.key === "Escape") {
    list.replaceChildren();
  } else {
    return false;
  }
  event.preventDefault();
  return true;
}
