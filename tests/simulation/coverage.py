"""How often the 95% intervals hold the population's value."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from heldout.metrics.comparison import compare_predictions
from heldout.tasks.checks.unstable_interval import UNBOUNDED, is_unstable

GAIN = 1.15
"""The candidate's skill, as a multiple of the baseline's."""


class Coverage(NamedTuple):
    covered: float
    flagged: float
    """The share of intervals that `unstable-interval` speaks of."""
    covered_or_flagged: float


def _rows(comparison):
    for paired, table in enumerate((comparison.metrics, comparison.differences)):
        for row in table.select("model", "metric", "label", "value", "low", "high").iter_rows():
            yield bool(paired), *row


def coverage(scenario, runs):
    """By metric, and by whether the interval is of a difference. Classes are pooled."""
    random, found = np.random.default_rng(1), defaultdict(list)
    for skill in scenario.skills:
        skills = (skill, skill * GAIN)
        population = compare_predictions(*scenario.population().draw(random, skills), "model 0")
        truths = {tuple(row[:4]): row[4] for row in _rows(population)}
        for _ in range(runs // len(scenario.skills)):
            comparison = compare_predictions(*scenario.draw(random, skills), "model 0")
            for paired, model, metric, label, _, low, high in _rows(comparison):
                if low is None:
                    continue
                covered = low <= truths[paired, model, metric, label] <= high
                read = comparison.difference if paired else comparison.estimate
                flagged = metric in UNBOUNDED and is_unstable(
                    read(model, metric), metric, scenario.rows
                )
                name = metric if label is None else f"{metric} by class"
                found[name, paired].append((covered, flagged, covered or flagged))
    return {key: Coverage(*np.mean(rows, axis=0)) for key, rows in found.items()}
