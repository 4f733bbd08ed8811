// usage: node bridge.mjs v1|v2|v2-stateless COMMAND...
// Lets a test work an official MCP client: each line of input becomes a call of the SDK, and what
// the SDK returns, throws or is told becomes a line of output.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [kind, command, ...args] = process.argv.slice(2);
const load = createRequire(`${process.env.MCP_SDK_DIRECTORY}/`);
const v1 = kind === "v1";
const { Client } = load(v1 ? "@modelcontextprotocol/sdk/client/index.js"
                           : "@modelcontextprotocol/client");
const { StdioClientTransport } = load(v1 ? "@modelcontextprotocol/sdk/client/stdio.js"
                                         : "@modelcontextprotocol/client/stdio");
const print = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

const stateless = kind === "v2-stateless";
const client = new Client({ name: "tests", version: "1" },
                          stateless ? { versionNegotiation: { mode: "auto" } } : {});
const changed = "notifications/tools/list_changed";
client.onerror = (error) => print({ method: "fault", params: { message: error.message } });
client.setNotificationHandler(
  v1 ? load("@modelcontextprotocol/sdk/types.js").ToolListChangedNotificationSchema : changed,
  () => print({ method: changed }));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
if (stateless) await client.listen({ toolsListChanged: true });
// The SDK checks results against the output schemas that it has seen.
await client.listTools();

const aborts = new Map();

function callTool(id, { name, arguments: values, _meta }) {
  aborts.set(id, new AbortController());
  const options = { signal: aborts.get(id).signal };
  if (_meta) options.onprogress = (params) => print({ method: "notifications/progress", params });
  const request = { name, arguments: values };
  return v1 ? client.callTool(request, undefined, options) : client.callTool(request, options);
}

const actions = {
  "initialize": async () => ({
    protocolVersion: client.getNegotiatedProtocolVersion?.(),
    serverInfo: client.getServerVersion(),
  }),
  "tools/list": () => client.listTools(),
  "tools/call": callTool,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "notifications/cancelled") aborts.get(params.requestId).abort();
  if (id === undefined) continue;
  actions[method](id, params).then(
    (result) => print({ id, result }),
    (error) => print({ id, error: { code: error.code, message: error.message } }));
}
await client.close();
