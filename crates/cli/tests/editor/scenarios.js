// The editor's side of each test in main.rs.

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { callsOf, session, setup, textOf, withEditor } from "./editor.js";

/** Waits for the scripted command to have started. */
async function commandRuns() {
  while (!existsSync(`${setup.folder}/pid`)) await sleep(5);
}

/** @type {Record<string, () => Promise<unknown>>} */
const scenarios = {
  async goal() {
    const { id, live } = await withEditor(async ({ open, prompt, updates }) => {
      const id = await open();
      assert.equal(await prompt(id, "/goal the answer is 42"), "end_turn");
      const commands = updates.flatMap((it) => ("availableCommands" in it ? it.availableCommands : []));
      assert(commands.find(({ name }) => name === "goal")?.input?.hint);
      assert.match(textOf(updates), /Goal: the answer.*Not yet\..*It is 41.*↻.*Done\..*Goal met.*grep -qx/s);
      assert.equal(textOf(updates, "agent_thought_chunk"), "Hmm.");
      const [shell, edit] = callsOf(updates);
      assert.deepEqual([shell?.kind, shell?.title, shell?.status], ["execute", "exit 3", "failed"]);
      const diff = { type: "diff", path: `${setup.folder}/answer`, oldText: "41", newText: "42" };
      assert.deepEqual([edit?.kind, edit?.status, edit?.content], ["edit", "completed", [diff]]);

      await prompt(id, "thanks");
      assert.equal(textOf(updates, "user_message_chunk"), "");
      const live = updates.splice(0);
      await prompt(id, "/diff");
      await prompt(id, "/goal pause");
      assert.match(textOf(updates), /```diff\n.*\+42.*No goal is active/s);
      await assert.rejects(prompt(id, "/goal x --max-turn 3"), /--max-turns/);
      await assert.rejects(prompt("unknown", "hello"), /no open session/);
      return { id, live };
    });
    await withEditor(async ({ agent, prompt, updates }) => {
      const { sessions } = await agent.request(session.list, { cwd: setup.folder });
      assert.deepEqual([sessions.length, sessions[0]?.sessionId, sessions[0]?.title], [1, id, "the answer is 42"]);
      await agent.request(session.load, { sessionId: id, cwd: setup.folder, mcpServers: [] });
      assert.equal(textOf(updates), textOf(live));
      assert.deepEqual(callsOf(updates), callsOf(live));
      assert.equal(textOf(updates, "user_message_chunk"), "thanks");
      assert.equal(await prompt(id, "and again"), "end_turn");
      await agent.request(session.close, { sessionId: id });
      await assert.rejects(prompt(id, "hello"), /no open session/);
    });
  },

  cancel: () =>
    withEditor(async ({ agent, open, prompt, updates }) => {
      const sessionId = await open();
      const working = prompt(sessionId, "/goal never");
      await commandRuns();
      assert.equal(await prompt(sessionId, "/goal status"), "end_turn");
      await agent.notify(session.cancel, { sessionId });
      assert.equal(await working, "cancelled");
      assert.match(textOf(updates), /Active: working.*Goal paused.*\/goal resume/s);
      assert.equal(callsOf(updates)[0]?.status, "failed");
      rmSync(`${setup.folder}/pid`);
      prompt(sessionId, "/goal resume").catch(() => {});
      await commandRuns();
    }),

  async approvals() {
    /** @type {import("@agentclientprotocol/sdk").PermissionOptionKind[]} */
    const answers = ["reject_once", "allow_once", "allow_always"];
    /** @type {string[]} */
    const asked = [];
    await withEditor(
      async ({ open, prompt, updates }) => {
        assert.equal(await prompt(await open(), "go"), "end_turn");
        assert.deepEqual(asked, callsOf(updates).map((call) => call.toolCallId).slice(0, 3));
      },
      { flags: ["--sandbox", "off"], decide: ({ toolCall }) => answers[asked.push(toolCall.toolCallId) - 1] ?? "reject_once" },
    );
  },

  context: () =>
    withEditor(async ({ open, prompt }) => {
      const id = await open();
      /** @type {(text: string) => import("@agentclientprotocol/sdk").ContentBlock} */
      const typed = (text) => ({ type: "text", text });
      /** @type {import("@agentclientprotocol/sdk").ContentBlock} */
      const embedded = { type: "resource", resource: { uri: "file:///a.rs#L1-2", text: "``` --max-turn 5" } };
      const uri = "file:///my%20notes.md";
      await prompt(id, [typed("compare "), { type: "resource_link", name: "notes", uri }, typed(" with"), embedded]);
      assert.equal(await prompt(id, [typed("/goal tidy "), embedded, typed(" --max-turns 1")]), "max_turn_requests");
      await prompt(id, [typed("/api/users fails in"), embedded]);
      await assert.rejects(prompt(id, [{ type: "image", data: "", mimeType: "image/png" }]), /no images/);
    }),

  mcp: () =>
    withEditor(async ({ open, prompt, updates }) => {
      const args = [new URL("mcp-server.js", import.meta.url).pathname];
      const id = await open([{ name: "lent", command: process.execPath, args, env: [{ name: "WHO", value: "Zed" }] }]);
      await prompt(id, "greet");
      assert.match(JSON.stringify(callsOf(updates)[0]?.content), /Hello, Zed/);
    }),
};

setTimeout(() => assert.fail("the scenario hangs"), 120_000).unref();
const scenario = scenarios[setup.scenario];
assert(scenario);
await scenario();
