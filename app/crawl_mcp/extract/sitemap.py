"""Parses a sitemap: an XML list or index, an RSS or Atom feed, or a plain list of URLs, gzipped or not."""

import codecs
import re
import zlib
from typing import Any, NamedTuple

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.urls import resolve_link

# The protocol's own limit for one file.
MAX_SITEMAP_BYTES = 52_428_800
# Hand-made sitemaps leave these in URLs, and a recovering parser would drop what follows.
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w+;)(?![^<]{0,2000}]]>)")
# Servers sometimes print warnings or blank lines before the XML.
_XML_START = re.compile(rb"<\?xml\s|<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>/]")
_XML_START_WITHIN_BYTES = 10_000
_ROOTS = ("urlset", "sitemapindex", "rss", "feed", "RDF")
_ENTRIES = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")
_DATE_FIELDS = ("lastmod", "updated", "published", "pubDate", "date")
_URL_STARTS = ("http://", "https://", "/")


class Listing(NamedTuple):
    url: str
    title: str = ""
    lastmod: str = ""


class Sitemap(NamedTuple):
    pages: list[Listing]
    sitemaps: list[str]
    truncated: bool = False  # the file breaks off, so it may list more


def parse_sitemap(body: bytes, url: str) -> Sitemap | None:
    """Entries are resolved against `url`. None if the body is no sitemap, such as an error page served as 200."""
    data, truncated = _gunzip(body) if body.startswith(b"\x1f\x8b") else (body, False)
    encoding = None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data, encoding = data.decode("utf-16", "replace").encode(), "utf-8"
    # XML allows no NUL, and a file that was written in part is often padded with them.
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    if start := _XML_START.search(data, 0, _XML_START_WITHIN_BYTES):
        return _parse_xml(data[start.start() :], encoding, url)
    if data.lstrip().startswith(b"<"):
        return None
    text = data.decode(errors="replace")
    lines = [line for line in map(str.strip, text.splitlines()) if line.startswith(_URL_STARTS)]
    pages = [Listing(page) for line in lines[: -1 if truncated else None] if (page := _absolute(line, url))]
    return Sitemap(pages, [], truncated) if lines else None


def _parse_xml(data: bytes, encoding: str | None, url: str) -> Sitemap | None:
    from lxml import etree

    parser = etree.XMLParser(encoding=encoding, recover=True, resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(_BARE_AMPERSAND.sub(b"&amp;", data), parser)
    except etree.XMLSyntaxError:
        return None
    if root is None or _name(root) not in _ROOTS:
        return None
    entries = [entry for entry in root.iter(*_ENTRIES) if len(entry)]
    end_tag = "</" + ":".join(filter(None, (root.prefix, _name(root))))
    truncated = bool(len(root)) and end_tag.encode() not in data
    # The last entry of a file that breaks off may hold half a URL.
    if truncated and entries and not data.rstrip().endswith(f"{_name(entries[-1])}>".encode()):
        entries.pop()

    found = Sitemap([], [], truncated)
    for entry in entries:
        fields = {_name(child): text.strip() for child in entry if (text := child.text)}
        if not (address := _absolute(fields.get("loc") or fields.get("link") or _atom_link(entry), url)):
            continue
        if _name(entry) == "sitemap":
            found.sitemaps.append(address)
        else:
            date = next((fields[name] for name in _DATE_FIELDS if name in fields), "")
            found.pages.append(Listing(address, " ".join(fields.get("title", "").split())[:200], date[:40]))
    return found


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _atom_link(entry: Any) -> str:
    links = (link for link in entry.iterchildren("{*}link") if link.get("rel", "alternate") == "alternate")
    return next((str(link.get("href", "")) for link in links), "") if _name(entry) == "entry" else ""


def _absolute(address: str, base: str) -> str | None:
    # Resolving takes longer than parsing, and nearly every entry is absolute already.
    if not address or address.startswith(("https://", "http://")):
        return address
    return resolve_link(base, address)


def _gunzip(body: bytes) -> tuple[bytes, bool]:
    """The data, and whether it breaks off."""
    stream = zlib.decompressobj(wbits=31)
    try:
        data = stream.decompress(body, MAX_SITEMAP_BYTES + 1)
    except zlib.error:
        raise CrawlError(ErrorCode.INCOMPLETE_BODY, "Its gzip data is broken.") from None
    if len(data) > MAX_SITEMAP_BYTES:
        raise CrawlError(ErrorCode.TOO_LARGE, "It unpacks to more than the limit of 50 MiB.")
    return data, not stream.eof
