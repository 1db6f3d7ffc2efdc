"""The elements that the page builds from Markdown, against the HTML of a CommonMark renderer."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

REFERENCE = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
GOLDEN = Path(__file__).parents[1] / "extract/golden"
MEANINGFUL = {
    *(f"h{n}" for n in range(1, 7)),
    "ul",
    "ol",
    "li",
    "blockquote",
    "pre",
    "code",
    "a",
    "em",
    "strong",
}
MEANINGFUL |= {"tr", "th", "td", "hr", "br", "del"}

AS_COMMONMARK = [
    "# One\n\n###### Six *and* `code`\n\n#no\n\n## C\\#\n\n---",
    "- a\n  - b\n    1. c\n    2. d\n- e\n\n  more\n\n  ```\n  x\n\n    y\n  ```\n\n9. f\n10. g\n    > h",
    "> a\n>\n> > b\n> > - c\n>\n> ```\n> > d\n> ```",
    "````md\n```\n# no\n```\n````\n\n~~~\nopen",
    "| a | b |\n|:--|--:|\n| 1<br>2 | `x \\| y` |\n| | **z** \\| |",
    "*a* **b** ***c*** ~~d~~ _e_ *f **g** h* **i *j*** *k**l**m* snake_case_name a * b * c ~5 **open",
    "\\*a\\* \\_b\\_ \\`c\\` [d]\\(e) \\<b> C:\\dir `` a`b `` `*c*` ` open\n\n\\# 1\n\n1984\\. A year",
    '[a *b* [c] `]`](https://x.test/a_(b)_c) [d](https://x.test/ "T") <https://x.test/> a[0] (b) [e](f g)',
    "[$5](https://x.test/a) or [US$](https://x.test/b), **$6** or **7$**",
    "one\ntwo\n- list\n\nthree\n2. no list",
]


def shape(html):
    """Text and the elements that carry meaning, without the wrappers in which two renderers may differ."""

    def walk(node):
        if node.is_text_node:
            return (
                node.text_content if node.parent.parent.tag == "pre" else "".join(node.text_content.split())
            )
        inner = "".join(map(walk, node.iter(include_text=True)))
        tag = "del" if node.tag == "s" else node.tag
        return f"<{tag} {node.attributes.get('href', '')}>{inner.rstrip()}</>" if tag in MEANINGFUL else inner

    return walk(LexborHTMLParser(html).body)


@pytest.fixture
def render(playground):
    script = """async (texts) => {
      const { renderMarkdown } = await import("./playground/markdown.js");
      return texts.map((text) => renderMarkdown(text).innerHTML);
    }"""
    return lambda texts: playground.page.evaluate(script, texts)


async def test_it_agrees_with_commonmark(render):
    texts = [*AS_COMMONMARK, (GOLDEN / "highlighters.md").read_text()]
    for text, html in zip(texts, await render(texts), strict=True):
        assert shape(html) == shape(REFERENCE.render(text)), text


async def test_it_shows_what_the_writer_leaves_unescaped(render):
    expected = {
        "$a*b*c$ and __init__": "$a*b*c$ and __init__",
        "List<String> and <b>": "List&lt;String&gt; and &lt;b&gt;",
        "[^1]: Noon": "<sup>1</sup>: Noon",
        "Tides.[^1]": "Tides.<sup>1</sup>",
        "是**“涨落”**的": "是<strong>“涨落”</strong>的",
    }
    shown = [re.sub(r"</?p[^>]*>", "", html) for html in await render(list(expected))]
    assert shown == list(expected.values())


async def test_hostile_markdown_ends_with_a_shallow_tree_of_its_own_size(playground):
    units = [
        "[",
        "![",
        "](",
        "[a](",
        "*a ",
        "*a **b ",
        "a* ",
        "` `` ",
        "> ",
        "- ",
        "$a ",
        "<http:",
        " ",
        "\\",
        "|",
    ]
    texts = [unit * (30_000 // len(unit)) + "end" for unit in units]
    texts += [
        "- a\n" * 100_000,  # Quadratic work on this would outlast the test's time limit.
        "*a " * 20_000 + "end" + " a*" * 20_000,
        "![" * 5000 + "end" + "](https://x.test)" * 5000,
        "|a" * 5000 + "\n" + "|-" * 5000 + "\n|end" * 5000,
    ]
    measured = await playground.page.evaluate(
        """async (texts) => {
          const { renderMarkdown } = await import("./playground/markdown.js");
          const depth = (node) => 1 + [...node.children].reduce((most, child) => Math.max(most, depth(child)), 0);
          return texts.map(renderMarkdown).map((node) => [depth(node), node.getElementsByTagName("*").length]);
        }""",
        texts,
    )
    for text, (depth, elements) in zip(texts, measured, strict=True):
        assert 1 < depth < 200, text[:20]
        # markdown-it fills in up to 65,536 cells that a table's rows leave out.
        assert elements < len(text) + 70_000, text[:20]
