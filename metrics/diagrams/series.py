"""Arrays as a result stores them, and how many models to work on at once."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from heldout.metrics.parallel import each
from heldout.metrics.sample import Array, Floats

Series = tuple[float, ...]
Gapped = tuple[float | None, ...]
"""None where a value is undefined."""

Item = TypeVar("Item")
Made = TypeVar("Made")

_ROWS_AT_ONCE = 50_000_000


def series(values: Array, digits: int = 5) -> Series:
    """Rounded to significant digits, which keeps both the file small and tiny rates apart."""
    return tuple(float(f"{value:.{digits}g}") for value in values.tolist())


def totals(values: Array) -> Series:
    """Counts, exactly; sums of weights without the noise of their last digits."""
    return series(values, digits=12)


def gapped(values: Array) -> Gapped:
    return tuple(None if np.isnan(value) else value for value in series(values))


def shares(parts: Array, wholes: Array | float) -> Floats:
    """NaN where the whole is 0."""
    with np.errstate(invalid="ignore"):
        return np.divide(parts, wholes, dtype=np.float64)


def within_memory(work: Callable[[Item], Made], items: Sequence[Item], rows: int) -> list[Made]:
    """Work on as many items at once as their sorted copies of the rows leave room for."""
    step = max(_ROWS_AT_ONCE // rows, 1)
    starts = range(0, len(items), step)
    return [made for start in starts for made in each(work, items[start : start + step])]
