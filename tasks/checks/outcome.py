"""What a check finds, and how it words figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan

from pydantic import JsonValue

from heldout.metrics.comparison import Finding
from heldout.tasks.result import Status

MOST_NAMED = 5


@dataclass(frozen=True)
class Outcome:
    """A `Check` before it has its code. It holds no raw rows or ids: reports get forwarded."""

    status: Status
    message: str
    advice: str = ""
    evidence: dict[str, JsonValue] = field(default_factory=dict)
    model: str | None = None


def listed(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def percent(share: float) -> str:
    """With enough digits that only all and none read as 100% and 0%."""
    digits = 1
    while 0 < min(share, 1 - share) < 10 ** -(digits + 2) and digits < 8:
        digits += 1
    return f"{share:.{digits}%}"


def with_interval(found: Finding) -> str:
    interval = "" if isnan(found.low) else f" ({found.low:.3f} to {found.high:.3f})"
    return f"{found.value:.3f}{interval}"
