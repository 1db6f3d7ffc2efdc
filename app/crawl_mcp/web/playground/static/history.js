// The results of this tab, one for each place in the browser's history. The form is no part of them.

import { byId, el } from "./dom.js";

const MAX_KEPT = 50;
const output = byId("output");
const entries = [];
let shown;
let leaving = new AbortController();

class Entry {
  node = el("div", { className: "entry" });
  #bookmark = {};
  #watch;
  #scrolled = [];
  #focused;

  constructor(position, label) {
    Object.assign(this, { position, label });
  }

  /** `watch(signal)` runs whenever the view is on screen, and the signal aborts when it leaves. */
  setView({ node, watch }) {
    keepingFocus(() => this.node.replaceChildren(node));
    this.#watch = watch;
    if (shown !== this) return;
    // On a narrow screen, results are below the form.
    if (this.label) output.parentElement.scrollIntoView();
    this.#resume();
  }

  /** What a reload can rebuild this entry from: a URL `hash` and a `call`. Browsers write both to disk. */
  setBookmark(bookmark) {
    this.#bookmark = bookmark;
    if (shown === this) this.#saveBookmark();
  }

  show() {
    shown?.#leave();
    shown = this;
    keepingFocus(() => output.replaceChildren(this.node));
    for (const [node, top] of this.#scrolled) node.scrollTop = top;
    this.#focused?.focus({ preventScroll: true });
    byId("call-label").textContent = this.label;
    byId("back").disabled = this.position === 0;
    byId("forward").disabled = this.position >= entries.length - 1;
    this.#saveBookmark();
    this.#resume();
  }

  #leave() {
    const panes = [output, ...this.node.querySelectorAll(".rendered, .source > pre")];
    this.#scrolled = panes.map((node) => [node, node.scrollTop]);
    this.#focused = this.node.contains(document.activeElement) ? document.activeElement : undefined;
  }

  #resume() {
    leaving.abort();
    leaving = new AbortController();
    this.#watch?.(leaving.signal);
  }

  #saveBookmark() {
    const { hash = "", call } = this.#bookmark;
    history.replaceState({ position: this.position, call }, "", location.pathname + hash);
  }
}

/** Focus would otherwise fall back to the top of the page along with the element that had it. */
function keepingFocus(change) {
  const hadFocus = output.contains(document.activeElement);
  change();
  if (hadFocus && !output.contains(document.activeElement)) output.focus({ preventScroll: true });
}

export const shownEntry = () => shown;

/** Shows an empty entry after the current one. */
export function pushEntry(label) {
  entries.length = shown.position + 1;
  delete entries[entries.length - MAX_KEPT];
  history.pushState(null, "");
  return place(entries.length, label);
}

/** Shows an empty entry at the browser's current place. */
export function replaceEntry(label) {
  // An address that was typed or pasted has no state yet.
  return place(history.state?.position ?? (shown ? shown.position + 1 : 0), label);
}

function place(position, label) {
  const entry = (entries[position] = new Entry(position, label));
  entry.show();
  return entry;
}

/** `restore({hash, call})` is called for a place whose entry is gone, such as after a reload. */
export function startHistory(restore) {
  const visit = () => {
    const entry = entries[history.state?.position];
    if (entry) entry.show();
    else restore({ hash: location.hash, call: history.state?.call });
  };
  addEventListener("popstate", visit);
  byId("back").onclick = () => history.back();
  byId("forward").onclick = () => history.forward();
  visit();
}
