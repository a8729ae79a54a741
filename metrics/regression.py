"""Metrics of predicted values."""

from collections.abc import Callable
from math import copysign, inf, sqrt
from statistics import NormalDist

import numpy as np

from heldout.metrics.calibration import folding_bias
from heldout.metrics.estimate import Estimate, skewed, standard_error, symmetric, through
from heldout.metrics.losses import Linear, RowMetric, centred, mean_loss, undefined
from heldout.metrics.metric import Direction, Options
from heldout.metrics.ordering import order_scores
from heldout.metrics.parallel import fill
from heldout.metrics.rows import Moments, PerRow, Rows, Squares
from heldout.metrics.sample import Floats, Prediction


def normal_quantile(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def _errors(rows: Rows, prediction: Prediction) -> PerRow:
    return lambda span: np.subtract(prediction.values[span], rows.truth[span], dtype=np.float64)


def _sizes(signed: PerRow) -> PerRow:
    def sizes(span: slice) -> Floats:
        values = signed(span)
        return np.abs(values, out=values)

    return sizes


def _deviations(rows: Rows) -> PerRow:
    """The squared errors of the model that always predicts the mean."""
    mean = rows.mean(lambda span: rows.truth[span].astype(np.float64, copy=False))
    return Squares(lambda span: np.subtract(rows.truth[span], mean, dtype=np.float64))


def _mean_error(rows: Rows, losses: PerRow, mistake: Callable[[], float]) -> Linear:
    """A flawless sample gives no scale, so its interval allows for a row as bad as `mistake`."""
    linear = mean_loss(rows, losses)
    if linear.value != 0:
        return linear
    return linear._replace(
        estimate=lambda moments: skewed(0.0, moments, rows, unseen=mistake() / rows.effective)
    )


def _mse(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    squares = Squares(_errors(rows, prediction))
    return _mean_error(rows, squares, lambda: rows.mean(_deviations(rows)))


def _rmse(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    mse = _mse(rows, prediction, options)
    value = sqrt(mse.value)
    if options.value_only:
        return Linear(value)
    rate = 0.5 / value if value else 0.0

    def estimate(moments: Moments) -> Estimate:
        from heldout.metrics.intervals import bounds

        assert mse.estimate is not None
        powers = np.array([2, 3, 4, 2, 4])
        # MSE's interval, in units of MSE so that no power overflows.
        relative = Moments(*np.multiply(moments, (4 * rate) ** powers).tolist())
        squared = skewed(1.0, relative, rows) if value else mse.estimate(moments)
        ends = np.sqrt(np.maximum(bounds(squared, options.confidence), 0))
        low, high = ends * (value or 1)
        plain = symmetric(value, moments, rows)
        return through(plain, float(low), float(high), normal_quantile(options.confidence))

    squares = Squares(_errors(rows, prediction))
    influence = centred(squares, mse.value, rate / rows.weight)
    # Dividing by the root found in the same rows hides some of a difference's variance.
    inflation = 1 + 2 / rows.effective
    return Linear(value, influence, estimate, fragility=mse.fragility, inflation=inflation)


def _mae(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    sizes = _sizes(_errors(rows, prediction))
    return _mean_error(rows, sizes, lambda: sqrt(rows.mean(_deviations(rows))))


def _mape(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    errors = _errors(rows, prediction)

    def shares(span: slice) -> Floats:
        values = errors(span)
        values /= rows.truth[span]
        return values

    linear = _mean_error(rows, _sizes(shares), lambda: 1.0)
    if not linear.value < inf and (zeros := np.count_nonzero(rows.truth == 0)):
        return undefined(f"the target is 0 in {zeros:,} of {rows.count:,} rows")
    return linear


def _r2(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    # Compared directly: the mean of equal values can round away from them.
    if rows.truth[0] == rows.truth[-1] and rows.truth.min() == rows.truth.max():
        return undefined("the target has one value")
    squares, deviations = Squares(_errors(rows, prediction)), _deviations(rows)
    variance = rows.mean(deviations)
    if variance == 0:
        return undefined("the target varies too little for float64")
    unexplained = rows.mean(squares) / variance

    def influence(span: slice) -> Floats:
        values = deviations(span)
        values *= unexplained
        values -= squares(span)
        values *= 1 / (variance * rows.weight)
        return values

    def estimate(moments: Moments) -> Estimate:
        if unexplained == 0:
            return skewed(1.0, moments, rows, unseen=-1 / rows.effective)
        # The unexplained share is a ratio of variances: its error grows in proportion to it.
        plain = symmetric(1 - unexplained, moments, rows)
        return plain._replace(slope=-plain.spread / unexplained)

    numerator = centred(squares, unexplained * variance, -1 / (variance * rows.weight))
    return Linear(
        1 - unexplained, influence, estimate, fragility=4 / rows.effective**2, numerator=numerator
    )


def _bias(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    linear = mean_loss(rows, _errors(rows, prediction))
    return linear._replace(estimate=lambda moments: symmetric(linear.value, moments, rows))


def _bias_size(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    errors = _errors(rows, prediction)
    bias = rows.mean(errors)

    def estimate(moments: Moments) -> Estimate:
        plain = symmetric(abs(bias), moments, rows)
        return plain._replace(bias=folding_bias(bias, standard_error(plain)))

    return Linear(abs(bias), centred(errors, bias, copysign(1 / rows.weight, bias)), estimate)


def _quantiles(values: Floats, weights: Floats | None) -> Callable[[float], float]:
    """Quantiles as if each row stood `weight` times; between two rows, their mean."""
    last = len(values) - 1
    if weights is None:

        def by_selection(share: float) -> float:
            place = min(int(share * len(values)), last)
            values.partition(place)
            between = place > 0 and place == share * len(values)
            return float((values[:place].max() + values[place]) / 2 if between else values[place])

        return by_selection

    order = order_scores(np.zeros(len(values), np.bool_), values, with_rows=True)
    rows = order.rows
    assert rows is not None
    above = fill(lambda span: weights.take(rows[span]), len(rows)).cumsum()

    def by_weight(share: float) -> float:
        # The tolerance keeps an exact balance exact when weights are rescaled.
        targets = (1 - share + np.array([-1e-11, 1e-11])) * above[-1]
        return float(order.scores(above.searchsorted(targets).clip(max=last)).mean())

    return by_weight


def _median_ae(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    sizes = _sizes(_errors(rows, prediction))
    quantile = _quantiles(fill(sizes, rows.count), rows.weights)
    median = quantile(0.5)
    if options.value_only:
        return Linear(median)

    # Woodruff (1952): find how far the share of rows below the median could be from a half,
    # and read the order statistics there. Their distance also measures the errors' density.
    def sides(span: slice) -> Floats:
        return np.sign(sizes(span) - median)

    balance = rows.mean(sides)
    tied = 1 - rows.mean(lambda span: np.abs(sides(span)))
    side_moments = rows.moments([[centred(sides, balance, 0.5 / rows.weight)]], [False])[0]
    share = symmetric(0.5, side_moments, rows, floor=0.25 / rows.effective)
    if not share.spread > 0:
        return Linear(median, lambda span: 0 * sides(span), lambda moments: Estimate(median))
    from heldout.metrics.intervals import bounds

    below, above = np.clip(bounds(share, options.confidence), 0, 1).tolist()
    low, high = quantile(below), quantile(above)
    lumpy = tied > max(sqrt(share.spread), 2 / rows.effective)
    stretch = 0.0 if lumpy else (high - low) / (above - below)

    def estimate(moments: Moments) -> Estimate:
        plain, z = symmetric(median, moments, rows), normal_quantile(options.confidence)
        if not lumpy:
            return through(plain, low, high, z)
        # Tied errors have no density, so two medians differ only if their intervals are apart.
        variance = ((high - low) / (2 * z)) ** 2
        return Estimate(median, variance, 0.0, slack_low=median - low, slack_high=high - median)

    return Linear(median, centred(sides, balance, stretch / 2 / rows.weight), estimate)


def _metric(
    name: str,
    label: str,
    explanation: str,
    linearise: Callable[[Rows, Prediction, Options], Linear],
    *,
    direction: Direction = "lower",
    bounds: tuple[float, float] = (0.0, inf),
    headline: bool = False,
    averaged: bool = True,
    judged_by: RowMetric | None = None,
) -> RowMetric:
    return RowMetric(
        name=name,
        label=label,
        explanation=explanation,
        direction=direction,
        needs="value",
        range=bounds,
        tasks=("regression",),
        headline=("regression",) if headline else (),
        judged_by=judged_by,
        linearise=linearise,
        averaged=averaged,
    )


METRICS = (
    _metric(
        "r2",
        "R²",
        "The share of the mean model's squared error that is removed: 1 is exact, 0 no better.",
        _r2,
        direction="higher",
        bounds=(-inf, 1.0),
        headline=True,
    ),
    _metric(
        "rmse",
        "RMSE",
        "The typical error in the target's units, with large errors counting extra.",
        _rmse,
        headline=True,
    ),
    _metric("mse", "MSE", "The mean squared error: the square of RMSE.", _mse),
    _metric("mae", "MAE", "The mean size of an error, in the target's units.", _mae, headline=True),
    _metric(
        "median_ae",
        "Median error",
        "Half of the errors are smaller than this, whatever the worst ones are.",
        _median_ae,
        headline=True,
        averaged=False,
    ),
    _metric("mape", "MAPE", "The mean size of an error as a fraction of the true value.", _mape),
    _metric(
        "bias",
        "Bias",
        "The mean of prediction minus truth: above 0 the model overshoots. Nearer 0 is better.",
        _bias,
        direction="zero",
        bounds=(-inf, inf),
        headline=True,
        judged_by=_metric("bias_size", "Size of the bias", "Bias without its sign.", _bias_size),
    ),
)
