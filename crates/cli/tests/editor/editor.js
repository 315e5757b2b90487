// An editor, as far as attain can tell.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

/** @type {{scenario: string, program: string, folder: string, env: Record<string, string>}} */
export const setup = JSON.parse(process.argv[2] ?? "");
export const { session } = acp.methods.agent;

/**
 * @typedef {object} Editor
 * @property {acp.ClientContext} agent
 * @property {acp.SessionUpdate[]} updates
 * @property {(servers?: acp.McpServer[]) => Promise<string>} open
 * @property {(id: string, prompt: string | acp.ContentBlock[]) => Promise<acp.StopReason>} prompt
 */

/**
 * Runs `attain acp` for as long as `use` lasts. It must then exit by itself, having printed only the protocol.
 * @template T
 * @param {(editor: Editor) => Promise<T>} use
 * @param {{flags?: string[], decide?: (request: acp.RequestPermissionRequest) => acp.PermissionOptionKind}} [options]
 * @returns {Promise<T>}
 */
export async function withEditor(use, { flags = [], decide } = {}) {
  const child = spawn(setup.program, ["acp", ...flags], { env: setup.env, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "close");
  const [forClient, forCheck] = Readable.toWeb(child.stdout).tee();
  const printed = new Response(/** @type {ReadableStream} */ (forCheck)).text();
  /** @type {acp.SessionUpdate[]} */
  const updates = [];
  const result = await acp
    .client({ name: "test" })
    .onNotification(acp.methods.client.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
      const kind = decide?.(params);
      const option = params.options.find((option) => option.kind === kind);
      assert(option);
      return { outcome: { outcome: "selected", optionId: option.optionId } };
    })
    .connectWith(acp.ndJsonStream(Writable.toWeb(child.stdin), /** @type {ReadableStream} */ (forClient)), async (agent) => {
      const hello = await agent.request(acp.methods.agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
      assert(hello.agentCapabilities?.loadSession);
      return use({
        agent,
        updates,
        open: async (mcpServers = []) => (await agent.request(session.new, { cwd: setup.folder, mcpServers })).sessionId,
        prompt: async (sessionId, text) => {
          /** @type {acp.ContentBlock[]} */
          const prompt = typeof text === "string" ? [{ type: "text", text }] : text;
          return (await agent.request(session.prompt, { sessionId, prompt })).stopReason;
        },
      });
    });
  child.stdin.end();
  assert.deepEqual(await exited, [0, null]);
  for (const line of (await printed).trimEnd().split("\n")) assert.equal(JSON.parse(line).jsonrpc, "2.0");
  return result;
}

/**
 * @param {acp.SessionUpdate[]} updates
 * @param {"agent_message_chunk" | "agent_thought_chunk" | "user_message_chunk"} [kind]
 * @returns {string}
 */
export function textOf(updates, kind = "agent_message_chunk") {
  return updates.map((it) => (it.sessionUpdate === kind && it.content.type === "text" ? it.content.text : "")).join("");
}

/**
 * Each tool call with its updates merged in.
 * @param {acp.SessionUpdate[]} updates
 * @returns {acp.ToolCallUpdate[]}
 */
export function callsOf(updates) {
  /** @type {Map<string, acp.ToolCallUpdate>} */
  const calls = new Map();
  for (const it of updates) {
    if (it.sessionUpdate === "tool_call" || it.sessionUpdate === "tool_call_update") {
      calls.set(it.toolCallId, { ...calls.get(it.toolCallId), ...it });
    }
  }
  return [...calls.values()];
}
