"""ROC space: a thinned curve, its confidence band, and the convex hull of several."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from heldout.metrics.diagrams.effective import Tally
from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.diagrams.series import Series, series
from heldout.metrics.diagrams.thinning import TOLERANCE, corners
from heldout.metrics.intervals import wilson
from heldout.metrics.sample import Array, Floats

LOWEST_FPR = 1e-9
# Places along the curve, as FPR + TPR, where the effect of weights and groups is measured.
_KNOTS = np.r_[0.002, 0.01, 0.03, 0.06, np.linspace(0.1, 1.9, 19), 1.97]


@dataclass(frozen=True)
class Line:
    x: Series
    y: Series


def roc_curve(ladder: Ladder, rungs: Array) -> tuple[Line, Array]:
    """The curve, true to the tolerance on a linear and on a logarithmic FPR axis; its rungs."""
    fpr, tpr = ladder.rates(rungs)
    kept = _corners(fpr, tpr)
    return _line(fpr[kept], tpr[kept], ladder), rungs[kept]


def _corners(fpr: Floats, tpr: Floats, slack: float = 0.0) -> Array:
    # An axis of four decades is as wide as the linear one.
    return corners(fpr, tpr, _logarithm(fpr) / 4, slack=slack)


def _logarithm(fpr: Floats) -> Floats:
    return np.log10(np.maximum(fpr, LOWEST_FPR))


def _line(fpr: Floats, tpr: Floats, ladder: Ladder) -> Line:
    """With more points along long slopes, such as ties give, which a log axis has to bend."""
    extra = np.geomspace(1 / len(ladder.scores), 1, 50, endpoint=False)
    straight = np.interp(extra, fpr, tpr)
    bent = np.interp(_logarithm(extra), _logarithm(fpr), tpr)
    needed = np.abs(straight - bent) > 2 * TOLERANCE
    places = np.searchsorted(fpr, extra[needed], side="right")
    fpr, tpr = np.insert(fpr, places, extra[needed]), np.insert(tpr, places, straight[needed])
    return Line(series(fpr, 4), series(tpr, 4))


def roc_band(ladder: Ladder, rungs: Array, confidence: float) -> Line:
    """The outline of the area that the intervals of both rates sweep as the threshold moves.

    Taking both rates at their worst, or best, at once holds however they are correlated.
    """
    fpr, tpr = ladder.rates(rungs)
    knots = np.unique(rungs[np.searchsorted(fpr + tpr, _KNOTS)])[::-1]
    tally = Tally.of(ladder, ladder.thresholds[knots - 1])
    negatives, positives = (
        np.interp(rungs, knots[::-1], tally.rows_behind_rates(side, confidence)[::-1])
        for side in (0, 1)
    )
    left, right = wilson(fpr, negatives, confidence)
    bottom, top = wilson(tpr, positives, confidence)
    # The true rates only rise, so a bound at one threshold also holds on one side of it.
    left, bottom = np.maximum.accumulate([left, bottom], axis=1)
    right, top = np.minimum.accumulate([right[::-1], top[::-1]], axis=1)[:, ::-1]
    slack = float(np.max(top - bottom)) / 30

    def side(x: Floats, y: Floats) -> Line:
        x, y = np.r_[0, x, 1], np.r_[0, y, 1]
        kept = _corners(x, y, slack)
        return _line(x[kept], y[kept], ladder)

    upper, lower = side(left, top), side(right, bottom)
    return Line(upper.x + lower.x[::-1], upper.y + lower.y[::-1])


def convex_hull(lines: Iterable[Line]) -> Line:
    """The best that choosing between the lines' points, or mixing two at random, can reach."""
    points = {(0.0, 0.0), (1.0, 1.0)}.union(*(zip(line.x, line.y, strict=True) for line in lines))
    hull: list[tuple[float, float]] = []
    for x, y in sorted(points):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (x1 - x0) * (y - y0) < (y1 - y0) * (x - x0):
                break
            hull.pop()
        hull.append((x, y))
    return Line(*zip(*hull, strict=True))
