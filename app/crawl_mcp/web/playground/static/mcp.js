// An MCP client over streamable HTTP.

import { askForToken, authorization } from "./token.js";

export const ENDPOINT = new URL("mcp", document.baseURI).href;

const PROTOCOL_VERSION = "2025-11-25";
const schemas = new Map();
let lastId = 0;

export async function listTools() {
  const clientInfo = { name: "crawl-mcp-playground", version: "1" };
  await request("initialize", { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo });
  await post({ method: "notifications/initialized" });
  const { tools } = await request("tools/list", {});
  for (const tool of tools) schemas.set(tool.name, tool.inputSchema);
  return tools;
}

export const offers = (name) => schemas.has(name);

/** Without the arguments that are unset, or that the tool does not have. */
export function acceptedArguments(name, args) {
  const { properties } = schemas.get(name);
  return Object.fromEntries(
    Object.entries(args).filter(([key, value]) => key in properties && value !== undefined),
  );
}

/** A file of the server, such as a job's export. A plain link would not carry the token. */
export const fetchFile = async (path) => (await send(new URL(`.${path}`, document.baseURI))).blob();

/** Aborting `signal` closes the stream, which the server takes as a cancellation. */
export async function callTool(name, args, { signal, onProgress } = {}) {
  const params = { name, arguments: args, _meta: onProgress && { progressToken: "call" } };
  const { content, isError } = await request("tools/call", params, signal, onProgress);
  const { text } = content.find((block) => block.type === "text");
  if (isError) throw new Error(text);
  return { text, data: JSON.parse(text), images: content.filter((block) => block.type === "image") };
}

async function request(method, params, signal, onProgress) {
  const response = await post({ id: ++lastId, method, params }, signal);
  for await (const message of messages(response)) {
    if (message.error) throw new Error(message.error.message);
    if (message.result) return message.result;
    if (message.method === "notifications/progress") onProgress?.(message.params);
  }
  throw new Error("The connection closed before the result came. Run the call again.");
}

function post(message, signal) {
  const headers = {
    "Content-Type": "application/json",
    Accept: "application/json, text/event-stream",
    "MCP-Protocol-Version": PROTOCOL_VERSION,
  };
  const body = JSON.stringify({ jsonrpc: "2.0", ...message });
  return send(ENDPOINT, { method: "POST", headers, body, signal });
}

async function send(url, options = {}) {
  const headers = { ...options.headers, ...authorization() };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, then try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    await askForToken();
    return send(url, options);
  }
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error?.message ?? error ?? `The server answered with HTTP ${response.status}.`);
}

/** The server writes each event's JSON on one line. A stream that breaks simply ends. */
async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data: {")) yield JSON.parse(line.slice("data: ".length));
  }
}
