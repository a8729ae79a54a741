"""Metrics of how scores rank the rows, all from one exact pass in order of falling score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heldout.metrics.metric import Metric
from heldout.metrics.ordering import Ordering, order_scores
from heldout.metrics.parallel import chunks, dot, fill, over
from heldout.metrics.sample import Array, Floats


class ThresholdCounts(NamedTuple):
    """For each distinct score, highest first, the weight of rows that score at least that."""

    thresholds: Floats
    tp: Floats
    fp: Floats
    positives: float
    negatives: float


class Steps(NamedTuple):
    """The same counts at only the scores that some positive row has, where the curves rise."""

    gained: Floats | None
    """The positive weight at each score. None if it is 1 everywhere."""
    tp: Floats
    fp: Floats
    tied: Floats | None
    """The negative weight at each score. None if there are no ties."""
    positives: float
    negatives: float

    def mean(self, values: Floats) -> float:
        """The mean over positive rows of a value at each step."""
        total = float(np.add.reduce(values)) if self.gained is None else dot(values, self.gained)
        return total / self.positives


class Ranking:
    """One model's rows in order of falling score, for one class against the rest."""

    def __init__(self, positive: Array, scores: Array, *, with_rows: bool) -> None:
        self.order: Ordering = order_scores(positive, scores, with_rows=with_rows)
        self.ends: Array | None = None
        """The last place of each distinct score. None if every row has its own."""
        if self.order.tied is not None:
            self.ends = np.concatenate((~self.order.tied, [True])).nonzero()[0]

    def _cumulative(self, weights: Floats | None) -> tuple[Floats, Floats]:
        """The positive and the negative weight down to each distinct score."""
        positive, rows, ends = self.order.positive, self.order.rows, self.ends
        if weights is None:
            tp = positive.cumsum(dtype=_counter(len(positive)))
            if ends is None:
                return tp.astype(np.float64), np.arange(1.0, len(tp) + 1) - tp
            at_ends = tp.take(ends).astype(np.float64)
            return at_ends, ends + 1 - at_ends
        assert rows is not None

        def split(span: slice) -> Array:
            # As the two parts of a complex number, both sums take one pass.
            both = np.empty(span.stop - span.start, np.complex128)
            ranked = weights.take(rows[span])
            np.multiply(ranked, positive[span], out=both.real)
            np.subtract(ranked, both.real, out=both.imag)
            return both

        sums = fill(split, len(rows))
        sums.cumsum(out=sums)
        sums = sums if ends is None else sums.take(ends)
        return sums.real, sums.imag

    def _rises(self) -> Array:
        """Whether each distinct score is that of some positive row."""
        if self.ends is None:
            return self.order.positive
        return _increments(self._cumulative(None)[0]) > 0

    def counts(self, weights: Floats | None) -> ThresholdCounts:
        tp, fp = self._cumulative(weights)
        ends = self.ends
        thresholds = fill(
            lambda span: self.order.scores(
                np.arange(span.start, span.stop) if ends is None else ends[span]
            ).astype(np.float64, copy=False),
            len(tp),
        )
        return ThresholdCounts(thresholds, tp, fp, float(tp[-1]), float(fp[-1]))

    def steps(self, weights: Floats | None) -> Steps:
        positive = self.order.positive
        if weights is None and self.ends is None:
            places = positive.nonzero()[0]
            tp = np.arange(1.0, len(places) + 1)
            fp = places - tp
            fp += 1
            return Steps(None, tp, fp, None, len(tp), len(positive) - len(tp))
        all_tp, all_fp = self._cumulative(weights)
        places = (_increments(all_tp) > 0 if weights is None else self._rises()).nonzero()[0]
        tp = all_tp[places]
        tied = None if self.ends is None else _increments(all_fp).take(places)
        return Steps(_increments(tp), tp, all_fp[places], tied, all_tp[-1], all_fp[-1])

    def slots(self) -> Array:
        """Each row's place in a table of influences.

        With m steps, a table holds m + 1 entries for negatives by the number of steps above them,
        m for the positives at each step, and under ties m for the negatives at each step.
        """
        positive, rows = self.order.positive, self.order.rows
        assert rows is not None
        counter = _counter(3 * len(rows))
        rises = self._rises()
        reached = rises.cumsum(dtype=counter)
        steps = reached[-1]
        if self.ends is not None:
            sizes = _increments(self.ends + 1)
            reached, rises = reached.repeat(sizes), rises.repeat(sizes)
        slots = np.empty(len(rows), counter)

        def scatter(span: slice) -> None:
            ranked = positive[span] * steps
            if self.ends is not None:
                ranked += (rises[span] & ~positive[span]) * (2 * steps)
            ranked += reached[span]
            slots[rows[span]] = ranked

        over(scatter, chunks(len(rows)))
        return slots


