"""The error for a bad config or bad data."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """The config or the data is wrong. It is never retried, and the command exits with 2."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or lists some known names."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    shown = list(by_folded.values())
    return f"Choose from: {', '.join(shown[:20])}{', …' if len(shown) > 20 else ''}."
