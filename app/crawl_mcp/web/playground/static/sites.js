// The server's saved sites, and the other crawls that this browser started, which the server does not list.

import { button, el } from "./dom.js";
import { count, tally, time } from "./facts.js";
import { askForm, jobBadge } from "./job.js";
import { originsIn } from "./origins.js";
import { stored } from "./storage.js";

const MAX_REMEMBERED = 20;
const started = stored("localStorage", "jobs", []);

export function noteJob({ name, args }, { job_id, status }) {
  const others = started.get().filter((job) => job.job_id !== job_id);
  if (status === "deleted") started.set(others);
  else if (job_id && name !== "crawl_job") {
    const job = { job_id, label: args.save_as ?? originsIn(args).slice(0, 3).join(", "), at: Date.now() };
    started.set([job, ...others].slice(0, MAX_REMEMBERED));
  }
}

export const askAllForm = (call, ask) =>
  askForm("Ask all saved sites", call.args.query, (query) => ask({ query }));

export function siteList(sites, ask) {
  const row = (job_id, label, verdict, ...details) =>
    el(
      "li",
      {},
      el(
        "h3",
        {},
        button(label, () => ask({ job_id }), "title"),
        verdict,
      ),
      el("small", {}, details.filter(Boolean).join(" · ")),
    );
  const saved = sites.map((site) =>
    site.private
      ? row(site.name, site.name, undefined, "Opens only with the credentials that it was saved with")
      : row(
          site.name,
          site.name,
          jobBadge(site),
          site.url,
          `${count(site.total_pages)} pages`,
          time(site.crawled_at),
          tally(site.changes),
        ),
  );
  const others = started
    .get()
    .filter((job) => !sites.some((site) => site.job_id === job.job_id))
    .map(({ job_id, label, at }) => row(job_id, label, undefined, time(at), job_id));
  const section = (title, rows) =>
    rows.length > 0 && [el("h2", {}, title), el("ol", { className: "hits" }, rows)];
  return [section("Saved sites", saved), section("Other crawls started in this browser", others)];
}
