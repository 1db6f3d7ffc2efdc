"""The ZIP package of an Office file, whose parts can be edited before it is converted."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.formats.failures import encrypted

MAX_UNPACKED_BYTES = 250_000_000
MAX_ENTRIES = 20_000

Element = Any

_MAX_PROPERTIES_BYTES = 2_000_000
# Dublin Core, which all these formats use. The first name that is present counts.
_PROPERTIES = {
    "title": ("title",),
    "author": ("initial-creator", "creator"),
    "published": ("created", "creation-date", "date"),
    "language": ("language",),
    "description": ("description",),
}
_PICTURE = re.compile(r"(?:\w+/media|Pictures)/")
_PLACEHOLDER = re.compile("(?:^#+ )?[*_]*\ue000(\\d{1,9})\ue001[*_]*", re.MULTILINE)


class Relation(NamedTuple):
    id: str
    kind: str  # the last word of its type, such as "comments"
    part: str


class Package:
    def __init__(self, data: bytes) -> None:
        """Judged by the sizes that it declares. Entries that lie about theirs fail while they are read."""
        self._data = data
        self._archive = ZipFile(BytesIO(data))
        self._edited: dict[str, bytes] = {}
        self._insertions: list[str] = []
        entries = self._archive.infolist()
        self.names = dict.fromkeys(entry.filename for entry in entries)
        self.unpacked_bytes = sum(entry.file_size for entry in entries)
        if len(entries) > MAX_ENTRIES or self.unpacked_bytes > MAX_UNPACKED_BYTES:
            raise CrawlError(
                ErrorCode.TOO_LARGE,
                f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB "
                f"or {MAX_ENTRIES:,} entries, so it was not read.",
            )
        if any(entry.flag_bits & 1 for entry in entries):
            raise encrypted("file")

    def read(self, name: str) -> bytes:
        """Empty if there is no such part."""
        if name not in self.names:
            return b""
        # A size is given, as an unbounded read inflates everything before it heeds the declared one.
        with self._archive.open(name) as part:
            return part.read(self._archive.getinfo(name).file_size)

    def xml(self, name: str) -> Element:
        """An empty element if the part is missing or malformed, which is then the converter's to judge."""
        try:
            return etree.fromstring(self.read(name), etree.XMLParser(resolve_entities=False))
        except etree.XMLSyntaxError:
            return etree.Element("missing")

    def relations(self, name: str) -> Iterator[Relation]:
        """The parts that a part refers to. Those of the package itself, for an empty name."""
        folder = posixpath.dirname(name)
        for relation in self._relationships(name):
            part = posixpath.normpath(posixpath.join("/", folder, unquote(relation.get("Target", ""))))[1:]
            if part in self.names:
                yield Relation(relation.get("Id", ""), relation.get("Type", "").rpartition("/")[2], part)

    def web_links(self, name: str) -> dict[str, str]:
        """The addresses that a part refers to, by the ids of its relations."""
        targets = {each.get("Id", ""): each.get("Target", "") for each in self._relationships(name)}
        return {key: url for key, url in targets.items() if url.startswith(("http://", "https://"))}

    def _relationships(self, name: str) -> Iterator[Element]:
        folder, file = posixpath.split(name)
        yield from self.xml(posixpath.join(folder, "_rels", f"{file}.rels")).iter("{*}Relationship")

    def related(self, name: str, kind: str) -> list[str]:
        return [relation.part for relation in self.relations(name) if relation.kind == kind]

    def main_part(self) -> str:
        return next(iter(self.related("", "officeDocument")), "")

    def write(self, name: str, content: bytes | Element) -> None:
        if isinstance(content, bytes) or len(content):
            self._edited[name] = content if isinstance(content, bytes) else etree.tostring(content)

    def placeholder(self, markdown: str) -> str:
        """Text that passes through the converter unchanged, for `filled` to replace with this Markdown."""
        self._insertions.append(markdown)
        return f"\ue000{len(self._insertions) - 1}\ue001"

    def filled(self, markdown: str) -> str:
        insertions = dict(enumerate(self._insertions))
        return _PLACEHOLDER.sub(lambda found: insertions.pop(int(found[1]), ""), markdown)

    def to_bytes(self) -> bytes:
        if not self._edited:
            return self._data
        with ZipFile(buffer := BytesIO(), "w") as archive:
            for name in self.names:
                archive.writestr(
                    name, b"" if _PICTURE.match(name) else self._edited.get(name) or self.read(name)
                )
        return buffer.getvalue()

    def has_drm(self) -> bool:
        # Open books list their obfuscated fonts in the same file.
        return bool(re.search(rb'URI="[^"]*html?"', self.read("META-INF/encryption.xml")))

    def properties(self) -> dict[str, str]:
        parts = (
            name for name in self.names if name in ("docProps/core.xml", "meta.xml") or name.endswith(".opf")
        )
        name = next(
            (name for name in parts if self._archive.getinfo(name).file_size < _MAX_PROPERTIES_BYTES), ""
        )
        elements = reversed(list(self.xml(name).iter("{*}*")))
        texts = {local_name(element): " ".join((element.text or "").split()) for element in elements}
        found = {key: next(filter(None, map(texts.get, names)), "") for key, names in _PROPERTIES.items()}
        return {key: value[:500] for key, value in found.items() if value}


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    """In any namespace, since the strict and transitional forms of a format differ in those."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def relation_id(element: Element) -> str:
    return next((value for key, value in element.items() if key.endswith("relationships}id")), "")


def add_child(parent: Element, *path: str, text: str | None = None) -> Element:
    """Appends nested elements in the parent's namespace, and returns the outermost."""
    namespace = str(parent.tag).removesuffix(local_name(parent))
    outermost = inner = etree.SubElement(parent, namespace + path[0])
    for name in path[1:]:
        inner = etree.SubElement(inner, namespace + name)
    inner.text = text
    return outermost


def plain_text(element: Element) -> str:
    """Of Office XML, whose text is in `t` elements."""
    paragraphs = list(element.iter("{*}p")) or [element]
    texts = ("".join(run.text or "" for run in paragraph.iter("{*}t")) for paragraph in paragraphs)
    return " ".join(" ".join(texts).split())


def comment_text(author: str, text: str) -> str:
    return " ".join(
        (f"Comment by {author.strip()}: {text}" if author.strip() else f"Comment: {text}").split()
    )


def margin_texts(texts: Iterable[str]) -> list[str]:
    """Each header or footer once. A page number alone says nothing."""
    return [
        text
        for text in dict.fromkeys(texts)
        if any(map(str.isalpha, text.replace("Page", "").replace(" of ", "")))
    ]
