"""Questions with their sites, and what counts as a right answer."""

import csv
import json
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from crawl_mcp.answer.blocks import plain_text

# From Debian's python3.11-doc, debian-reference-zh-cn, debian-reference-de and maint-guide-ru.
OWN_SITES = {
    "python": "usr/share/doc/python3.11/html/index.html",
    "chinese": "usr/share/debian-reference/index.zh-cn.html",
    "german": "usr/share/debian-reference/index.de.html",
    "russian": "usr/share/doc/maint-guide-ru/html/index.ru.html",
}
# An option must stand within this many letters before its definition.
_OPTION_REACH = 120


@dataclass(frozen=True)
class Question:
    text: str
    site: str  # its name in the report
    entry: Path  # the site's root page
    page: str  # relative to that page
    half: str
    answers: tuple[str, ...] = ()  # with none, any passage of the page is right
    option: str = ""

    def is_answered_by(self, markdown: str) -> bool:
        if not self.answers:
            return bool(markdown)
        words = re.findall(r"[^\W_]+", plain_text(markdown).lower())
        letters = "".join(words)
        starts = [
            found.start() for answer in self.answers for found in re.finditer(_letters(answer), letters)
        ]
        if not self.option:
            return bool(starts)
        option, at, option_starts = re.findall(r"[^\W_]+", self.option.lower()), 0, []
        for index, word in enumerate(words):
            if words[index : index + len(option)] == option:
                option_starts.append(at)
            at += len(word)
        return any(0 <= start - named <= _OPTION_REACH for start in starts for named in option_starts)


def load_questions(path: Path, folder: Path) -> list[Question]:
    """The project's own set, a JSON list of tasks about one site, or a CSV file about several."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [
                (row["Question"], *row["Document_True"].strip().split("/", 1)) for row in csv.DictReader(file)
            ]
        return [
            Question(text, path.stem, folder / guide / "doc_source/index.md", page, _half(text))
            for text, guide, page in rows
        ]
    data = json.loads(path.read_text("utf-8"))
    if isinstance(data, list):
        entry = folder / "index.html"
        return [
            Question(
                task["question"],
                path.stem,
                entry,
                task["page"],
                _half(task["page"]),
                tuple(task["gold"]),
                task.get("option", ""),
            )
            for task in data
        ]
    return [
        Question(
            each["question"],
            each["site"],
            folder / OWN_SITES[each["site"]],
            each["page"],
            each["half"],
            (each["answer"],),
        )
        for each in data["questions"]
    ]


def _half(key: str) -> str:
    return "tuning" if zlib.crc32(key.encode()) % 2 else "held-out"


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()
