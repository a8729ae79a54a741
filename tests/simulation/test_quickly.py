"""The simulation with few runs. Each limit is the target, less the chance of so few."""

from math import sqrt
from statistics import mean

import pytest

from simulation.coverage import coverage
from simulation.scenarios import BY_NAME
from simulation.verdicts import false_flags, false_promotions, power


def chance(share, runs, errors):
    return errors * sqrt(share * (1 - share) / runs)


@pytest.mark.parametrize(
    "name",
    [
        "balanced, 10 per class",
        "rare, 10 positives",
        "ties, 200 per class",
        "weights, 200 per class",
        "groups, 100 of 10 rows",
        "3 classes, 10 per class",
        "regression, 300 rows",
        "regression, heavy tails (t with 3 df)",
    ],
)
def test_intervals_cover(name):
    scenario, runs = BY_NAME[name], 240
    found, least = coverage(scenario, runs), 0.92 if scenario.small else 0.93
    for key, shares in found.items():
        assert shares.covered_or_flagged >= least - chance(least, runs, 2.5), key
    if not scenario.tails:
        assert least <= mean(s.covered for s in found.values()) <= (1 if scenario.small else 0.97)


@pytest.mark.parametrize(("candidates", "runs"), [(1, 1000), (10, 400)])
def test_equal_models_are_seldom_promoted(candidates, runs):
    assert (
        false_promotions(BY_NAME["balanced, 100 per class"], "roc_auc", candidates, runs) <= 0.035
    )


def test_slices_are_seldom_flagged_falsely():
    assert false_flags(BY_NAME["balanced, 1,000 per class"], "roc_auc", 80) <= 0.05


@pytest.mark.parametrize(
    ("name", "gain"), [("balanced, 100 per class", 1.2), ("balanced, 30 per class, AUC 0.91", 1.4)]
)
def test_power_is_near_a_bootstraps(name, gain):
    ours, bootstrap = power(BY_NAME[name], "roc_auc", gain, 80)
    assert 0.2 < bootstrap < 0.8
    assert ours >= bootstrap - 0.05
