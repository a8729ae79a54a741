"""Scores that take few values, as rounded ones and a small tree's do, are counted, not sorted."""

import numpy as np

from heldout.metrics.parallel import chunks, over
from heldout.metrics.sample import Array, Floats

_GLANCE = 4096
_LEAST_ROWS = 8 * _GLANCE
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 16


def condense(
    positive: Array, scores: Array, weights: Floats | None
) -> tuple[Array, Array, Floats | None]:
    """Rows with the same curves: those of one class and one common score become one heavy row.

    A glance finds the common scores. A row that has another is kept as it is, so nothing is lost.
    """
    if len(scores) < _LEAST_ROWS:
        return positive, scores, weights
    glance = np.sort(scores[:: len(scores) // _GLANCE])
    new = glance[1:] != glance[:-1]
    if np.count_nonzero(new) > _GLANCE // 3:
        return positive, scores, weights

    # Each common score has two cells, one for either class. The last cell takes all other rows.
    levels = np.append(glance[0], glance[1:][new]).repeat(2)
    cell_at = np.zeros(1 << _SLOT_BITS, np.intp)
    cell_at[_slots(levels[::2])] = np.arange(0, len(levels), 2)

    def count(span: slice) -> tuple[Array, Array]:
        cells = cell_at.take(_slots(scores[span]))
        others = (levels.take(cells) != scores[span]).nonzero()[0]
        cells += positive[span]
        cells[others] = len(levels)
        sums = np.bincount(cells, None if weights is None else weights[span], len(levels) + 1)
        return sums[:-1], others + span.start

    sums, others = zip(*over(count, chunks(len(scores))), strict=True)
    totals, rest = np.add.reduce(sums, dtype=np.float64), np.concatenate(others)
    used = totals.nonzero()[0]
    return (
        np.append(used % 2 == 1, positive[rest]),
        np.append(levels[used], scores[rest]),
        np.append(totals[used], np.ones(len(rest)) if weights is None else weights[rest]),
    )


def _slots(scores: Array) -> Array:
    """Knuth's multiplicative hash of the scores' bits."""
    mixed: Array = scores.view(f"u{scores.itemsize}") * _MULTIPLIER
    mixed >>= 64 - _SLOT_BITS
    return mixed.view(np.intp)
