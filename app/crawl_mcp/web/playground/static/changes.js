// The pages that a refresh found added, changed or removed.

import { button, el } from "./dom.js";
import { badge } from "./facts.js";
import { link } from "./remote.js";

const TONES = { added: "good", changed: "mixed", removed: "bad" };
const LINE_TAGS = { "+": "ins", "-": "del" };

export function changeList(changes, ask) {
  const items = changes.map(({ change, url, title, page, diff }) =>
    el(
      "li",
      {},
      el(
        "h3",
        {},
        link(url, title || url),
        page !== undefined && button("Read", () => ask({ page }), "quiet"),
      ),
      el("p", {}, badge(TONES[change], change), " ", el("small", {}, url)),
      diff && diffView(diff),
    ),
  );
  return el("ol", { className: "hits", ariaLabel: "Changes" }, items);
}

function diffView(diff) {
  const lines = diff.split("\n").map((line) => el(LINE_TAGS[line[0]] ?? "span", {}, line));
  return el("pre", { className: "diff" }, lines);
}
