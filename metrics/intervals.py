"""Reading intervals and p-values off estimates. Each works on one estimate or on arrays."""

from typing import Any

import numpy as np
from scipy import special

from heldout.metrics.estimate import Estimate
from heldout.metrics.sample import Array


def bounds(estimate: Estimate, confidence: Any) -> tuple[Array, Array]:
    """The two-sided interval, before it is cut to the metric's range."""
    reach = special.stdtrit(estimate.dof, (1 + confidence) / 2) ** 2
    damping = 1 + reach * estimate.curve
    shift = reach * estimate.slope / 2
    half = np.sqrt(shift**2 + reach * estimate.spread * damping)
    down, up = estimate.stretch
    return (
        estimate.value + (shift - half) / damping - down,
        estimate.value + (shift + half) / damping + up,
    )


def interval_p(estimate: Estimate, margin: Any = 0.0) -> Array:
    """The two-sided level at which the interval just reaches `margin`."""
    gap = np.subtract(margin, estimate.value)
    down, up = estimate.stretch
    gap = np.clip(0, gap - up, gap + down)
    variance = np.maximum(estimate.spread + estimate.slope * gap - estimate.curve * gap**2, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(gap == 0, 0 * variance, np.abs(gap) / np.sqrt(variance))
    p: Array = 2 * special.stdtr(estimate.dof, -statistic)
    return p


def p_value(difference: Estimate) -> Array:
    """The two-sided p-value of no difference."""
    named = np.where(np.isnan(difference.delong_p), difference.exact_p, difference.delong_p)
    return np.where(np.isnan(named), interval_p(difference), named)


def cautious_p(difference: Estimate) -> Array:
    """What decisions rest on: the interval and any exact test must both show the difference."""
    p: Array = np.maximum(interval_p(difference), np.nan_to_num(difference.exact_p))
    return p


def wilson(share: Any, trials: Any, confidence: float) -> tuple[Array, Array]:
    """Wilson's (1927) interval for a proportion."""
    estimate = Estimate(
        value=share,
        spread=share * (1 - share) / trials,
        slope=(1 - 2 * share) / trials,
        curve=1 / trials,
    )
    low, high = bounds(estimate, confidence)
    return np.clip(low, 0, share), np.clip(high, share, 1)
