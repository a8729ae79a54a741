"""A user's own metric. Its influences are unknown, so it takes a seeded paired bootstrap."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from heldout.metrics.estimate import Estimate, group_dof
from heldout.metrics.metric import Metric
from heldout.metrics.rows import Rows
from heldout.metrics.sample import Array, Prediction

RESAMPLES = 400
MOST_ROWS = 20_000
"""A larger sample is resampled at this size where the variance can be scaled to its own."""


@dataclass(frozen=True, kw_only=True, eq=False)
class CustomMetric(Metric):
    function: Callable[..., float]
    """Takes `y_true` and `y_pred`, and `sample_weight` if the rows have weights."""

    def inputs(self, rows: Rows, prediction: Prediction) -> tuple[Array, Array]:
        """Binary classes go as 0 and 1, with 1 positive; other classes as they are named."""
        predicted = prediction.labels if self.needs == "label" else prediction.values
        assert predicted is not None
        if rows.sample.task == "regression":
            return rows.truth, predicted
        binary = rows.sample.task == "binary"
        names = np.arange(2) if binary else np.array(rows.sample.classes)
        return names.take(rows.truth), names.take(predicted) if self.needs == "label" else predicted

    def call(self, truth: Array, predicted: Array, weights: Array | None) -> float:
        extra = {} if weights is None else {"sample_weight": weights}
        return float(self.function(truth, predicted, **extra))


def _resamples(rows: Rows, content: list[Array], most: int) -> tuple[Iterator[Array], float]:
    """Row numbers of each resample, and the ratio of a resample's size to the sample's."""
    # Units are drawn in an order set by their content, so the rows' own order changes nothing.
    if rows.starts is not None:
        content = [np.add.reduceat(column, rows.starts).round(9) for column in content]
    order = np.lexsort(content)
    draws = min(rows.units, max(most * rows.units // rows.count, 200))
    random = np.random.default_rng(0)
    sizes = None if rows.starts is None else np.diff(rows.starts, append=rows.count)

    def draw() -> Array:
        units = order.take(random.integers(rows.units, size=draws))
        if rows.starts is None or sizes is None:
            return units
        lengths = sizes.take(units)
        offsets = (rows.starts.take(units) - (lengths.cumsum() - lengths)).repeat(lengths)
        places: Array = offsets + np.arange(len(offsets))
        return places

    return (draw() for _ in range(RESAMPLES)), draws / rows.units


def custom_estimates(
    metric: CustomMetric, rows: Rows, predictions: Sequence[Prediction]
) -> list[tuple[Estimate, Estimate]]:
    """Each model's estimate, and its difference from the first."""
    inputs = [metric.inputs(rows, prediction) for prediction in predictions]
    reasons: dict[int, str] = {}

    def evaluate(places: Array) -> list[float]:
        weights = None if rows.weights is None else rows.weights.take(places)
        values = []
        for model, (truth, predicted) in enumerate(inputs):
            try:
                value = metric.call(truth.take(places), predicted.take(places, axis=0), weights)
            except Exception as error:  # Many functions raise on a slice with one class.
                value = nan
                reasons.setdefault(model, f"the function raised {type(error).__name__}: {error}")
            values.append(value if isfinite(value) else nan)
        return values

    values = np.array(evaluate(np.arange(rows.count)))
    content = [rows.truth, *(p.values.reshape(rows.count, -1)[:, 0] for p in predictions)]
    content += [] if rows.weights is None else [rows.weights]
    content = [column.astype(np.float64) for column in content]

    def bootstrap(most: int) -> tuple[Array, float]:
        resamples, size = _resamples(rows, content, most)
        draws = np.array([evaluate(places) for places in resamples if np.isfinite(values).any()])
        return draws.reshape(-1, len(values)), size

    draws, size = bootstrap(MOST_ROWS)
    if size < 1 and len(draws):
        # Copying some rows shows how the metric grows: a mean not at all, a total in equal steps.
        some = np.arange(0, rows.count, round(1 / size))
        once, twice, thrice = (np.array(evaluate(some.repeat(times))) for times in (1, 2, 3))
        step, rounding = twice - once, 1e-10 * abs(once)
        even = np.allclose(thrice - twice, step, rtol=1e-4, atol=0, equal_nan=True)
        if even and (abs(step) > rounding).any():
            draws /= size
        elif (abs(thrice - once) > 0.05 * draws.std(axis=0) + rounding).any():
            draws, size = bootstrap(rows.count)

    def estimate(value: float, replicates: Array, model: int) -> Estimate:
        if not isfinite(value):
            return Estimate(undefined=reasons.get(model, "the function gave no finite number"))
        usable = replicates[np.isfinite(replicates)]
        if rows.units < 2 or len(usable) < 0.9 * RESAMPLES:
            return Estimate(value)
        variance = float(usable.var(ddof=1)) * size * rows.units / (rows.units - 1)
        dof = min(rows.effective - 1, group_dof(rows), RESAMPLES - 1)
        return Estimate(value, variance, variance, dof=max(dof, 1))

    return [
        (estimate(value, own, model), estimate(value - values[0], own - draws[:, 0], model))
        for model, (value, own) in enumerate(zip(values.tolist(), draws.T, strict=True))
    ]
