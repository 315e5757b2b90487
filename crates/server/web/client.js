// Talks to the server. The token is kept in localStorage, which, unlike a cookie, belongs to this port alone.

const RETRY_MS = 1000;

/** The server's refusal of a request. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error: string, untrusted?: string[]}} problem
   */
  constructor(status, problem) {
    super(status === 401 ? "Open the link that attain serve printed. Each start makes a new one." : problem.error);
    this.status = status;
    this.untrusted = problem.untrusted;
  }
}

/**
 * Moves a link's token out of the address bar.
 * @returns {boolean} Whether there was one.
 */
export function signIn() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

/**
 * @param {string} path
 * @param {{method?: string, body?: string, signal?: AbortSignal, headers?: Record<string, string>}} [options]
 * @returns {Promise<Response>}
 */
export async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  // A proxy whose server is away.
  if (response.headers.get("Content-Type") !== "application/json") throw new Error(`Error ${response.status}`);
  throw new Refusal(response.status, await response.json());
}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<Response>}
 */
export function post(path, body) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

/**
 * Follows a stream of HTML until the server refuses it. A hidden tab lets go of its connection, since a browser has
 * only six for a server, and catches up when it is shown.
 * @param {string} path
 * @param {(html: string) => Promise<void>} draw
 * @param {(isOffline: boolean) => void} onConnection
 * @returns {Promise<never>}
 */
export async function follow(path, draw, onConnection) {
  let position = "";
  let connection = new AbortController();
  document.addEventListener("visibilitychange", () => document.hidden && connection.abort());
  for (;;) {
    while (document.hidden) await new Promise((go) => document.addEventListener("visibilitychange", go, { once: true }));
    connection = new AbortController();
    try {
      const response = await request(path, { signal: connection.signal, headers: { "Last-Event-ID": position } });
      onConnection(false);
      for await (const { event, data, id } of events(response)) {
        if (event === "error") throw new Refusal(0, JSON.parse(data));
        if (event === "html") await draw(JSON.parse(data));
        position = id ?? position;
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    if (connection.signal.aborted) continue;
    onConnection(true);
    await new Promise((go) => setTimeout(go, RETRY_MS));
  }
}

/**
 * Reads server-sent events, since EventSource cannot send the token.
 * @param {Response} response
 * @returns {AsyncGenerator<{event?: string, data: string, id?: string}>}
 */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; (chunk = (await reader?.read())?.value) !== undefined; ) {
    const blocks = (rest + chunk).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      yield Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
    }
  }
}
