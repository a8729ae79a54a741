"""Each metric as a plain function that returns a float, or NaN where it is undefined."""

from dataclasses import replace
from math import isfinite
from numbers import Real
from typing import Protocol

import numpy as np

from heldout.metrics import ready
from heldout.metrics.catalogue import find_metric
from heldout.metrics.counts import CountMetric, Counts
from heldout.metrics.curves import confusion
from heldout.metrics.inputs import Column
from heldout.metrics.levels import condense
from heldout.metrics.losses import RowMetric
from heldout.metrics.metric import Metric, Options
from heldout.metrics.parallel import CHUNK, each
from heldout.metrics.prepare import Given, prepare
from heldout.metrics.rank_errors import balanced_weights
from heldout.metrics.ranking import RankMetric
from heldout.metrics.rows import Rows
from heldout.metrics.sample import Array, Floats, Kind, Label, Prediction, Sample
from heldout.metrics.walk import Ranking

_DEFAULTS = Options(value_only=True)


def checked_options(confidence: float = 0.95, beta: float = 2, k: int = 2) -> Options:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence}.")
    if not (beta > 0 and isfinite(beta)):
        raise ValueError(f"beta must be above 0, not {beta}.")
    if not (k >= 1 and k % 1 == 0):
        raise ValueError(f"k must be a whole number from 1 up, not {k}.")
    return Options(confidence, beta, k, value_only=True)


def checked_threshold(threshold: float | None) -> float | None:
    if threshold is not None and not (isinstance(threshold, Real) and isfinite(threshold)):
        raise ValueError(f"threshold must be a finite number, not {threshold!r}.")
    return None if threshold is None else float(threshold)


def value_of(metric: Metric, sample: Sample, prediction: Prediction, options: Options) -> float:
    """One metric of validated inputs, without the work that an interval would take."""
    if isinstance(metric, RankMetric):
        return _ranked(metric, sample, prediction.values)
    if isinstance(metric, RowMetric):
        return metric.linearise(Rows(sample), prediction, options).value
    assert isinstance(metric, CountMetric)
    matrix = confusion(sample, prediction)
    right = matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    counts = Counts.complete(right, np.add.reduce(matrix, 1), np.add.reduce(matrix, 0))
    task = sample.task if sample.task in metric.tasks else "multiclass"
    with np.errstate(all="ignore"):
        return float(metric.of(counts, task, options)[-1])


def _against_rest(
    metric: RankMetric, positive: Array, scores: Array, weights: Floats | None
) -> float:
    positive, scores, weights = condense(positive, scores, weights)
    ranking = Ranking(positive, scores, with_rows=weights is not None)
    return metric.value(ranking.visit(weights, metric.part_if_defined))


