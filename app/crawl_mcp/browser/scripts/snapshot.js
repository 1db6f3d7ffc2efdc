// Writes the document out as it is drawn, with shadow roots and slots resolved in place.

const VOID = new Set("area base br col embed hr img input link meta param source track wbr".split(" "));
const DROPPED = new Set(["style", "noscript", "template", "noframes", "noembed"]);
const URL_ATTRIBUTES = new Set(["href", "src", "poster", "action", "data-src"]);
const CHUNK_CHARS = 8000;
const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

const frames = []; // the frame elements of the last snapshot, in order

// Testing first is faster, as little text needs it.
const escaped = (text, special) => (special.test(text) ? text.replace(special, (found) => ESCAPES[found]) : text);
const escapeText = (text) => escaped(text, /[&<>]/g);
const escapeValue = (text) => escaped(text, /[&<>"]/g);

/** What a control holds now, which its attributes do not follow. Null removes an attribute. */
function liveState(element, name) {
  if (name === "option") return { selected: element.selected ? "" : null };
  if (name !== "input") return {};
  if (element.type === "checkbox" || element.type === "radio") return { checked: element.checked ? "" : null };
  return { value: (!isPassword(element) && element.value) || null };
}

function startTag(element, name, overrides) {
  let tag = `<${name}`;
  for (const attribute of element.hasAttributes() ? element.getAttributeNames() : []) {
    if (Object.hasOwn(overrides, attribute)) continue;
    let value = element.getAttribute(attribute) ?? "";
    // A frame's links have another base than the page that it is put into.
    if (IS_FRAME && URL_ATTRIBUTES.has(attribute)) value = URL.parse(value, document.baseURI)?.href ?? value;
    // A query is sent in the page's own encoding, which the UTF-8 snapshot no longer tells.
    if (name === "a" && attribute === "href" && document.characterSet !== "UTF-8" && /\?.*[^\0-~]/.test(value)) {
      value = String(element.href);
    }
    tag += ` ${attribute}="${escapeValue(value)}"`;
  }
  for (const attribute in overrides) {
    if (overrides[attribute] !== null) tag += ` ${attribute}="${escapeValue(String(overrides[attribute]))}"`;
  }
  return `${tag}>`;
}

/**
 * The markup of `root` in pieces, or null if it is over `maxChars`.
 * Given `shownFrames`, it adds each visible frame to that list and starts a new piece where the frame stands.
 */
function serialize(root, visibility, maxChars = Infinity, shownFrames = null) {
  const pieces = [];
  let finished = ""; // of the current piece
  let markup = "";
  let room = maxChars;
  let uncheckedDepth = Infinity; // style is not looked at within the head, a drawing or what is always hidden
  // A stack, as pages nest deeper than calls can. Strings on it are finished markup.
  const stack = [root];
  while (stack.length) {
    if (markup.length > room) return null;
    // Copying frees the many small strings that it was joined from, which would slow every garbage collection.
    if (markup.length > CHUNK_CHARS) {
      room -= markup.length;
      finished += markup.toWellFormed();
      markup = "";
    }
    if (stack.length <= uncheckedDepth) uncheckedDepth = Infinity;
    const element = stack.pop();
    if (typeof element === "string") {
      markup += element;
      continue;
    }
    const node = unclobbered(element);
    const type = node?.nodeType;
    if (type === Node.TEXT_NODE || type === Node.CDATA_SECTION_NODE) markup += escapeText(node.data);
    if (type !== Node.ELEMENT_NODE) continue;

    let name = node.localName;
    if (DROPPED.has(name)) continue;
    if (name === "iframe" || name === "frame") {
      if (!shownFrames || !isShownFrame(node)) continue;
      shownFrames.push(node);
      pieces.push(`${finished}${markup}<div>`, `${startTag(node, "iframe", { srcdoc: null })}</iframe>`);
      room -= markup.length;
      [finished, markup] = ["", "</div>"];
      continue;
    }
    if (name === "script") {
      const source = node.textContent.replace(/<(?=\/script|!--)/gi, "\\u003c");
      if (!IS_FRAME) markup += `${startTag(node, name, {})}${source}</script>`;
      continue;
    }
    if (name === "body" || name === "frameset") name = element === document.body && !IS_FRAME ? "body" : "div";
    if (name !== "slot") {
      const overrides = liveState(node, name);
      if (name === "html") overrides["data-computed-style"] = "";
      if (uncheckedDepth === Infinity && (name === "head" || name === "svg")) uncheckedDepth = stack.length;
      if (uncheckedDepth === Infinity) {
        overrides.hidden = visibility.isConcealed(element) ? visibility.judge(element) : KEPT;
        if (overrides.hidden === ALWAYS_HIDDEN) uncheckedDepth = stack.length;
      }
      markup += startTag(node, name, overrides);
      if (VOID.has(name)) continue;
      stack.push(`</${name}>`);
    }
    const children = name === "textarea" ? [escapeText(node.value ?? "")] : (allRowsOf(element) ?? drawnChildren(node));
    for (let index = children.length - 1; index >= 0; index--) stack.push(children[index]);
  }
  pieces.push(finished + markup);
  return pieces.map((piece) => piece.toWellFormed());
}

/**
 * The page's markup, or a frame's body, with whether a virtual list has rows that were never drawn.
 * Every second piece is the tag of one of `frames`, which the caller replaces with that frame's own markup.
 */
function snapshot(maxChars) {
  const rowsMissing = prepareListsForSnapshot();
  frames.length = 0;
  const pieces = serialize(IS_FRAME ? document.body : document.documentElement, new Visibility(), maxChars, frames);
  if (pieces && !IS_FRAME) pieces[0] = `<!doctype html>${pieces[0]}`;
  return { pieces, rowsMissing };
}
