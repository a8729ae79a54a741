import numpy as np
import polars as pl
import pytest

from heldout import metrics
from heldout.configs.errors import InputError
from heldout.metrics.sample import Sample
from heldout.tasks.models.tuning import tuning_rows
from support.checking import binary_rows
from support.training import customers, estimators, run_models

STORED = '[models.m]\nprobability = "p"\n'


def test_a_threshold_suits_a_model_that_memorises_its_training_rows(tmp_path):
    models = estimators(m="sklearn.ensemble.ExtraTreesClassifier")
    models += "params.n_estimators = 50\nthreshold = { recall = 0.9 }"
    run = run_models(tmp_path, models, train=customers(5000, 1), test=customers(5000, 2))
    model = run.models["m"]
    assert model.prediction.labels[run.splits.sample.truth == 1].mean() == pytest.approx(
        0.9, abs=0.04
    )
    assert model.record.threshold == model.prediction.threshold
    assert (model.record.threshold_metric, model.record.threshold_target) == ("recall", 0.9)
    assert model.record.threshold_rule.startswith("recall of at least 0.9, on a fifth")
    assert not tuning_rows(run.splits.train_sample, 0)[model.train_rows].any()


@pytest.mark.parametrize(
    "aim",
    [
        "{ recall = 0.9 }",
        "{ precision = 0.9 }",
        "{ fpr = 0.1 }",
        "{ cost_fp = 1, cost_fn = 9 }",
        '"F1"',
    ],
)
def test_the_test_rows_have_no_say(tmp_path, aim):
    models = estimators(m="linear") + f"threshold = {aim}"
    flipped = customers(300, 5).with_columns(y=1 - pl.col("y"))
    one, other = (
        run_models(tmp_path / "a", models),
        run_models(tmp_path / "b", models, test=flipped),
    )
    assert one.models["m"].record.threshold == other.models["m"].record.threshold != 0.5


def test_groups_are_set_aside_whole():
    random = np.random.default_rng(0)
    groups = random.integers(0, 100, 2000)
    held = tuning_rows(Sample("binary", random.integers(0, 2, 2000), (0, 1), groups=groups), 0)
    assert len(set(groups[held])) == 20
    assert not set(groups[held]) & set(groups[~held])


def test_two_positive_rows_are_enough_and_one_is_not():
    truth = np.array([1, 1] + [0] * 50)
    assert truth[tuning_rows(Sample("binary", truth, (0, 1)), 0)].sum() == 1
    with pytest.raises(InputError, match="too few training rows"):
        tuning_rows(Sample("binary", truth[1:], (0, 1)), 0)


@pytest.mark.parametrize(("weights", "expected"), [([1, 1, 1, 1], 0.9), ([1, 1, 3, 1], 0.4)])
def test_stored_predictions_are_tuned_on_the_train_column_by_weight(tmp_path, weights, expected):
    train = pl.DataFrame({"y": [1, 0, 1, 0], "p": [0.9, 0.6, 0.4, 0.1], "w": weights})
    test = pl.DataFrame({"y": [1, 0], "p": [0.2, 0.3], "w": [1, 1]})
    models = STORED + "threshold = { recall = 0.5 }"
    run = run_models(tmp_path, models, train=train, test=test, data='weight = "w"')
    assert run.models["m"].prediction.threshold == expected


def test_stored_predictions_are_not_tuned_without_a_train_table(tmp_path):
    test = pl.DataFrame({"y": [1, 0], "p": [0.2, 0.3]})
    with pytest.raises(InputError, match="never on test rows"):
        run_models(tmp_path, STORED + 'threshold = "youden_j"', train=False, test=test)


def test_an_aim_out_of_reach_fails_the_candidate(tmp_path):
    models = estimators(base="linear", m="constant") + "threshold = { precision = 0.99 }"
    error = run_models(tmp_path, models).models["m"].record.error
    assert "no threshold reaches a precision of 0.99; the best is 0.4" in error


@pytest.mark.parametrize("aim", ["recall", "precision"])
def test_oversampled_training_rows_do_not_move_the_aim(tmp_path, aim):
    train, test = (binary_rows(8000, seed, shift=-1).select("x", "z", "y") for seed in (1, 2))
    train = pl.concat([train, *[train.filter(y=1)] * 3])
    models = estimators(m="forest") + f"params.n_estimators = 30\nthreshold.{aim} = 0.7"
    run = run_models(tmp_path, models, train=train, test=test)
    achieved = getattr(metrics, aim)(test["y"], run.models["m"].prediction.labels)
    assert achieved == pytest.approx(0.7, abs=0.06)
