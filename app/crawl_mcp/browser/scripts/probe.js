// Reports how much the page shows, whether it looks unfinished, and what it has scheduled.

const WITHOUT_TEXT = new Set(["script", "style", "noscript", "template", "head", "svg"]);
const MARGINS = "nav, header, footer, aside, [role=navigation], [role=banner], [role=contentinfo], [role=menu]";
const CONTROLS = "a[href], button, select, label";
const CONTAINERS = "main, article, section, tbody, div[id], ul[id], ol[id], p[id], pre[id], table[id]";
const BUSY =
  "[aria-busy=true], [class*=spinner i], [class*=skeleton i], [class~=loading], [class~=loader], progress:not([value])";
const LOADING_TEXT =
  /^\W*(loading|please wait|one moment|just a moment|fetching|checking your browser|redirecting|cargando|chargement|wird geladen|carregando|caricamento)\b|加载中|正在加载|載入中|请稍|読み込み中|로딩|загрузка|^.{0,30}(…|\.\.\.)$/i;
// Unlike the hint above, this is nothing but a placeholder: "Loading..." and not "Loading data from a file".
const LOADING_MESSAGE =
  /^\W*(?:(?:loading|fetching|please wait|one moment|cargando|chargement|wird geladen|lädt|carregando|caricamento|загрузка)(?:[^.…]{0,40}(?:…|\.{2,}))?|(?:正在|数据|页面)*(?:加载|載入)中?|読み込み中|로딩 ?중)[.…!\s]*$/i;
