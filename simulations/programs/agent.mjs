// The program of agent.py, on the TypeScript Agent SDK: node agent.mjs PACKAGES CLIENT PROMPT...
// Its settings go in its first request, and deny any command that starts with `unwanted`.
import { appendFileSync } from "node:fs";

const [packages, client, ...prompts] = process.argv.slice(2);
const sdk = await import(`${packages}/@anthropic-ai/claude-agent-sdk/sdk.mjs`);
const { z } = await import(`${packages}/zod/index.js`);
const tell = (event, fields) => console.log(JSON.stringify({ event, ...fields }));

const note = sdk.tool("note", "Notes a word.", { word: z.string() }, async ({ word }) => {
  appendFileSync("ran", `${word}\n`);
  return { content: [{ type: "text", text: "noted" }] };
});

async function guard(given) {
  if (!String(given.tool_input.command).includes("forbidden")) return {};
  tell("denied");
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };
}

for (const prompt of prompts) {
  const options = {
    pathToClaudeCodeExecutable: client,
    permissionMode: "default",
    settings: { permissions: { deny: ["Bash(unwanted:*)"] } },
    settingsDelivery: "initialize",
    canUseTool: async (tool, updatedInput) => {
      tell("permitted", { tool });
      return { behavior: "allow", updatedInput };
    },
    hooks: { PreToolUse: [{ hooks: [guard] }] },
    mcpServers: { own: sdk.createSdkMcpServer({ name: "own", tools: [note] }) },
    stderr: (text) => process.stderr.write(text),
  };
  for await (const message of sdk.query({ prompt, options })) {
    if (message.type === "result") tell("result", { text: message.result, is_error: message.is_error });
    else if (message.type === "assistant" && message.error) tell("error", { error: message.error });
  }
}
