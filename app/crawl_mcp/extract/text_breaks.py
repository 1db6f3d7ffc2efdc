"""Where plain text can be cut with the least harm."""

# Best first. In wrapped prose a line ends anywhere, so the end of a sentence is worth more.
_PROSE_BREAKS = ("\n\n", ".\n", "。\n", ". ", "。", "\n", " ")
_LINE_BREAKS = ("\n\n", "\n", ". ", "。", " ")


def break_before(text: str, start: int, limit: int, prose: bool = False) -> int:
    """After a line, a sentence or a word in the later part of the room, else at `limit`."""
    earliest = start + (limit - start) // (3 if prose else 2)
    for separator in _PROSE_BREAKS if prose else _LINE_BREAKS:
        if (found := text.rfind(separator, earliest, limit)) >= 0:
            return found + len(separator)
    return limit
