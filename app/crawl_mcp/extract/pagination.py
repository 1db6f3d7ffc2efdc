"""Finds the next page of a list or an article.

Words for "next" help but are not needed: the number after the current one in a pager, or this page's URL with its
page number raised by one, says the same in any language. The next post of a blog or chapter of a manual is another
document, not a next page.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.links import declared_links
from crawl_mcp.extract.markdown.nodes import ancestors, attribute, plain_text
from crawl_mcp.extract.page_address import PageAddress
from crawl_mcp.urls import resolve_link, without_section

_NEXT_WORDS = (
    "next|older|weiter|vor|nächste[rs]?|ältere|suivante?s?|siguientes?|pr[óo]xim[ao]|seguinte|successiv[ao]|avanti"
    "|volgende|nästa|neste|næste|seuraava|następna|dalej|další|következő|sonraki|următoarea|επόμενη|далее|дальше"
    "|впер[её]д|следующая|наступна|далі|التالي|التالية|הבא|بعدی|अगला|ถัดไป|berikutnya|selanjutnya|tiếp|sau|다음"
    r"|次へ?|次の\d+件へ?|[下后]一?[页頁]"
)
_PAGE_WORDS = (
    "page|seite|p[áa]gina|sida|side|sivu|strona|sayfa|страница|сторінка|الصفحة|trang|페이지|の?ページへ?"
    "|oldal|strana|halaman|σελίδα|صفحه|עמוד|หน้า|[页頁]"
)
_LIST_WORDS = r"posts|entries|results|articles|stories|beiträge|\d+(?: \w+)?"
# The browser's scripts use the three public patterns too, so those must be valid in JavaScript.
NEXT_LABEL = re.compile(
    rf"\W*(?:go to (?:the )?)?(?:(?:{_PAGE_WORDS}) )?(?:{_NEXT_WORDS}) ?(?:{_PAGE_WORDS}|{_LIST_WORDS})?\W*"
)
LOAD_MORE_LABEL = re.compile(
    r"(?:load|show|view|see) (?:\d+ )?(?:more|older|next)(?: [^ ]+){0,3}|more(?: results| items| posts| products)"
    r"|(?:mehr|weitere)(?: [^ ]+)? (?:laden|anzeigen)|(?:voir|afficher|charger) plus(?: [^ ]+){0,2}"
    r"|(?:ver|cargar|mostrar|carregar) m(?:ás|ais)(?: [^ ]+)?|(?:carica|mostra) altr[io](?: [^ ]+)?"
    r"|meer (?:laden|tonen)|(?:toon|laad) meer|visa fler|pokaż więcej|(?:показать|загрузить) (?:ещ[её]|больше)"
    r"|(?:点击)?(?:加载|查看|显示|載入)更多|もっと(?:見る|読み込む)|さらに(?:表示|読み込む)|더 ?보기",
    re.IGNORECASE,
)
_SAYS_PAGE = re.compile(_PAGE_WORDS)
# Where a pager has both, the double arrow leads to the last page.
_ARROWS = (frozenset("›>→⟩❯▶►▸〉＞"), frozenset({"»", ">>", "››"}))
_NEXT_CLASS = re.compile(r"(?<![a-z])next(?!js)|Next|morelink")
PAGER_CLASS = re.compile(
    r"pagina|pager|paging|page-?(?:nav|num|link|list|bar)|\bpages\b|\bpg\b", re.IGNORECASE
)
_CURRENT_CLASS = re.compile(r"current|active|selected|this-page|\b(?:on|cur)\b", re.IGNORECASE)
_NUMBER = re.compile(rf"\W*(?:(?:{_PAGE_WORDS}|第) ?)?(\d{{1,6}})\W*(?:{_PAGE_WORDS})?")
_WORD_AND_ARROW = re.compile(r"[^\W\d]+ ?[›>→»]+")
_NUMBERING = re.compile(r"(?:[/_,-]p?)?\d+")
_SCRIPT_CONTROLS = (
    "button:not([disabled]), [role=button], a:not([href]), a[href='#'], a[href=''], a[href^=javascript]"
)
_SLIDES_CLASS = re.compile("carousel|slid|swiper|slick|gallery|review", re.IGNORECASE)
_MAX_LABEL_CHARS = 40
_MAX_CANDIDATES = 60


def next_page_url(page: ElementIndex, url: str, base: str) -> str | None:
    """Needs the tree as it was parsed: tidying removes the icons and hidden labels of a pager."""
    return next(_Pager(page, url, base).candidates(), None)


def has_script_pager(tree: LexborHTMLParser) -> bool:
    """Whether a pager has an enabled "next" that only a script follows, so that the next page has no URL."""
    for control in tree.css(_SCRIPT_CONTROLS):
        label = control.text(strip=True)
        if len(label) <= _MAX_LABEL_CHARS and (
            NEXT_LABEL.fullmatch(label.lower()) or _is_named_next(control)
        ):
            in_slides = any(
                _SLIDES_CLASS.search(attribute(node, "class")) for node in (control, *ancestors(control, 3))
            )
            if _is_in_pager(control) and not (_is_disabled(control) or in_slides):
                return True
    return False


class _Pager:
    def __init__(self, page: ElementIndex, url: str, base: str) -> None:
        self._page, self._url, self._base = page, without_section(url), base
        self._worded: list[LexborNode] = []
        self._numbered: list[tuple[int, LexborNode]] = []
        self._wordless: list[tuple[str, LexborNode]] = []
        self._declared = declared_links(page, "next")
        self._paged: list[LexborNode] = []
        self._with_query: list[LexborNode] = []
        path = urlsplit(url).path
        own_query = f"{path.rpartition('/')[2] or path}?"
        for link, attributes in page.links:
            if "rel" in attributes and "next" in (attributes["rel"] or "").lower().split():
                self._declared.append(link)
            href = attributes["href"] or ""
            if "age" in href:
                self._paged.append(link)
            if "=" in href and (href[0] == "?" or own_query in href):
                self._with_query.append(link)
            label = link.text().strip().lower()
            if len(label) > _MAX_LABEL_CHARS:
                if len(label) > 10 * _MAX_LABEL_CHARS or "\n" not in label:
                    continue
                label = " ".join(label.split())
            if len(label) < 3 and not label.isalnum():
                self._wordless.append((label, link))
            elif NEXT_LABEL.fullmatch(label):
                self._worded.append(link)
            elif number := _NUMBER.fullmatch(label):
                self._numbered.append((int(number[1]), link))

    def candidates(self) -> Iterator[str]:
        """The strongest evidence first."""
        for link in self._declared[:_MAX_CANDIDATES]:
            if (target := self._target(link)) and (self._is_same_list(target) or not self._has_title(link)):
                yield target
        yield from self._followed(self._worded)
        for number, link in self._numbered[-10 * _MAX_CANDIDATES :]:
            target = self._target(link) if self._follows_current(number, link) else None
            if target and self._is_numbered_page(target, link):
                yield target
        yield from self._followed([link for _, link in self._wordless if _is_named_next(link)])
        for link in self._paged[-_MAX_CANDIDATES:]:
            if str((self._here.number or 1) + 1) in attribute(link, "href"):
                target = self._target(link)
                if target and PageAddress.of(target) == self._here._replace(
                    number=(self._here.number or 1) + 1
                ):
                    yield target
        yield from (target for _, target in sorted(self._raised_positions()))
        for arrows in _ARROWS:
            # In a pager that runs from right to left, these arrows lead back.
            links = [link for label, link in self._wordless if label in arrows]
            yield from (
                target for target in self._followed(links) if self._here.step_to(PageAddress.of(target)) >= 0
            )

    @cached_property
    def _here(self) -> PageAddress:
        return PageAddress.of(self._url)

    def _followed(self, links: list[LexborNode]) -> Iterator[str]:
        """The targets of those links that say "next" and mean a page."""
        for link in links[:_MAX_CANDIDATES]:
            if target := self._target(link):
                is_pager = _is_in_pager(link) or _SAYS_PAGE.search(link.text().lower())
                if self._is_same_list(target) or (
                    (is_pager or self._differs_by_number(target)) and not self._has_title(link)
                ):
                    yield target

    def _raised_positions(self) -> Iterator[tuple[int, str]]:
        """The links of a pager that raise one number in this URL's query, whatever its name, and by how much."""
        for link in self._with_query[-_MAX_CANDIDATES:]:
            label = link.text().strip()
            is_in_pager = not label.isdecimal() and len(label.split()) <= 3 and _is_in_pager(link)
            if not (is_in_pager or _WORD_AND_ARROW.fullmatch(label)) or not (target := self._target(link)):
                continue
            step = self._here.step_to(PageAddress.of(target))
            if step == 1 or (step > 1 and is_in_pager):
                yield step, target

    def _target(self, link: LexborNode) -> str | None:
        """Where an enabled link leads, if that is a later page of this site."""
        href = attribute(link, "href").strip()
        target = without_section(resolve_link(self._base, href) or "") if href else ""
        if not target.startswith(("http://", "https://")) or target == self._url or _is_disabled(link):
            return None
        try:
            there = PageAddress.of(target)
        except ValueError:
            return None
        goes_back = there.number is not None and there.number <= (self._here.number or 0)
        return None if there.host != self._here.host or goes_back or "comment-page" in target else target

    def _is_same_list(self, target: str) -> bool:
        there = PageAddress.of(target)
        if there.path != self._here.path:
            return False
        # A changed value in the query may be the id of another article, but a new parameter is a position.
        return there.number is not None or dict(there.query).keys() > dict(self._here.query).keys()

    def _differs_by_number(self, target: str) -> bool:
        there = PageAddress.of(target)
        stems = {_NUMBERING.sub("", path).removesuffix("/index") for path in (there.path, self._here.path)}
        return there.number is not None or len(stems) == 1

    def _is_numbered_page(self, target: str, link: LexborNode) -> bool:
        """Days of a calendar and shoe sizes are numbered too, but seldom from 1 with links to pages like this."""
        if _is_in_pager(link) or PageAddress.of(target).number is not None:
            return True
        near = {node.mem_id for node in ancestors(link, 3)}
        numbers = (
            n for n, other in self._numbered if any(node.mem_id in near for node in ancestors(other, 2))
        )
        in_calendar = any(
            "calendar" in attribute(node, "class") + (node.id or "") for node in ancestors(link, 5)
        )
        return self._differs_by_number(target) and not in_calendar and min(numbers) <= 2

    def _follows_current(self, number: int, link: LexborNode) -> bool:
        before = _previous_entry(link)
        shown = before and _NUMBER.search(plain_text(before)[-_MAX_LABEL_CHARS:])
        if before is None or not shown or int(shown[1]) != number - 1:
            return False
        other = before.css_first("a[href]") if before.is_element_node else None
        if other is None or attribute(other, "href").startswith(("#", "javascript:")):
            return True
        is_marked = any(
            attribute(node, "aria-current") not in ("", "false")
            or _CURRENT_CLASS.search(attribute(node, "class"))
            for node in (before, other)
        )
        return is_marked or resolve_link(self._base, attribute(other, "href")) == self._url

    def _has_title(self, link: LexborNode) -> bool:
        """Whether the page calls the link's target by a title, as it does another post or chapter."""
        href = attribute(link, "href")
        others = [other for other in self._page.tagged("link") if attribute(other, "href") == href]
        others += [other for other, attributes in self._page.links if attributes["href"] == href]
        for other in others:
            if _is_title(plain_text(other).lower()) or _is_title(attribute(other, "title").lower()):
                return True
        return False


