import subprocess
import sys

import joblib
import numpy as np
import polars as pl
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from heldout.configs.errors import InputError
from support.training import add_own_models, customers, estimators, run_models

TRAIN, TEST = customers(400, 1), customers(200, 2)
FILE = '[models.m]\nfile = "model.joblib"\n'


@pytest.mark.parametrize(("name", "dump"), [("m.joblib", joblib.dump), ("m.skops", skops.io.dump)])
def test_features_are_matched_by_name(tmp_path, name, dump):
    model = LogisticRegression().fit(TRAIN.select("b", "a"), TRAIN["y"])
    dump(model, tmp_path / name)
    run = run_models(tmp_path, f'[models.m]\nfile = "{name}"', train=False, data="positive = 0")
    assert run.values("m") == pytest.approx(model.predict_proba(TEST.select("b", "a"))[:, 0])
    assert (run.models["m"].record.origin, run.models["m"].record.threshold) == ("file", 0.5)


def test_columns_without_names_must_be_listed(tmp_path):
    model = LogisticRegression().fit(TRAIN.select("b", "a").to_numpy(), TRAIN["y"])
    joblib.dump(model, tmp_path / "model.joblib")
    with pytest.raises(InputError, match="2 columns without names"):
        run_models(tmp_path, FILE, train=False, test=TEST.drop("colour"))
    run = run_models(tmp_path, FILE + 'features = ["b", "a"]')
    assert run.values("m") == pytest.approx(model.predict_proba(TEST["b", "a"].to_numpy())[:, 1])


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_booster_fitted_on_categories_sees_the_same_ones(tmp_path, library):
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    model = {
        "lightgbm": LGBMClassifier(n_estimators=9, n_jobs=1, verbose=-1),
        "xgboost": XGBClassifier(n_estimators=9, n_jobs=1, enable_categorical=True),
        "catboost": CatBoostClassifier(9, cat_features=["colour"], allow_writing_files=False),
    }[library]
    both = pl.concat([TRAIN, TEST.filter(pl.col("colour") != "blue")]).rename({"a": "a one"})
    inputs = both.select("colour", "b", "a one").to_pandas().astype({"colour": "category"})
    joblib.dump(model.fit(inputs[:400], TRAIN["y"].to_numpy()), tmp_path / "model.joblib")
    run = run_models(tmp_path, FILE, train=False, test=both[400:])
    assert run.values("m") == pytest.approx(model.predict_proba(inputs[400:])[:, 1])


def test_a_bare_lightgbm_booster_is_matched_by_name_too(tmp_path):
    import lightgbm

    rows = lightgbm.Dataset(
        TRAIN["b", "a"].to_numpy(), TRAIN["y"].to_numpy(), feature_name=["b", "a"]
    )
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, rows, 5)
    joblib.dump(booster, tmp_path / "model.joblib")
    run = run_models(tmp_path, FILE, task="regression")
    assert run.values("m") == pytest.approx(booster.predict(TEST["b", "a"].to_numpy()))


