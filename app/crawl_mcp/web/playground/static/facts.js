// Small labelled values: how a result came about.

import { el } from "./dom.js";

export const count = (number) => number.toLocaleString("en");
export const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
export const time = (when) => when && new Date(when).toLocaleString();

export function size(text) {
  const bytes = new Blob([text]).size;
  return bytes < 1000 ? `${bytes} bytes` : `${(bytes / 1000).toFixed(1)} KB`;
}

export const badge = (tone, label) => el("strong", { className: `verdict ${tone}` }, label);

/** From {page_limit: 3, robots: 12} to "3 page limit, 12 robots". */
export function tally(counts = {}) {
  const parts = Object.entries(counts).map(
    ([name, number]) => `${count(number)} ${name.replaceAll("_", " ")}`,
  );
  return parts.join(", ");
}

/** Those without a value are left out. */
export function facts(values) {
  const entries = Object.entries(values).filter(([, value]) => value || value === 0);
  const items = entries.map(([name, value]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, String(value))),
  );
  return items.length > 0 && el("dl", { className: "facts" }, items);
}

const METHODS = {
  fast_extract: "Plain HTTP",
  browser_fallback: "Browser, after plain HTTP",
  site_api: "The site's API",
};

export function pageFacts(page) {
  const whole = page.total_chars;
  // Offsets count code points, and a string's length does not.
  const shown = [...page.markdown].length;
  return {
    // A page that only the browser read has no method, nor has one that was never fetched.
    Method: METHODS[page.method] ?? (page.status && "Browser"),
    HTTP: page.status,
    Type: page.content_type,
    Characters: whole > 0 && (shown < whole ? `${count(shown)} of ${count(whole)}` : count(whole)),
    Offset: page.offset && count(page.offset),
    "Repeats left out": page.repeated_chars && count(page.repeated_chars),
    "Steps done": page.steps_done,
    Cache: page.cached && "Hit",
    Error: page.error_code,
    "Fallback reason": page.fallback_reason,
  };
}
