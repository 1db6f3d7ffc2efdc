"""Removes cookies and passwords from a page that repeats them."""

import html
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import quote, quote_plus, unquote

from crawl_mcp.models import Response

# Letters only, so that it is harmless in markup, JSON and URLs.
REDACTED = "REDACTED"

_TEXT_TYPES = ("text/", "html", "xml", "json", "javascript")
_SHORTEST_WORD = 3
_TAG = re.compile(r"(</?[a-zA-Z][^<>]*+>)")
_QUERY = re.compile(r"""\?[^\s"'>]*+""")


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets for spelling in _spellings(secret) if spelling}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, REDACTED)
        return text

    def response(self, response: Response) -> Response:
        if not self._spellings:
            return response
        bodies = [response.body, *response.earlier_bodies]
        media_type = response.media_type or "text/"
        # The types of Office files hold "xml" too, but their bytes are compressed.
        if media_type.startswith(_TEXT_TYPES) or media_type.endswith(_TEXT_TYPES):
            for spelling in self._spellings:
                bodies = [
                    body.replace(spelling.encode(errors="replace"), REDACTED.encode()) for body in bodies
                ]
        return replace(
            response, url=self.text(response.url), body=bodies[0], earlier_bodies=tuple(bodies[1:])
        )


def redact_words(page: str, words: Iterable[str]) -> str:
    """For passwords that also occur inside other words: only a whole word of the text, or of a link's query."""
    if not (hidden := {word for word in words if len(word) >= _SHORTEST_WORD}):
        return page
    spellings = sorted({each for word in hidden for each in _spellings(word)}, key=len, reverse=True)
    whole_word = re.compile(rf"(?<![\w&#])(?:{'|'.join(map(re.escape, spellings))})(?!\w)")

    def redact_link(link: re.Match[str]) -> str:
        return redact_query(link[0], hidden)

    parts = _TAG.split(page)
    parts[::2] = [whole_word.sub(REDACTED, text) for text in parts[::2]]
    parts[1::2] = [_QUERY.sub(redact_link, tag) for tag in parts[1::2]]
    return "".join(parts)


def is_distinctive(password: str, sign_in_page: str) -> bool:
    """Whether it can be replaced wherever it occurs. Replacing "admin" would ruin the page and give it away."""
    if password.isalpha():
        return len(password) >= 8 and password not in sign_in_page
    return len(password) >= 6


def redact_query(url: str, secrets: Iterable[str]) -> str:
    """For a form sent by GET. A whole value is matched, so this is safe for the shortest password."""
    hidden = set(secrets)

    def redact(value: re.Match[str]) -> str:
        return REDACTED if unquote(value[0].replace("+", " ")) in hidden else value[0]

    return re.sub(r"(?<==)[^&#]+", redact, url)


def _spellings(secret: str) -> set[str]:
    secret = secret.encode(errors="replace").decode()
    in_text = html.escape(secret, quote=False)
    in_markup = {in_text, in_text.replace('"', "&quot;"), html.escape(secret)}
    in_urls = {quote(secret, safe=""), quote_plus(secret), quote_plus(secret, safe="*").replace("~", "%7E")}
    return {secret, unquote(secret), json.dumps(secret)[1:-1], *in_markup, *in_urls}