const HEADINGS = "h1, h2, h3, h4, h5, h6";
const QUOTED = "pre, code, kbd, samp, q, blockquote, th, dt";
const MAX_INERT_CHARS = 5000; // a longer page is not waited for in any case
const MAX_MEASURED_CHARS = 50000; // of a longer page, only the growth matters
const MIN_SENTENCE_CHARS = 60;
// Any script that changes the page, or loads code that could, contains one of these words.
const CHANGES_PAGE =
  /document|element|node|html|text(?!\()|content|append|prepend|insert|replace|remove|before|after|style|class|hidden|attribute|value|\.data\s*\+?=|src|href|location|navigat|open\b|show|click|submit|eval|import|Function|constructor|Worker|\]\s*[=(]|set(Timeout|Interval)\(\s*["'`]/i;

const written = new WeakSet(); // nodes that scripts made, as opposed to the parser
const watchedRoots = new WeakSet();
const scripts = new Set(); // all that the page has had, as one may remove itself
let measured = null; // until the document next changes
let mostLetters = 0;
let leftAt = -Infinity; // when a step last set off for another document

const observer = new MutationObserver((records) => {
  measured = null;
  for (const record of records) record.addedNodes.forEach(noteScript);
  if (document.readyState === "loading" && !document.currentScript) return;
  for (const record of records) {
    if (record.type === "characterData") written.add(record.target);
    for (const node of record.addedNodes) written.add(node);
  }
});

function noteScript(node) {
  if (node.localName === "script") scripts.add(node);
}

/** Whether all of the page's scripts are inline, and none of them could change it. */
function isInert() {
  const harmless = (code) => !CHANGES_PAGE.test(code.replace(/\bfunction\b/g, ""));
  const handlers = document.evaluate("boolean(//@*[starts-with(name(), 'on')])", document);
  const all = [...scripts, ...document.querySelectorAll("script")];
  return !handlers.booleanValue && all.every((script) => !script.src && harmless(script.textContent));
}

function watch(root) {
  if (watchedRoots.has(root)) return;
  watchedRoots.add(root);
  observer.observe(root, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["class", "hidden", "aria-busy"],
  });
}

watch(document);
document.addEventListener("readystatechange", () => {
  // Mutations still queued when parsing ends came from the parser, not from scripts.
  if (document.readyState === "interactive")
    for (const record of observer.takeRecords()) record.addedNodes.forEach(noteScript);
  measured = null;
});

/** Whether a loading message stands for missing content, and is not a title or an example in the text. */
function isPlaceholder(element, text) {
  const isTitle = !/(…|\.\.)$/.test(text) && element.closest(`${HEADINGS}, li, td`);
  const isInSentence = element.closest("p")?.textContent.trim().length > text.length + MIN_SENTENCE_CHARS;
  return !isTitle && !isInSentence && !element.closest(QUOTED) && element.getBoundingClientRect().height > 1;
}

/** What a page last told screen readers stays there long after it was true. */
const isAnnouncement = (element) => element.hasAttribute("aria-live") && element.getBoundingClientRect().height <= 1;

// Digits are left out so that a clock or a counter is not taken for new text.
const countLetters = (text) => text.replace(/[\d\s.:]+/g, "").length;

/** Whether an element is prose, a control or in a margin, given which its parent is. */
function regionOf(element, parentRegion) {
  if (parentRegion === "margin" || element.matches(MARGINS)) return "margin";
  return parentRegion === "control" || element.matches(CONTROLS) ? "control" : "prose";
}

function measure() {
  const found = { prose: 0, written: 0, sentences: 0, headings: 0, labels: 0, letters: 0, loadingSigns: [] };
  const stack = document.documentElement ? [[document.documentElement, "prose", false]] : [];
  while (stack.length && found.prose < MAX_MEASURED_CHARS) {
    const [raw, region, inWritten] = stack.pop();
    const element = unclobbered(raw);
    if (element.shadowRoot) {
      watch(element.shadowRoot);
      found.hasShadowRoots = true;
    }
    if (element.loading === "lazy" && element.localName === "iframe" && element.src.startsWith(location.origin)) {
      element.loading = "eager";
    }
    const children = drawnChildren(element);
    let empty = true;
    for (let index = 0; index < children.length; index++) {
      const node = unclobbered(children[index]);
      const byScript = inWritten || written.has(children[index]);
      if (node.nodeType === Node.ELEMENT_NODE) {
        if (WITHOUT_TEXT.has(node.localName)) continue;
        empty = false;
        stack.push([children[index], regionOf(node, region), byScript]);
      } else if (node.nodeType === Node.TEXT_NODE) {
        const text = node.data.trim();
        if (!text) continue;
        empty = false;
        found.letters += countLetters(text);
        found.mentionsConsent ||= CONSENT_TOPIC.test(text);
        if (region === "control") found.labels += text.length;
        if (region !== "prose") continue;
        if (text.length < 60 && LOADING_TEXT.test(text) && isVisible(raw)) {
          if (isAnnouncement(element)) continue;
          found.loadingSigns.push(raw);
          found.loadingMessage ||= LOADING_MESSAGE.test(text) && isPlaceholder(element, text);
        } else {
          found.prose += text.length;
          if (text.length >= MIN_SENTENCE_CHARS) found.sentences += text.length;
          else if (element.closest(HEADINGS)) found.headings += text.length;
          if (byScript) found.written += text.length;
        }
      }
    }
    if (region !== "prose") continue;
    found.emptyContainer ||= empty && element.matches(CONTAINERS) && element.checkVisibility();
    if (element.matches(BUSY) && isVisible(raw)) found.loadingSigns.push(raw);
  }
  if (stack.length) {
    found.hasShadowRoots = true; // for all we know
    const text = document.body.textContent;
    found.prose = Math.max(found.prose, text.length);
    found.letters += countLetters(text);
  }
  found.inert = !found.written && found.prose < MAX_INERT_CHARS && isInert();
  return found;
}

/** Resolves once the page has run whatever it had ready to run. */
async function idle() {
  const atMost = (ms, start) =>
    new Promise((resolve) => {
      nativeSetTimeout(resolve, ms);
      start(resolve);
    });
  if (frameWanted) {
    frameWanted = false;
    // Rendering waits for a frame or two; only an animation goes on asking.
    if (framesRun < MAX_RUNS_WITHOUT_TEXT) await atMost(50, nativeRequestFrame);
  }
  await atMost(50, (resolve) => postTask(resolve, { priority: "background" }));
}
const postTask = scheduler.postTask.bind(scheduler);

/** A meta refresh to another page, as a timer. */
function refreshTimer(horizonMs) {
  const content = document.querySelector("meta[http-equiv=refresh i]")?.content ?? "";
  const [, seconds, target] = /^\s*([\d.]+)\s*[;,\s]\s*(?:url\s*=\s*)?['"]?([^'"]+)/i.exec(content) ?? [];
  const url = target && URL.parse(target, document.baseURI);
  if (!url?.protocol.startsWith("http") || url.href.split("#")[0] === location.href.split("#")[0]) return null;
  const timer = { callSite: "refresh", due: seconds * 1000, run: () => location.replace(url) };
  return timer.due <= horizonMs && lastSkippedTo !== timer.callSite ? timer : null;
}

async function probe({ skipAhead, polled, horizonMs, foreignToo, selector }) {
  if (IS_FRAME && Math.min(innerWidth, innerHeight) < MIN_FRAME_PX) return null;
  const upcoming = () => nextTimer(horizonMs, foreignToo) ?? refreshTimer(horizonMs);
  // A timer that makes a request is polling, so it is run early only once.
  if (polled) pollers.add(lastSkippedTo);
  const timer = skipAhead && upcoming();
  if (timer) skipTo(timer);
  if (scriptsAreOff()) measured = null;
  else await idle();

  // A style change is not observed, as animations make many, but it may be how a loading sign is hidden.
  if (measured?.loadingSigns.some((sign) => !isVisible(sign))) measured = null;
  measured ??= measure();
  const grew = measured.letters > mostLetters;
  if (grew) {
    mostLetters = measured.letters;
    runsWithoutText.clear();
  }
  return {
    prose: measured.prose,
    written: measured.written,
    sentences: measured.sentences,
    inert: measured.inert,
    headings: measured.headings,
    labels: measured.labels,
    sign_in: Boolean(document.querySelector("input[type=password]")),
    loading: measured.loadingSigns.length > 0,
    loading_message: Boolean(measured.loadingMessage),
    mentions_consent: Boolean(measured.mentionsConsent || document.querySelector(CONSENT_BOX)),
    empty_container: Boolean(measured.emptyContainer),
    grew,
    // The request for the next document is reported a moment after it is made.
    parsed: document.readyState !== "loading" && nativeNow() - leftAt > 500,
    loaded: document.readyState === "complete",
    scheduled: Boolean(upcoming()) || (frameWanted && framesRun < 4),
    ticking: timers.size > 0 || nativeNow() - frameAskedAt < 100,
    idle: idleRequests(),
    long_polls: longPolls(),
    may_have_virtual_list: Boolean(measured.hasShadowRoots || document.querySelector(INLINE_SIZE)),
    watches_scrolling: watchedTargets.size > 0,
    shared_workers: [...sharedWorkerUrls],
    matched: Boolean(selector) && selectAll(selector).length > 0,
  };
}

/** A step is about to be taken, so text counts as new from here and no timer has been tried. */
function restart() {
  mostLetters = (measured ??= measure()).letters;
  runsWithoutText.clear();
  pollers.clear();
  framesRun = 0;
  if (!restarted) {
    window.navigation?.addEventListener?.("navigate", (event) => {
      if (!event.destination.sameDocument) leftAt = nativeNow();
    });
  }
  restarted = true;
  for (const timer of timers.values()) timer.stale = true;
}

/** Resolves when the images in the window have loaded, or after a second. */
function drawn() {
  if (scriptsAreOff()) return;
  const inWindow = (image) => image.getBoundingClientRect().top < innerHeight && image.checkVisibility();
  const pictures = [...document.images].filter(inWindow).map((image) => image.decode());
  const ready = Promise.allSettled([...pictures, document.fonts.ready]);
  return Promise.race([ready, new Promise((resolve) => nativeSetTimeout(resolve, 1000))]).then(() => {});
}
