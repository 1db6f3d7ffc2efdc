"""What changed between two versions of a page. Pure, and slow enough for a worker."""

import difflib
import re
from collections import Counter

from crawl_mcp.crawl.signature import stable_text
from crawl_mcp.models import Page

MAX_DIFF_CHARS = 6000
# difflib takes time with the square of the lines, so longer changes are listed without their places.
_MAX_ALIGNED_LINES = 3000
_CONTEXT_CHARS = 160
_AMOUNT = r"(?:\d{1,4} ?|(?:an?|one|a few|eine[mr]?|une?|una|uma?|quelques) )"
_UNIT = r"(?:se[ckg]|min|h|d|w|mo|y|stund|tag|jahr|jour|sem|an|año|mes|or[ae]|giorn|uur|maand|jaar|[smjt]\b)\w{0,8}\.?"
_RELATIVE_TIME = re.compile(
    rf"\b(?:(?:about|almost|over|less than) )?(?:{_AMOUNT}{_UNIT},? ){{1,2}}(?:ago|fa|geleden|temu|atrás|sedan)\b"
    rf"|\b(?:vor|il y a|hace|há) {_AMOUNT}{_UNIT}"
    r"|\b(?:\d{1,4} )?(?:секунд|минут|час|д|недел|месяц|год|лет)\w{0,4} назад"
    r"|\d{1,4} ?(?:秒钟?|分钟?|分鐘|小时|小時|時間|天|日|周|週間?"
    r"|个月|個月|[かヶ]月|年|초|분|시간|일|주|개월|년) ?[前전]"
    r"|\b(?:just now|moments ago|gerade eben|à l'instant|только что)\b|刚刚"
    r"|(?<=\b(?:updated|created) )(?:now|today|yesterday|last (?:week|month|year))"
    r"|(?<=\b(?:posted|edited|opened|closed) )(?:now|today|yesterday|last (?:week|month|year))",
    re.IGNORECASE,
)


def diff_pages(old: Page, new: Page) -> str:
    """A unified diff of the Markdown, or "" if only relative times and tokens in links differ."""
    before, after = _lines(old), _lines(new)
    masked_before, masked_after = (
        [_RELATIVE_TIME.sub("…", line) for line in lines] for lines in (before, after)
    )
    if masked_before == masked_after:
        return ""
    if max(len(before), len(after)) <= _MAX_ALIGNED_LINES:
        diff = _aligned(before, after, difflib.SequenceMatcher(None, masked_before, masked_after))
    else:
        diff = _only_in("-", before, masked_before, masked_after) + _only_in(
            "+", after, masked_after, masked_before
        )
    text = "\n".join(diff) or "The same lines, in another order."
    if len(text) <= MAX_DIFF_CHARS:
        return text
    return f"{text[:MAX_DIFF_CHARS]}\n… and {len(text) - MAX_DIFF_CHARS:,} more characters of changes. Read the page."


def _lines(page: Page) -> list[str]:
    title = [f"Title: {page.document.title}"] if page.document and page.document.title else []
    return title + [line for line in stable_text(page).splitlines() if line.strip()]


def _aligned(before: list[str], after: list[str], matcher: difflib.SequenceMatcher[str]) -> list[str]:
    diff = []
    for group in matcher.get_grouped_opcodes(1):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        diff.append(f"@@ -{old_start + 1},{old_end - old_start} +{new_start + 1},{new_end - new_start} @@")
        for tag, old_from, old_to, new_from, new_to in group:
            if tag == "equal":
                diff += [f" {line[:_CONTEXT_CHARS]}" for line in after[new_from:new_to]]
            else:
                diff += [f"-{line}" for line in before[old_from:old_to]]
                diff += [f"+{line}" for line in after[new_from:new_to]]
    return diff


def _only_in(sign: str, lines: list[str], masked: list[str], other: list[str]) -> list[str]:
    unmatched, found = Counter(other), []
    for line, key in zip(lines, masked, strict=True):
        unmatched[key] -= 1
        if unmatched[key] < 0:
            found.append(sign + line)
    return found
