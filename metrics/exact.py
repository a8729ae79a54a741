"""The exact test for two models that disagree on few rows.

If the models are equally good, each disagreeing row (or group) was as likely to go to one as to
the other. The test tries every way of swapping them. For accuracy it is McNemar's exact test.
"""

from collections.abc import Callable
from functools import lru_cache
from math import nan

import numpy as np
import polars as pl

from heldout.metrics.parallel import dot
from heldout.metrics.rows import Moments, PerRow, Rows
from heldout.metrics.sample import Array, Floats
from heldout.metrics.tally import FEW, Tally

_GLANCE = 256
_MOST_RANKED = 2**20
"""Beyond this many rows, a few that move are not worth two more sorts to find."""


def exact_p_values(cells: Tally, effects: Floats) -> list[float]:
    """One p-value for each row of `effects`, or NaN where `FEW` or more units matter to it.

    An effect is how much a cell's rows, per unit of weight, favour the second model.
    """
    matters = np.abs(effects) > 1e-12 * np.abs(effects).max(axis=1, keepdims=True)
    few = (matters * cells.units).max(axis=1) < FEW
    if cells.by_group is None:
        few &= matters @ cells.units < FEW
    p_values = [nan] * len(effects)
    if not few.any():
        return p_values
    rare = cells.rare()
    kept = matters[few].any(axis=0).take(rare.cells)
    units = np.unique(rare.units[kept], return_inverse=True)[1]
    shifts = (effects * matters)[few][:, rare.cells[kept]] * rare.weights[kept]
    for place, shift in zip(few.nonzero()[0], shifts, strict=True):
        p_values[place] = _swap_test(np.bincount(units, shift).tolist())
    return p_values


def is_lumpy(moments: Moments) -> bool:
    """Whether so few units carry a difference's variance that few changes could explain it."""
    second, fourth = moments[3:] if moments.group_second else (moments.second, moments.fourth)
    return second**2 <= 4 * FEW * fourth


def few_changes(rows: Rows, first: Array, second: Array) -> Array | None:
    """The rows that two models rank differently, if those are under `FEW` units and under half."""

    def few(differ: Callable[[Array, Array], Array]) -> Array | None:
        for stop in (_GLANCE, rows.count):
            cells = differ(first[:stop], second[:stop])
            changed: Array = np.any(cells.reshape(len(cells), -1), axis=1)
            units = changed
            if rows.starts is not None:
                starts = rows.starts[: rows.starts.searchsorted(stop)]
                units = np.logical_or.reduceat(changed, starts)
            if np.count_nonzero(units) >= min(FEW, rows.units / 2):
                return None
        return changed

    if (rescored := few(np.not_equal)) is not None or first.ndim == 2:
        return rescored
    return few(_moved) if rows.count <= _MOST_RANKED else None


def _moved(first: Array, second: Array) -> Array:
    """The rows that changed places, where recalibration has changed every score.

    If k rows move, no other shifts by more than k places. Unless those k stand out, all count.
    """
    shifts = (pl.Series(first).rank() - pl.Series(second).rank()).abs().to_numpy()
    moved: Array = shifts > np.count_nonzero(np.sort(shifts)[::-1] > np.arange(len(shifts)))
    stand_out = dot(shifts * moved, shifts) >= 0.9 * dot(shifts, shifts)
    return moved if stand_out else np.ones_like(moved)


def swapped_scores_p(rows: Rows, changed: Array, own: PerRow, base: PerRow, gap: float) -> float:
    """The p-value of a difference `gap` that comes from the `changed` rows alone."""
    effects = np.concatenate(
        [rows.weigh(own(span) - base(span), span)[changed[span]] for span in rows.spans]
    )
    # Influences are centred, and so add up to a little less than the rows' true effects.
    effects += (gap - effects.sum()) / max(len(effects), 1)
    if rows.starts is not None:
        effects = np.bincount(rows.starts.searchsorted(changed.nonzero()[0], "right"), effects)
    return _swap_test(effects[effects != 0].tolist())


def _swap_test(shifts: list[float]) -> float:
    largest = max(map(abs, shifts), default=0)
    if not largest > 0:
        return 1.0
    sizes = sorted(size for shift in shifts if (size := round(abs(shift) / largest, 11)))
    if len(sizes) >= FEW:
        return nan
    return _tail(tuple(sizes), round(abs(sum(shifts)) / largest, 11))


@lru_cache(maxsize=4096)
def _tail(sizes: tuple[float, ...], observed: float) -> float:
    """The share of the 2ⁿ signed sums at least as far from 0, found from two lists of 2^(n/2)."""
    left, right = (_signed_sums(half) for half in (sizes[::2], sizes[1::2]))
    smaller = right.searchsorted(observed - 1e-9 - left[::-1]).sum()
    return min(1.0, 2 * (1 - float(smaller) / 2 ** len(sizes)))


def _signed_sums(sizes: tuple[float, ...]) -> Floats:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate((sums - size, sums + size))
    sums.sort()
    return sums
