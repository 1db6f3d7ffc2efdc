// Keeps the rows of virtual lists, which draw only the rows in view and discard the others.

const MIN_ROWS = 4;
const MIN_SIZER_PX = 200;
const INLINE_SIZE = "[style*=height], [style*=padding]";

const trackedLists = [];
const listByRowParent = new Map(); // for the snapshot
let wasActedOn = false; // by a step, since the last snapshot

for (const type of ["click", "input", "keydown"]) {
  window.addEventListener(type, (event) => void (wasActedOn ||= event.isTrusted), true);
}

const childrenOf = (element) => [...unclobbered(element).children].filter((child) => child.localName !== "form");
const hasText = (element) => /\S/.test(element.textContent);
const isPositioned = (style) => style.position === "absolute" || style.transform !== "none";

// In quirks mode there is no scrolling element when the body scrolls by itself.
const pagePane = () => document.scrollingElement ?? document.body ?? document.documentElement;

/** The nearest element that scrolls `element` vertically. */
function paneOf(element) {
  for (let pane = element; pane && !matches(pane, "html, body"); pane = parentOf(pane)) {
    if (pane.scrollHeight > pane.clientHeight + 50 && getComputedStyle(pane).overflowY !== "visible") return pane;
  }
  return pagePane();
}

/** An element's top and bottom within the pane's content, which scrolling does not change. */
function spanIn(pane, element) {
  const origin = pane === pagePane() ? 0 : pane.getBoundingClientRect().top;
  const { top, bottom, left } = element.getBoundingClientRect();
  return { top: top - origin + pane.scrollTop, bottom: bottom - origin + pane.scrollTop, left };
}

function holdsRows(element) {
  const tags = childrenOf(element)
    .filter(hasText)
    .map((child) => child.localName);
  const middle = tags[tags.length >> 1];
  return tags.length >= MIN_ROWS && tags.filter((tag) => tag === middle).length >= tags.length * 0.8;
}

/** The element at or just below `area` whose children are rows. */
function rowParentIn(area) {
  let level = [area];
  for (let depth = 0; depth < 4 && level.length <= 12; depth++) {
    const found = level.find(holdsRows);
    if (found) return found;
    level = level.flatMap(childrenOf).filter((child) => !matches(child, "tr, [role=row]"));
  }
  return null;
}

class TrackedList {
  rows = []; // every row seen so far, in order: {top, bottom, left, text, element, markup}
  drawn = []; // those of the last capture
  scrolledThrough = null; // the pane's height when it was last scrolled to the list's end
  started = false;

  /** `sizer` reserves the room of the rows that are not drawn. A feed that simply drops old rows has none. */
  constructor(area, sizer) {
    Object.assign(this, { area, sizer, pane: paneOf(area) });
  }

  #readRows() {
    // At its end a list may draw too few rows to be recognised.
    this.rowParent = rowParentIn(this.area) ?? (this.rowParent?.isConnected ? this.rowParent : null);
    return (this.rowParent ? childrenOf(this.rowParent) : [])
      .filter((element) => hasText(element) && !/sticky|fixed/.test(getComputedStyle(element).position))
      .map((element) => ({ ...spanIn(this.pane, element), element, text: element.textContent }))
      .filter((row) => row.bottom > row.top && row.bottom > 0);
  }

  /** How far the rows have moved since the last capture, as they do when a list measures or drops rows. */
  #shift(drawn) {
    const [before, now] = [this.drawn, drawn].map((rows) => Map.groupBy(rows, (row) => row.text));
    const stayed = (row) => before.get(row.text)?.some((old) => Math.abs(old.top - row.top) < 2);
    if (drawn.some(stayed)) return 0;
    const anchor = drawn.find(({ text }) => now.get(text).length === 1 && before.get(text)?.length === 1);
    return anchor ? anchor.top - before.get(anchor.text)[0].top : 0;
  }

  /** Adds the rows that are drawn now. With `visibility`, their markup is saved for when they are gone. */
  capture(visibility) {
    const drawn = this.#readRows();
    if (!drawn.length) return;
    const previous = new Map(this.drawn.map((row) => [row.element, row]));
    for (const row of drawn) {
      const old = previous.get(row.element);
      row.markup = (old?.text === row.text && old.markup) || (visibility && serialize(row.element, visibility)[0]);
    }
    const shift = this.#shift(drawn);
    if (shift) for (const row of this.rows) Object.assign(row, { top: row.top + shift, bottom: row.bottom + shift });
    const texts = new Map(drawn.map((row) => [row.element, row.text]));
    const covers = (old) => (row) => row.top <= (old.top + old.bottom) / 2 && (old.top + old.bottom) / 2 < row.bottom;
    const gone = this.rows.filter(
      (old) => old.markup && texts.get(old.element) !== old.text && !drawn.some(covers(old)),
    );
    for (const row of gone) row.element = null;
    this.drawn = drawn;
    this.rows = [...gone, ...drawn].sort((a, b) => a.top - b.top || a.left - b.left);
  }

  /** Forgets the kept rows if something other than scrolling, such as a filter or a sort, has changed the list. */
  forgetIfReplaced() {
    const texts = this.#readRows().map((row) => `${Math.round(row.top)} ${row.text}`);
    const same = new Set(this.drawn.map((row) => `${Math.round(row.top)} ${row.text}`));
    if (texts.filter((text) => same.has(text)).length * 2 < Math.max(1, Math.min(texts.length, same.size))) {
      Object.assign(this, { rows: [], drawn: [], scrolledThrough: null, started: false });
    }
  }

  get bottom() {
    return Math.max(...[this.area, this.sizer].filter(Boolean).map((element) => spanIn(this.pane, element).bottom));
  }

  get hasRowsAbove() {
    const room = this.rows[0]?.top - spanIn(this.pane, this.area).top;
    return Boolean(this.sizer) && this.pane.scrollTop > 0 && room > MIN_SIZER_PX;
  }

  get hasRowsBelow() {
    if (!this.sizer || !this.rows.length) return false;
    const lastBottom = this.rows.reduce((lowest, row) => Math.max(lowest, row.bottom), 0);
    const rowPx = this.rows.at(-1).bottom - this.rows.at(-1).top;
    // A virtual list fills its pane. Rows that end in plain view are all that there are.
    const fillsPane = lastBottom >= this.pane.scrollTop + this.pane.clientHeight - Math.max(2 * rowPx, 100);
    return fillsPane && this.bottom - lastBottom > rowPx * 0.9;
  }

  get isUnread() {
    if (this.scrolledThrough === this.pane.scrollHeight) return false;
    return this.started || this.hasRowsAbove || this.hasRowsBelow;
  }
}

