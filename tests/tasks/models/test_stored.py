import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from heldout.configs.errors import InputError
from heldout.tasks.steps import Steps
from support.training import customers, estimators, run_config, run_models, write_config

THREE = {"y": ["a", "b", "c"], "pa": [0.7, 0.1, 0.2], "pb": [0.2, 0.8, 0.2], "pc": [0.1, 0.1, 0.6]}


def stored(folder, setting, columns, **options):
    test = pl.DataFrame(columns)
    return run_models(folder, f"[models.m]\n{setting}", train=False, test=test, **options).models[
        "m"
    ]


@pytest.mark.parametrize(
    ("setting", "kind", "threshold"),
    [
        ('probability = "p"', "probability", 0.5),
        ('probability = "p"\nthreshold = 0', "probability", 0),
        ('probability = { 0 = "q", 1 = "p" }', "probability", 0.5),
        ('score = "p"', "score", None),
        ('score = "p"\nthreshold = -3', "score", -3),
    ],
)
def test_only_probabilities_have_a_default_threshold(tmp_path, setting, kind, threshold):
    columns = {"y": [0, 1], "p": pl.Series([0.25, 1], dtype=pl.Float32), "q": [0.75, 0.0]}
    model = stored(tmp_path, setting, columns)
    assert (model.prediction.kind, model.prediction.threshold) == (kind, threshold)
    assert (model.record.kind, model.record.threshold, model.record.file) == (kind, threshold, None)
    assert model.prediction.values.dtype == np.float64
    assert model.prediction.values.tolist() == [0.25, 1]


def test_labels_become_class_positions(tmp_path):
    columns = {"y": ["churn", "stay", "stay"], "said": ["churn", "churn", "stay"]}
    model = stored(tmp_path, 'prediction = "said"', columns, data='positive = "churn"')
    assert model.prediction.labels.tolist() == [1, 1, 0]


def test_class_columns_may_be_listed_in_any_order(tmp_path):
    model = stored(tmp_path, 'probability = { c = "pc", a = "pa", b = "pb" }', THREE)
    assert model.prediction.values[0].tolist() == [0.7, 0.2, 0.1]


def test_a_class_without_a_column_has_probability_zero(tmp_path):
    columns = THREE | {"pa": [0.8, 0.2, 0.8]}
    model = stored(tmp_path, 'probability = { b = "pb", a = "pa" }', columns)
    assert model.prediction.values[2].tolist() == [0.8, 0.2, 0]
    assert set(model.classes_seen) == {0, 1}


@pytest.mark.parametrize(
    ("setting", "values", "message"),
    [
        ('score = "p"', [0.2, float("nan"), None, 0.9], "2 rows have no prediction in 'p'"),
        ('prediction = "p"', [0, 1, None, 1], "1 row has no prediction"),
        ('score = "p"', [0.2, float("inf"), 0.1, 0.9], "1 row has an infinite prediction"),
        ('probability = "p"', [40, 41, 42, 43], "from 40 to 43.*use score"),
        ('probability = "p"', ["0.1", "0.2", "0.3", "0.4"], "needs one number"),
        ('prediction = "p"', [0, 1, 2, 1], "label 2 in 'p'"),
        ('prediction = "p"', [0.2, 0.9, 0.1, 0.7], "goes under probability or score"),
        ('prediction = "p"\nthreshold = 0.5', [0, 1, 0, 1], "threshold needs a probability"),
        ('probability = "p"\nthreshold = 50', [0, 1, 0, 1], "threshold is 50"),
        ('probability = { 0 = "p" }', [0, 1, 0, 1], "no column for the positive class"),
        ('probability = "pp"', [0, 1, 0, 1], "Did you mean 'p'"),
    ],
)
def test_bad_binary_predictions_are_refused(tmp_path, setting, values, message):
    with pytest.raises(InputError, match=message):
        stored(tmp_path, setting, {"y": [0, 1, 0, 1], "p": values})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('probability = { a = "pa", b = "pb" }', "3 rows have probabilities that do not sum to 1"),
        ('probability = "pa"', "a column for each class"),
        ('prediction = "pa"\nthreshold = 0.5', "threshold is for binary tasks"),
    ],
)
def test_bad_multiclass_predictions_are_refused(tmp_path, setting, message):
    with pytest.raises(InputError, match=message):
        stored(tmp_path, setting, THREE)


def test_bad_predictions_are_refused_before_any_training(tmp_path):
    test = customers(50, 2).with_columns(p=pl.col("a"))
    path = write_config(
        tmp_path, estimators(a="linear") + '[models.b]\nprobability = "p"', test=test
    )
    begun = []
    with pytest.raises(InputError, match=r"job.toml: \[models.b\]"):
        run_config(path, Steps(begun.append))
    assert begun == ["score b"]


def test_stored_predictions_need_no_scikit_learn(tmp_path):
    test = pl.DataFrame({"y": [0, 1], "p": [0.1, 0.9]})
    path = write_config(tmp_path, '[models.m]\nprobability = "p"', train=False, test=test)
    script = (
        "import sys, pathlib; from support.training import run_config;"
        "assert run_config(pathlib.Path(sys.argv[1])).accuracy('m') == 1;"
        "assert not {'sklearn', 'prefect', 'joblib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("sign", [1, -1])
def test_whole_scores_that_floats_would_tie_are_refused(tmp_path, sign):
    with pytest.raises(InputError, match=r"scores in 'p' .* beyond 2\^53"):
        stored(tmp_path, 'score = "p"', {"y": [0, 1], "p": [0, sign * (2**53 + 1)]})
    model = stored(tmp_path, 'score = "p"', {"y": [0, 1], "p": [0, sign * 2**53]})
    assert model.prediction.values[1] == sign * 2**53
