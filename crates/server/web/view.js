// Puts things on the page. HTML comes from the server's templates alone; all else is set as text.

const TOAST_MS = 6000;
/** Within this many pixels of the end, the conversation follows new messages. */
const NEAR_END = 80;
/** A page that follows new messages keeps this many whole stretches of them. Each begins with a button. */
const STRETCHES = 2;

/** @type {ReturnType<typeof setTimeout> | undefined} */
let toastTimer;
/** An element that is replaced between press and release would lose the click. */
let released = Promise.resolve();

addEventListener("pointerdown", () => {
  released = new Promise((release) => {
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(release, 50), { once: true });
    setTimeout(release, 1000);
  });
});

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function element(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found;
}

/**
 * @param {string} html
 * @returns {DocumentFragment}
 */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const time of template.content.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
  return template.content;
}

/**
 * Each element replaces the one with its id, or else joins the one that it names, by default the messages.
 * @param {string} html
 */
export async function patch(html) {
  await released;
  const scroller = document.getElementById("scroller");
  const wasAtEnd = scroller && isAtEnd(scroller);
  const focused = document.activeElement?.id;
  for (const part of [...parse(html).children]) {
    if (part.id) element(part.id).replaceWith(part);
    else element(part.getAttribute("data-joins") ?? "messages").append(part);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (wasAtEnd) {
    dropOldMessages();
    scrollToEnd();
  }
  entitle();
}

/** Each change would take longer the more the page holds. The button that is then first brings them back. */
function dropOldMessages() {
  const first = [...document.querySelectorAll(".earlier")].at(-1 - STRETCHES);
  while (first?.previousSibling) first.previousSibling.remove();
}

/** @param {HTMLElement} scroller */
function isAtEnd(scroller) {
  return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
}

export function scrollToEnd() {
  const scroller = document.getElementById("scroller");
  scroller?.scrollTo(0, scroller.scrollHeight);
}

/** Opens at the latest message, and stays there when the room changes, as when a phone turns or shows its keyboard. */
export function stickToEnd() {
  const scroller = document.getElementById("scroller");
  if (!scroller) return;
  const room = () => `${scroller.clientWidth} ${scroller.clientHeight}`;
  let [lastRoom, wasAtEnd] = [room(), true];
  scrollToEnd();
  // A change of room scrolls too, and that is not the reader's doing.
  scroller.addEventListener("scroll", () => room() === lastRoom && (wasAtEnd = isAtEnd(scroller)));
  new ResizeObserver(() => {
    if (wasAtEnd) scrollToEnd();
    lastRoom = room();
  }).observe(scroller);
}

/** The tab shows the goal's state, too. */
export function entitle() {
  const parts = ["#badge b", "h1"].map((selector) => document.querySelector(selector)?.textContent);
  document.title = [...parts, "attain"].filter(Boolean).join(" · ");
}

/**
 * An error stays until it is clicked or another toast comes.
 * @param {string | Node} content
 * @param {"plain" | "error"} [kind]
 */
export function toast(content, kind = "plain") {
  const box = element("toast");
  box.replaceChildren(...(content ? [content] : []));
  box.className = kind;
  box.onclick = () => box.replaceChildren();
  clearTimeout(toastTimer);
  if (kind === "plain") toastTimer = setTimeout(() => box.replaceChildren(), TOAST_MS);
}

/**
 * @param {string} title
 * @param {Node} body
 */
export function panel(title, body) {
  const dialog = /** @type {HTMLDialogElement} */ (element("panel"));
  element("panel-title").textContent = title;
  element("panel-body").replaceChildren(body);
  element("panel-close").onclick = () => dialog.close();
  dialog.showModal();
}

/** @param {unknown} error */
export function describe(error) {
  if (error instanceof TypeError) return "The server does not answer. Is attain serve still running?";
  return error instanceof Error ? error.message : String(error);
}
