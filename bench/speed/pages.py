"""The bodies that the loopback site serves. Links are relative, so they stay under the caller's nonce."""

import io
import json
import random
import textwrap
from collections.abc import Callable, Iterable

from PIL import Image, ImageDraw, ImageFont

from bench.speed.text import BLANK, NEEDLE, mark, paragraph, sentence, table_row

PARAGRAPHS = 12  # in an ordinary page; page N holds those from N * PARAGRAPHS on
PDF_PARAGRAPHS = 8  # in a page of a PDF
LATE_MS = 1000
_FAN_OUT = 10


def numbers_of(page: int) -> range:
    return range(page * PARAGRAPHS, (page + 1) * PARAGRAPHS)


def _sections(numbers: Iterable[int]) -> str:
    return "".join(
        (f"<h2>Survey {number // 4}</h2>" if number % 4 == 0 else "")
        + f"<div class='text'><p>{paragraph(number)}</p></div>"
        for number in numbers
    )


def _head(title: str) -> str:
    return (
        f"<!doctype html><html lang='en'><head><meta charset='utf-8'><title>{title}</title>"
        "<meta name='viewport' content='width=device-width'><link rel='stylesheet' href='site.css'>"
        "<script defer src='vendor.js'></script></head>"
    )


def _title(page: int) -> str:
    return f"Harbour log {mark(BLANK, page * PARAGRAPHS)}"


def _layout(page: int, content: str, linked: Iterable[int] = range(_FAN_OUT), stem: str = "page") -> str:
    menu = "".join(f"<li class='c{to % 50}'><a href='{stem}-{to}'>Harbour log {to}</a></li>" for to in linked)
    return (
        f"<header><img src='picture-0' alt='' width='64'><nav><ul>{menu}</ul></nav></header>"
        f"<main><article><h1>{_title(page)}</h1>{content}</article></main>"
        "<footer><p>Published by the harbour office. All rights reserved.</p></footer>"
    )


def _static(content: str) -> str:
    return f"{_head(_title(0))}<body>{_layout(0, content)}</body></html>"


def _site_layout(page: int, stem: str) -> str:
    """Every page has the same menu of ten, and leads to ten more. A crawl's limit ends the site."""
    below = range(page * _FAN_OUT, (page + 1) * _FAN_OUT)
    return _layout(page, _sections(numbers_of(page)), sorted({*range(_FAN_OUT), *below} - {page}), stem)


def _scripted(script: str) -> str:
    return f"{_head('Harbour log')}<body><div id='root'></div><script type='module'>{script}</script></body></html>"


def _late(script: str) -> str:
    """Shows a third of its text at once, and the rest when `script` calls `rest`."""
    first, rest = _layout(0, _sections(range(4))), _sections(range(4, PARAGRAPHS))
    return _scripted(
        f"root.innerHTML = {json.dumps(first)}; const article = document.querySelector('article');"
        f"const rest = () => article.insertAdjacentHTML('beforeend', {json.dumps(rest)}); {script}"
    )


def _table(rows: int) -> str:
    body = "".join(f"<tr><td>{'</td><td>'.join(table_row(row))}</td></tr>" for row in range(rows))
    head = "<tr><th>Entry</th><th>Berth</th><th>Depth</th><th>Note</th></tr>"
    return _static(f"<p>{sentence(0)}</p><table><thead>{head}</thead><tbody>{body}</tbody></table>")


def _pdf(pages: int) -> str:
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{' '.join(f'{4 + 2 * page} 0 R' for page in range(pages))}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in range(pages):
        numbers = range(page * PDF_PARAGRAPHS, (page + 1) * PDF_PARAGRAPHS)
        lines = (line for number in numbers for line in (*textwrap.wrap(paragraph(number), 100), ""))
        stream = f"BT /F 16 Tf 60 750 Td 12 TL (Survey {page}) Tj T* /F 10 Tf "
        stream += "".join(f"({line})'\n" for line in lines) + "ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {5 + 2 * page} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{index}trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"


def _scan(pages: int) -> bytes:
    """A4 at 200 dpi, slightly skewed."""
    sheets, font = [], ImageFont.load_default(30)
    for page in range(pages):
        prose = " ".join(sentence(page * 30 + step) for step in range(30))
        sheet = Image.new("L", (1654, 2339), "white")
        ImageDraw.Draw(sheet).text((150, 150), textwrap.fill(prose, 90), font=font, spacing=18)
        sheets.append(sheet.rotate(0.6, Image.Resampling.BICUBIC, fillcolor="white"))
    saved = io.BytesIO()
    sheets[0].save(saved, "PDF", resolution=200, save_all=True, append_images=sheets[1:])
    return saved.getvalue()


def _picture(seed: int) -> bytes:
    saved = io.BytesIO()
    Image.frombytes("RGB", (64, 48), random.Random(seed).randbytes(9216)).resize((640, 480)).save(
        saved, "JPEG"
    )
    return saved.getvalue()


def sitemap(folder: str, urls: int) -> str:
    entries = "".join(
        f"<url><loc>{folder}/page-{n}</loc><lastmod>2026-01-01</lastmod></url>" for n in range(urls)
    )
    return (
        f"<?xml version='1.0'?><urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>{entries}</urlset>"
    )


_STYLES = "".join(f".c{n} a:hover, .w{n} > p {{ margin: {n % 9}px; color: #{n:06}; }}\n" for n in range(600))
_VENDOR = (
    "const widgets = ["
    + "".join(f"(el) => el.classList.toggle('w{n}', el.childElementCount > {n}),\n" for n in range(1500))
    + "]; widgets.slice(0, 200).forEach((widget) => widget(document.body));"
)
_LAZY = (
    "const end = article.appendChild(document.createElement('div')); end.style.marginTop = '3000px';"
    "new IntersectionObserver(([seen], watch) => seen.isIntersecting"
    " && (watch.disconnect(), fetch('data-0').then(rest))).observe(end);"
)
_BUTTON = (
    "const more = article.appendChild(document.createElement('button'));"
    "more.textContent = 'Load more'; more.onclick = () => fetch('data-0').then(rest);"
)
HTML = "text/html; charset=utf-8"

# A path's last part is KIND or KIND-N, where N is a page's number or a document's size.
BODIES: dict[str, tuple[str, Callable[[int], str | bytes]]] = {
    "page": (HTML, lambda page: f"{_head(_title(page))}<body>{_site_layout(page, 'page')}</body></html>"),
    "app": (
        HTML,
        lambda page: _scripted(f"root.innerHTML = (await (await fetch('data-{page}')).json()).html"),
    ),
    "data": ("application/json", lambda page: json.dumps({"html": _site_layout(page, "app")})),
    "slow": (HTML, lambda _: _late("fetch('held').then(rest)")),
    "held": ("application/json", lambda _: "{}"),
    "timer": (HTML, lambda _: _late(f"setTimeout(rest, {LATE_MS})")),
    "lazy": (HTML, lambda _: _late(_LAZY)),
    "button": (HTML, lambda _: _late(_BUTTON)),
    "long": (HTML, lambda paragraphs: _static(f"{_sections(range(paragraphs))}<p>{NEEDLE}, {BLANK}.</p>")),
    "table": (HTML, _table),
    "pdf": ("application/pdf", _pdf),
    "scan": ("application/pdf", _scan),
    "picture": ("image/jpeg", _picture),
    "site.css": ("text/css", lambda _: _STYLES),
    "vendor.js": ("text/javascript", lambda _: _VENDOR),
}
