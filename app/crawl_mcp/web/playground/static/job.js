// A background crawl or saved site: its live progress, and what can be done with it.

import { button, el, notice } from "./dom.js";
import { download } from "./download.js";
import { badge, count, duration, facts, tally, time } from "./facts.js";
import { callTool, fetchFile } from "./mcp.js";

const POLL_S = 1;

/** A function that calls crawl_job about the job of a result. A refresh needs the job's credentials again. */
export function jobCaller({ job_id }, { args, follow }) {
  const { headers, session } = args;
  return (more) => follow("crawl_job", { job_id, headers, session, ...more });
}

/** Returns {verdict, node, watch}. The verdict describes the whole job, whichever of its pages are on screen. */
export function jobView(first, call) {
  const { job_id } = first;
  const ask = jobCaller(first, call);
  const verdict = el("span");
  const progress = el("div");
  const problem = el("div", { role: "alert" });
  const report = (error, ...more) => problem.replaceChildren(notice([error.message, ...more], "bad"));

  // Built once and only hidden, so that an update does not take a button from under the pointer or the focus.
  const stop = button("Stop the job", () => ask({ cancel: true }));
  const refresh = button("Refresh", () => ask({ refresh: true }));
  const retry = button("Retry failed pages", () => ask({ retry_failed: true }));
  const changes = button("Show changes", () => ask({ changes: true }));
  const exporting = button("Export", async () => {
    exporting.disabled = true;
    await fetchFile(first.export_path).then(
      (blob) => download(`${first.name ?? job_id}.jsonl`, blob),
      report,
    );
    exporting.disabled = false;
  });
  const remove = () => confirm("Delete this crawl and all its pages?") && ask({ delete: true });
  const actions = [
    button("List the pages", () => ask({ cursor: 0 })),
    stop,
    refresh,
    changes,
    retry,
    exporting,
  ];

  function update(job) {
    const running = job.status === "running";
    verdict.replaceChildren(jobBadge(job));
    progress.replaceChildren(el("div", {}, running && progressBar(job), jobFacts(job)));
    stop.hidden = !running;
    refresh.hidden = running;
    changes.hidden = !job.changes;
    const wasInterrupted = job.status !== "done" && job.unread_pages > 0;
    retry.hidden = running || (job.successful_pages === job.total_pages && !wasInterrupted);
  }

  async function watch(signal) {
    problem.replaceChildren();
    try {
      for (let wait_s = 0, running = true; running; wait_s = POLL_S) {
        const { data } = await callTool("crawl_job", { job_id, limit: 0, wait_s }, { signal });
        update(data);
        running = data.status === "running";
      }
    } catch (error) {
      if (!signal.aborted)
        report(
          error,
          button("Try again", () => watch(signal), "quiet"),
        );
    }
  }

  update(first);
  const node = el(
    "section",
    { className: "job", ariaLabel: "Job" },
    progress,
    problem,
    el("p", { className: "actions" }, actions, button("Delete", remove, "danger")),
    askForm("Ask these pages", call.args.query, (query) => ask({ query })),
  );
  return { verdict, node, watch };
}

export function jobBadge({ status, complete, total_pages, successful_pages }) {
  const failed = total_pages - successful_pages;
  if (status === "running") return badge("busy", "Running");
  if (status !== "done") return badge("mixed", status === "cancelled" ? "Cancelled" : "Stopped");
  if (failed && !successful_pages) return badge("bad", "Failed");
  if (failed) return badge("mixed", `${count(failed)} of ${count(total_pages)} failed`);
  return complete === false ? badge("mixed", "Done, not complete") : badge("good", "Done");
}

function progressBar({ total_pages, unread_pages, max_pages, refreshed_pages }) {
  const max = Math.min(total_pages + unread_pages, max_pages) || 1;
  return el("progress", { "aria-label": "Pages read", max, value: refreshed_pages ?? total_pages });
}

function jobFacts(job) {
  return facts({
    Name: job.name,
    Job: job.job_id,
    Refreshed: job.refreshed_pages,
    Read: count(job.successful_pages),
    Failed: job.total_pages - job.successful_pages || undefined,
    Unread: job.unread_pages || undefined,
    Skipped: tally(job.skipped),
    Changes: tally(job.changes),
    Elapsed: job.elapsed_s && duration(job.elapsed_s * 1000),
    "Kept until": time(job.expires_at),
  });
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
