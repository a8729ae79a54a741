"""Differences turned so that more is better, and what they show at a given confidence."""

from collections.abc import Sequence
from math import inf, isnan

import numpy as np

from heldout.metrics import intervals
from heldout.metrics.comparison import Comparison, Key, stack
from heldout.metrics.estimate import IDENTICAL, Estimate
from heldout.metrics.sample import Array
from heldout.tasks.judge.compare import Compared
from heldout.tasks.result import Outcome


def sharper(confidence: float, looks: int) -> float:
    """Bonferroni: the confidence that each of several looks needs for all to hold at once."""
    return 1 - (1 - confidence) / max(looks, 1)


def judged(comparison: Comparison, key: Key) -> tuple[Key, bool]:
    """The row that decides better and worse for `key`, and whether higher is better in it."""
    metric = comparison.records[key.metric]
    metric = metric.judged_by or metric
    return key._replace(metric=metric.name), metric.direction == "higher"


def gain(comparison: Comparison, key: Key) -> Estimate:
    key, higher = judged(comparison, key)
    gap = comparison.paired[key]
    if higher or gap is IDENTICAL:
        return gap
    return gap._replace(
        value=-gap.value,
        bias=-gap.bias,
        slope=-gap.slope,
        lean=-gap.lean,
        slack_low=gap.slack_high,
        slack_high=gap.slack_low,
    )


def seeded_gain(compared: Compared, key: Key) -> Estimate:
    """The gain, less sure by as much as the two models vary between seeds."""
    found, row = gain(compared.comparison, key), judged(compared.comparison, key)[0]
    keys = (row, row._replace(model=compared.baseline))
    seeds = [compared.seeds[key] for key in keys if key in compared.seeds]
    if found is IDENTICAL or not any(seed.variance for seed in seeds):
        return found
    parts = [(found.spread, found.dof), *seeds]
    spread = sum(variance for variance, _ in parts)
    # Welch and Satterthwaite: a variance taken from three seeds is itself unsure.
    doubt = sum(variance**2 / dof for variance, dof in parts)
    return found._replace(spread=spread, dof=spread**2 / doubt if doubt else inf)


def ends(estimate: Estimate, confidence: float) -> tuple[float, float]:
    low, high = intervals.bounds(estimate, confidence)
    return float(low), float(high)


def shown_above(estimate: Estimate, margin: float, confidence: float) -> bool:
    """Whether the gain is shown to exceed `margin`. Any exact test must agree that it is one."""
    above = ends(estimate, confidence)[0] > margin
    return above and (margin < 0 or bool(intervals.cautious_p(estimate) < 1 - confidence))


def shown_below(estimate: Estimate, margin: float, confidence: float) -> bool:
    """Whether the gain is shown to fall short of a `margin` of 0 or less."""
    below = ends(estimate, confidence)[1] < margin
    return below and bool(intervals.cautious_p(estimate) < 1 - confidence)


def looks(comparison: Comparison, candidates: int, on_slices: bool) -> int:
    slices = len(comparison.sizes) - 1 + comparison.passed_over
    return candidates * (slices if on_slices else 1)


def worse_p(comparison: Comparison, keys: Sequence[Key]) -> Array:
    """The one-sided p-value of each candidate being worse; NaN where there is no test."""
    gains = stack([gain(comparison, key) for key in keys])
    half = intervals.cautious_p(gains) / 2
    return np.where(gains.value < 0, half, 1 - half)


def outcomes(compared: Compared, keys: Sequence[Key]) -> list[Outcome | None]:
    """Better, worse or unclear, allowing for the number of candidates and slices."""
    comparison, candidates = compared.comparison, len(compared.candidates)
    tails = [
        (1 - comparison.confidence) / 2 / max(looks(comparison, candidates, s), 1)
        for s in (False, True)
    ]

    def outcome(key: Key, p: float) -> Outcome | None:
        if comparison.paired[key] is IDENTICAL:
            return "same"
        if isnan(p):
            return None
        tail = tails[key.slice_column is not None]
        return "worse" if p < tail else "better" if 1 - p < tail else "unclear"

    return list(map(outcome, keys, worse_p(comparison, keys).tolist()))