function track(area, sizer) {
  let list = trackedLists.find((known) => known.area === area);
  // Some lists rebuild their whole markup on every scroll.
  list ??= trackedLists.find((known) => !known.area.isConnected && known.pane === paneOf(area));
  if (list) Object.assign(list, { area, sizer: sizer ?? list.sizer });
  else trackedLists.push(new TrackedList(area, sizer));
}

/** The element that holds a list's rows: the sizer itself or, if that is an empty spacer, the one around it. */
function areaOf(sizer) {
  if (hasText(sizer)) return sizer;
  return matches(sizer, "td, th, tr") ? sizer.closest("tbody, table") : sizer.parentElement;
}

/** A script has to work out the height of a virtual list, so that height is in an inline style. */
function findVirtualLists() {
  const found = new Set();
  // Innermost first, as a list's pane and wrappers may have inline heights too.
  for (const sizer of selectAll(INLINE_SIZE).reverse()) {
    if (!(sizer.offsetHeight >= MIN_SIZER_PX) || matches(sizer, "form, img, iframe, :is(nav, aside) *")) continue;
    const area = areaOf(sizer);
    const rowParent = area && !matches(area, "html, body, form") && rowParentIn(area);
    if (!rowParent || found.has(rowParent)) continue;
    const placed = [rowParent, parentOf(rowParent), childrenOf(rowParent).at(-1)].map((it) => getComputedStyle(it));
    const isPadded = parseFloat(sizer.style.paddingBottom) + parseFloat(sizer.style.paddingTop || 0) >= MIN_SIZER_PX;
    if (area === sizer && !isPadded && !placed.some(isPositioned) && !/^\d/.test(rowParent.style.top)) continue;
    found.add(rowParent);
    track(area, sizer);
  }
}

/** The list in the middle of a pane, in case it drops its old rows as new ones come. */
function findFeed(pane) {
  const box = pane === pagePane() ? new DOMRect(0, 0, innerWidth, innerHeight) : pane.getBoundingClientRect();
  let element = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  while (element && (matches(element, "form, tr, [role=row]") || !holdsRows(element))) element = parentOf(element);
  if (element && !trackedLists.some((list) => list.sizer && list.area.contains(element))) track(element, null);
}

const liveLists = () => trackedLists.filter((list) => list.area.isConnected);

function captureLists() {
  findVirtualLists();
  const visibility = new Visibility();
  for (const list of liveLists()) list.capture(visibility);
}

/** How many rows have been seen that the page no longer draws. */
function countKeptRows() {
  captureLists();
  return liveLists().reduce((count, list) => count + list.rows.length - list.drawn.length, 0);
}

/** Returns whether a list has rows that were never drawn. */
function prepareListsForSnapshot() {
  findVirtualLists();
  if (wasActedOn) for (const list of liveLists()) list.forgetIfReplaced();
  wasActedOn = false;
  listByRowParent.clear();
  for (const list of liveLists()) {
    list.capture(list.rows.length ? new Visibility() : null);
    if (list.rows.length > list.drawn.length) listByRowParent.set(list.rowParent, list);
  }
  return liveLists().some((list) => list.isUnread);
}

/** What the snapshot writes in place of an element's children, or undefined if it has lost no rows. */
function allRowsOf(element) {
  const list = listByRowParent.get(element);
  if (!list) return undefined;
  const drawn = new Set(list.drawn.map((row) => row.element));
  const headers = childrenOf(element).filter((child) => !drawn.has(child) && spanIn(list.pane, child).bottom > 0);
  return [...headers, ...list.rows.map((row) => row.markup)];
}
