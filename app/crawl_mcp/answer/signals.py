"""What speaks for a passage apart from its own closeness in meaning, and how much."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from crawl_mcp.answer.definitions import Mentions, has_short_form, is_definition, is_operation
from crawl_mcp.answer.passages import LINK_PENALTY, Hit

# Mentions are looked for in this many of the best passages by words.
_MENTIONING = 200


class Signals(NamedTuple):
    """Each is from 0 to 1. Scores by words are shares of the best one."""

    words: float = 0
    coverage: float = 0  # see `Hit`
    # The start of a definition says what a thing does, which is what most questions ask.
    definition: float = 0
    operation: float = 0  # it starts the definition of an option or an endpoint
    # A command's authors give a one-letter form to the options that are used most.
    short_option: float = 0
    mention: float = 0  # the best score by words of a passage that mentions what this one defines
    page_words: float = 0  # on a site, the best score by words on its page
    topic: float = 0  # on a site, how close its page's summary is to the query

    @property
    def score(self) -> float:
        """To be added to a similarity."""
        return float(sum(map(mul, self, WEIGHTS)))


# Fitted by logistic regression to questions about manuals, then rounded.
WEIGHTS = Signals(
    words=0.13,
    coverage=0.32,
    definition=0.04,
    operation=0.08,
    short_option=0.08,
    mention=0.15,
    page_words=0.2,
    topic=0.3,
)


def signals_of(hits: Sequence[Hit], topics: Sequence[float], together: bool) -> list[Signals]:
    """`hits` are best first. Pages compete if `together`, else each is judged alone."""
    best_on_page = {hit.page: hit.score for hit in reversed(hits)}
    mentions = Mentions(hit for hit in hits[:_MENTIONING] if hit.score)
    signals = []
    for hit in hits:
        best = (hits[0].score if together else best_on_page[hit.page]) or 1
        defines, section = is_definition(hit.found), hit.found.section
        text_share = 1 - LINK_PENALTY * hit.found.link_share**2
        signals.append(
            Signals(
                words=hit.score / best,
                coverage=hit.coverage * text_share,
                definition=defines * text_share,
                operation=defines and is_operation(section),
                short_option=defines and has_short_form(section),
                mention=defines and mentions.best_score(hit) / best,
                page_words=together and best_on_page[hit.page] / best,
                topic=topics[hit.page] * text_share,
            )
        )
    return signals
