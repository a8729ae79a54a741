"""Metrics of how scores rank the rows: sums over the steps at which their curves rise."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import fsum, nan

import numpy as np

from heldout.metrics.metric import Metric
from heldout.metrics.sample import Floats
from heldout.metrics.walk import Steps


def _table(steps: Steps) -> tuple[Floats, Floats, Floats, Floats]:
    """An empty table of influences, and its three parts in the order of `Ranking.slots`."""
    count = len(steps.tp)
    table = np.empty((2 if steps.tied is None else 3) * count + 1)
    return table, table[: count + 1], table[count + 1 : 2 * count + 1], table[2 * count + 1 :]


def _outscoring(steps: Steps) -> Floats:
    """The negative weight above each step, counting ties as half."""
    return steps.fp if steps.tied is None else steps.fp - steps.tied / 2


def _auc_lost(steps: Steps) -> float:
    return -steps.mean(_outscoring(steps)) / steps.negatives


def _auc_influences(steps: Steps, auc: float) -> Floats:
    """DeLong's placements: the share of the other class that a row is ranked rightly against."""
    table, negative, positive, tied = _table(steps)
    negative[0], negative[1:] = 0, steps.tp
    if steps.tied is not None:
        tied[:] = (negative[:-1] + negative[1:]) / 2
    pairs = steps.positives * steps.negatives
    for part in (negative, tied):
        part -= auc * steps.positives
    np.subtract((1 - auc) * steps.negatives, _outscoring(steps), out=positive)
    table *= 1 / pairs
    return table


def _auc_trials(auc: float, positives: float, negatives: float) -> float:
    """Newcombe (2006), method 5: AUC varies like a proportion of this many trials."""
    others = (positives + negatives) / 2 - 1
    return positives * negatives / (1 + others * ((1 - auc) / (2 - auc) + auc / (1 + auc)))


def _average_precision(steps: Steps) -> float:
    return steps.mean(steps.tp / (steps.tp + steps.fp))


def _average_precision_influences(steps: Steps, value: float) -> Floats:
    """A row changes the precision at its own step and at every step below it."""
    table, negative, positive, tied = _table(steps)
    share = steps.tp + steps.fp
    np.divide(steps.tp, share, out=positive)
    np.divide(1 if steps.gained is None else steps.gained, share, out=share)
    # As the two parts of a complex number, both running totals take one pass.
    below = np.empty(len(share), np.complex128)
    below.real = share[::-1]
    np.multiply(share, positive, out=below.imag[::-1])
    below = below.cumsum(out=below)[::-1]
    np.negative(below.imag, out=negative[:-1])
    negative[-1] = 0
    positive += below.real
    positive += negative[:-1]
    positive -= value
    tied[:] = negative[: len(tied)]
    table *= 1 / steps.positives
    return table


@dataclass(frozen=True, kw_only=True, eq=False)
class RankMetric(Metric):
    part: Callable[[Steps], float]
    """What some steps add to the value."""
    start: float = 0.0
    """The value before any step. Counting down from 1 keeps a perfect ranking's exact."""
    influences: Callable[[Steps, float], Floats]
    trials: Callable[[float, float, float], float]
    """From the value and the class sizes, the trials of a proportion that is about as precise."""
    bias: Callable[[Steps], float] = lambda steps: 0.0
    """The upward bias for rows of weight 1. It matters in an average, where it does not shrink."""
    two_sample: bool = False
    """Whether it compares two classes: it needs both, and takes DeLong's variance and test."""
    balanced: bool = False
    """Whether every other class counts the same, which averages over all pairs of classes."""

    def value(self, parts: Iterable[float]) -> float:
        return min(max(self.start + fsum(parts), 0.0), 1.0)

    def part_if_defined(self, steps: Steps) -> float:
        return self.part(steps) if self.defined(steps.positives, steps.negatives) else nan

    def defined(self, positives: float, negatives: float) -> bool:
        return positives > 0 and (negatives > 0 or not self.two_sample)


ROC_AUC = RankMetric(
    name="roc_auc",
    label="ROC AUC",
    explanation="How often a positive row scores above a negative one: 0.5 is chance, 1 perfect.",
    direction="higher",
    needs="score",
    headline=("binary", "multiclass"),
    average="macro",
    part=_auc_lost,
    start=1.0,
    influences=_auc_influences,
    trials=_auc_trials,
    two_sample=True,
)
AVERAGE_PRECISION = RankMetric(
    name="average_precision",
    label="Average precision",
    explanation="Precision averaged over every level of recall; chance is the share of positives.",
    direction="higher",
    needs="score",
    headline=("binary",),
    average="macro",
    part=_average_precision,
    influences=_average_precision_influences,
    trials=lambda value, positives, negatives: positives,
    # Each positive row counts itself among the hits at its own score.
    bias=lambda steps: steps.mean(steps.fp / (steps.tp + steps.fp) ** 2),
)
ROC_AUC_OVO = RankMetric(
    name="roc_auc_ovo",
    label="ROC AUC, one against one",
    explanation="ROC AUC averaged over every pair of classes, so class sizes do not sway it.",
    direction="higher",
    needs="score",
    tasks=("multiclass",),
    part=_auc_lost,
    start=1.0,
    influences=_auc_influences,
    trials=_auc_trials,
    two_sample=True,
    balanced=True,
)
METRICS = (ROC_AUC, AVERAGE_PRECISION, ROC_AUC_OVO)
