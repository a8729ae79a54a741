"""Rules that choose a threshold among the observed scores.

A row is positive when its score is at least the threshold. Of equally good thresholds, each rule
takes the highest, which raises the fewest alarms. An aim that no threshold meets raises ValueError.
"""

import numpy as np

from heldout.metrics.sample import Array
from heldout.metrics.walk import ThresholdCounts

# Sums of weights round, and 7 of 100 must count as 0.07.
_ROUNDING = 1e-12


def for_recall(counts: ThresholdCounts, recall: float) -> float:
    """The fewest alarms that find at least this share of the positives."""
    return _best(counts, counts.tp / counts.positives >= recall - _ROUNDING)


def for_precision(counts: ThresholdCounts, precision: float) -> float:
    """The greatest recall with at least this precision."""
    reached = counts.tp / (counts.tp + counts.fp)
    allowed = reached >= precision - _ROUNDING
    if not allowed.any():
        raise ValueError(
            f"no threshold reaches a precision of {precision:g}; the best is {reached.max():.4g}"
        )
    return _best(counts, np.where(allowed, counts.tp / counts.positives, -1))


def for_fpr(counts: ThresholdCounts, fpr: float) -> float:
    """The greatest recall with at most this false positive rate."""
    reached = counts.fp / counts.negatives
    allowed = reached <= fpr + _ROUNDING
    if not allowed.any():
        raise ValueError(
            f"no threshold keeps the FPR within {fpr:g}; the lowest is {reached.min():.4g}"
        )
    return _best(counts, np.where(allowed, counts.tp / counts.positives, -1))


def for_costs(counts: ThresholdCounts, cost_fp: float, cost_fn: float) -> float:
    """The least cost_fp × FP + cost_fn × FN."""
    cost = cost_fp * counts.fp + cost_fn * (counts.positives - counts.tp)
    return _best(counts, -cost / (cost_fp * counts.negatives + cost_fn * counts.positives))


def for_f1(counts: ThresholdCounts) -> float:
    """The greatest 2 TP / (2 TP + FP + FN)."""
    return _best(counts, 2.0 * counts.tp / (counts.tp + counts.fp + counts.positives))


def for_youden_j(counts: ThresholdCounts) -> float:
    """The greatest TPR − FPR."""
    return _best(counts, counts.tp / counts.positives - counts.fp / counts.negatives)


def _best(counts: ThresholdCounts, merit: Array) -> float:
    return float(counts.thresholds[np.argmax(merit >= merit.max() - _ROUNDING)])
