// Hands a file to the browser's downloads.

import { el } from "./dom.js";

// Browsers read the file after the click returns.
const KEEP_MS = 60_000;

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}
