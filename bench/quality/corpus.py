"""Reads labelled pages from a folder of clones named wcxb, magic-html and trafilatura."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from w3lib.encoding import html_to_unicode

FOLDS = 4
WORK = Path(".quality_cache")
FOLD_WEIGHTS = WORK / "folds"
_HAN = re.compile("[\u4e00-\u9fff]")
_SECOND_LEVEL = frozenset({"co", "com", "org", "net", "gov", "edu", "ac"})


@dataclass(frozen=True)
class LabelledPage:
    corpus: str
    kind: str
    url: str
    path: Path
    text: str = ""
    # A page is labelled either with its main text or with snippets of it and of the rest.
    wanted: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()

    @property
    def site(self) -> str:
        """The same for all of its subdomains and countries."""
        labels = (urlsplit(self.url).hostname or self.path.name).split(".")[:-1] or [""]
        return labels[-2] if labels[-1] in _SECOND_LEVEL and len(labels) > 1 else labels[-1]

    @property
    def fold(self) -> int:
        return zlib.crc32(self.site.encode()) % FOLDS

    def html(self) -> str:
        body = self.path.read_bytes()
        if self.path.suffix == ".gz":
            body = gzip.decompress(body)
        # Pages saved as text are UTF-8, whatever charset they still declare.
        try:
            return body.decode()
        except UnicodeDecodeError:
            return html_to_unicode(None, body)[1]


def read_corpus(folder: Path) -> list[LabelledPage]:
    pages = [
        *_wcxb(folder / "wcxb"),
        *filter(in_development_half, _magic_html(folder / "magic-html")),
        *filter(in_development_half, _trafilatura(folder / "trafilatura")),
    ]
    if not pages:
        raise SystemExit(
            f"{folder} holds no clone named wcxb, magic-html or trafilatura. See docs/accuracy.md."
        )
    return pages


def in_development_half(page: LabelledPage) -> bool:
    """Sets without a test split of their own keep half of their hosts unseen, for scoring a release."""
    host = (urlsplit(page.url).hostname or "").removeprefix("www.")
    return zlib.crc32(host.encode()) % 2 == 0


def _wcxb(root: Path) -> Iterator[LabelledPage]:
    for path in sorted(root.glob("dev/ground-truth/*.json")):
        # The dev folder repeats some pages of the test split.
        if (root / "test/ground-truth" / path.name).exists():
            continue
        label = json.loads(path.read_bytes())
        yield LabelledPage(
            "WCXB",
            label["_internal"]["page_type"]["primary"],
            label.get("url") or "",
            root / "dev/html" / f"{path.stem}.html.gz",
            label["ground_truth"].get("main_content") or "",
        )


def _magic_html(root: Path) -> Iterator[LabelledPage]:
    for index in sorted(root.glob("benchmark/data/*/base.json")):
        for name, label in json.loads(index.read_bytes()).items():
            text = label["content"]
            language = "Chinese" if len(_HAN.findall(text)) > len(text) / 10 else "other"
            path = index.parent / "htmls" / f"{name}.html"
            yield LabelledPage(f"magic-html, {language}", index.parent.name, label["url"], path, text)


def _trafilatura(root: Path) -> Iterator[LabelledPage]:
    for index in root.glob("tests/evaldata.json"):
        for url, label in json.loads(index.read_bytes()).items():
            for path in (index.parent / folder / label["file"] for folder in ("cache", "eval")):
                if path.exists():
                    yield LabelledPage(
                        "trafilatura", "article", url, path, "", (*label["with"],), (*label["without"],)
                    )
                    break
