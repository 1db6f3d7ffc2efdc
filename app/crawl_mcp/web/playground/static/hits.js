// Search hits, and the addresses of a site map.

import { button, el, folded, notice } from "./dom.js";
import { renderMarkdown } from "./markdown.js";
import { offers } from "./mcp.js";
import { identityFor } from "./origins.js";
import { passagesView } from "./reading.js";
import { imageInView, imageOnRequest, link } from "./remote.js";

const DETAILS = ["source", "author", "uploader", "publisher", "date", "published", "lastmod", "duration"];

export function hitList(hits, call) {
  const items = hits.map((hit) => hitView(hit, call));
  return el("ol", { className: "hits" }, items);
}

function hitView(hit, call) {
  const url = hit.href || hit.content || hit.url;
  const image = hit.thumbnail || hit.image;
  const readFrom =
    offers("crawl_single") &&
    ((offset) => call.follow("crawl_single", { url, offset, ...identityFor(url, call.args) }));
  return el(
    "li",
    {},
    el("h3", {}, link(url, hit.title || url), readFrom && button("Read", () => readFrom(), "quiet")),
    details(hit.title && url, ...DETAILS.map((name) => hit[name])),
    el("p", {}, hit.body || hit.description || hit.info),
    image && imageOnRequest(image, ""),
    notice(hit.read_error, "bad"),
    hit.passages && folded("Passages", () => passagesView(hit.passages, readFrom), true),
  );
}

/** The hits of an image search. Its downloads and analyses come in the same order. */
export function gallery({ search_results, download_results, analysis_results }) {
  const items = search_results.results.map((hit, index) => {
    const [saved, analysis] = [download_results, analysis_results].map((part) => part?.results[index]);
    return el(
      "li",
      {},
      imageInView(hit.thumbnail || hit.image, hit.title),
      el("h3", {}, link(hit.url || hit.image, hit.title || hit.image)),
      details(hit.source, hit.width && `${hit.width} × ${hit.height}`),
      link(hit.image, "Original"),
      saved &&
        (saved.success ? notice(`Saved as ${saved.filepath}`) : notice(`Not saved: ${saved.error}`, "bad")),
      notice(analysis?.error, "bad"),
      analysis?.analysis && folded("Analysis", () => renderMarkdown(analysis.analysis), true),
    );
  });
  return el("ol", { className: "gallery" }, items);
}

const details = (...values) => el("small", {}, values.filter(Boolean).join(" · "));
