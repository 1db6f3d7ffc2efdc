// Decides from computed style which elements the snapshot marks as hidden.

const KEPT = null; // drawn, or a panel that a click opens
const HIDDEN = ""; // not drawn; the extractor judges from the markup whether a click could open it
const ALWAYS_HIDDEN = "always"; // a copy of visible text, or something that no control can open

const NEVER_MARKED = "script, option, optgroup, datalist, input, source, track, param, area, meta, link, rp";
const MATHS = "math, [class*=math i], [class*=katex], [class*=mjx], mjx-container, mjx-assistive-mml, svg";
const PANEL_NAME = /(?<![a-z])tabs?(?!le)|accord|collaps|faq|spoiler|slide|carousel|code-?group/i;
const OVERLAY_NAME = /modal|popup|popover|cookie|consent|tooltip|dialog|error|success|alert/i;
// These start invisible, and fade in when they are scrolled to.
const ANIMATED_NAME = /animat|wow|reveal|elementor|fade/i;
const TOGGLE =
  "button, summary, label, select, dt, [onclick], [aria-expanded], [role=tab], [role=button], " +
  "a[href^='#'], a[href^=javascript], a:not([href])";
const OFF_SCREEN_PX = -999;
const SAMPLE_CHARS = 16;
const MIN_COPY_CHARS = 40;
// These checks are slow, so on a huge page they cover only its start.
const MAX_COPY_CHECKS = 300;
const MAX_STYLE_CHECKS = 10000;

const namesOf = (element) => ["class", "id", "role"].map((name) => unclobbered(element)?.getAttribute(name)).join(" ");
const squeeze = (text) =>
  String(text ?? "")
    .toLowerCase()
    .replace(/\s+/g, "");

function memoize(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

/** For one snapshot, during which the document does not change. */
class Visibility {
  #copyChecks = 0;
  #positionChecks = 0;
  #nestedChecks = 0;
  #invisible = new Set();
  #visibleText = memoize((element) => squeeze(element && unclobbered(element).innerText));
  #holdsToggle = memoize((element) => {
    const children = [...(unclobbered(element)?.children ?? [])];
    return children.some((child) => isVisible(child) && this.#isToggle(child));
  });
  #linkedIds = memoize((root) => {
    const attributes = ["aria-controls", "data-target", "data-bs-target", "data-tab"];
    const controls = root.querySelectorAll(`a[href^='#'], ${attributes.map((name) => `[${name}]`)}`);
    const values = [...controls].flatMap((control) =>
      ["href", ...attributes].map((name) => unclobbered(control).getAttribute(name)),
    );
    return new Set(values.join(" ").split(/[\s#]+/));
  });

  /** Whether the element itself, and not one around it, is what keeps it from being seen. */
  isConcealed(element) {
    if (isVisible(element)) return ++this.#positionChecks <= MAX_STYLE_CHECKS && this.#isOffScreen(element);
    const parent = parentOf(element);
    const isInsideHidden = parent && (this.#invisible.has(parent) || !isVisible(parent));
    this.#invisible.add(element);
    if ((isInsideHidden && ++this.#nestedChecks > MAX_STYLE_CHECKS) || matches(element, NEVER_MARKED)) return false;
    const style = getComputedStyle(element);
    if (style.display === "none") return true;
    if (style.visibility === "visible" || isInsideHidden) return false;
    if (ANIMATED_NAME.test(namesOf(element)) || [...unclobbered(element).querySelectorAll("*")].some(isVisible))
      return false;
    return /absolute|fixed/.test(style.position) || unclobbered(element).getBoundingClientRect().top < innerHeight;
  }

  /** The value of `hidden` for a concealed element. */
  judge(element) {
    const node = unclobbered(element);
    const parent = node.parentElement;
    if (node.closest(MATHS) || matches(element, "html, body")) return KEPT;
    const text = squeeze(node.textContent);
    if (!text || !parent) return HIDDEN;
    const isOverlay = node.localName === "dialog" || OVERLAY_NAME.test(namesOf(element));
    if (!isOverlay && this.#isPanel(element)) return KEPT;
    if (this.#isCopy(text, parentOf(parent) ?? parent)) return ALWAYS_HIDDEN;
    // A page behind an age gate or a failed script hides most of itself.
    if (!isVisible(parent) || text.length > 2 * this.#visibleText(document.body).length) return HIDDEN;
    const before = unclobbered(parent).previousElementSibling;
    if (!this.#holdsToggle(parent) && !(before && this.#isToggle(before))) return ALWAYS_HIDDEN;
    return !isOverlay && node.querySelector("pre, table, h2, h3") && !node.querySelector("form") ? KEPT : HIDDEN;
  }

  #isOffScreen(element) {
    if (!(unclobbered(element).offsetLeft <= OFF_SCREEN_PX)) return false;
    const isBeyondEdge = unclobbered(element).getBoundingClientRect().right < 0 && document.dir !== "rtl";
    const isLabel = /sr-only|screen-?reader|visually|offscreen/i.test(namesOf(element));
    return isBeyondEdge && !isLabel && getComputedStyle(element).position === "absolute";
  }

  #isPanel(element) {
    const id = unclobbered(element).getAttribute("id");
    const parent = parentOf(element);
    return (
      matches(element, "[role=tabpanel], [aria-labelledby], [hidden=until-found]") ||
      PANEL_NAME.test(namesOf(element)) ||
      (PANEL_NAME.test(namesOf(parent)) && !matches(parent, "[role=tabpanel], .tab-pane")) ||
      (id && this.#linkedIds(unclobbered(element).getRootNode()).has(id))
    );
  }

  #isToggle(element) {
    if (matches(element, "header, nav, footer")) return false;
    const node = unclobbered(element);
    const looksClickable = (inner) =>
      inner && !inner.closest("a[href]") && getComputedStyle(inner).cursor === "pointer";
    const first = node.querySelector(":scope > :not(form)");
    return matches(element, TOGGLE) || node.querySelector(TOGGLE) || looksClickable(element) || looksClickable(first);
  }

  /** Whether nearly all of `text` is also drawn nearby, as when a page has one layout for each screen size. */
  #isCopy(text, nearby) {
    if (text.length < MIN_COPY_CHARS || ++this.#copyChecks > MAX_COPY_CHECKS) return false;
    const step = Math.max(SAMPLE_CHARS / 4, Math.floor(text.length / 20));
    const samples = [];
    for (let at = 0; at + SAMPLE_CHARS <= text.length; at += step) samples.push(text.slice(at, at + SAMPLE_CHARS));
    const drawn = this.#visibleText(nearby);
    return samples.filter((sample) => drawn.includes(sample)).length >= samples.length * 0.75;
  }
}
