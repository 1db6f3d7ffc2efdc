// Asks for the server's token and keeps it for this tab. It leaves here only as a request header.

import { byId } from "./dom.js";
import { stored } from "./storage.js";

const kept = stored("sessionStorage", "token", "");
let token = kept.get();
let asked = false;

export const usesToken = () => asked || token !== "";

export function authorization() {
  // A header carries bytes, and the server compares them with the token's UTF-8.
  const bytes = Array.from(new TextEncoder().encode(token), (byte) => String.fromCharCode(byte));
  return token ? { Authorization: `Bearer ${bytes.join("")}` } : {};
}

export async function askForToken() {
  const dialog = byId("token-dialog");
  const input = byId("token");
  byId("token-refused").hidden = !token;
  asked = true;
  dialog.returnValue = "";
  dialog.showModal();
  const typed = await new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(input.value), { once: true });
  });
  input.value = "";
  if (!dialog.returnValue) throw new Error("This server answers only with its token.");
  // Of several calls that wait on one dialog, only the first finds the field filled.
  if (!typed) return;
  // People paste the whole line that the server prints, or the one from their .env.
  token = typed.trim().replace(/^((Authorization:\s*)?Bearer\s+|CRAWL_MCP_AUTH_TOKEN=)/i, "");
  kept.set(token);
}