def test_a_file_may_use_a_class_beside_the_config(tmp_path):
    add_own_models(tmp_path)
    TRAIN.write_parquet(tmp_path / "old.parquet")
    script = (
        "import joblib, mine, polars; rows = polars.read_parquet('old.parquet');"
        "joblib.dump(mine.Backwards().fit(rows['a', 'b'], rows['y']), 'model.joblib')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert run_models(tmp_path, FILE + 'features = ["a", "b"]').accuracy("m") > 0.7


def test_a_model_saved_by_one_run_is_a_file_for_the_next(tmp_path):
    first = run_models(tmp_path, estimators(m="boosting") + 'threshold = "f1"')
    record = first.models["m"].record
    models = f'[models.m]\nfile = "{first.folder / record.file}"'
    second = run_models(tmp_path, models, train=False)
    assert np.array_equal(first.values("m"), second.values("m"))
    assert second.models["m"].record.threshold == record.threshold
    with pytest.raises(InputError, match="saved with 1 as the positive class"):
        run_models(tmp_path, models, data="positive = 0")


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (None, "", "there is no file"),
        (b"not a model", "", "cannot load"),
        ({"weights": 1}, "", "holds a dict"),
        (LogisticRegression(), "", "is not fitted"),
        (LogisticRegression().fit(TRAIN.select(aa="a"), TRAIN["y"]), "", "Did you mean 'a'"),
        (LogisticRegression().fit(TRAIN.select("y"), TRAIN["y"]), "", "takes the target"),
        (LogisticRegression().fit(TRAIN.select("a"), TRAIN["colour"]), "", "a class that the data"),
        (
            LogisticRegression().fit(TRAIN.select("a"), TRAIN["y"]),
            'threshold = "f1"',
            "as a number",
        ),
    ],
)
def test_a_file_that_does_not_suit_is_refused(tmp_path, content, settings, message):
    if isinstance(content, bytes):
        (tmp_path / "model.joblib").write_bytes(content)
    elif content is not None:
        joblib.dump(content, tmp_path / "model.joblib")
    with pytest.raises(InputError, match=message):
        run_models(tmp_path, FILE + settings)


@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_class_that_only_the_file_knows_joins_the_class_list(tmp_path, earlier_run):
    train, test = (customers(400, seed, "multiclass") for seed in (1, 2))
    file = tmp_path / "model.joblib"
    joblib.dump(LogisticRegression().fit(train.select("a", "b"), train["y"]), file)
    if earlier_run:
        first = run_models(tmp_path, estimators(m="linear"), task="multiclass")
        file = first.folder / first.models["m"].record.file
    models = f'[models.m]\nfile = "{file}"'
    run = run_models(tmp_path, models, train=False, test=test.filter(pl.col("y") != "mid"))
    assert run.splits.sample.classes == ("high", "low", "mid")
    assert run.accuracy("m") > 0.6
    with pytest.raises(InputError, match="a class that the data lacks"):
        run_models(tmp_path, models, train=False, test=test.with_columns(pl.col("y") + "s"))


@pytest.mark.parametrize(
    "model",
    [
        TunedThresholdClassifierCV(LogisticRegression(), scoring="f1"),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
    ],
)
def test_a_models_own_threshold_is_kept(tmp_path, model):
    joblib.dump(model.fit(TRAIN["a", "b"].to_pandas(), TRAIN["y"]), tmp_path / "model.joblib")
    prediction = run_models(tmp_path, FILE, train=False).models["m"].prediction
    assert prediction.threshold != 0.5
    assert prediction.labels.tolist() == model.predict(TEST["a", "b"].to_pandas()).tolist()
    assert run_models(tmp_path, FILE + "threshold = 0.7").models["m"].prediction.threshold == 0.7


@pytest.mark.parametrize("other", [{"pos_label": 0}, {"response_method": "decision_function"}])
def test_an_own_threshold_for_another_class_or_scale_is_refused(tmp_path, other):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.2, **other)
    joblib.dump(model.fit(TRAIN["a", "b"].to_pandas(), TRAIN["y"]), tmp_path / "model.joblib")
    with pytest.raises(InputError, match=r"a threshold of its own, 0\.2"):
        run_models(tmp_path, FILE, train=False)


def test_lightgbm_fitted_on_whole_numbers_as_categories(tmp_path):
    from lightgbm import LGBMClassifier

    both = pl.concat([TRAIN, TEST]).with_columns(code=(pl.col("a") * 2).cast(int) * 10)
    inputs = both["b", "code", "colour"].to_pandas()
    inputs = inputs.astype({"code": "category", "colour": "category"})
    model = LGBMClassifier(n_estimators=9, n_jobs=1, verbose=-1, min_data_per_group=5)
    joblib.dump(model.fit(inputs[:400], TRAIN["y"].to_numpy()), tmp_path / "model.joblib")
    run = run_models(tmp_path, FILE, train=False, test=both[400:])
    assert run.values("m") == pytest.approx(model.predict_proba(inputs[400:])[:, 1])
