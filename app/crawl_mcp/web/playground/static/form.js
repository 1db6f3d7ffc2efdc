// A tool's form: required and common arguments first, the rest folded away. Only its user changes it.

import { el, folded } from "./dom.js";
import { fieldsOf } from "./fields.js";
import { renderInline } from "./markdown.js";
import { originsIn } from "./origins.js";

const COMMON = [
  ...["job_id", "actions", "screenshot", "keep_session", "kind", "query", "depth", "pages", "save_as"],
  ...["read", "max_results", "limit"],
];
// These are meant for one page or job, and are cleared when another is typed.
const ONE_OFF = ["offset", "cursor", "page", "cancel", "delete", "changes", "refresh", "retry_failed"];
// These can hold a site's cookies or passwords, so they are never sent to another site.
const SITE_BOUND = ["headers", "actions", "session"];

export function toolForm(tool, onRun) {
  const { properties, required = [] } = tool.inputSchema;
  const fields = fieldsOf(tool.inputSchema);
  const first = [...new Set([...required, ...COMMON])].filter((name) => name in properties);
  const rest = Object.keys(properties).filter((name) => !first.includes(name));
  const nodesOf = (names) => names.map((name) => fields.nodes.get(name));
  const binding = siteBinding(fields);

  // A folded argument still shapes the result, so the fold names those that are set.
  const changed = el("span", { className: "changed" });
  const more = el("details", {}, el("summary", {}, "More options", changed), nodesOf(rest));
  const nameChanged = () => {
    const values = fields.read();
    changed.textContent = rest.filter((name) => name in values).join(", ");
  };
  const followSite = () => (binding.update(), nameChanged());

  const [subject, ...others] = nodesOf(first);
  const node = el(
    "form",
    { oninput: nameChanged },
    el("h2", {}, tool.title),
    el("p", { className: "about" }, renderInline(tool.description.split(/(?<=\.) /)[0])),
    subject,
    others,
    el("button", { className: "primary" }, "Run"),
    binding.note,
    rest.length > 0 && more,
    folded("What the model is told", () => el("p", { className: "about" }, renderInline(tool.description))),
  );
  subject.oninput = () => fields.assign(Object.fromEntries(ONE_OFF.map((name) => [name, undefined])));
  subject.onchange = followSite;
  node.onsubmit = (event) => {
    event.preventDefault();
    followSite();
    onRun(fields.read());
  };
  node.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    node.requestSubmit();
  };
  // The browser cannot point at a bad value inside a closed fold.
  more.addEventListener("invalid", () => (more.open = true), true);

  return { node, fill: (values) => (fields.write(values), followSite()) };
}

/** When the form's site changes, sets the site-bound arguments aside and brings back those of the new site. */
function siteBinding(fields) {
  const note = el("p", { className: "notice", role: "status", hidden: true });
  const bySite = new Map();
  let site = "";

  function update() {
    const values = fields.read();
    const next = values.job_id ?? originsIn(values).join(", ");
    if (!next || next === site) return;
    // What was entered before any URL belongs to the first one.
    if (site) {
      const entered = SITE_BOUND.filter((name) => name in values);
      bySite.set(site, values);
      fields.assign(
        Object.fromEntries(SITE_BOUND.map((name) => [name, bySite.get(next)?.[name] ?? undefined])),
      );
      note.textContent = `Set aside until you return to ${site}: ${entered.join(", ")}.`;
      note.hidden = entered.length === 0;
    }
    site = next;
  }

  return { note, update };
}
