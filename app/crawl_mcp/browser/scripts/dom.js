// Helpers for reading the DOM, shared by the other scripts.

const MIN_FRAME_PX = 30;
const IS_FRAME = window !== top;

/** A form's controls hide its properties of the same name, such as `nodeType`. This proxy sees the real ones. */
function unclobbered(node) {
  if (!(node instanceof HTMLFormElement)) return node;
  return new Proxy(node, {
    get(form, name) {
      const value = Reflect.get(HTMLFormElement.prototype, name, form);
      return typeof value === "function" ? value.bind(form) : value;
    },
  });
}

const matches = (element, selector) => Element.prototype.matches.call(element, selector);
const isVisible = (element) => Element.prototype.checkVisibility.call(element, { visibilityProperty: true });
const parentOf = (element) => unclobbered(element).parentElement;
const tidy = (text) =>
  String(text ?? "")
    .replace(/\s+/g, " ")
    .trim();

// A "show password" button turns the field into a plain one, so it is remembered when it is typed into.
const passwordFields = new WeakSet();
const isPassword = (field) =>
  passwordFields.has(field) || matches(field, "[type=password i], [autocomplete*=password i]");
const notePassword = ([field]) => field instanceof Element && isPassword(field) && passwordFields.add(field);
window.addEventListener("input", (event) => void notePassword(event.composedPath()), true);

/** In a sandboxed document no callback is ever called, ours included. */
const scriptsAreOff = () => matchMedia("(scripting: none)").matches;

/** An element's children as they are drawn: a shadow root replaces them, and a slot stands for its nodes. */
function drawnChildren(element) {
  const assigned = element.localName === "slot" && element.assignedNodes?.();
  if (assigned?.length) return assigned;
  // Twice as fast as `childNodes`, which makes a live list for every element.
  const children = [];
  for (let node = (element.shadowRoot ?? element).firstChild; node; node = unclobbered(node).nextSibling)
    children.push(node);
  return children;
}

/** Like `querySelectorAll`, but it looks into open shadow roots too. */
function selectAll(selector) {
  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) if (element.shadowRoot) roots.push(element.shadowRoot);
  }
  return roots.flatMap((root) => [...root.querySelectorAll(selector)]);
}

function isSelector(selector) {
  try {
    document.querySelector(selector);
    return true;
  } catch {
    return false;
  }
}

function isShownFrame(element) {
  if (element.localName !== "iframe" && element.localName !== "frame") return false;
  const { width, height } = element.getBoundingClientRect();
  return Math.min(width, height) >= MIN_FRAME_PX && isVisible(element);
}

/** The visible buttons and links, each with its label. */
function labelledButtons() {
  return selectAll("button, a, [role=button], [onclick], input[type=button], input[type=submit]")
    .map((element) => {
      const text = tidy(element.localName === "input" ? element.value : element.textContent);
      return { element, label: text || tidy(element.ariaLabel) };
    })
    .filter(({ element, label }) => label.length <= 60 && isVisible(element));
}