def _is_title(label: str) -> bool:
    is_pager_label = NEXT_LABEL.fullmatch(label) or _NUMBER.fullmatch(label) or label in ("more", "last")
    is_about_pages = len(label) < 20 and _SAYS_PAGE.search(label)
    return sum(map(str.isalpha, label)) > 3 and not (is_pager_label or is_about_pages)


def _previous_entry(link: LexborNode) -> LexborNode | None:
    """What stands before a link in its pager, past separators and out of the link's own wrappers."""
    for node in (link, *ancestors(link, 2)):
        before = node.prev
        for _ in range(6):
            if before is None:
                break
            if not before.is_comment_node and any(map(str.isalnum, before.text()[:200])):
                return before
            before = before.prev
    return None


def _is_named_next(link: LexborNode) -> bool:
    """For a link that shows only an icon."""
    attributes = link.attributes
    icon = link.css_first("img[alt]") if link.first_child else None
    labels = (attributes.get("aria-label"), attributes.get("title"), attribute(icon, "alt"))
    return any(label and NEXT_LABEL.fullmatch(label.lower()) for label in labels) or bool(
        _NEXT_CLASS.search(f"{attributes.get('class')} {attribute(link.parent, 'class')}")
    )


def _is_in_pager(link: LexborNode) -> bool:
    return any(
        PAGER_CLASS.search(" ".join(attribute(node, name) for name in ("class", "id", "aria-label")))
        for node in (link, *ancestors(link, 3))
        if node.tag != "body"
    )


def _is_disabled(link: LexborNode) -> bool:
    return attribute(link, "aria-disabled") == "true" or any(
        name.lower().endswith("disabled")
        for node in (link, link.parent)
        for name in attribute(node, "class").split()
    )
