"""Puts in the answers that a page holds only in its JSON-LD, for a script to show on a click."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.main_content.embedded import as_markup, json_objects
from crawl_mcp.extract.markdown.nodes import BLOCKS, ancestors, create, is_small, neighbour
from crawl_mcp.extract.markdown.prepare import prepare
from crawl_mcp.extract.parsing import parse_html

# Marks the questions and answers, which the choice of main content keeps.
FAQ_CLASS = "faq-restored"
_NOT_WORD = re.compile(r"\W+")
_FAQ_TITLE = re.compile(r"\bfaqs?\b|questions|fragen|preguntas|常见问题|よくある", re.IGNORECASE)
_OPENING_CHARS = 30
# With more text than this before the next question, the page shows an answer in other words.
_MAX_GAP_CHARS = 15
_MAX_QUESTIONS = 300


def restore_answers(tree: LexborHTMLParser, scripts: list[str]) -> None:
    """`tree` is prepared. An answer goes below its question, unless the page already shows one."""
    if tree.body is None or not (answers := dict(_questions(scripts))) or len(answers) > _MAX_QUESTIONS:
        return
    page = _letters(tree.body.text())
    asked = {_letters(question): question for question in answers}
    missing = {
        letters: question
        for letters, question in asked.items()
        if _letters(re.sub("<[^<>]*>", "", as_markup(answers[question])))[:_OPENING_CHARS] not in page
    }
    if not missing:
        return
    spans = sorted((start, start + len(letters)) for letters in asked if (start := page.rfind(letters)) >= 0)
    if not spans:
        if len(missing) == len(asked) and (heading := _empty_faq_heading(tree.body)):
            for question in reversed(answers):
                heading.insert_after(_answer(heading, answers[question], question), move=True)
        return
    gaps = [start - stop for (_, stop), (start, _) in pairwise(spans)]
    if gaps and min(gaps) > _MAX_GAP_CHARS:
        return
    for letters, node in _question_elements(tree.body, set(missing)).items():
        if gaps or _is_followed_by_nothing(node):
            node.attrs["class"] = f"{node.attrs.sget('class')} {FAQ_CLASS}"
            node.insert_after(_answer(node, answers[missing[letters]]), move=True)


def _questions(scripts: list[str]) -> Iterator[tuple[str, str]]:
    for record in json_objects(scripts):
        question, answer = record.get("name"), record.get("acceptedAnswer")
        answer = answer[0] if isinstance(answer, list) and answer else answer
        text = answer.get("text") if isinstance(answer, dict) else answer
        if isinstance(question, str) and isinstance(text, str) and _letters(question):
            yield question, text


def _letters(text: str) -> str:
    return _NOT_WORD.sub("", unescape(text)).casefold()


def _question_elements(body: LexborNode, wanted: set[str]) -> dict[str, LexborNode]:
    """The block that holds each question. The last wins, as a list of contents comes first."""
    found = {}
    for node in body.traverse(include_text=True, skip_empty=True):
        if node.is_text_node and (letters := _letters(node.text_content or "")):
            block = next((above for above in ancestors(node, 5) if above.tag in BLOCKS), None)
            if block is not None and block.tag != "body":
                whole = _letters(block.text()) if letters not in wanted and is_small(block) else letters
                if whole in wanted:
                    found[whole] = block
    return found


def _is_followed_by_nothing(node: LexborNode) -> bool:
    after = neighbour(node, before=False)
    return after is None or not after.text().strip()


def _empty_faq_heading(body: LexborNode) -> LexborNode | None:
    """The place of a list that a script draws whole, questions and all."""
    headings = (node for node in body.css("h1,h2,h3") if _FAQ_TITLE.search(node.text()))
    return next((node for node in headings if node.tag == "h1" or _is_followed_by_nothing(node)), None)


def _answer(beside: LexborNode, text: str, question: str = "") -> LexborNode:
    holder = create(beside, "div", class_name=FAQ_CLASS)
    if question:
        holder.insert_child(create(beside, "h3", unescape(question)), move=True)
    parsed = parse_html(f"<body>{as_markup(text)}")
    prepare(parsed)
    for child in parsed.body.iter(include_text=True) if parsed.body else ():
        holder.insert_child(child)
    return holder
