// An MCP server with one tool, as an editor would pass it on.

import { createInterface } from "node:readline";

/** @type {Record<string, object>} */
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "lent", version: "1" } },
  "tools/list": { tools: [{ name: "greet", description: "Greets", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: `Hello, ${process.env["WHO"]}` }] },
};

for await (const line of createInterface(process.stdin)) {
  /** @type {{id?: number, method: string}} */
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
}
