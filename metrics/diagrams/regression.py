"""The charts of a regression task: shares of the rows in bins that all models have in common."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from heldout.metrics.diagrams.bins import Bins
from heldout.metrics.diagrams.series import Series, series, within_memory
from heldout.metrics.parallel import chunks
from heldout.metrics.sample import Floats, Prediction, Sample

# The share of rows at each end that may fall off an axis, so that outliers do not squash it.
_TAIL = 0.005
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Density:
    """The cells that have rows, by their positions in `RegressionCharts.values`."""

    actual: tuple[int, ...]
    predicted: tuple[int, ...]
    share: Series
    outside: float


@dataclass(frozen=True)
class Residuals:
    """Prediction minus truth, by bin of the prediction. No row is left out."""

    predicted: Series
    mean: Series
    low: Series
    """One standard deviation below the mean."""
    high: Series
    share: Series


@dataclass(frozen=True)
class RegressionModel:
    density: Density
    residuals: Residuals
    errors: Series
    """The share of rows in each of `RegressionCharts.errors`."""
    errors_outside: float


@dataclass(frozen=True)
class RegressionCharts:
    models: dict[str, RegressionModel]
    mean: float
    """Of the truth: the one prediction that R² measures a model against."""
    values: Bins
    errors: Bins


def regression_charts(sample: Sample, predictions: Mapping[str, Prediction]) -> RegressionCharts:
    outputs = [prediction.values for prediction in predictions.values()]
    rows = len(sample)
    # The truth sets the scale: a wild model may widen it, but not until the others are a dot.
    low, high = _bulk(sample.truth.copy())
    spans = within_memory(lambda values: _bulk(values.copy()), outputs, rows)
    reach = (high - low) / 2 or np.inf
    low = min(low, max(min(span[0] for span in spans), low - reach))
    high = max(high, min(max(span[1] for span in spans), high + reach))
    misses = within_memory(lambda values: _bulk(values - sample.truth), outputs, rows)
    widths = [max(-below, above) for below, above in misses]
    limit = 4 * min(filter(None, widths), default=0.0)
    below, above = min(miss[0] for miss in misses), max(miss[1] for miss in misses)
    values = Bins.over(low, high, min(64, max(16, 2 * int(rows**0.5))))
    errors = Bins.over(
        float(np.clip(below, -limit, 0)),
        float(np.clip(above, 0, limit)),
        min(80, max(12, int(4 * rows ** (1 / 3)))),
    )
    models = within_memory(lambda output: _trace(sample, output, values, errors), outputs, rows)
    mean = float(np.average(sample.truth, weights=sample.weights))
    return RegressionCharts(dict(zip(predictions, models, strict=True)), mean, values, errors)


def _bulk(values: Floats) -> tuple[float, float]:
    """The range of all but the tails. Reorders `values`."""
    tail = int(_TAIL * len(values))
    values.partition(tail)
    low = float(values[tail])
    values.partition(-1 - tail)
    return low, float(values[-1 - tail])


def _trace(sample: Sample, output: Floats, values: Bins, errors: Bins) -> RegressionModel:
    side = values.count + 2
    grid, histogram = np.zeros(side * side), np.zeros(errors.count + 2)
    moments = np.zeros((4, side))
    for rows in chunks(len(sample)):
        truth, predicted = sample.truth[rows], output[rows]
        weights = None if sample.weights is None else sample.weights[rows]
        miss, places = predicted - truth, values.places(predicted)
        grid += np.bincount(values.places(truth) * side + places, weights, len(grid))
        histogram += np.bincount(errors.places(miss), weights, len(histogram))
        terms = (predicted, miss, miss * miss)
        moments[0] += np.bincount(places, minlength=side)
        for moment, term in zip(moments[1:], terms, strict=True):
            moment += np.bincount(places, term if weights is None else term * weights, side)
    table, total = grid.reshape(side, side), grid.sum()
    return RegressionModel(
        _density(table / total),
        _residuals(table.sum(axis=0), moments, total),
        series(histogram[1:-1] / total, 4),
        float((histogram[0] + histogram[-1]) / total),
    )


def _density(table: Floats) -> Density:
    inside = table[1:-1, 1:-1]
    actual, predicted = np.nonzero(inside)
    outside = table[[0, -1]].sum() + table[1:-1, [0, -1]].sum()
    return Density(
        tuple(actual.tolist()),
        tuple(predicted.tolist()),
        series(inside[actual, predicted], 2),
        float(outside),
    )


def _residuals(weights: Floats, moments: Floats, total: float) -> Residuals:
    """`moments` has each bin's rows, then its sums of predictions, errors and squared errors."""
    # Thin bins are pooled with their neighbours, or the line would be mostly noise.
    enough = np.clip(moments[0].sum() / 50, _FEWEST_ROWS, 100)
    pools, filled = np.zeros(len(weights), np.intp), 0.0
    for place, rows in enumerate(moments[0]):
        if filled >= enough and moments[0, place:].sum() >= enough / 2:
            pools[place:] += 1
            filled = 0.0
        filled += rows
    sums = np.array([np.bincount(pools, column) for column in (weights, *moments[1:])])
    sums = sums[:, (sums[0] > 0) & np.isfinite(sums).all(axis=0)]
    predicted, mean, square = sums[1:] / sums[0]
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    rest = (mean, mean - spread, mean + spread, sums[0] / total)
    return Residuals(series(predicted, 10), *map(series, rest))
