"""Predicted probability against observed frequency, in the ten bins of ECE."""

from dataclasses import dataclass

import numpy as np

from heldout.metrics.calibration import BINS
from heldout.metrics.diagrams.effective import Tally
from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.diagrams.series import Series, series
from heldout.metrics.intervals import wilson

_EDGES = np.arange(1, BINS) / BINS


@dataclass(frozen=True)
class Calibration:
    """One entry for each bin that has rows."""

    predicted: Series
    observed: Series
    low: Series
    high: Series
    share: Series
    """Of all rows."""


def calibration(ladder: Ladder, confidence: float) -> Calibration:
    rungs = np.r_[ladder.top, ladder.rungs_at(_EDGES), 0]
    tp, fp = ladder.counts(rungs)
    hits, sizes = -np.diff([tp, tp + fp])
    filled = np.flatnonzero(sizes > 0)
    hits, sizes = hits[filled], sizes[filled]
    sums = np.array([ladder.score_sum(rungs[index + 1], rungs[index]) for index in filled])
    observed = (hits / sizes).clip(0, 1)
    rows = Tally.of(ladder, _EDGES).rows_behind_bins(confidence)[filled]
    low, high = wilson(observed, rows, confidence)
    return Calibration(*map(series, (sums / sizes, observed, low, high, sizes / sizes.sum())))
