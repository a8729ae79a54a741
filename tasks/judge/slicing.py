"""The slices of a run: those that the config names, and those found among the features."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from heldout.metrics.losses import true_class_values
from heldout.metrics.parallel import each
from heldout.metrics.sample import Floats, Prediction, Sample
from heldout.metrics.slices import MOST_VALUES, Slicing, cross, slice_column
from heldout.tasks.data.sampling import draw_rows
from heldout.tasks.data.splits import Splits
from heldout.tasks.judge.rules import Rules

MOST_NUMBERS = 50
"""A named column of whole numbers with more values than this is cut into bins."""
SEARCH_VALUES = 12
SEARCH_COLUMNS = 8
GUARDED_SEARCH_COLUMNS = 50
_SCREEN_ROWS = 100_000
_SCREEN_CELLS = 5_000_000
_LARGE = 250_000
_SUSPECT = 3.0
"""In a large table, only a column with a slice this many errors off is worth a full pass."""


class Chosen(NamedTuple):
    slicings: list[Slicing]
    passed_over: int
    """Slices that the search screened out."""


def choose_slices(splits: Splits, predictions: Mapping[str, Prediction], rules: Rules) -> Chosen:
    """The first of `predictions` is the baseline."""

    def column(name: str) -> pl.Series:
        return splits.test.read([name]).to_series()

    def named(name: str) -> Slicing:
        values = column(name)
        most = MOST_NUMBERS if values.dtype.is_integer() else SEARCH_VALUES
        return slice_column(name, values, most_numbers=most)

    cut = {name: named(name) for name in dict.fromkeys(sum(rules.slices, ()))}
    slicings = [cross([cut[name] for name in names]) for names in rules.slices]
    for name, slicing in cut.items():
        # A bin of codes would hide the one that breaks a guardrail.
        guarded = (name,) in rules.slices and any(rail.covers(name) for rail in rules.guardrails)
        if guarded and _may_be_codes(column(name)):
            by_value = slice_column(name, column(name), most_numbers=MOST_VALUES)
            slicings += [by_value] if by_value.values != slicing.values else []
    if not rules.search or len(predictions) < 2:
        return Chosen(slicings, 0)

    features = [name for name in splits.features if (name,) not in rules.slices]
    screened = sorted(_screen(splits, predictions, features), key=lambda found: -found.suspicion)
    if any(guardrail.slices is True for guardrail in rules.guardrails):
        kept = screened[:GUARDED_SEARCH_COLUMNS]
    else:
        large = len(splits.sample) > _LARGE
        kept = [s for s in screened[:SEARCH_COLUMNS] if not large or s.suspicion > _SUSPECT]
    slicings += [_searched(column(found.column)) for found in kept]
    return Chosen(slicings, sum(found.slices for found in screened[len(kept) :]))


def _may_be_codes(column: pl.Series) -> bool:
    """Codes are whole numbers that fill their range, which amounts seldom do."""
    if not column.dtype.is_integer() or column.null_count() == len(column):
        return False
    distinct = column.drop_nulls().unique().to_numpy()
    return int(distinct.max()) - int(distinct.min()) < 2 * len(distinct)


def _searched(column: pl.Series) -> Slicing:
    return slice_column(
        column.name, column, most_numbers=SEARCH_VALUES, most=2 * SEARCH_VALUES, always_pool=True
    )


class _Screened(NamedTuple):
    column: str
    slices: int
    suspicion: float


def _screen(
    splits: Splits, predictions: Mapping[str, Prediction], features: list[str]
) -> list[_Screened]:
    """Rate each feature by the slice where a candidate's errors most exceed its usual ones.

    This only chooses which columns get exact tests. Those are corrected for every slice rated.
    """
    most = min(_SCREEN_ROWS, max(_SCREEN_CELLS // max(len(features), 1), 10_000))
    rows = draw_rows(len(splits.sample), most)
    sample = splits.sample.take(rows)
    base, *candidates = (_errors(sample, model.take(rows)) for model in predictions.values())
    weights = 1 if sample.weights is None else sample.weights
    excesses = [(gaps := (errors - base) * weights) - gaps.mean() for errors in candidates]

    def rate(column: pl.Series) -> _Screened:
        slicing = _searched(column)
        codes, suspicion = slicing.codes.astype(np.intp), 0.0
        for excess in excesses:
            noise = np.sqrt(np.bincount(codes, excess**2))
            scores = np.bincount(codes, excess) / np.where(noise > 0, noise, 1)
            suspicion = max(suspicion, float(scores.max()))
        return _Screened(column.name, len(slicing.values), suspicion)

    rated = each(rate, splits.test.take(features, rows).get_columns())
    return [found for found in rated if found.slices > 1]


def _errors(sample: Sample, prediction: Prediction) -> Floats:
    """A quick measure of how wrong a model is on each row, whatever it predicts."""
    values = prediction.values
    if prediction.kind == "value":
        sizes: Floats = np.abs(values - sample.truth)
        return sizes
    if prediction.kind == "score" and values.ndim == 1:
        values = np.sort(values).searchsorted(values) / len(values)
    elif prediction.kind != "probability":
        return np.asarray(prediction.labels != sample.truth, np.float64)
    return (1 - true_class_values(sample.truth, values)) ** 2
