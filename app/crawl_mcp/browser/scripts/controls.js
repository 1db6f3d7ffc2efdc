// Finds what a step names, and lists what could be named. Both use the same names, so the list can be trusted.

const FIELDS =
  "input:not([type=hidden], [type=submit], [type=button], [type=reset], [type=image]), textarea, select, " +
  "[contenteditable]:not([contenteditable=false])";
const BUTTONS =
  "button, input, summary, [onclick], [role=button], [role=tab], [role=menuitem], [role=option], " +
  "[role=checkbox], [role=radio], [role=switch], [role=combobox]";
const LINKS = "a[href], [role=link]";
const MAX_NAME_CHARS = 60;
const MAX_VALUE_CHARS = 200;
const MAX_FORM_ROWS = 5; // a table or list with more rows than this holds data

// Labels are dressed in colons, asterisks and arrows that nobody types.
const fold = (text) => {
  const plain = tidy(text).normalize("NFKC").toLowerCase().replace(/[‘’]/g, "'");
  return plain.replace(/^[\s"“*«‹←→]+|[\s"”*:.…»›←→]+$/g, "") || plain;
};
const isDrawn = (element) => isVisible(element) && unclobbered(element).getBoundingClientRect().height > 1;
// A styled checkbox hides the input and shows its label.
const face = (element) => [element, ...(element.labels ?? [])].find(isDrawn);

function labelText(label) {
  const parts = [...label.childNodes].filter((node) => !node.matches?.("select, textarea"));
  return parts.map((node) => node.textContent).join("");
}

/** Best first. What a field holds is never one of them. */
function names(element) {
  const labelledBy = (element.ariaLabelledByElements ?? []).map(labelText).join(" ");
  const own = matches(element, FIELDS) ? [] : [element.innerText, matches(element, "input") ? element.value : ""];
  const attributes = ["aria-label", "placeholder", "title", "alt", "name"].map((name) => element.getAttribute(name));
  const picture = element.querySelector("img[alt]")?.alt;
  return [...own, ...[...(element.labels ?? [])].map(labelText), labelledBy, ...attributes, picture]
    .map(tidy)
    .filter(Boolean);
}

function isCovered(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const top = element.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
  return Boolean(top) && !element.contains(top) && !top.contains(element);
}

/** What a field holds now, as the end of its line. */
function currentValue(element) {
  const chosen = element.selectedOptions && [...element.selectedOptions].map((option) => option.label).join(", ");
  const value = tidy(chosen ?? element.value ?? element.innerText);
  if (!value) return "";
  if (isPassword(element)) return " = (hidden)";
  return ` = ${JSON.stringify(value.length > MAX_VALUE_CHARS ? `${value.slice(0, MAX_VALUE_CHARS)}…` : value)}`;
}

function describe(element) {
  const name = names(element)[0]?.slice(0, MAX_NAME_CHARS) ?? (element.id && `#${CSS.escape(element.id)}`);
  if (!name || element.disabled) return null;
  if (matches(element, "select")) {
    const options = [...element.options].slice(0, 8).map((option) => tidy(option.label).slice(0, MAX_NAME_CHARS));
    return `select: ${name} (${options.join(" | ")}${element.length > 8 ? " | …" : ""})${currentValue(element)}`;
  }
  if (matches(element, "[type=checkbox], [type=radio]"))
    return `${element.type}${element.checked ? ", on" : ""}: ${name}`;
  if (matches(element, FIELDS)) return `field: ${name}${currentValue(element)}`;
  return `${matches(element, BUTTONS) ? "button" : "link"}: ${name}`;
}

/** Each control's line, with what the server needs to choose among too many. */
function listControls() {
  const isInMargin = (element) => matches(element, ":is(nav, header, footer, aside) *");
  const shown = [...new Set([FIELDS, BUTTONS, LINKS].flatMap(selectAll))].filter(face);
  // Rows made of plain <div>s are known by their checkboxes, which have no label beside them.
  const isBareBox = (element) => matches(element, "[type=checkbox]") && !element.labels?.length;
  const bareBoxes = shown.filter(isBareBox).length;
  const rowCount = (element) => unclobbered(element).closest("tr, [role=row], li")?.parentElement?.childElementCount;
  const isInRow = (element) => (isBareBox(element) ? bareBoxes : rowCount(element)) > MAX_FORM_ROWS;
  const ordered = [...shown.filter((element) => !isInMargin(element)), ...shown.filter(isInMargin)];
  return ordered.flatMap((element) => {
    const line = describe(element);
    return line
      ? [
          {
            line: line.toWellFormed(),
            kind: /\w+/.exec(line)[0],
            in_row: isInRow(element),
            in_margin: isInMargin(element),
          },
        ]
      : [];
  });
}

/** The innermost elements whose text passes the test. */
function withText(test, target) {
  const holders = selectAll("body *, :host *").filter(
    (element) => element.textContent.length < 2000 + target.length && test(fold(element.textContent)),
  );
  const parents = new Set(holders.map((element) => element.parentElement));
  return holders.filter((element) => !parents.has(element));
}

/** `exact` targets are looked for in every frame before `partial` ones in any. */
function findTarget(verb, target, exactly) {
  const wanted = fold(target);
  const test = exactly ? (name) => name === wanted : (name) => name.includes(wanted);
  const named = (kind) => () => selectAll(kind).filter((element) => names(element).map(fold).some(test));
  const typing = verb === "fill" || verb === "press";
  const ways = typing ? [named(FIELDS)] : [];
  if (verb !== "fill") ways.push(named(BUTTONS), named(LINKS), named(FIELDS));
  const byText = verb === "fill" ? [] : [() => withText(test, target)];
  // A capitalised word such as "Details" or "Menu" is valid CSS too, but is meant as text.
  if (exactly)
    ways.push(
      ...(/^[A-Z]\w*$/.test(target) ? byText : [() => (isSelector(target) ? selectAll(target) : []), ...byText]),
    );
  else ways.push(...byText);

  for (const way of ways) {
    const found = way().filter(face);
    if (!found.length) continue;
    const guessing = !exactly && verb !== "wait" && verb !== "scroll";
    if (guessing && new Set(found.map((element) => names(element)[0])).size > 1) return "ambiguous";
    const chosen = found.slice(0, 20).find((element) => !isCovered(face(element))) ?? found[0];
    return verb === "fill" && !matches(chosen, "[type=checkbox], [type=radio]") ? chosen : face(chosen);
  }
  return null;
}

/** New windows are blocked, so what would open one goes on in this tab. */
function stayInTab() {
  for (const element of selectAll("[target=_blank i], [target=_new i]")) element.setAttribute("target", "_top");
  window.open = (url) => {
    if (url) top.location.href = new URL(url, document.baseURI);
    return top;
  };
}
