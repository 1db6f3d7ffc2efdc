// Scrolls pages and virtual lists.

// A call returns after this long, so that the server can watch its deadline.
const MAX_SCROLL_MS = 1500;
const MAX_GRID_WIDTH_PX = 30000;

const nextFrame = () => new Promise((resolve) => nativeRequestFrame(() => nativeSetTimeout(resolve)));

/** Grids spread the drawing of new rows over several frames, or wait for scrolling to pause. */
async function rowsDrawn(lists) {
  const deadline = nativeNow() + 300;
  const read = () => lists.map((list) => list.area.textContent).join();
  const before = read();
  let last = before;
  do {
    await nextFrame();
    const now = read();
    if (now === last && (now !== before || !lists.some((list) => list.sizer))) return;
    last = now;
  } while (nativeNow() < deadline);
}

/** Returns whether the pane moved. */
async function scrollPane(pane, pixels) {
  const before = pane.scrollTop;
  pane.scrollBy({ top: pixels, behavior: "instant" });
  const moved = pane.scrollTop !== before;
  await rowsDrawn(moved ? liveLists().filter((list) => list.pane === pane) : []);
  captureLists();
  return moved;
}

/** The page itself or, in an app that fills the window, its largest scrolling pane. */
function mainPane() {
  const page = pagePane();
  if (page && page.scrollHeight > innerHeight + 1) return page;
  let best = page;
  let bestArea = 0;
  for (const element of document.querySelectorAll("body, body :not(form)")) {
    const area = element.clientWidth * element.clientHeight;
    const overflows = area > bestArea && element.scrollHeight > element.clientHeight + 1;
    if (overflows && /auto|scroll/.test(getComputedStyle(element).overflowY)) [best, bestArea] = [element, area];
  }
  return best;
}

/** Scrolls by up to `screens` (up, if negative), letting each be drawn, and says whether anything moved. */
async function scrollScreens(screens) {
  const pane = scriptsAreOff() ? null : mainPane();
  if (!pane) return false;
  const start = pane.scrollTop;
  const screenPx = Math.min(pane.clientHeight, innerHeight);
  findVirtualLists();
  findFeed(pane);
  captureLists();
  if (screens < 0) await scrollPane(pane, Math.max(screens * screenPx, -start));
  const deadline = nativeNow() + 3 * MAX_SCROLL_MS;
  for (let screen = 0; screen < screens && nativeNow() < deadline; screen++) {
    if (!(await scrollPane(pane, screenPx))) break;
  }
  return pane.scrollTop !== start;
}

/** A grid draws only the columns in view, so it is made wide enough to show them all. */
async function showAllColumns(list) {
  const grid = list.area.closest("[role=grid], [role=treegrid]") ?? list.pane;
  const between = [];
  for (let element = list.area; element && grid.contains(element); element = parentOf(element)) between.push(element);
  const missingPx = Math.max(0, ...between.map((element) => element.scrollWidth - element.clientWidth));
  if (missingPx < 20 || grid === pagePane()) return;
  grid.style.minWidth = `${Math.min(grid.offsetWidth + missingPx + 50, MAX_GRID_WIDTH_PX)}px`;
  await rowsDrawn([list]);
}

/** Scrolls on through virtual lists. Returns true if it must be called again, once the page has settled. */
async function scrollLists() {
  if (scriptsAreOff()) return false;
  const deadline = nativeNow() + MAX_SCROLL_MS;
  const requestsBefore = new Set(openRequests);
  const awaitsRows = () => [...openRequests].some((request) => request.awaited && !requestsBefore.has(request));
  captureLists();
  while (nativeNow() < deadline && !awaitsRows()) {
    const list = liveLists().find((candidate) => candidate.isUnread);
    if (!list) return false;
    const { pane } = list;
    if (!list.started) {
      list.started = true;
      await showAllColumns(list);
      captureLists();
      if (list.hasRowsAbove) await scrollPane(pane, spanIn(pane, list.area).top - pane.scrollTop);
      continue;
    }
    // Up to the last row that follows on from those in view: a focused row may be drawn far away.
    let reach = pane.scrollTop + pane.clientHeight * 0.8;
    for (const row of list.rows) if (row.top <= reach + 100 && row.element) reach = Math.max(reach, row.top);
    const atEnd = pane.scrollTop + pane.clientHeight >= list.bottom;
    if (atEnd || !(await scrollPane(pane, reach - pane.scrollTop))) {
      for (const other of liveLists()) {
        if (other.pane === pane && other.bottom <= list.bottom + 1) other.scrolledThrough = pane.scrollHeight;
      }
      list.scrolledThrough = pane.scrollHeight;
    }
  }
  return true;
}
