// What stands in place of a result: before a call, during one, and after one that gave none.

import { button, el } from "./dom.js";
import { offers } from "./mcp.js";

const EXAMPLES = [
  ["Read a page", "crawl_single", { url: "https://en.wikipedia.org/wiki/Lighthouse" }],
  [
    "Ask a long page a question",
    "crawl_single",
    { url: "https://docs.python.org/3/library/asyncio-task.html", query: "cancel a task after a timeout" },
  ],
  ["Search, and read the top hits", "search_text", { query: "how does a Fresnel lens work", read: 3 }],
];

const state = (title, ...children) => ({
  node: el("div", { className: "state" }, el("h2", {}, title), children),
});

export function emptyView(runExample) {
  const examples = EXAMPLES.filter(([, name]) => offers(name)).map(([title, name, args]) =>
    button([el("strong", {}, title), el("span", {}, args.query ?? args.url)], () => runExample(name, args)),
  );
  return state(
    "See what your agent sees",
    el(
      "p",
      {},
      "Run a tool to get the very result that a model would, and how it came about. Or try one of these.",
    ),
    el("div", { className: "examples" }, examples),
  );
}

export function runningView(name, cancel) {
  const bar = el("progress", { "aria-label": "Progress" });
  const count = el("p", { role: "status" }, "Waiting for the server");
  return {
    ...state(
      `Running ${name}`,
      bar,
      count,
      button(["Cancel", el("kbd", { ariaHidden: true }, "Esc")], cancel),
    ),
    advance({ progress, total }) {
      Object.assign(bar, { max: total, value: progress });
      count.textContent = `${progress} of ${total} done`;
    },
  };
}

export function cancelledView(again) {
  return state("Cancelled", el("p", { role: "status" }, "The call was stopped."), button("Run again", again));
}

export function forgottenView(again) {
  return state(
    "This result was not kept",
    el("p", {}, "Results last until the page is reloaded."),
    button("Run again", again),
  );
}

export function failureView(title, error, again) {
  return state(
    title,
    el("p", { className: "notice bad", role: "alert" }, error.message),
    button("Try again", again),
  );
}