def _counter(most: int) -> type[np.int32] | type[np.int64]:
    return np.int32 if most < 2**31 else np.int64


def _increments(sums: Array) -> Array:
    steps = sums.copy()
    steps[1:] -= sums[:-1]
    return steps


def threshold_counts(
    positive: Array, scores: Array, weights: Floats | None = None
) -> ThresholdCounts:
    """Exact counts at every distinct score. Tied rows move together."""
    return Ranking(positive, scores, with_rows=weights is not None).counts(weights)


def _table(steps: Steps) -> tuple[Floats, Floats, Floats, Floats]:
    """An empty table of influences, and its three parts in the order of `Ranking.slots`."""
    count = len(steps.tp)
    table = np.empty((2 if steps.tied is None else 3) * count + 1)
    return table, table[: count + 1], table[count + 1 : 2 * count + 1], table[2 * count + 1 :]


def _outscoring(steps: Steps) -> Floats:
    """The negative weight above each step, counting ties as half."""
    return steps.fp if steps.tied is None else steps.fp - steps.tied / 2


def _auc(steps: Steps) -> float:
    return 1 - steps.mean(_outscoring(steps)) / steps.negatives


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
    return steps.mean(fill(lambda at: steps.tp[at] / (steps.tp[at] + steps.fp[at]), len(steps.tp)))


def _average_precision_influences(steps: Steps, value: float) -> Floats:
    """A row changes the precision at its own step and at every step below it."""
    table, negative, positive, tied = _table(steps)
    share = steps.tp + steps.fp
    np.divide(steps.tp, share, out=positive)
    np.divide(1 if steps.gained is None else steps.gained, share, out=share)
    np.cumsum((share * positive)[::-1], out=negative[-2::-1])
    negative[-1] = 0
    np.negative(negative, out=negative)
    np.cumsum(share[::-1], out=share[::-1])
    positive += share
    positive += negative[:-1]
    positive -= value
    tied[:] = negative[: len(tied)]
    table *= 1 / steps.positives
    return table


@dataclass(frozen=True, kw_only=True, eq=False)
class RankMetric(Metric):
    value: Callable[[Steps], float]
    influences: Callable[[Steps, float], Floats]
    trials: Callable[[float, float, float], float]
    """From the value and the class sizes, the trials of a proportion that is about as precise."""
    bias: Callable[[Steps], float] = lambda steps: 0.0
    """The upward bias for rows of weight 1. It matters in an average, where it does not shrink."""
    two_sample: bool = False
    """Whether it compares two classes: it needs both, and takes DeLong's variance and test."""
    balanced: bool = False
    """Whether every other class counts the same, which averages over all pairs of classes."""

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
    value=_auc,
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
    value=_average_precision,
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
    value=_auc,
    influences=_auc_influences,
    trials=_auc_trials,
    two_sample=True,
    balanced=True,
)
METRICS = (ROC_AUC, AVERAGE_PRECISION, ROC_AUC_OVO)
