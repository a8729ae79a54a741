"""What acting on the highest scores brings: precision against recall, gain and lift."""

from dataclasses import dataclass

import numpy as np

from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.diagrams.roc import Line
from heldout.metrics.diagrams.series import Series, series
from heldout.metrics.diagrams.thinning import corners, precision_rungs
from heldout.metrics.sample import Array, Floats

_TAKEN: Floats = np.r_[0.001, 0.002, 0.005, np.arange(1, 101) / 100]


@dataclass(frozen=True)
class Gain:
    taken: Series
    """The share of all rows, from the highest score down. Tied rows are taken in proportion."""
    found: Series
    """The share of the positives that is among them."""
    lift: Series


def precision_recall(ladder: Ladder, rungs: Array) -> Line:
    """The staircase whose area is average precision. Straight lines between ties would flatter."""
    tp, fp = ladder.counts(precision_rungs(ladder, rungs))
    recall = np.r_[0, (tp / ladder.positives).repeat(2)[:-1]]
    precision = (tp / (tp + fp)).repeat(2)
    kept = corners(recall, precision)
    return Line(series(recall[kept], 4), series(precision[kept], 4))


def gain(ladder: Ladder, rungs: Array) -> Gain:
    tp, fp = ladder.counts(rungs)
    flagged = tp + fp
    found = np.interp(_TAKEN, flagged / flagged[-1], tp / ladder.positives)
    return Gain(series(_TAKEN), series(found, 4), series(found / _TAKEN, 4))
