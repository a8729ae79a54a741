"""How often the 95% intervals hold the population's value."""

from collections import defaultdict

import numpy as np

from heldout.metrics.comparison import compare_predictions

GAIN = 1.15
"""The candidate's skill, as a multiple of the baseline's."""


def _rows(comparison):
    for kind, table in (("own", comparison.metrics), ("difference", comparison.differences)):
        for row in table.select("model", "metric", "label", "value", "low", "high").iter_rows():
            yield kind, *row


def coverage(scenario, runs, only=None, flagged=lambda comparison, kind, model, metric: False):
    """For each kind of interval and metric: (covered, flagged, true value) in each run."""
    random, found = np.random.default_rng(1), defaultdict(list)
    for skill in scenario.skills:
        skills = (skill, skill * GAIN)
        population = compare_predictions(
            *scenario.population().draw(random, skills), "model 0", only=only
        )
        truths = {tuple(row[:4]): row[4] for row in _rows(population)}
        for _ in range(runs // len(scenario.skills)):
            comparison = compare_predictions(*scenario.draw(random, skills), "model 0", only=only)
            for kind, model, metric, label, _, low, high in _rows(comparison):
                if low is not None:
                    truth = truths[kind, model, metric, label]
                    name = metric if label is None else f"{metric} by class"
                    warned = flagged(comparison, kind, model, metric)
                    found[kind, name].append((low <= truth <= high, warned, truth))
    return {key: np.array(rows) for key, rows in found.items()}
