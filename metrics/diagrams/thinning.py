"""Few points that stay within a stated distance of a curve of millions.

Two stages share the allowance. Bisection finds rungs between which the curve cannot stray, from
the counts at their ends alone. Douglas-Peucker then drops those that lie along a straight line.
"""

from collections.abc import Callable

import numpy as np

from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.sample import Array, Floats

TOLERANCE = 0.001
# Each stage moves the curve by at most its part. The rest is for rounding.
_BISECTION = 0.5 * TOLERANCE
_STRAIGHTENING = 0.42 * TOLERANCE


def roc_rungs(ladder: Ladder) -> Array:
    """Rungs that are neighbours, or between which neither rate moves by much."""

    def stray(starts: Array, stops: Array) -> Floats:
        (left, bottom), (right, top) = ladder.rates(starts), ladder.rates(stops)
        return np.hypot(right - left, top - bottom)

    return _bisect(np.array([0, ladder.top]), stray)


def precision_rungs(ladder: Ladder, rungs: Array) -> Array:
    """`rungs` and as many more as keep precision nearly constant between them. Without rung 0."""

    def stray(starts: Array, stops: Array) -> Floats:
        (tp_start, fp_start), (tp_stop, fp_stop) = ladder.counts(starts), ladder.counts(stops)
        # Precision is highest if the positives in between all come first, and lowest if last.
        span: Floats = tp_stop / (tp_stop + fp_start) - tp_start / (tp_start + fp_stop)
        return span

    return _bisect(np.union1d(1, rungs[1:]), stray)


def _bisect(rungs: Array, stray: Callable[[Array, Array], Floats]) -> Array:
    found = [rungs]
    starts, stops = rungs[:-1], rungs[1:]
    while len(starts):
        split = (stops - starts > 1) & (stray(starts, stops) > _BISECTION)
        starts, stops = starts[split], stops[split]
        middles = (starts + stops) // 2
        found.append(middles)
        starts, stops = np.concatenate([starts, middles]), np.concatenate([middles, stops])
    return np.sort(np.concatenate(found))


def corners(*coordinates: Floats, slack: float = 0.0) -> Array:
    """Positions of the points to keep from a line through any number of dimensions.

    The kept line is as close to the whole in every view along some of those dimensions.
    `slack` lets it stray further than a curve may.
    """
    points = np.stack(coordinates)
    kept = np.array([0, points.shape[1] - 1])
    pending = np.arange(1, points.shape[1] - 1)
    # Every stretch that still strays is split at once, so that the loop runs once a level.
    while len(pending):
        sizes = np.diff(np.searchsorted(pending, kept))
        starts, stops, sizes = kept[:-1][sizes > 0], kept[1:][sizes > 0], sizes[sizes > 0]
        distances = _squared_distances(
            points[:, pending], points[:, starts], points[:, stops], sizes
        )
        firsts = np.cumsum(sizes) - sizes
        worst = np.maximum.reduceat(distances, firsts)
        strays = worst > max(_STRAIGHTENING, slack) ** 2
        peaks = np.flatnonzero(distances == worst.repeat(sizes))
        splits = peaks[np.searchsorted(peaks, firsts[strays])]
        kept = np.sort(np.concatenate([kept, pending[splits]]))
        unsettled = strays.repeat(sizes)
        unsettled[splits] = False
        pending = pending[unsettled]
    return kept


def _squared_distances(points: Floats, starts: Floats, stops: Floats, sizes: Array) -> Floats:
    """From each point to its segment. `sizes` counts the points of each segment."""
    chords = (stops - starts).repeat(sizes, axis=1)
    offsets = points - starts.repeat(sizes, axis=1)
    lengths = np.maximum((chords * chords).sum(axis=0), np.finfo(np.float64).tiny)
    along = ((offsets * chords).sum(axis=0) / lengths).clip(0, 1)
    offsets -= along * chords
    squares: Floats = (offsets * offsets).sum(axis=0)
    return squares
