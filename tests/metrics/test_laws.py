"""Laws that every metric in the catalogue obeys."""

from math import isnan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout import metrics
from support.draws import EVERY_METRIC, as_needed, draw, value

pytestmark = [EVERY_METRIC, pytest.mark.filterwarnings("error")]
SEEDS = given(seed=st.integers(0, 2**32), ties=st.booleans())
FEW = settings(max_examples=6)


def same(expected):
    return pytest.approx(expected, rel=1e-11, abs=1e-12, nan_ok=True)


@FEW
@SEEDS
def test_row_order_changes_nothing(metric, task, seed, ties):
    truth, predicted = draw(task, seed, ties=ties)
    order = np.random.default_rng(seed).permutation(len(truth))
    assert value(metric, truth[order], predicted[order]) == same(value(metric, truth, predicted))


@FEW
@SEEDS
def test_a_whole_weight_repeats_the_row_at_any_scale(metric, task, seed, ties):
    truth, predicted = draw(task, seed, ties=ties)
    weights = np.random.default_rng(seed).integers(0, 4, len(truth))
    repeated = value(metric, truth.repeat(weights), predicted.repeat(weights, axis=0))
    for scale in (1, 0.1, 3e7):
        assert value(metric, truth, predicted, sample_weight=weights * scale) == same(repeated)


def test_containers_and_number_types_change_nothing(metric, task):
    truth, predicted = draw(task, 0)
    truth = truth.astype(np.float32 if task == "regression" else np.int8)
    predicted = as_needed(metric, predicted.astype(np.float32))
    function = getattr(metrics, metric.name)
    expected = function(truth.astype(np.float64), predicted.astype(np.float64))
    assert type(expected) is float
    columns = (np.asarray, np.ndarray.tolist, pl.Series, pa.array, pd.Series)
    tables = (np.asfortranarray, np.ndarray.tolist, pl.DataFrame, pl.Series, pd.DataFrame)
    for column, table in zip(columns, tables, strict=True):
        container = table if predicted.ndim == 2 else column
        assert function(column(truth), container(predicted)) == same(expected)


def test_inputs_are_left_as_they_were(metric, task):
    truth, predicted = draw(task, 0)
    arrays = truth, as_needed(metric, predicted), np.linspace(1, 2, len(truth))
    for array in arrays:
        array.flags.writeable = False
    for weights in (None, arrays[2]):
        assert not isnan(getattr(metrics, metric.name)(*arrays[:2], sample_weight=weights))


def test_bad_input_is_refused(metric, task):
    truth, predicted = draw(task, 0)
    function, predicted = getattr(metrics, metric.name), as_needed(metric, predicted)
    with pytest.raises(ValueError, match="y_true is empty"):
        function([], [])
    with pytest.raises(ValueError, match="has 59 rows, but y_true has 60"):
        function(truth, predicted[1:])
    holed = predicted.astype(float)
    holed[:2] = np.nan
    with pytest.raises(ValueError, match="no value in 2 of 60 rows"):
        function(truth, holed)
    for weights in ([None] + [1] * 59, np.append(np.nan, np.ones(59))):
        with pytest.raises(ValueError, match="sample_weight has no value in 1 of 60 rows"):
            function(truth, predicted, sample_weight=weights)
    with pytest.raises(ValueError, match="sample_weight is negative in 1 of 60 rows"):
        function(truth, predicted, sample_weight=np.append(-1, np.ones(59)))


def test_infinite_numbers_are_refused(metric, task):
    truth, predicted = draw(task, 0)
    function, endless = getattr(metrics, metric.name), predicted.copy()
    options = {"threshold": 0.5} if metric.needs == "label" else {}
    endless[0], endless[1] = np.inf, -np.inf
    pairs = [(truth, endless), (endless, predicted), (endless, endless)]
    for columns in pairs if task == "regression" else pairs[:1]:
        with pytest.raises(ValueError, match="infinite values"):
            function(*columns, **options)


def test_rows_with_no_target_or_no_weight_are_set_aside(metric, task):
    truth, predicted = draw(task, 0)
    function, predicted = getattr(metrics, metric.name), as_needed(metric, predicted).astype(float)
    expected = same(function(truth[2:], predicted[2:]))
    predicted[:2] = np.nan
    assert function(truth, predicted, sample_weight=[0, 0] + [1] * 58) == expected
    with pytest.warns(UserWarning, match="2 rows with no value in y_true were set aside"):
        assert function([None, np.nan, *truth[2:].tolist()], predicted) == expected
    with pytest.warns(UserWarning, match="2 rows with no value in y_true were set aside"):
        assert function(np.append([np.nan] * 2, truth[2:]), predicted) == expected
    assert function(truth, predicted, sample_weight=np.sign(np.arange(60.0) // 2)) == expected


@pytest.mark.parametrize("rows", [1, 5])
def test_one_class_gives_a_value_in_range_or_a_reason(metric, task, rows):
    _, predicted = draw(task, 0, rows=rows)
    truth, labels = np.ones(rows, int), range(4) if task == "multiclass" else None
    table = metrics.compare(truth, {"m": predicted}, task=task, labels=labels).metrics
    found = table.filter(pl.col("label").is_null(), metric=metric.name).row(0, named=True)
    alone = value(metric, truth, predicted, **({"labels": labels} if labels else {}))
    if found["value"] is None:
        assert found["undefined"]
        assert isnan(alone)
    else:
        lowest, highest = metric.range_in(task)
        assert lowest <= found["value"] <= highest
        assert alone == same(found["value"])


def test_a_perfect_model_is_better_in_the_stated_direction(metric, task):
    truth, predicted = draw(task, 0)
    perfect = np.eye(4)[truth] if task == "multiclass" else truth.astype(float)
    best, worse = value(metric, truth, perfect), value(metric, truth, predicted)
    assert best > worse if metric.direction == "higher" else abs(best) < abs(worse)
