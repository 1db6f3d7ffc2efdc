// Presses "load more", and the "next" of a pager whose pages have no URLs.

const LOAD_MORE_NAME = /(load|show|view)[-_]?more|more[-_]?(results|posts|items)/i;
const NEXT_NAME = /(?<![a-z])next(?!js)|Next/;
const SLIDES_NAME = /slide|carousel|swiper|wizard|stepper/i;

/** Changes when a list gains rows, but not with a clock or a spinner. */
function contentSize() {
  const keptRows = countKeptRows();
  return { chars: tidy(document.body?.innerText).length, keptRows };
}

function findLoadMore(labelPattern) {
  const wanted = new RegExp(`^[^\\p{L}]*(?:${labelPattern})[^\\p{L}]*$`, "iu");
  const buttons = labelledButtons().filter(
    ({ element, label }) =>
      (wanted.test(label) || LOAD_MORE_NAME.test(`${namesOf(element)} ${element.dataset?.testid}`)) &&
      !matches(element, ":disabled, [aria-disabled=true], [aria-expanded], :is(header, aside, body > footer) *"),
  );
  // A label that is repeated belongs to each item, and only unfolds its text.
  const byLabel = Map.groupBy(buttons, ({ label }) => label);
  const isAlone = ({ element, label }) => byLabel.get(label).every((other) => other.element.contains(element));
  return buttons.findLast(isAlone)?.element;
}

const hasLoadMore = (labelPattern) => Boolean(findLoadMore(labelPattern));

/** Returns whether there was such a button. One that would leave the page is not allowed to. */
function clickLoadMore(labelPattern) {
  const button = findLoadMore(labelPattern);
  const stay = (event) => event.destination.sameDocument || event.preventDefault();
  window.navigation?.addEventListener?.("navigate", stay);
  button?.click();
  nativeSetTimeout(() => window.navigation?.removeEventListener?.("navigate", stay), 500);
  return Boolean(button);
}

function findNextPage(labelPattern, pagerPattern) {
  // The pattern is Python's, where \W leaves out the letters of every script.
  const nextLabel = new RegExp(`^(?:${labelPattern.replaceAll("\\W", "[^\\p{L}\\p{N}]")})$`, "iu");
  const pagerName = new RegExp(pagerPattern, "i");
  return labelledButtons().find(({ element, label }) => {
    const around = [element];
    while (around.length < 5 && parentOf(around.at(-1))) around.push(parentOf(around.at(-1)));
    const names = around.map((part) => `${namesOf(part)} ${part.ariaLabel ?? ""}`).join(" ");
    const saysNext = [label, element.ariaLabel, element.title].some((text) => nextLabel.test(text ?? ""));
    // A link with a URL is followed without the browser, and a form's button may do more than turn a page.
    const leadsAway =
      !/^(#?$|#!$|javascript:)/i.test(element.getAttribute("href") ?? "") ||
      (element.form && element.type === "submit");
    const isDisabled = element.closest(
      ":disabled, [aria-disabled=true], :is(a, li, button, [role=button])[class*=disabled i]",
    );
    return (
      (saysNext || NEXT_NAME.test(namesOf(element))) &&
      pagerName.test(names) &&
      !SLIDES_NAME.test(names) &&
      !leadsAway &&
      !isDisabled
    );
  })?.element;
}

const hasNextPage = (...patterns) => Boolean(findNextPage(...patterns));
const visibleText = () => document.body?.innerText;

function clickNextPage(...patterns) {
  trackedLists.length = 0;
  findNextPage(...patterns)?.click();
}
