"""Exact confusion counts and their rates, at a model's own threshold and at others to try."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from heldout.metrics.diagrams.ladder import Ladder
from heldout.metrics.diagrams.series import Gapped, Series, gapped, shares, totals
from heldout.metrics.sample import Array, Floats

_STOPS = 200


@dataclass(frozen=True)
class Cuts:
    """Columns with one entry a threshold, the lowest first. With weights, counts are their sums."""

    threshold: Gapped
    """None for hard labels."""
    own: int | None
    """The position of the cut that the model is judged at."""
    tp: Series
    fp: Series
    fn: Series
    tn: Series
    recall: Gapped
    fnr: Gapped
    fpr: Gapped
    tnr: Gapped
    precision: Gapped
    accuracy: Gapped
    f1: Gapped
    flagged: Gapped


def cuts_of_scores(ladder: Ladder, rungs: Array, own: float | None) -> Cuts:
    """Cuts spread evenly along the ROC curve, at thresholds short enough to type into a config."""
    if len(rungs) > _STOPS:
        fpr, tpr = ladder.rates(rungs)
        along = fpr + tpr
        rungs = rungs[np.searchsorted(along, np.linspace(0, along[-1], _STOPS + 1))]
    scores = ladder.thresholds[np.unique(rungs[rungs > 0]) - 1][::-1].tolist()
    windows = pairwise([scores[0] - abs(scores[0]) / 10, *scores])
    tried = {_shortest(low, high) for low, high in windows}
    thresholds = sorted(tried if own is None else tried | {own})
    tp, fp = ladder.counts(ladder.rungs_at(np.array(thresholds, dtype=np.float64)))
    position = None if own is None else thresholds.index(own)
    return _cuts(tuple(thresholds), position, tp, fp, ladder.positives - tp, ladder.negatives - fp)


def cuts_of_labels(table: Floats) -> Cuts:
    """From the 2 × 2 table of true class by predicted class."""
    tn, fp, fn, tp = table.reshape(4, 1)
    return _cuts((None,), 0, tp, fp, fn, tn)


def _cuts(
    thresholds: Gapped, own: int | None, tp: Floats, fp: Floats, fn: Floats, tn: Floats
) -> Cuts:
    everything = tp + fp + fn + tn
    return Cuts(
        thresholds,
        own,
        totals(tp),
        totals(fp),
        totals(fn),
        totals(tn),
        recall=gapped(shares(tp, tp + fn)),
        fnr=gapped(shares(fn, tp + fn)),
        fpr=gapped(shares(fp, fp + tn)),
        tnr=gapped(shares(tn, fp + tn)),
        precision=gapped(shares(tp, tp + fp)),
        accuracy=gapped(shares(tp + tn, everything)),
        f1=gapped(shares(2 * tp, 2 * tp + fp + fn)),
        flagged=gapped(shares(tp + fp, everything)),
    )


def _shortest(low: float, high: float) -> float:
    """A number with few digits that is above `low` and at most `high`."""
    middle, reach = low / 2 + high / 2, high / 2 - low / 2
    if reach > 0:
        fewest = -math.floor(math.log10(reach)) - 1
        for digits in range(fewest, fewest + 3):
            if low < (short := round(middle, digits)) <= high:
                return short + 0.0  # Turns -0.0 into 0.0.
    return high
