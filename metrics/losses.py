"""Metrics that each row moves by its own amount, such as means of per-row losses."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log, nan
from typing import NamedTuple

import numpy as np

from heldout.metrics.estimate import Estimate, proportion, skewed, symmetric
from heldout.metrics.metric import Metric, Options
from heldout.metrics.parallel import fill
from heldout.metrics.rows import Moments, PerRow, Rows, Squares
from heldout.metrics.sample import Array, Floats, Prediction

EPSILON = float(np.finfo(np.float64).eps)


class Linear(NamedTuple):
    """A metric's value, and how it moves when a row's weight does."""

    value: float
    influence: PerRow | None = None
    estimate: Callable[[Moments], Estimate] | None = None
    """Turns the influences' moments into the value's own interval."""
    floor: float = 0.0
    """The least variance that a difference from another model's value may claim."""
    fragility: float = 0.0
    """The same as a multiple of the squared difference, for rows that could have reversed it."""
    inflation: float = 1.0
    """A difference's variance over what the influences give, in a small sample."""
    dof: float = inf
    """The most degrees of freedom that a difference of rankings may claim."""
    scarce: float = inf
    """For a ranking of one class against the rest, the effective rows that it rests on."""
    numerator: PerRow | None = None
    """For a ratio whose denominator all models share, the influence with that held still."""
    undefined: str | None = None


def undefined(reason: str) -> Linear:
    return Linear(nan, undefined=reason)


@dataclass(frozen=True, kw_only=True, eq=False)
class RowMetric(Metric):
    linearise: Callable[[Rows, Prediction, Options], Linear]
    averaged: bool = True
    """Whether it is made of means, which one missing or infinite number would spoil."""


def centred(losses: PerRow, mean: float, scale: float) -> PerRow:
    def influence(span: slice) -> Floats:
        values = losses(span)
        values -= mean
        values *= scale
        return values

    return influence


def mean_loss(rows: Rows, losses: PerRow, mistake: float = 0.0) -> Linear:
    """`mistake` is the loss of a clear mistake, which the interval allows for if none was seen."""
    mean = rows.mean(losses)
    return Linear(
        mean,
        centred(losses, mean, 1 / rows.weight),
        lambda moments: skewed(mean, moments, rows, unseen=max(mistake - mean, 0) / rows.effective),
        fragility=4 / rows.effective**2,
    )


def _allowing_for_rare_classes(linear: Linear, rows: Rows, rate: float) -> Linear:
    """Rows that are nearly all of one class favour the model that leans to it, however wrongly.

    `rate` is about how often the model expects another class.
    """
    others = rows.count - float(rows.class_rows.max())
    return linear._replace(fragility=1 / (min(rate, 0.5) * rows.effective * (1 + others) + EPSILON))


def true_class_values(truth: Array, values: Array) -> Floats:
    """What each row's prediction gives to the row's own class."""
    if values.ndim == 2:
        return values[np.arange(len(truth)), truth].astype(np.float64, copy=False)
    chance: Floats = np.subtract(values, truth == 0, dtype=np.float64)
    np.abs(chance, out=chance)
    return chance


def _log_loss(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    def losses(span: slice) -> Floats:
        chance = true_class_values(rows.truth[span], prediction.values[span])
        chance.clip(EPSILON, 1 - EPSILON, out=chance)
        np.log(chance, out=chance)
        return np.negative(chance, out=chance)

    if options.value_only:
        return mean_loss(rows, losses)
    kept = fill(losses, rows.count)  # Logarithms cost more to take twice than to keep.
    linear = mean_loss(rows, lambda span: kept[span].copy(), mistake=2.5)
    return _allowing_for_rare_classes(linear, rows, linear.value)


def _brier(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    def gaps(span: slice) -> Floats:
        happened: Floats = rows.truth[span].astype(np.float64)
        happened -= prediction.values[span]
        return happened

    def over_classes(span: slice) -> Floats:
        misses = prediction.values[span].astype(np.float64)
        misses[np.arange(len(misses)), rows.truth[span]] -= 1
        squares: Floats = np.einsum("ij,ij->i", misses, misses)
        return squares

    losses = Squares(gaps) if prediction.values.ndim == 1 else over_classes
    linear = mean_loss(rows, losses, mistake=0.7 * prediction.values.ndim)
    rate = linear.value**0.5
    return linear if options.value_only else _allowing_for_rare_classes(linear, rows, rate)


def _top_k_accuracy(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    def count_hits(span: slice) -> Floats:
        values = prediction.values[span]
        own = true_class_values(rows.truth[span], values)[:, None]
        above, level = (values > own).sum(axis=1), (values == own).sum(axis=1)
        # Tied classes share the places left, so the order of the columns changes nothing.
        credit: Floats = ((options.k - above) / level).clip(0, 1)
        return credit

    hits = fill(count_hits, rows.count)
    mean = rows.mean(hits.__getitem__)
    return Linear(
        mean,
        centred(lambda span: hits[span].copy(), mean, 1 / rows.weight),
        lambda moments: proportion(symmetric(mean, moments, rows), (0, 1), rows.effective, rows),
        floor=2 / rows.effective**2,
    )


METRICS = (
    RowMetric(
        name="top_k_accuracy",
        label="Top-k accuracy",
        explanation="The share of rows whose class is among the model's k best guesses.",
        direction="higher",
        needs="score",
        tasks=("multiclass",),
        linearise=_top_k_accuracy,
    ),
    RowMetric(
        name="log_loss",
        label="Log loss",
        explanation="The penalty on the probabilities, in nats. Confident mistakes cost the most.",
        direction="lower",
        needs="probability",
        range=(0.0, -log(EPSILON)),
        headline=("binary", "multiclass"),
        linearise=_log_loss,
    ),
    RowMetric(
        name="brier",
        label="Brier score",
        explanation="The mean squared gap between the probabilities and what happened.",
        direction="lower",
        needs="probability",
        multiclass_range=(0.0, 2.0),
        linearise=_brier,
    ),
)
