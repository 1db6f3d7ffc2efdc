// Markdown as elements. markdown-it parses it, and the elements are built here, so no text is ever read as HTML.

import { el } from "./dom.js";
import { imageOnRequest, link } from "./remote.js";
import MarkdownIt from "./vendor/markdown-it.js";

// Emphasis can nest without end, and a browser gives up on a very deep tree.
const MAX_DEPTH = 60;

// What the server's Markdown holds beyond CommonMark, as [pattern, element for a match].
const EXTENSIONS = [
  [/<br ?\/?>/y, () => el("br")],
  [/\[\^([\w-]{1,20})\](?!\()/y, ([, name]) => el("sup", {}, name)],
  // TeX and names such as __init__ are unescaped. A link or bold text between two $ shows them to be prices.
  [/\$\$[^$`]{1,2000}\$\$|\$[^\s$`](?:(?!\]\(|\*\*)[^$`]){0,300}(?<!\s)\$(?!\d)|__[a-z]\w{0,40}__/y, String],
  // CommonMark wants a space after bold text that ends in punctuation. Chinese, Japanese and Korean have none.
  [
    /\*\*([^\s*][^*`[\\\n]{0,200}(?!\*)\p{P})\*\*(?=[\u2e80-\u9fff\uac00-\ud7af])/uy,
    ([, text]) => el("strong", {}, text),
  ],
];

// Link definitions are off because they would swallow footnotes. remote.js decides which addresses are safe.
const parser = new MarkdownIt().disable("reference");
parser.validateLink = () => true;
parser.inline.ruler.before("emphasis", "extensions", (state, onlyChecking) => {
  for (const [pattern, build] of EXTENSIONS) {
    pattern.lastIndex = state.pos;
    const match = pattern.exec(state.src);
    if (!match || pattern.lastIndex > state.posMax) continue;
    if (!onlyChecking) state.push("extension", "", 0).meta = build(match);
    state.pos = pattern.lastIndex;
    return true;
  }
  return false;
});

export const renderMarkdown = (text) => fill(el("div", { className: "prose" }), parser.parse(text, {}));
export const renderInline = (text) => fill(el("span"), parser.parseInline(text, {}));

function fill(root, tokens) {
  const open = [root];
  for (const token of tokens) {
    const parent = open.at(-1);
    if (token.nesting < 0) open.pop();
    else if (token.nesting > 0)
      open.push(open.length < MAX_DEPTH ? parent.appendChild(container(token)) : parent);
    else if (token.type === "inline") fill(parent, token.children);
    else parent.append(leaf(token));
  }
  return root;
}

function container(token) {
  if (token.type === "link_open") return link(token.attrGet("href"));
  return el(token.tag, { start: token.attrGet("start") ?? undefined });
}

function leaf(token) {
  switch (token.type) {
    case "extension":
      return token.meta;
    case "image":
      return imageOnRequest(token.attrGet("src"), token.content.replace(/\\(\W|_)/g, "$1"));
    case "fence":
    case "code_block":
      return el("pre", {}, el("code", {}, token.content));
    default:
      return token.tag ? el(token.tag, {}, token.content) : token.content;
  }
}
