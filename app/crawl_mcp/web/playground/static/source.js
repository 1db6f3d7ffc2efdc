// A pane of texts to choose between and copy.

import { announce, button, choices, el, notice } from "./dom.js";

const JSON_KEY = /^( +"\w+":)/m;
const MAX_COLOURED_CHARS = 100_000;

/** `sources` holds {text, hint, shown} by name. `shown` is the text with its passwords hidden; Copy takes `text`. */
export function sourcePane(label, sources) {
  const names = Object.keys(sources);
  const hint = el("div");
  const text = el("pre", { tabIndex: 0 });
  const copy = button("Copy", copyText, "quiet");
  let chosen;

  function choose(name) {
    chosen = sources[name];
    hint.replaceChildren(notice(chosen.hint) || "");
    text.replaceChildren(coloured(chosen.shown ?? chosen.text));
    text.scrollTop = 0;
    copy.textContent = "Copy";
  }

  async function copyText() {
    try {
      await navigator.clipboard.writeText(chosen.text);
      copy.textContent = "Copied";
    } catch {
      // Over plain HTTP, browsers give the clipboard to loopback pages only.
      text.replaceChildren(coloured(chosen.text));
      getSelection().selectAllChildren(text);
      copy.textContent = "Selected: now copy";
    }
    announce(copy.textContent);
  }

  choose(names[0]);
  const tabs = el("div", { role: "radiogroup", ariaLabel: label }, choices(names, choose));
  return el(
    "section",
    { className: "pane source", ariaLabel: label },
    el("header", {}, tabs, copy),
    hint,
    text,
  );
}

function coloured(text) {
  const parts = text.length > MAX_COLOURED_CHARS ? [text] : text.split(JSON_KEY);
  const nodes = parts.map((part, index) => (index % 2 ? el("span", { className: "key" }, part) : part));
  return el("code", {}, nodes);
}
