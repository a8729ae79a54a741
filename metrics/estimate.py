"""A number with its uncertainty, in the one form that every interval and test is read from."""

from math import copysign, hypot, inf, nan, sqrt
from typing import NamedTuple

import numpy as np

from heldout.metrics.rows import Moments, Rows
from heldout.metrics.sample import Array

# The bias of an absolute value is estimated from a value that it has already inflated. At a true
# value of 0 that finds √2 − 1 of it, so the interval allows for this many times the estimate.
BIAS_SHORTFALL = 1 / (sqrt(2) - 1)


class Estimate(NamedTuple):
    """The interval holds each `value + d` for which d² ≤ t² (spread + slope d − curve d²).

    That is a score interval: the variance is the one the number would have if the truth were
    `value + d`. Wilson's interval is the case of a proportion, and ±t·se that of no slope or curve.
    """

    value: float = nan
    variance: float = nan
    """The square of the standard error."""
    spread: float = nan
    """The variance with its allowance for small samples. NaN if there is no interval."""
    slope: float = 0.0
    curve: float = 0.0
    dof: float = inf
    bias: float = 0.0
    """How much too high the value may be on average. The interval leans the other way."""
    slack_low: float = 0.0
    """How much further down it reaches, for an error that no other model's could cancel."""
    slack_high: float = 0.0
    lean: float = 0.0
    """How far the whole interval is moved up, towards the side that its errors are skewed to."""
    carriers: float = inf
    """The effective number of rows that carry the variance."""
    design_effect: float = 1.0
    """How many times the groups multiply the variance."""
    exact_p: float = nan
    """For a difference, the p-value of an exact test, if one applies."""
    delong_p: float = nan
    """Likewise of DeLong's test, which makes no allowance for small samples."""
    undefined: str | None = None

    @property
    def stretch(self) -> tuple[Array, Array]:
        """How far the interval reaches down and up, beyond what the variance gives."""
        away = BIAS_SHORTFALL * np.abs(self.bias)
        behind = -np.minimum(np.abs(self.bias), np.sqrt(self.spread))
        down, up = np.where(self.bias > 0, away, behind), np.where(self.bias > 0, behind, away)
        return down + self.slack_low - self.lean, up + self.slack_high + self.lean


IDENTICAL = Estimate(0.0, 0.0, 0.0)


def symmetric(
    value: float,
    moments: Moments,
    rows: Rows,
    *,
    floor: float = 0.0,
    paired: bool = False,
    ranks: bool = False,
) -> Estimate:
    """±t·se, with fewer degrees of freedom the fewer rows or groups carry the variance."""
    if rows.units < 2:
        return Estimate(value)
    second, _, fourth, group_second, group_fourth = moments
    dof = _satterthwaite(second, fourth, rows.count)
    # A difference's outliers lie on both sides, and a rank's are bounded, so they upset a t
    # statistic less. Simulation set the factors.
    if paired:
        dof = 4 * dof if ranks else min(2 * dof, rows.count - 1)
    if rows.starts is None:
        effect = 1.0
    else:
        dof = min(_satterthwaite(group_second, group_fourth, rows.units), group_dof(rows))
        effect = design_effect(second, group_second, rows)
    variance = second * effect
    carriers = second**2 / fourth if fourth > 0 else inf
    # Ranks have their own allowance for the mean taken from the same rows, and so have groups.
    unbiased = 1 if ranks or rows.starts is not None else rows.count / (rows.count - 1)
    spread = max(variance * unbiased, floor * max(effect, 1))
    return Estimate(value, variance, spread, dof=dof, carriers=carriers, design_effect=effect)


def skewed(value: float, moments: Moments, rows: Rows, *, unseen: float = 0.0) -> Estimate:
    """For a mean of losses, whose variance grows with its value.

    `unseen` is the influence of one bad row of a kind that a small sample may well have missed.
    """
    plain = symmetric(value, moments, rows)
    second, third = moments.second + unseen**2, moments.third + unseen**3
    if not second > 0 or rows.units < 2:
        return plain
    effect = max(plain.design_effect, 1)
    return plain._replace(spread=second * effect, slope=third / second * effect)


def leaning(gap: Estimate, own: Estimate, base: Estimate, scarce: float) -> Estimate:
    """For a difference of rankings, with `scarce` rows in the smaller class.

    Near the ends of its range, a value's variance shrinks. So a difference that comes with unequal
    variances is skewed away from 0, and the more so the fewer rows carry it. On that side, the
    interval also allows for one badly ranked row not yet seen. Simulation set the factors.
    """
    variances = own.variance + base.variance
    unequal = abs(own.variance - base.variance) / variances if variances > 0 else 0.0
    lean = 0.75 * unequal * min(abs(gap.value), sqrt(gap.variance)) / sqrt(gap.carriers)
    unseen = 2 * (hypot(sqrt(gap.spread), 0.5 / scarce) - sqrt(gap.spread))
    return gap._replace(
        lean=copysign(lean, gap.value),
        slack_low=unseen * (gap.value <= 0),
        slack_high=unseen * (gap.value >= 0),
    )


def proportion(plain: Estimate, bounds: tuple[float, float], trials: float, rows: Rows) -> Estimate:
    """Wilson's interval for a bounded number as precise as `trials` independent rows' share."""
    if rows.units < 2:
        return plain
    lowest, highest = bounds
    trials = max(trials / max(plain.design_effect, 1), 1)
    above, below = max(highest - plain.value, 0), max(plain.value - lowest, 0)
    return plain._replace(
        spread=above * below / trials,
        slope=(above - below) / trials,
        curve=1 / trials,
        dof=group_dof(rows),
    )


def through(plain: Estimate, low: float, high: float, quantile: float) -> Estimate:
    """The estimate whose interval runs from `low` to `high` at this normal quantile."""
    down, up = max(plain.value - low, 0), max(high - plain.value, 0)
    return plain._replace(
        spread=down * up / quantile**2, slope=(up - down) / quantile**2, curve=0.0, dof=inf
    )


def design_effect(second: float, group_second: float, rows: Rows) -> float:
    if rows.starts is None or rows.units < 2:
        return 1.0
    if not second > 0:  # Nothing shows how alike a group's rows are, so assume the worst.
        return rows.effective / rows.effective_groups
    return group_second / second * (1 - 1 / rows.count) / (1 - 1 / rows.units)


def group_dof(rows: Rows) -> float:
    return max(rows.effective_groups - 1, 1)


def _satterthwaite(second: float, fourth: float, units: int) -> float:
    """The degrees of freedom of a variance estimate, from how much it would itself vary."""
    excess = fourth / second**2 - 1 / units if 0 < second**2 < inf else 0
    return min(2 / excess, units - 1) if excess > 0 else units - 1


def standard_error(estimate: Estimate) -> float:
    return sqrt(estimate.variance) if estimate.variance >= 0 else nan