def _ranked(metric: RankMetric, sample: Sample, scores: Array) -> float:
    if sample.task == "binary" and (metric.average == "macro" or metric.two_sample):
        truth = sample.truth
        return _against_rest(
            metric,
            truth.view(np.bool_) if truth.itemsize == 1 else truth == 1,
            scores,
            sample.weights,
        )
    rows = Rows(sample)
    weights = balanced_weights(rows) if metric.balanced else sample.weights
    present = rows.class_weights.nonzero()[0]

    def of_class(label: int) -> float:
        column = scores[:, label].copy() if scores.ndim == 2 else scores if label else -scores
        return _against_rest(metric, sample.truth == label, column, weights)

    values = each(of_class, present.tolist(), threads=len(sample) > CHUNK // 2)
    shares = rows.class_weights[present] if metric.average == "weighted" else None
    return float(np.average(values, weights=shares))


def _evaluate(
    metric: Metric,
    y_true: Column,
    name: str,
    given: Given,
    pos_label: Label | None,
    labels: Column,
    sample_weight: Column,
    options: Options = _DEFAULTS,
) -> float:
    sample, prediction = prepare(
        y_true,
        {name: given},
        "regression" if metric.needs == "value" else None,
        pos_label=None if given.kind == "label" and metric.average is None else pos_label,
        labels=labels,
        sample_weight=sample_weight,
        sided=metric.average == "macro",
    ).alone()
    if sample.task == "multiclass" and pos_label is not None and metric.average == "macro":
        sample, prediction = _one_class(sample, prediction, pos_label)
    if metric.name == "top_k_accuracy" and sample.task == "binary":
        raise ValueError("top_k_accuracy needs one column of scores for each of 3 or more classes.")
    return value_of(metric, sample, prediction, options)


def _one_class(sample: Sample, prediction: Prediction, label: Label) -> tuple[Sample, Prediction]:
    if label not in sample.classes:
        raise ValueError(f"pos_label is {label!r}, but the classes are {list(sample.classes)}.")
    place, values = sample.classes.index(label), prediction.values
    values = values[:, place].copy() if values.ndim == 2 else (values == place).view(np.uint8)
    truth = (sample.truth == place).view(np.uint8)
    binary = replace(sample, task="binary", truth=truth, classes=(f"not {label}", label))
    return binary, Prediction(prediction.kind, values)


class LabelFunction(Protocol):
    def __call__(
        self,
        y_true: Column,
        y_pred: Column,
        pos_label: Label | None = None,
        sample_weight: Column = None,
        *,
        labels: Column = None,
        threshold: float | None = None,
        beta: float = 2,
    ) -> float: ...


class ScoreFunction(Protocol):
    def __call__(
        self,
        y_true: Column,
        y_score: Column,
        pos_label: Label | None = None,
        sample_weight: Column = None,
        *,
        labels: Column = None,
        k: int = 2,
    ) -> float: ...


class ProbabilityFunction(Protocol):
    def __call__(
        self,
        y_true: Column,
        y_prob: Column,
        labels: Column = None,
        *,
        pos_label: Label | None = None,
        sample_weight: Column = None,
    ) -> float: ...


class ValueFunction(Protocol):
    def __call__(
        self, y_true: Column, y_pred: Column, *, sample_weight: Column = None
    ) -> float: ...


def _describe(function: object, metric: Metric) -> None:
    """Let `help` and `pickle` find the function under the metric's name."""
    for attribute, text in (("__name__", metric.name), ("__qualname__", metric.name)):
        setattr(function, attribute, text)
    function.__module__, function.__doc__ = "heldout.metrics", metric.explanation


def of_labels(name: str) -> LabelFunction:
    metric = find_metric(name)

    def function(
        y_true: Column,
        y_pred: Column,
        pos_label: Label | None = None,
        sample_weight: Column = None,
        *,
        labels: Column = None,
        threshold: float | None = None,
        beta: float = 2,
    ) -> float:
        kind: Kind = "label" if threshold is None else "score"
        given, options = (
            Given(kind, y_pred, checked_threshold(threshold)),
            checked_options(beta=beta),
        )
        return _evaluate(metric, y_true, "y_pred", given, pos_label, labels, sample_weight, options)

    _describe(function, metric)
    return function


def of_scores(name: str) -> ScoreFunction:
    metric = find_metric(name)
    binary = metric if isinstance(metric, RankMetric) and "binary" in metric.tasks else None

    def function(
        y_true: Column,
        y_score: Column,
        pos_label: Label | None = None,
        sample_weight: Column = None,
        *,
        labels: Column = None,
        k: int = 2,
    ) -> float:
        options = _DEFAULTS if k == 2 else checked_options(k=k)
        if binary and pos_label is labels is None:
            positive = ready.positives(y_true, y_score, ready.FINITE, sample_weight)
            if positive is not None:
                return _against_rest(binary, positive, y_score, sample_weight)
        given = Given("score", y_score)
        return _evaluate(
            metric, y_true, "y_score", given, pos_label, labels, sample_weight, options
        )

    _describe(function, metric)
    return function


def of_probabilities(name: str) -> ProbabilityFunction:
    metric = find_metric(name)

    def function(
        y_true: Column,
        y_prob: Column,
        labels: Column = None,
        *,
        pos_label: Label | None = None,
        sample_weight: Column = None,
    ) -> float:
        if pos_label is labels is None:
            positive = ready.positives(y_true, y_prob, (0, 1), sample_weight)
            if positive is not None:
                sample = Sample("binary", positive.view(np.uint8), (0, 1), sample_weight)
                return value_of(metric, sample, Prediction("probability", y_prob), _DEFAULTS)
        given = Given("probability", y_prob)
        return _evaluate(metric, y_true, "y_prob", given, pos_label, labels, sample_weight)

    _describe(function, metric)
    return function


def of_values(name: str) -> ValueFunction:
    metric = find_metric(name)
    averaged = isinstance(metric, RowMetric) and metric.averaged

    def function(y_true: Column, y_pred: Column, *, sample_weight: Column = None) -> float:
        if averaged and sample_weight is None and ready.are_floats(y_true, y_pred):
            sample, prediction = Sample("regression", y_true), Prediction("value", y_pred)
            # A finite mean shows that every number was finite, and saves a pass to check it.
            if isfinite(value := value_of(metric, sample, prediction, _DEFAULTS)):
                return value
        return _evaluate(
            metric, y_true, "y_pred", Given("value", y_pred), None, None, sample_weight
        )

    _describe(function, metric)
    return function
