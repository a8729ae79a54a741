"""Ranking metrics as values with influences: for one class, and averaged over classes."""

from collections.abc import Sequence
from math import inf, isnan, nan, sqrt

import numpy as np

from heldout.metrics.counts import ONE_CLASS
from heldout.metrics.estimate import Estimate, proportion, symmetric
from heldout.metrics.losses import Linear, undefined
from heldout.metrics.parallel import chunks, fill, over
from heldout.metrics.ranking import RankMetric
from heldout.metrics.rows import Moments, PerRow, Rows
from heldout.metrics.sample import Array, Floats
from heldout.metrics.walk import Ranking, Steps


def _bounded(
    value: float,
    influence: PerRow,
    rows: Rows,
    expected: float,
    scarce: float,
    bias: float = 0.0,
    inflation: float = 1.0,
) -> Linear:
    """Treat the value as a proportion, of as many trials as its variance implies.

    That variance is noisy when the scarcer class has few rows, and zero for a perfect ranking,
    so it is blended with the `expected` trials, which depend on the class sizes alone.
    """

    def estimate(moments: Moments) -> Estimate:
        if isnan(expected):
            return Estimate(value)
        prior = 2 / scarce
        trials = (value * (1 - value) + prior) / (moments.second * inflation + prior / expected)
        return proportion(symmetric(value, moments, rows), (0, 1), trials, rows)._replace(bias=bias)

    return Linear(value, influence, estimate, floor=(0.5 / expected) ** 2, inflation=inflation)


class ClassRankings:
    """One model's ranking metrics, class by class, with running totals for their averages."""

    def __init__(self, metrics: Sequence[RankMetric], rows: Rows, scores: Array) -> None:
        self.metrics, self.rows, self.scores = metrics, rows, scores
        self.present = rows.class_weights > 0
        self.values = {metric: np.zeros(len(self.present)) for metric in metrics}
        self.trials = {metric: np.full(len(self.present), inf) for metric in metrics}
        self.biases = dict.fromkeys(metrics, 0.0)
        self.totals: dict[RankMetric, Floats] = {}

    def _sizes(self, label: int) -> tuple[float, float]:
        """The effective numbers of rows in the class and outside it."""
        weights, squares = self.rows.class_weights, self.rows.class_squares
        others = np.arange(len(weights)) != label
        outside = squares[others].sum()
        return (
            float(weights[label] ** 2 / squares[label]),
            float(weights[others].sum() ** 2 / outside) if outside else 0.0,
        )

    def _shares(self, metric: RankMetric) -> Floats:
        shares = self.rows.class_weights if metric.average == "weighted" else self.present
        return shares.astype(np.float64) / float(shares.sum())

    def of_class(self, label: int) -> dict[str, Linear]:
        """Each metric for this class against the rest."""
        rows = self.rows
        inside = int(rows.class_rows[label])
        outside = rows.count - inside
        reason = ONE_CLASS if inside else "no row is positive"
        usable = [metric for metric in self.metrics if metric.defined(inside, outside)]
        found = {metric.name: undefined(reason) for metric in self.metrics}
        if not usable:
            return found

        binary = self.scores.ndim == 1
        scores = self.scores if binary else fill(lambda at: self.scores[at, label], rows.count)
        ranking = Ranking(rows.truth == label, scores, with_rows=True)
        slots = ranking.slots()
        steps = {False: ranking.steps(rows.weights)}
        if any(metric.balanced for metric in usable):
            steps[True] = ranking.steps(balanced_weights(rows))
        del ranking
        sizes = self._sizes(label)

        linear: dict[tuple[object, bool], Linear] = {}
        for metric in usable:
            key = metric.part, metric.balanced
            if key not in linear:
                value, table = _tabulate(metric, steps[metric.balanced], inside, outside)
                alone = inside < 2 or (metric.two_sample and outside < 2)
                expected = nan if alone else metric.trials(value, *sizes)
                scarce = min(sizes) if metric.two_sample else sizes[0]
                bounded = _bounded(value, _lookup(table, slots), rows, expected, scarce)
                # DeLong's variance counts each pair's own noise twice, once in either class. That
                # noise is most of what is left when two like rankings are subtracted.
                twice = 2.5 / max(sum(sizes), 10) if metric.two_sample else 0
                linear[key] = bounded._replace(
                    dof=_class_dof(*sizes), scarce=scarce, inflation=1 - twice
                )
            found[metric.name] = linear[key]
            if not binary:
                self.values[metric][label] = linear[key].value
                self.trials[metric][label] = metric.trials(linear[key].value, *sizes)
                share, typical = self._shares(metric)[label], rows.class_weights[label] / sizes[0]
                self.biases[metric] += share * typical * metric.bias(steps[metric.balanced])
                self._add(metric, linear[key], share)
        return found

    def _add(self, metric: RankMetric, linear: Linear, share: float) -> None:
        if metric not in self.totals:
            self.totals[metric] = np.zeros(self.rows.count)
        total, influence = self.totals[metric], linear.influence
        assert influence is not None

        def add(span: slice) -> None:
            part = influence(span)
            part *= share
            total[span] += part

        over(add, chunks(len(total)))

    def average(self, metric: RankMetric) -> Linear:
        """The metric over all classes, once `of_class` has seen each."""
        if metric not in self.totals:
            return undefined(ONE_CLASS)
        rows, total, shares = self.rows, self.totals[metric], self._shares(metric)
        value = min(float(shares @ self.values[metric]), 1.0)
        if metric.average == "weighted":  # A row also adds to its own class's share.
            total += ((self.values[metric] - value) / rows.weight).take(rows.truth)
        if metric.balanced:  # A row's weight counts only against the rest of its class.
            sizes = np.where(self.present, rows.class_weights, 1)
            total -= (rows.by_class(rows.weigh(total, slice(None))) / sizes).take(rows.truth)
            total /= sizes.take(rows.truth)
        expected = 1 / float((shares**2 / self.trials[metric]).sum())
        scarce = sum(self._sizes(label)[0] for label in self.present.nonzero()[0].tolist())
        if rows.class_rows.max() < 2:
            expected = nan
        # A few rows a class understate each class's variance, and averaging does not mend that.
        # DeLong's n − 1 has already allowed for it.
        inflation = 1.0 if metric.two_sample else 1 + 2 * int(self.present.sum()) / scarce
        return _bounded(
            value,
            lambda span: total[span].copy(),
            rows,
            expected,
            min(scarce, expected),
            self.biases[metric],
            inflation,
        )


def balanced_weights(rows: Rows) -> Floats:
    """Weights that sum to 1 in every class."""
    return rows.weigh(1 / rows.class_weights.take(rows.truth), slice(None))


def _tabulate(metric: RankMetric, steps: Steps, inside: int, outside: int) -> tuple[float, Floats]:
    value = metric.value([metric.part(steps)])
    table = metric.influences(steps, value)
    if metric.two_sample:  # DeLong divides by n − 1 within each class.
        count = len(steps.tp)
        inner, outer = (sqrt(size / max(size - 1, 1)) for size in (inside, outside))
        table[: count + 1] *= outer
        table[count + 1 : 2 * count + 1] *= inner
        table[2 * count + 1 :] *= outer
    return value, table


def _class_dof(*sizes: float) -> float:
    """Welch's degrees of freedom for classes whose rows vary alike, raised as ranks are bounded."""
    shares = [1 / size for size in sizes if size]
    return 1.1 * sum(shares) ** 2 / sum(share**3 / max(1 - share, share) for share in shares)


def _lookup(table: Floats, slots: Array) -> PerRow:
    return lambda span: table.take(slots[span])
