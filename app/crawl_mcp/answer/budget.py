"""How large a result may be, and how that room is shared."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from pydantic_core import to_json


def text_bytes(value: object) -> int:
    return len(to_json(value))


def wire_bytes(value: object) -> int:
    """A result travels twice, once as JSON inside a string, and non-ASCII may be escaped in both."""
    return len(json.dumps(value)) + len(json.dumps(to_json(value).decode()))


@dataclass(frozen=True, slots=True)
class Budget:
    limit: int
    cost: Callable[[object], int] = text_bytes

    @property
    def per_char(self) -> int:
        """What one plain character costs."""
        return self.cost("ab") - self.cost("a")

    def less(self, spent: int) -> "Budget":
        return Budget(self.limit - spent, self.cost)

    def count_fitting(self, entries: Iterable[object]) -> int:
        """How many of the first entries fit whole in a list."""
        spent = accumulate(self.cost([entry]) for entry in entries)
        return sum(1 for _ in takewhile(lambda total: total <= self.limit, spent))

    def chars_within(self, text: str, room: int) -> int:
        """The length of the longest start of `text` that costs no more than `room`."""
        text = text[: max(room, 0)]
        quotes = self.cost("")
        taken, step = 0, len(text)
        # Costs add up, so each piece is priced once and the search stays linear.
        while step:
            price = self.cost(text[taken : taken + step]) - quotes
            if price <= room and taken < len(text):
                taken, room = min(taken + step, len(text)), room - price
            else:
                step //= 2
        return taken


# Gemini CLI cuts the middle out of a result over 40,000 characters, and Claude Code refuses 25,000 tokens.
CONTEXT_BUDGET = Budget(38_000)
# The Python client refuses an event over 1 MiB.
TRANSPORT_BUDGET = Budget(1_040_000, wire_bytes)


def fair_shares(needs: Sequence[int], room: int) -> list[int]:
    """Equal shares, except that whoever needs less hands the rest to the others."""
    shares = [0] * len(needs)
    room = max(room, 0)
    for served, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[index] = min(needs[index], room // (len(needs) - served))
        room -= shares[index]
    return shares
