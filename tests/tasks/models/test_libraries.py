import numpy as np
import polars as pl
import pytest

from support.training import customers, estimators, run_models


def boosters(kind):
    paths = {"light": "lightgbm.LGBM", "xg": "xgboost.XGB", "cat": "catboost.CatBoost"}
    return "".join(
        estimators(**{name: path + kind}) + "params = { n_estimators = 20, learning_rate = 0.2 }\n"
        for name, path in paths.items()
    )


def gappy(rows, seed, task):
    gap = pl.int_range(pl.len()) % 17 == 0
    table = customers(rows, seed, task).with_columns(
        pl.when(~gap).then(pl.col("b", "colour")).name.keep(), w=1.0 + gap
    )
    if task == "binary":
        table = table.with_columns(y=pl.col("y").replace_strict({1: "churn", 0: "stay"}))
    return table.with_columns(pl.col("colour").replace("blue", f"new {seed}"))


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_boosting_libraries_learn_and_leave_no_trace(tmp_path, monkeypatch, capfd, task):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    run = run_models(
        tmp_path,
        boosters("Regressor" if task == "regression" else "Classifier"),
        train=gappy(800, 1, task),
        test=gappy(300, 2, task),
        data='weight = "w"\n' + ('positive = "churn"' if task == "binary" else ""),
    )
    skill = run.r2 if task == "regression" else run.accuracy
    assert min(map(skill, run.models)) > (0.7 if task == "binary" else 0.55)
    assert capfd.readouterr() == ("", "")
    assert not list((tmp_path / "work").iterdir())


def test_boosting_libraries_follow_the_seed(tmp_path):
    models = boosters("Classifier").replace(" }", ", colsample_bylevel = 0.5 }\nrepeats = 2")
    models = models.replace("colsample_bylevel", "colsample_bytree", 1)
    first, again = (run_models(tmp_path / name, models) for name in "ab")
    for name, model in first.models.items():
        assert np.array_equal(first.values(name), again.values(name))
        assert not np.array_equal(first.values(name), model.repeats[0].values)


def test_categories_named_in_the_parameters_are_given_as_they_are(tmp_path):
    models = estimators(cat="catboost.CatBoostClassifier")
    models += 'params = { iterations = 20, cat_features = ["colour"] }\n'
    models += estimators(hist="boosting") + 'params.categorical_features = ["colour"]'
    run = run_models(tmp_path, models)
    assert min(map(run.accuracy, run.models)) > 0.75


def test_xgboost_trains_when_a_class_is_only_in_the_test_rows(tmp_path):
    train = customers(400, 1, "multiclass").filter(pl.col("y") != "low")
    models = estimators(xg="xgboost.XGBClassifier") + "params.n_estimators = 5"
    run = run_models(tmp_path, models, train=train, task="multiclass")
    assert run.splits.sample.classes == ("high", "low", "mid")
    assert run.models["xg"].classes_seen == (0, 2)
    assert not run.values("xg")[:, 1].any()
