"""Every standard error is what numerical derivatives of the metric's value give."""

import numpy as np
import pytest

from heldout import metrics
from support.draws import EVERY_METRIC, draw, value

ROWS = 36


def derivatives(metric, truth, predicted, weights, **options):
    """Each row's weight times the metric's derivative in that weight."""
    step, found = 1e-5, []
    for nudge in np.eye(ROWS) * step:
        up, down = (
            value(metric, truth, predicted, sample_weight=weights * (1 + sign * nudge), **options)
            for sign in (1, -1)
        )
        found.append((up - down) / (2 * step))
    return np.array(found)


def standard_error(influences, groups):
    if groups is None:
        return np.sqrt((influences**2).sum())
    sums = np.bincount(groups, influences)
    return np.sqrt((sums**2).sum() * len(sums) / (len(sums) - 1) * (ROWS - 1) / ROWS)


@EVERY_METRIC
@pytest.mark.parametrize(("ties", "weighted"), [(False, False), (True, True), (False, True)])
def test_errors_match_numerical_derivatives(metric, task, ties, weighted):
    if metric.name == "median_ae":
        return check_median_against_its_sampling_spread()
    truth, old, new = draw(task, 3, ROWS, ties=ties, models=2, classes=3)
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 0.5, ROWS) if weighted else np.ones(ROWS)
    if metric.name == "ece" and ties:  # A bin of gap exactly 0 has no derivative.
        old, new = (p * 0.99 + 0.01 / (3 if p.ndim == 2 else 2.5) for p in (old, new))

    label = 1 if task == "binary" or (metric.average == "macro" and weighted) else None
    options = {"pos_label": label} if label and metric.average else {}
    first, second = (derivatives(metric, truth, p, weights, **options) for p in (old, new))
    tolerance = 1e-6
    if metric.name.startswith("roc_auc"):  # DeLong divides by n − 1 within each class.
        sizes = np.where(truth == 1, (truth == 1).sum(), (truth != 1).sum()) if label else 16
        first, second = (each * np.sqrt(sizes / (sizes - 1)) for each in (first, second))
        tolerance = tolerance if label else 0.015

    shown = "1" if label and task == "multiclass" else None
    for groups in (None, random.permutation(ROWS) % 9):
        result = metrics.compare(
            truth,
            {"old": old, "new": new},
            task=task,
            sample_weight=weights if weighted else None,
            groups=groups,
        )
        found = [result.estimate(name, metric.name, shown).se for name in ("old", "new")]
        found.append(result.difference("new", metric.name, shown).se)
        expected = [standard_error(each, groups) for each in (first, second, second - first)]
        assert found == pytest.approx(expected, rel=tolerance)
    return None


def check_median_against_its_sampling_spread():
    """The median is a step function of the weights, so its errors are checked by repetition."""
    gaps, errors = [], []
    for seed in range(100):
        truth, old, new = draw("regression", seed, 1000, models=2)
        result = metrics.compare(truth, {"old": old, "new": new}, task="regression")
        found = result.estimate("new", "median_ae"), result.difference("new", "median_ae")
        gaps.append([each.value for each in found])
        errors.append([each.se for each in found])
    assert np.mean(errors, axis=0) == pytest.approx(np.std(gaps, axis=0), rel=0.2)
