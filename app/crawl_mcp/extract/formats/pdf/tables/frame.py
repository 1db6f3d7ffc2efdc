"""A region's rows of text, with the columns and rules that its cells are built from."""

from itertools import pairwise

from crawl_mcp.extract.formats.pdf.lines import SOFT_HYPHEN, joined, linked
from crawl_mcp.extract.formats.pdf.tables.columns import find_columns, split_at_gutters
from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase, TextRow
from crawl_mcp.extract.formats.pdf.tables.rules import Rules


class Frame:
    def __init__(self, rows: list[TextRow], rules: Rules) -> None:
        self.rules = rules
        self.columns = find_columns(rows, rules)
        self.rows = split_at_gutters(rows, self.columns)
        self.left, self.right = min(row.left for row in rows), max(row.right for row in rows)
        centres = [sum(extent) / 2 for extent in self.extents(self.rows)]
        # The gutters that have a rule beside most rows.
        self.ruled_throughout = {
            at
            for at, (left, right, is_ruled) in enumerate(self.columns.gutters)
            if is_ruled
            and 2 * sum(bool(rules.vertical_between(left, right, row.middle)) for row in rows) > len(rows)
        }
        # For each row, the columns that have a rule between it and the row before.
        self.ruled_above: list[set[int]] = [set()]
        for above, row in pairwise(self.rows):
            between = rules.horizontal_between(row.middle, above.middle)
            self.ruled_above.append(
                {at for at, x in enumerate(centres) if any(rule.reaches(x) for rule in between)}
            )

    def has_stub(self, row: TextRow) -> bool:
        """Whether the row has text in the first column, which usually names it."""
        return self.columns.span(row.phrases[0]).start == 0

    def extents(self, rows: list[TextRow]) -> list[tuple[float, float]]:
        """From where to where these rows fill each column."""
        members: list[list[Phrase]] = [[] for _ in range(self.columns.count)]
        for phrase in (phrase for row in rows for phrase in row.phrases):
            if len(span := self.columns.span(phrase)) == 1:
                members[span.start].append(phrase)
        lefts = [self.left, *(gutter.right for gutter in self.columns.gutters)]
        rights = [*(gutter.left for gutter in self.columns.gutters), self.right]
        return [
            (min(each.left for each in phrases), max(each.right for each in phrases))
            if phrases
            else (left, right)
            for phrases, left, right in zip(members, lefts, rights, strict=True)
        ]

    def is_boxed(self, span: range) -> bool:
        """Whether rules divide these columns elsewhere, so that their absence here makes one cell of them."""
        return all(gutter.is_ruled for gutter in self.columns.gutters[span.start : span.stop - 1])

    def span_in_grid(self, phrase: Phrase) -> range:
        boxed = self.columns.ruled_span(phrase, self.rules)
        return boxed if self.is_boxed(boxed) else self.columns.span(phrase)


def cell_text(phrases: list[Phrase]) -> str:
    """In a sentence, a hyphen at a line's end is left for the writer to judge. In a name it stays."""
    text = joined(
        [linked(phrase.text, phrase.links) if phrase.line.links else phrase.text for phrase in phrases]
    )
    return text if text.count(" ") > 1 else text.replace(SOFT_HYPHEN, "-")
