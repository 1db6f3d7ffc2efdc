// Text to paste elsewhere. These functions learn whether there is a token, never what it is.

const VARIABLE = "CRAWL_MCP_AUTH_TOKEN";
const SHELL_HEADER = `"Authorization: Bearer $${VARIABLE}"`;

const quoted = (word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const command = (...lines) => lines.filter(Boolean).join(" \\\n  ");
const json = (value) => JSON.stringify(value, null, 2);

export function curl(url, withToken, name, args) {
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } };
  const text = command(
    `curl -N ${quoted(url)}`,
    // With :? a shell that lacks the variable says so, where curl would only get a 401.
    withToken && `-H "Authorization: Bearer \${${VARIABLE}:?set it to the token of the server}"`,
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body))}`,
  );
  return { text, hint: withToken && `First run: export ${VARIABLE}=YOUR_TOKEN` };
}

/** By client. A test holds docs/clients.md to the same text. */
export function clientSetups(url, withToken) {
  const ifToken = (value) => (withToken ? value : undefined);
  const bearer = (reference) => ifToken({ Authorization: `Bearer \${${reference}}` });
  const shell = withToken ? `Run this with the token in ${VARIABLE}.` : "Run this in a terminal.";
  const add = (client) => ({
    hint: shell,
    text: command(
      `${client} mcp add --scope user --transport http crawl ${quoted(url)}`,
      ifToken(`--header ${SHELL_HEADER}`),
    ),
  });
  const bridge = ["-y", "mcp-remote", url, "--no-oauth"];
  if (url.startsWith("http:")) bridge.push("--allow-http");
  if (withToken) bridge.push("--header", "Authorization:${AUTH_HEADER}");

  const hosted = (steps) => ({
    hint:
      withToken && url.startsWith("https:")
        ? `${steps} Then enter the token on the page that opens.`
        : "This client calls from its maker's servers, so it needs a public HTTPS address and a token.",
    text: url,
  });

  return {
    "Claude Code": add("claude"),
    "Claude Desktop": {
      hint: `Add this to claude_desktop_config.json${withToken ? ", with your token" : ""}. It needs Node.js.`,
      text: json({
        mcpServers: {
          crawl: { command: "npx", args: bridge, env: ifToken({ AUTH_HEADER: "Bearer YOUR_TOKEN" }) },
        },
      }),
    },
    Cursor: {
      hint: `Add this to ~/.cursor/mcp.json${withToken ? `, and start Cursor with the token in ${VARIABLE}` : ""}.`,
      text: json({ mcpServers: { crawl: { url, headers: bearer(`env:${VARIABLE}`) } } }),
    },
    "VS Code": {
      hint: `Add this to .vscode/mcp.json.${withToken ? " VS Code asks for the token once." : ""}`,
      text: json({
        servers: { crawl: { type: "http", url, headers: bearer("input:crawl-token") } },
        inputs: ifToken([
          { type: "promptString", id: "crawl-token", description: "crawl-mcp token", password: true },
        ]),
      }),
    },
    Codex: {
      hint: withToken ? `Run this, and start Codex with the token in ${VARIABLE}.` : shell,
      text: command(
        `codex mcp add crawl --url ${quoted(url)}`,
        ifToken(`--bearer-token-env-var ${VARIABLE}`),
      ),
    },
    "Gemini CLI": add("gemini"),
    "claude.ai": hosted("Add a custom connector with this URL."),
    ChatGPT: hosted("In developer mode, create an app with this URL and OAuth."),
  };
}
