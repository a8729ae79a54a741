"""How often the verdict errs, and how often it finds a real gain."""

from dataclasses import replace

import numpy as np
import polars as pl

from heldout.metrics.catalogue import find_metric
from heldout.metrics.functions import checked_options, value_of
from heldout.metrics.slices import slice_column
from heldout.tasks.judge.findings import rank_slices
from heldout.tasks.judge.rules import Rules
from support.judging import compared_on, verdict_on

RESAMPLES = 400


def _promoted(sample, models, metric):
    return verdict_on(sample, models, Rules(metric), only=[metric]).decision == "promote"


def false_promotions(scenario, metric, candidates, runs):
    """The share of runs that promote one of several models as good as the baseline.

    No check is run, so none can make this look better.
    """
    random, skills = np.random.default_rng(2), [scenario.skill] * (1 + candidates)
    return np.mean([_promoted(*scenario.draw(random, skills), metric) for _ in range(runs)])


def false_flags(scenario, metric, runs):
    """The share of runs that flag any of 50 slices, of very unequal sizes, for equal models."""
    random, flagged = np.random.default_rng(3), 0
    shares = 1 / np.arange(1, 51)
    for _ in range(runs):
        sample, models = scenario.draw(random, [scenario.skill] * 2)
        column = pl.Series(random.choice(50, len(sample), p=shares / shares.sum()))
        rules, slicings = Rules(metric), [slice_column("slice", column)]
        compared, _ = compared_on(sample, models, rules, slicings, only=[metric])
        flagged += any(record.flagged for record in rank_slices(compared, rules).ranked)
    return flagged / runs


def power(scenario, metric, gain, runs):
    """How often a real gain is found: by the verdict, and by a paired percentile bootstrap."""
    random, record, options = np.random.default_rng(4), find_metric(metric), checked_options()
    sign, size, found = 1 if record.direction == "higher" else -1, scenario.group_size, []
    for _ in range(runs):
        sample, models = scenario.draw(random, [scenario.skill, scenario.skill * gain])
        gains = []
        for units in random.integers(len(sample) // size, size=(RESAMPLES, len(sample) // size)):
            rows = (units[:, None] * size + np.arange(size)).ravel()
            part = replace(sample, groups=None).take(rows)
            old, new = (value_of(record, part, m.take(rows), options) for m in models.values())
            gains.append(sign * (new - old))
        found.append((_promoted(sample, models, metric), np.nanquantile(gains, 0.025) > 0))
    return tuple(np.mean(found, axis=0))
