"""Expected calibration error: a sum of absolute gaps, which noise alone makes larger."""

from math import erfc, exp, pi, sqrt

import numpy as np

from heldout.metrics.estimate import Estimate, symmetric
from heldout.metrics.losses import Linear, RowMetric, centred
from heldout.metrics.metric import Options
from heldout.metrics.parallel import over
from heldout.metrics.rows import Moments, Rows
from heldout.metrics.sample import Array, Floats, Prediction

BINS = 10


def bin_of(probabilities: Array) -> Array:
    """Equal-width bins, closed below; the last also holds 1."""
    bins = (probabilities * np.float64(BINS)).astype(np.intp)
    return np.minimum(bins, BINS - 1, out=bins)


def _ece(rows: Rows, prediction: Prediction, options: Options) -> Linear:
    happened, claimed = rows.truth, prediction.values
    if claimed.ndim == 2:
        labels = prediction.labels
        assert labels is not None
        happened, claimed = rows.truth == labels, claimed[np.arange(rows.count), labels]

    def residuals(span: slice) -> tuple[Array, Floats]:
        return bin_of(claimed[span]), np.subtract(happened[span], claimed[span], dtype=np.float64)

    def add(span: slice) -> Floats:
        bins, residual = residuals(span)
        residual = rows.weigh(residual, span)
        if rows.starts is None:
            sums = np.bincount(bins, residual, BINS)
            return np.array([sums, np.bincount(bins, residual * residual, BINS)])
        starts = rows.group_starts(span)
        groups = np.arange(len(starts)).repeat(np.diff(starts, append=len(bins)))
        sums = np.bincount(groups * BINS + bins, residual, len(starts) * BINS).reshape(-1, BINS)
        return np.array([sums.sum(axis=0), (sums * sums).sum(axis=0)])

    sums, squares = np.add.reduce(over(add, rows.spans))
    value, signs = float(np.abs(sums).sum()) / rows.weight, np.where(sums < 0, -1.0, 1.0)

    def signed(span: slice) -> Floats:
        bins, residual = residuals(span)
        residual *= signs.take(bins)
        return residual

    def estimate(moments: Moments) -> Estimate:
        noise = np.sqrt(np.maximum(squares - sums**2 / rows.units, 0))
        biases = np.array(list(map(folding_bias, sums.tolist(), noise.tolist())))
        # Folding a gap that is near 0 also takes away some of its variance.
        folded_away = float((biases * (2 * np.abs(sums) + biases)).sum())
        damping = 1 - folded_away / float(noise @ noise) if folded_away else 1.0
        plain = symmetric(value, moments, rows, floor=1 / rows.effective**2)
        # A bin of one or two rows shows little of its own noise.
        bias = float(biases.sum()) / rows.weight * (1 + BINS / rows.effective)
        return plain._replace(spread=plain.spread * damping, bias=bias)

    return Linear(value, centred(signed, value, 1 / rows.weight), estimate)


def folding_bias(gap: float, noise: float) -> float:
    """E|gap + noise·Z| − |gap| for a standard normal Z."""
    if noise == 0:
        return 0.0
    distance = abs(gap) / noise
    return noise * (sqrt(2 / pi) * exp(-(distance**2) / 2) - distance * erfc(distance / sqrt(2)))


METRICS = (
    RowMetric(
        name="ece",
        label="Calibration error",
        explanation="The mean gap between stated probability and observed rate, over ten bins.",
        direction="lower",
        needs="probability",
        linearise=_ece,
    ),
)
