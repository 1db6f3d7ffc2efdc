"""Page and row numbers as a message gives them."""

from collections.abc import Sequence
from itertools import groupby

_MAX_RANGES = 12


def pages_named(numbers: Sequence[int]) -> str:
    """Such as "pages 2-3, 5". Empty for no pages."""
    return f"{'pages' if len(numbers) > 1 else 'page'} {number_ranges(numbers)}" if numbers else ""


def number_ranges(numbers: Sequence[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MAX_RANGES]]
    more = sum(map(len, runs[_MAX_RANGES:]))
    return ", ".join(ranges) + (f" and {more} more" if more else "")
