"""Metrics of predicted labels: small formulas over each class's four counts.

The formulas also take complex counts. A tiny imaginary step in one count then comes out as the
formula's exact derivative, so no metric needs its influence written by hand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heldout.metrics.metric import Direction, Metric, Options
from heldout.metrics.sample import Array, Task


class Counts(NamedTuple):
    """Each class against the rest. The last axis is the class."""

    tp: Array
    fn: Array
    fp: Array
    tn: Array

    @classmethod
    def tally(cls, truth: Array, predicted: Array, weights: Array, classes: int) -> "Counts":
        wrong = weights * (truth != predicted)
        tp = np.bincount(truth, weights - wrong, classes)
        fn, fp = np.bincount(truth, wrong, classes), np.bincount(predicted, wrong, classes)
        return cls.complete(tp, fn, fp)

    @classmethod
    def complete(cls, tp: Array, fn: Array, fp: Array) -> "Counts":
        if len(tp) == 2:
            return cls(tp, fn, fp, tp[::-1])
        whole = tp.sum() + fn.sum()
        tn = whole - tp - fn - fp
        return cls(tp, fn, fp, tn * (tn > whole * 1e-13))  # Rounding must not define a 0/0.

    @property
    def actual(self) -> Array:
        size: Array = self.tp + self.fn
        return size


def ratio(top: Array, bottom: Array) -> Array:
    return np.where(bottom.real > 0, top / bottom, np.nan)


def total(terms: Array) -> Array:
    """The sum over classes. Each class keeps its own imaginary step, to get its own derivative."""
    sums = terms.copy()
    sums.real = np.add.reduce(terms.real, axis=-1, keepdims=True)
    return sums


def _f_score(c: Counts, beta: float) -> Array:
    hits = (1 + beta**2) * c.tp
    return ratio(hits, hits + beta**2 * c.fn + c.fp)


def _covariance(c: Counts) -> Array:
    return total(c.tp * c.tn - c.fp * c.fn)


def _mcc(c: Counts, options: Options) -> Array:
    spreads = total(c.actual * (c.fp + c.tn)) * total((c.tp + c.fp) * (c.fn + c.tn))
    return ratio(_covariance(c), np.sqrt(spreads))


def _balanced_accuracy(c: Counts, options: Options) -> Array:
    recalls = ratio(c.tp, c.actual)
    return total(recalls) / 2 if c.tp.shape[-1] == 2 else _macro(recalls, c)


def _macro(rates: Array, c: Counts) -> Array:
    present = c.actual.real > 0
    mean: Array = total(np.where(present, rates, 0)) / present.sum(axis=-1, keepdims=True)
    return mean


@dataclass(frozen=True, kw_only=True, eq=False)
class CountMetric(Metric):
    formula: Callable[[Counts, Options], Array]
    undefined: str = ""
    """Why it has no value, when it has none."""
    unpredicted_is_zero: bool = False
    """Whether a class that is never predicted counts as 0 in an average."""
    padding: int = 4
    """How many of the four rows that pad a two-class table for its interval the metric sees."""

    def of(self, counts: Counts, task: Task, options: Options) -> Array:
        """The run's one value, in the last class's place, with each class's derivative."""
        values = self.formula(counts, options)
        if self.average is None:
            return values
        if task == "binary":
            values[..., 0] = 0
            return values
        if self.unpredicted_is_zero:
            values = np.where(np.isnan(values), 0, values)
        if self.average == "macro":
            return _macro(values, counts)
        sizes = counts.actual
        return ratio(total(np.where(sizes.real > 0, values * sizes, 0)), total(sizes))


def _rate(
    name: str,
    label: str,
    explanation: str,
    formula: Callable[[Counts, Options], Array],
    undefined: str,
    *,
    direction: Direction = "higher",
    lowest: float = 0.0,
    headline: tuple[Task, ...] = (),
) -> CountMetric:
    return CountMetric(
        name=name,
        label=label,
        explanation=explanation,
        direction=direction,
        needs="label",
        range=(lowest, 1.0),
        headline=headline,
        average="macro",
        formula=formula,
        undefined=undefined,
        unpredicted_is_zero=name == "precision",
        padding=4 if lowest else 2,
    )


