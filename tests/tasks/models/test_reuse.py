import os
import shutil

import numpy as np
import polars as pl
import pytest

from heldout.tasks.models import reuse
from support.training import add_own_models, customers, estimators, run_config, run_models

MODELS = estimators(m="forest") + 'params.n_estimators = 5\nrepeats = 2\nthreshold = "f1"\n'


def reused(run):
    return run.models["m"].record.reused


def test_an_unchanged_model_is_reused_and_gives_the_same_result(tmp_path):
    first, second = run_models(tmp_path, MODELS), run_models(tmp_path, MODELS)
    assert (reused(first), reused(second)) == (False, True)
    before, after = first.models["m"], second.models["m"]
    assert after.record.model_copy(update={"reused": False}) == before.record
    assert np.array_equal(before.prediction.values, after.prediction.values)
    assert np.array_equal(before.repeats[0].values, after.repeats[0].values)
    assert np.array_equal(before.train_prediction.values, after.train_prediction.values)


def test_new_test_rows_are_scored_by_the_reused_model(tmp_path):
    run_models(tmp_path, MODELS)
    run = run_models(tmp_path, MODELS, test=customers(77, 9))
    assert reused(run)
    assert len(run.values("m")) == 77


@pytest.mark.parametrize(
    ("models", "options"),
    [
        (MODELS.replace("5", "6"), {}),
        (MODELS.replace("f1", "youden_j"), {}),
        (MODELS, {"top": "seed = 1"}),
        (MODELS, {"data": "positive = 0"}),
        (MODELS, {"data": 'ignore = ["b"]'}),
    ],
)
def test_a_changed_setting_trains_again(tmp_path, models, options):
    run_models(tmp_path, MODELS)
    assert not reused(run_models(tmp_path, models, **options))


def test_data_overwritten_in_place_trains_again(tmp_path):
    file = tmp_path / "rows.parquet"
    customers(400, 1).write_parquet(file, compression="uncompressed", statistics=False)
    first, stat = run_models(tmp_path, MODELS, train=file), file.stat()
    turned = customers(400, 1).with_columns(-pl.col("a"))
    turned.write_parquet(file, compression="uncompressed", statistics=False)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    second = run_config(first.config.source)
    assert file.stat().st_size == stat.st_size
    assert not reused(second)
    assert second.accuracy("m") < first.accuracy("m") - 0.1


@pytest.mark.parametrize("changed", ["_versions", "_own_code"])
def test_new_libraries_or_a_new_heldout_train_again(tmp_path, monkeypatch, changed):
    run_models(tmp_path, MODELS)
    monkeypatch.setattr(reuse, changed, lambda *_: ["newer"])
    assert not reused(run_models(tmp_path, MODELS))


def test_a_users_own_code_is_never_reused(tmp_path):
    add_own_models(tmp_path)
    first = run_models(tmp_path, estimators(m="mine.Backwards"))
    assert not reused(run_models(tmp_path, estimators(m="mine.Backwards")))
    add_own_models(tmp_path, shift=1.0)
    edited = run_models(tmp_path, estimators(m="mine.Backwards"))
    assert not np.array_equal(first.values("m"), edited.values("m"))
    assert first.models["m"].record.fingerprint != edited.models["m"].record.fingerprint


def test_a_damaged_model_is_trained_again(tmp_path):
    first = run_models(tmp_path, MODELS)
    (first.folder / first.models["m"].record.file).write_bytes(b"damaged")
    second = run_models(tmp_path, MODELS)
    assert not reused(second)
    assert np.array_equal(first.values("m"), second.values("m"))


def test_reuse_outlives_the_run_that_trained(tmp_path):
    first = run_models(tmp_path, MODELS)
    run_models(tmp_path, MODELS)
    shutil.rmtree(first.folder)
    assert reused(run_models(tmp_path, MODELS))
