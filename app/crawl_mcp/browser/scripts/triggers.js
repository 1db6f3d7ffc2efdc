// Finds the elements that make a page load more when they are scrolled into view, and shows them.

const MAX_TRIGGERS = 10;
const MAX_TRIGGER_CHARS = 30;
const NOT_A_TRIGGER = `a, img, picture, video, iframe, svg, canvas, form, ${HEADINGS}, :has(img, video, iframe)`;
const ADVERT_NAME = /(?<![a-z])(?:ads?|adslot|gpt|dfp)(?![a-z])|advert|adsby|sponsor/i;

const watchedTargets = new Map(); // by IntersectionObserver
let sizeAtLastTrigger = -1;

const {
  observe: nativeObserve,
  unobserve: nativeUnobserve,
  disconnect: nativeDisconnect,
} = IntersectionObserver.prototype;
Object.assign(IntersectionObserver.prototype, {
  observe(target) {
    nativeObserve.call(this, target);
    watchedTargets.set(this, (watchedTargets.get(this) ?? new Set()).add(target));
  },
  unobserve(target) {
    nativeUnobserve.call(this, target);
    watchedTargets.get(this)?.delete(target);
  },
  disconnect() {
    nativeDisconnect.call(this);
    watchedTargets.delete(this);
  },
});

/** Grows with the page's text, even if a feed drops its old rows. */
const sizeSoFar = () => mostLetters + countKeptRows();

/** The empty elements below the window that the page watches. None, if showing the last ones added no text. */
function findTriggers(inMarginsToo) {
  if (scriptsAreOff() || (sizeAtLastTrigger >= 0 && sizeSoFar() <= sizeAtLastTrigger)) return [];
  // What loads after an article is comments, or the next article.
  const article = document.querySelector("h1")?.closest("article");
  const isInContent = (element) => (article ? article.contains(element) : !element.closest(MARGINS));
  const isTrigger = (element) =>
    element.isConnected &&
    !matches(element, NOT_A_TRIGGER) &&
    (inMarginsToo || isInContent(element)) &&
    !ADVERT_NAME.test(namesOf(element)) &&
    tidy(element.textContent).length < MAX_TRIGGER_CHARS &&
    element.getBoundingClientRect().top >= innerHeight;
  return [...new Set([...watchedTargets.values()].flatMap((targets) => [...targets]))].filter(isTrigger);
}

const hasTriggers = (inMarginsToo) => findTriggers(inMarginsToo).length > 0;

/** Returns whether there was one. */
async function scrollToTriggers(inMarginsToo) {
  const triggers = findTriggers(inMarginsToo).slice(0, MAX_TRIGGERS);
  if (!triggers.length) return false;
  sizeAtLastTrigger = sizeSoFar();
  for (const trigger of triggers) {
    findFeed(paneOf(trigger));
    captureLists();
    trigger.scrollIntoView({ block: "end", behavior: "instant" });
    await nextFrame();
  }
  return true;
}
