// Writes the document out as it is drawn, with shadow roots and slots resolved in place.

const VOID = new Set("area base br col embed hr img input link meta param source track wbr".split(" "));
const DROPPED = new Set(["style", "noscript", "template", "noframes", "noembed"]);
const URL_ATTRIBUTES = new Set(["href", "src", "poster", "action", "data-src"]);
// Hidden until the reader asks for it, which is not the same as not being part of the page.
const PANEL = /tab(?!le)|accordion|collaps|panel|pane\b|expand|toggle|faq|answer|spoiler|slide|carousel|more|math|katex|mjx/i;
const MAX_HIDDEN_CHARS = 300;
const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

const frames = []; // the frame elements of the last snapshot, in order

const escapeText = (text) => text.replace(/[&<>]/g, (character) => ESCAPES[character]);
const escapeValue = (text) => text.replace(/[&<>"]/g, (character) => ESCAPES[character]);

/** Only short notices are marked. Anything longer may be a wrapper or a panel, and is left to the extractor. */
function isHiddenNotice(element, pageChars) {
  if (element.checkVisibility() || String(element.computedStyleMap().get("display")) !== "none") return false;
  const chars = element.textContent.trim().length;
  if (!chars || chars > MAX_HIDDEN_CHARS || chars * 2 > pageChars) return false;
  const names = (node) => ["class", "id", "role"].map((name) => unclobbered(node)?.getAttribute(name)).join(" ");
  return (
    !PANEL.test(`${names(element)} ${names(element.parentElement)}`) &&
    !element.closest("head, script, details, svg, math, [aria-labelledby]") &&
    !element.querySelector("pre, table, math, h1, h2, h3") &&
    !unclobbered(element.previousElementSibling)?.matches("button, dt, h2, h3, h4, [aria-expanded]")
  );
}

function startTag(element, name, inlined, pageChars) {
  let tag = `<${name}`;
  for (const attribute of element.getAttributeNames()) {
    let value = element.getAttribute(attribute) ?? "";
    if (inlined && URL_ATTRIBUTES.has(attribute)) value = URL.parse(value, document.baseURI)?.href ?? value;
    tag += ` ${attribute}="${escapeValue(value)}"`;
  }
  return tag + (!element.hasAttribute("hidden") && isHiddenNotice(element, pageChars) ? " hidden>" : ">");
}

/**
 * The markup in pieces, split wherever a frame's own markup belongs, or null if it is over `maxChars`.
 * An `inlined` document is one of those frames: it gives its body only.
 */
function snapshot(inlined, maxChars) {
  const pageChars = (measured ??= measure()).prose;
  const pieces = [];
  let markup = inlined ? "" : "<!doctype html>";
  let room = maxChars;
  frames.length = 0;
  // A stack, as pages nest deeper than calls can. Strings on it are end tags.
  const stack = [inlined ? document.body : document.documentElement];
  while (stack.length) {
    if (markup.length > room) return null;
    const node = unclobbered(stack.pop());
    if (typeof node === "string") markup += node;
    else if (node?.nodeType === Node.TEXT_NODE || node?.nodeType === Node.CDATA_SECTION_NODE) {
      markup += escapeText(node.data);
    }
    if (node?.nodeType !== Node.ELEMENT_NODE || DROPPED.has(node.localName)) continue;

    let name = node.localName;
    if (name === "iframe" || name === "frame") {
      if (!isShownFrame(node)) continue;
      frames.push(node);
      pieces.push(`${markup}<div>`);
      room -= markup.length;
      markup = "</div>";
      continue;
    }
    if (name === "script") {
      const source = node.textContent.replace(/<(?=\/script|!--)/gi, "\\u003c");
      if (!inlined) markup += `${startTag(node, name, inlined, 0)}${source}</script>`;
      continue;
    }
    if (name === "body" || name === "frameset") name = node === document.body && !inlined ? "body" : "div";
    if (name !== "slot") {
      markup += startTag(node, name, inlined, pageChars);
      if (VOID.has(name)) continue;
      stack.push(`</${name}>`);
    }
    const children = drawnChildren(node);
    for (let index = children.length - 1; index >= 0; index--) stack.push(children[index]);
  }
  pieces.push(markup);
  return pieces.map((piece) => piece.toWellFormed());
}
