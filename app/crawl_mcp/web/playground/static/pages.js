// Page objects: the text, what went wrong, and where the page leads.

import { button, el, folded, notice } from "./dom.js";
import { badge, facts, pageFacts } from "./facts.js";
import { renderMarkdown } from "./markdown.js";
import { offers } from "./mcp.js";
import { identityFor } from "./origins.js";
import { outlineView, pageReader, passagesView, pieceButtons } from "./reading.js";
import { link } from "./remote.js";

export function pageList(pages, call) {
  // The first page of a batch may have failed, or have no passage for the query.
  const opened = pages.find((page) => page.markdown) ?? pages[0];
  const items = pages.map((page) => {
    const summary = [
      el("span", {}, page.title || page.url),
      page.success ? !page.markdown && el("small", {}, "Nothing to show") : badge("bad", "Failed"),
    ];
    return folded(summary, () => [facts(pageFacts(page)), pageView(page, call)], page === opened);
  });
  return el("div", { className: "pages" }, items);
}

export function pageView(page, call) {
  const readFrom = pageReader(page, call);
  const pieces = () => readFrom && pieceButtons(page, readFrom, call);
  const address = page.final_url || page.url;
  const extracted = page.llm_records ?? page.llm_data;
  const lines = (texts) => texts.map((text) => el("div", {}, text));
  return [
    el("p", { className: "address" }, link(address, address), pieces()),
    [page.error, page.llm_error, page.screenshot_error, page.session_error].map((text) =>
      notice(text, "bad"),
    ),
    notice(page.incomplete, "mixed"),
    // The note on a cut page spells out what the button does.
    [!(readFrom && page.next_offset) && page.note, page.llm_skipped].map((text) => notice(text)),
    page.file_url && leadsTo("The steps led to a file", page.file_url, call),
    page.dialogs && folded("Dialogs", () => lines(page.dialogs), true),
    page.outline && folded("Outline", () => outlineView(page.outline, readFrom)),
    page.controls && folded("Fields and buttons", () => lines(page.controls)),
    page.llm_summary && folded("The LLM's answer", () => renderMarkdown(page.llm_summary), true),
    extracted && folded("The LLM's data", () => el("pre", {}, JSON.stringify(extracted, null, 2)), true),
    passagesView(page.markdown, readFrom),
    el("p", { className: "actions" }, pieces()),
    page.next_page_url && leadsTo("It goes on at", page.next_page_url, call),
  ];
}

function leadsTo(label, url, call) {
  const read =
    offers("crawl_single") &&
    button("Read", () => call.follow("crawl_single", { url, ...identityFor(url, call.args) }), "quiet");
  return el("p", { className: "notice" }, el("span", {}, `${label}: `, link(url, url)), read);
}
