"""Chooses which of a page's controls to list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

MAX_CONTROLS = 30
MAX_LINKS = 15
# When there are too many, this many examples stand for a control that a list repeats in every row.
ROW_EXAMPLES = 3


@dataclass(frozen=True, slots=True)
class Control:
    line: str
    kind: str  # the line's first word
    in_row: bool
    in_margin: bool  # in a menu, header or footer


def choose_controls(found: Sequence[Control], with_links: bool) -> list[str]:
    """Fields and buttons, which Markdown does not show. Links, which it does, can follow."""
    first_of_line = {control.line: control for control in reversed(found)}
    distinct = [first_of_line[line] for line in dict.fromkeys(control.line for control in found)]
    links = [control.line for control in distinct if control.kind == "link"]
    others = [control for control in distinct if control.kind != "link"]
    chosen = _fair_share(others)
    lines = [control.line for control in others if control in chosen]
    if left_out := Counter(control.kind for control in others if control not in chosen):
        lines.append("not listed: " + ", ".join(f"{count} more ({kind})" for kind, count in left_out.items()))
    return lines + (links[:MAX_LINKS] if with_links else [])


def _fair_share(controls: Sequence[Control]) -> set[Control]:
    """The first of each kind, then the second of each, and so on, so that no kind crowds out another."""
    if len(controls) <= MAX_CONTROLS:
        return set(controls)
    seen: Counter[tuple[str, bool]] = Counter()
    ranks = {}
    for control in controls:
        group = control.kind, control.in_row
        seen[group] += 1
        is_repeat = control.in_row and control.kind != "field" and seen[group] > ROW_EXAMPLES
        if not is_repeat:
            ranks[control] = seen[group] + (MAX_CONTROLS / 2 if control.in_margin else 0)
    return set(sorted(ranks, key=ranks.__getitem__)[:MAX_CONTROLS])
