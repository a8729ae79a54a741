"""`drift`: a column is distributed differently in the test rows than in the training rows."""

from math import log, sqrt
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import JsonValue

from heldout.metrics.parallel import each
from heldout.metrics.sample import Array
from heldout.tasks.checks.outcome import Outcome, listed
from heldout.tasks.checks.subjects import MISSING, Inputs, on_one_axis

LEAST_EFFECT = 0.15
STARK = 3
"""A smaller gap counts too where a share grew or shrank this many times."""
FALSE_ALARMS = 0.01
CATEGORIES = 20
MOST_SHOWN = 20
ADVICE = (
    "Find out whether the world changed or the pipeline did. Test figures hold for rows like the "
    "test rows; retrain on recent data, and ignore columns that only count time or rows."
)


class Shift(NamedTuple):
    column: str
    effect: float
    """The largest gap between the splits in the share of rows that a set of values has."""
    stark: float
    """The largest such gap among the sets whose share changed starkly."""
    sets: int
    """How many sets were looked at: two, in effect, for numbers (the DKW inequality)."""


def check(inputs: Inputs) -> list[Outcome]:
    if (train := inputs.train) is None:
        return [Outcome("not_applicable", "There are no training rows to compare with.")]
    test, data = inputs.test, inputs.config.data
    of_target = _of_numbers if inputs.splits.sample.task == "regression" else _of_categories
    shifts = [of_target(data.target, train.truth[train.at_random], test.truth[test.at_random])]

    def of_feature(name: str) -> Shift:
        column = train.features[name]
        before, after = on_one_axis(column, test.features[name])
        measure = _of_categories if column.dtype == pl.String else _of_numbers
        return measure(name, before[train.at_random], after[test.at_random])

    shifts += each(of_feature, (name for name in inputs.splits.features if name != data.time))
    shifts.sort(key=lambda shift: -shift.effect)

    scale = (1 / train.at_random.sum() + 1 / test.at_random.sum()) / 2

    def stands(shift: Shift) -> bool:
        noise = sqrt(scale * log(shift.sets * len(shifts) / FALSE_ALARMS))
        return shift.effect >= max(LEAST_EFFECT, noise) or shift.stark >= noise

    drifted = list(filter(stands, shifts))
    if not drifted:
        message = (
            f"None of {len(shifts):,} columns is shown to have drifted. The largest shift is "
            f"{shifts[0].effect:.2f}, on a scale of 0 to 1, in {shifts[0].column!r}."
        )
        return [Outcome("passed", message, "", _evidence(shifts[:1]))]
    message = (
        f"{len(drifted):,} of {len(shifts):,} columns drifted between train and test. By effect "
        f"size, from 0 to 1: {listed([f'{s.column!r} ({s.effect:.2f})' for s in drifted])}."
    )
    return [Outcome("warning", message, ADVICE, _evidence(drifted))]


def _evidence(shifts: list[Shift]) -> dict[str, JsonValue]:
    return {"effect_size": {shift.column: shift.effect for shift in shifts[:MOST_SHOWN]}}


def _of_numbers(column: str, before: Array, after: Array) -> Shift:
    """The Kolmogorov–Smirnov distance. Missing values lie last, so their share counts too."""
    before, after = np.sort(before), np.sort(after)
    steps = np.arange(len(before) + 1) / len(before)
    more = np.concatenate([steps[1:], after.searchsorted(before, "left") / len(after)])
    less = np.concatenate([after.searchsorted(before, "right") / len(after), steps[:-1]])
    return Shift(column, float((more - less).max()), _stark_gap(more, less), 2)


def _of_categories(column: str, before: Array, after: Array) -> Shift:
    """The total variation distance, with all but the commonest values pooled."""
    codes = [np.where(side == MISSING, 0, side + 1.0).astype(np.intp) for side in (before, after)]
    size = max(side.max() for side in codes) + 1
    first, second = (np.bincount(side, minlength=size) / len(side) for side in codes)
    common = np.argsort(-(first + second), kind="stable")[:CATEGORIES]
    gaps = (first - second)[common]
    # Good and Turing: new values are to be expected as often as values that were seen once.
    new, expected = second[first == 0].sum(), first[first < 1.5 / len(before)].sum()
    effect = max(float(np.abs(gaps).sum() + abs(gaps.sum())) / 2, float(new - expected))
    more = np.append(np.maximum(first, second)[common], new)
    less = np.append(np.minimum(first, second)[common], expected)
    sets = 2 ** min(int(np.count_nonzero(first + second)), CATEGORIES + 1)
    return Shift(column, effect, _stark_gap(more, less), sets)


def _stark_gap(more: Array, less: Array) -> float:
    """Each pair is the share of one set, in one split and the other. The rest is a set too."""
    stark = (more >= STARK * less) | (1 - less >= STARK * (1 - more))
    return float(np.max(more - less, where=stark, initial=0))
