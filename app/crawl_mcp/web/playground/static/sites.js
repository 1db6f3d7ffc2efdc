// The server's saved sites, and the unnamed crawls that this browser started, which the server does not list.

import { button, el, notice } from "./dom.js";
import { originsIn } from "./origins.js";
import { stored } from "./storage.js";

const MAX_REMEMBERED = 20;
const started = stored("localStorage", "jobs", []);

export function noteJob({ name, args }, { job_id, status }) {
  const others = started.get().filter((job) => job.job_id !== job_id);
  if (status === "deleted") started.set(others);
  else if (job_id && name !== "crawl_job" && !args.save_as) {
    const job = { job_id, sites: originsIn(args).slice(0, 3).join(", "), at: Date.now() };
    started.set([job, ...others].slice(0, MAX_REMEMBERED));
  }
}

export function sitesView(data, answer, call) {
  const row = (job_id, label, ...details) =>
    el(
      "li",
      {},
      el(
        "h3",
        {},
        button(label, () => call.follow("crawl_job", { job_id }), "title"),
      ),
      details,
    );
  const recent = started
    .get()
    .map(({ job_id, sites, at }) =>
      row(job_id, sites, el("small", {}, `${new Date(at).toLocaleString()} · ${job_id}`)),
    );
  return [
    askForm("Ask all saved sites", call.args.query, (query) => call.follow("crawl_job", { query })),
    answer,
    recent.length > 0 && [
      el("h2", {}, "Crawls started in this browser"),
      el("ol", { className: "hits" }, recent),
    ],
  ];
}

export function askForm(label, asked, onAsk) {
  const input = el("input", {
    type: "search",
    ariaLabel: label,
    placeholder: label,
    value: asked,
    required: true,
  });
  const onsubmit = (event) => (event.preventDefault(), onAsk(input.value));
  return el("form", { className: "ask field", onsubmit }, input, el("button", {}, "Ask"));
}
