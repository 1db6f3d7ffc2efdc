// Finds what a step names, and lists what could be named. Both use the same names, so the list can be trusted.
({ verb, target }) => {
  const FIELDS =
    "input:not([type=hidden], [type=submit], [type=button], [type=reset], [type=image]), textarea, select, " +
    "[contenteditable]:not([contenteditable=false])";
  const BUTTONS =
    "button, input, summary, [onclick], [role=button], [role=tab], [role=menuitem], [role=option], " +
    "[role=checkbox], [role=radio], [role=switch], [role=combobox]";
  const LINKS = "a[href], [role=link]";
  const MAX_NAME_CHARS = 60;
  const MAX_LISTED = 200;

  const tidy = (text) => String(text ?? "").replace(/\s+/g, " ").trim();
  // Labels are dressed in colons, asterisks and arrows that nobody types.
  const fold = (text) => {
    const plain = tidy(text).normalize("NFKC").toLowerCase().replace(/[‘’]/g, "'");
    return plain.replace(/^[\s"“*«‹←→]+|[\s"”*:.…»›←→]+$/g, "") || plain;
  };
  // Through the prototype, because a form's controls hide its properties of the same name.
  const is = (element, selector) => Element.prototype.matches.call(element, selector);
  const isDrawn = (element) =>
    Element.prototype.checkVisibility.call(element, { visibilityProperty: true }) &&
    element.getBoundingClientRect().height > 1;
  // A styled checkbox hides the input and shows its label.
  const face = (element) => [element, ...(element.labels ?? [])].find(isDrawn);

  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) if (element.shadowRoot) roots.push(element.shadowRoot);
  }
  const select = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);

  function labelText(label) {
    const parts = [...label.childNodes].filter((node) => !node.matches?.("select, textarea"));
    return parts.map((node) => node.textContent).join("");
  }

  /** Best first. What a field holds is never one of them. */
  function names(element) {
    const labelledBy = (element.ariaLabelledByElements ?? []).map(labelText).join(" ");
    const own = is(element, FIELDS) ? [] : [element.innerText, is(element, "input") ? element.value : ""];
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

  function describe(element) {
    const name = names(element)[0]?.slice(0, MAX_NAME_CHARS) ?? (element.id && `#${CSS.escape(element.id)}`);
    if (!name || element.disabled) return null;
    if (is(element, "select")) {
      const options = [...element.options].slice(0, 8).map((option) => tidy(option.label).slice(0, 30));
      return `select: ${name} (${options.join(" | ")}${element.length > 8 ? " | …" : ""})`;
    }
    if (is(element, "[type=checkbox], [type=radio]")) return `${element.type}${element.checked ? ", on" : ""}: ${name}`;
    return `${is(element, FIELDS) ? "field" : is(element, BUTTONS) ? "button" : "link"}: ${name}`;
  }

  function list() {
    const isBoilerplate = (element) => Boolean(element.closest("nav, header, footer, aside"));
    return [FIELDS, BUTTONS, LINKS].flatMap((kind) => {
      const shown = select(kind).filter(face);
      const ordered = [...shown.filter((element) => !isBoilerplate(element)), ...shown.filter(isBoilerplate)];
      return ordered.slice(0, MAX_LISTED).map(describe).filter(Boolean);
    });
  }

  /** The innermost elements whose text passes the test. */
  function withText(test) {
    const holders = select("body *, :host *").filter(
      (element) => element.textContent.length < 2000 + target.length && test(fold(element.textContent)),
    );
    const parents = new Set(holders.map((element) => element.parentElement));
    return holders.filter((element) => !parents.has(element));
  }

  function bySelector() {
    try {
      return select(target);
    } catch {
      return [];
    }
  }

  /** `exact` targets are looked for in every frame before `partial` ones in any. */
  function find(exactly) {
    const wanted = fold(target);
    const test = exactly ? (name) => name === wanted : (name) => name.includes(wanted);
    const named = (kind) => () => select(kind).filter((element) => names(element).map(fold).some(test));
    const typing = verb === "fill" || verb === "press";
    const ways = typing ? [named(FIELDS)] : [];
    if (verb !== "fill") ways.push(named(BUTTONS), named(LINKS), named(FIELDS));
    const byText = verb === "fill" ? [] : [() => withText(test)];
    // A capitalised word such as "Details" or "Menu" is valid CSS too, but is meant as text.
    if (exactly) ways.push(...(/^[A-Z]\w*$/.test(target) ? byText : [bySelector, ...byText]));
    else ways.push(...byText);

    for (const way of ways) {
      const found = way().filter(face);
      if (!found.length) continue;
      const guessing = !exactly && verb !== "wait" && verb !== "scroll";
      if (guessing && new Set(found.map((element) => names(element)[0])).size > 1) return "ambiguous";
      const chosen = found.slice(0, 20).find((element) => !isCovered(face(element))) ?? found[0];
      return verb === "fill" && !is(chosen, "[type=checkbox], [type=radio]") ? chosen : face(chosen);
    }
    return null;
  }

  /** New windows are blocked, so what would open one goes on in this tab. */
  function stayInTab() {
    for (const element of select("[target=_blank i], [target=_new i]")) element.setAttribute("target", "_top");
    window.open = (url) => {
      if (url) top.location.href = new URL(url, document.baseURI);
      return top;
    };
  }

  return { list, find, stayInTab };
}