_NO_POSITIVE = "no row is positive"
_NO_NEGATIVE = "no row is negative"
_NEITHER = "no row is positive or predicted positive"
ONE_CLASS = "every row is of one class"

METRICS = (
    CountMetric(
        name="accuracy",
        label="Accuracy",
        explanation="The share of rows given the right class.",
        direction="higher",
        needs="label",
        headline=("binary", "multiclass"),
        formula=lambda c, _: ratio(total(c.tp), total(c.actual)),
    ),
    CountMetric(
        name="balanced_accuracy",
        label="Balanced accuracy",
        explanation="Recall averaged over the classes, so a rare class counts as much as any.",
        direction="higher",
        needs="label",
        headline=("multiclass",),
        formula=_balanced_accuracy,
        undefined=ONE_CLASS,
    ),
    _rate(
        "precision",
        "Precision",
        "Of the rows predicted positive, the share that are.",
        lambda c, _: ratio(c.tp, c.tp + c.fp),
        "no row is predicted positive",
        headline=("binary",),
    ),
    _rate(
        "recall",
        "Recall",
        "Of the positive rows, the share that are found. Also called sensitivity or TPR.",
        lambda c, _: ratio(c.tp, c.actual),
        _NO_POSITIVE,
        headline=("binary",),
    ),
    _rate(
        "tnr",
        "Specificity",
        "Of the negative rows, the share that are cleared. Also called TNR.",
        lambda c, _: ratio(c.tn, c.tn + c.fp),
        _NO_NEGATIVE,
    ),
    _rate(
        "fpr",
        "False positive rate",
        "Of the negative rows, the share that raise a false alarm.",
        lambda c, _: ratio(c.fp, c.tn + c.fp),
        _NO_NEGATIVE,
        direction="lower",
        headline=("binary",),
    ),
    _rate(
        "fnr",
        "False negative rate",
        "Of the positive rows, the share that are missed.",
        lambda c, _: ratio(c.fn, c.actual),
        _NO_POSITIVE,
        direction="lower",
    ),
    _rate(
        "npv",
        "Negative predictive value",
        "Of the rows predicted negative, the share that are.",
        lambda c, _: ratio(c.tn, c.tn + c.fn),
        "no row is predicted negative",
    ),
    _rate(
        "f1",
        "F1",
        "The harmonic mean of precision and recall: high only when both are.",
        lambda c, _: _f_score(c, 1),
        _NEITHER,
        headline=("multiclass",),
    ),
    _rate(
        "fbeta",
        "F-beta",
        "Like F1, with recall counting beta times as much as precision.",
        lambda c, options: _f_score(c, options.beta),
        _NEITHER,
    ),
    CountMetric(
        name="mcc",
        label="Matthews correlation",
        explanation="The correlation of predicted and true classes: 0 is chance, 1 perfect.",
        direction="higher",
        needs="label",
        range=(-1.0, 1.0),
        formula=_mcc,
        undefined="every row is of one class, or is predicted as one",
    ),
    CountMetric(
        name="kappa",
        label="Cohen’s kappa",
        explanation="Accuracy beyond what guessing would give: 0 is chance, 1 perfect.",
        direction="higher",
        needs="label",
        range=(-1.0, 1.0),
        formula=lambda c, _: ratio(_covariance(c), total(c.actual * (c.fn + c.tn))),
        undefined="every row and every prediction is of one class",
    ),
    _rate(
        "youden_j",
        "Youden’s J",
        "Recall minus the false positive rate: the height above the ROC diagonal.",
        lambda c, _: ratio(c.tp, c.actual) - ratio(c.fp, c.tn + c.fp),
        ONE_CLASS,
        lowest=-1.0,
    ),
)
