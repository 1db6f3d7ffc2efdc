// A finished call: its facts, then the result rendered beside the result as sent. Views go by shape, not by tool.

import { changeList } from "./changes.js";
import { button, el, notice } from "./dom.js";
import { badge, count, duration, facts, pageFacts, size, tally } from "./facts.js";
import { gallery, hitList } from "./hits.js";
import { jobCaller, jobView } from "./job.js";
import { ENDPOINT } from "./mcp.js";
import { pageList, pageView } from "./pages.js";
import { withoutPasswords } from "./passwords.js";
import { recordsView } from "./records.js";
import { picture } from "./remote.js";
import { askAllForm, siteList } from "./sites.js";
import { curl } from "./snippets.js";
import { sourcePane } from "./source.js";
import { usesToken } from "./token.js";

const isPage = (value) => "markdown" in value;

/** `call` is {name, args, context, follow}, and `follow(name, args, context)` makes another call. */
export function resultView(call, { text, data, images }, elapsedMs) {
  const entries = Array.isArray(data) ? data : ((data.search_results ?? data).results ?? []);
  const pages = isPage(data) ? [data] : entries.filter(isPage);
  const job = data.export_path && jobView(data, call);
  const rendered = el(
    "div",
    { className: "rendered", tabIndex: 0 },
    images.map((image) => picture(image, "The image in the result")),
    job?.node,
    isPage(data) ? pageView(data, call) : [notices(data), listView(data, entries, pages, call)],
  );
  const summary = facts({
    Time: duration(elapsedMs),
    Size: size(text),
    ...(isPage(data) ? pageFacts(data) : !job && listFacts(data)),
    Session: call.args.session && "Used",
  });
  const node = el(
    "div",
    { className: "result" },
    el("header", {}, job?.verdict ?? verdict(data, pages), summary),
    // First, so that Tab reaches its Copy button before every link of the page. The style sheet puts it last.
    sourcePane("Raw", sources(call, data, pages)),
    el("section", { className: "pane", ariaLabel: "Rendered" }, el("header", {}, "Rendered"), rendered),
  );
  return { node, watch: job?.watch };
}

function sources({ name, args }, data, pages) {
  const markdown = pages.map((page) => page.markdown).join("\n\n");
  const command = (sent) => curl(ENDPOINT, usesToken(), name, sent);
  return {
    JSON: { text: JSON.stringify(data, null, 2) },
    ...(markdown.trim() && { Markdown: { text: markdown } }),
    curl: { ...command(args), shown: command(withoutPasswords(args)).text },
  };
}

function verdict(data, pages) {
  const failed = pages.filter((page) => !page.success).length;
  if (data.status === "deleted") return badge("good", "Deleted");
  if (data.success === false || (failed && failed === pages.length)) return badge("bad", "Failed");
  if (failed) return badge("mixed", `${count(failed)} of ${count(pages.length)} failed`);
  const partial = data.partial || data.incomplete || data.complete === false || data.download_results?.failed;
  return partial ? badge("mixed", "Partial") : badge("good", "Success");
}

function listFacts(data) {
  return {
    Pages: Array.isArray(data) ? data.length : (data.total_pages ?? data.pages_read),
    Skipped: tally(data.skipped),
    Kind: data.kind,
    Results: (data.search_results ?? data).count,
    Engines: data.engines?.join(", "),
    Downloaded: data.download_results?.downloaded,
    Cache: data.cached && "Hit",
    Error: data.error_code,
  };
}

function notices(data) {
  return [
    [data.error, data.analysis_results?.error].map((text) => notice(text, "bad")),
    notice(data.incomplete, "mixed"),
    [data.warning, data.trimmed, data.note].map((text) => notice(text)),
  ];
}

function listView(data, entries, pages, call) {
  if (data.records?.length) return recordsView(data, call);
  if (data.job_id || call.name === "crawl_job") return jobResults(data, entries, pages, call);
  if (entries.length === 0) return !data.error && notice("Nothing was found.");
  if (data.search_results) return gallery(data);
  return pages.length ? pageList(pages, call) : hitList(entries, call);
}

function jobResults(data, entries, pages, call) {
  if (data.status === "deleted") return notice("The crawl and its pages are deleted.");
  const ask = jobCaller(data, call);
  const listsChanges = entries.some((entry) => entry.change);
  const changes = listsChanges ? entries : data.changed_pages;
  const more = () => ask({ cursor: data.next_cursor, changes: listsChanges || undefined });
  return [
    !data.job_id && [askAllForm(call, ask), !call.args.query && siteList(entries, ask)],
    changes?.length > 0 && changeList(changes, ask),
    pageList(pages, call),
    data.next_cursor && button("Next pages", more, "next"),
  ];
}
