// The ways to move through a long page: its pieces, its outline and its passages.

import { button, el } from "./dom.js";
import { count } from "./facts.js";
import { renderMarkdown } from "./markdown.js";
import { offers } from "./mcp.js";
import { identityFor } from "./origins.js";

// How far "Previous piece" goes back when no earlier piece was shown. It fits a result in any script.
const STEP_CHARS = 10_000;
const PASSAGE_HEADING = / \(offset (\d+)\)$/;

/**
 * A function (offset, context) that reads this page from an offset, or null if it cannot be read again.
 * It repeats the arguments that shaped the text, because an offset holds only with those.
 */
export function pageReader(page, { name, args, follow }) {
  const job_id = page.job_id ?? args.job_id;
  if (job_id) {
    const { max_chars } = args;
    return (offset, context) => follow(name, { job_id, max_chars, page: page.page, offset }, context);
  }
  // What steps made of a page cannot be had again without them.
  if ("steps_done" in page || !offers("crawl_single")) return null;
  const same = { ...args, url: page.url, query: undefined, llm_config: undefined, max_age_s: undefined };
  if (name === "crawl_single") {
    // As typed, because a result leaves out the URL's user and password.
    same.url = args.url;
  } else if (page.status && !page.method) {
    same.prefer_fast = false;
  }
  // A site's entry page may redirect to another origin, for which the headers were not meant.
  Object.assign(same, identityFor(same.url, args));
  return (offset, context) => follow("crawl_single", { ...same, offset }, context);
}

/** `context.earlier` has the offsets of the pieces that led here, so that going back finds the same cuts. */
export function pieceButtons({ offset = 0, next_offset }, readFrom, { args, context }) {
  const { earlier = [] } = context;
  const previous = earlier.at(-1) ?? Math.max(0, offset - (args.max_chars || STEP_CHARS));
  const back = () => readFrom(previous, { earlier: earlier.slice(0, -1) });
  const on = () => readFrom(next_offset, { earlier: [...earlier, offset] });
  return [
    offset > 0 && button("Previous piece", back, "previous"),
    next_offset && button("Next piece", on, "next"),
  ];
}

/** Rendered Markdown, in which each passage's heading leads into its page. */
export function passagesView(markdown, readFrom) {
  const prose = renderMarkdown(markdown);
  for (const heading of readFrom ? prose.querySelectorAll("h2") : []) {
    const [label, offset] = PASSAGE_HEADING.exec(heading.lastChild?.data) ?? [];
    if (!label) continue;
    heading.lastChild.data = heading.lastChild.data.slice(0, -label.length);
    heading.append(button("Read from here", () => readFrom(Number(offset)), "quiet"));
  }
  return prose;
}

export function outlineView(entries, readFrom) {
  const items = entries.map(({ heading, offset }) => {
    const level = heading.indexOf(" ");
    const label = [el("span", {}, heading.slice(level + 1)), el("small", {}, count(offset))];
    return el(
      "li",
      { "data-level": level },
      readFrom ? button(label, () => readFrom(offset), "quiet") : label,
    );
  });
  return el("ol", { className: "outline" }, items);
}
