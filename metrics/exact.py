"""The exact test for two models that disagree on few rows.

If the models are equally good, each disagreeing row (or group) was as likely to go to one as to
the other. The test tries every way of swapping them. For accuracy it is McNemar's exact test.
"""

from functools import lru_cache
from math import nan

import numpy as np

from heldout.metrics.rows import PerRow, Rows
from heldout.metrics.sample import Array, Floats
from heldout.metrics.tally import FEW, Tally

_GLANCE = 256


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


def few_changes(rows: Rows, first: Array, second: Array) -> Array | None:
    """Which rows two models score differently, if those are under `FEW` units and under half."""
    for stop in (_GLANCE, rows.count):
        changed: Array = (first[:stop] != second[:stop]).reshape(min(stop, rows.count), -1).any(1)
        units = changed
        if rows.starts is not None:
            units = np.logical_or.reduceat(changed, rows.starts[: rows.starts.searchsorted(stop)])
        if np.count_nonzero(units) >= min(FEW, rows.units / 2):
            return None
    return changed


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
