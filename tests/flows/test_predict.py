import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from heldout.configs.errors import InputError
from heldout.configs.reading import read_config
from heldout.flows.evaluate import evaluate
from heldout.flows.predict import predict
from heldout.tasks.models.failure import ModelError
from heldout.tasks.result import RunRecord
from heldout.tasks.steps import Steps
from support.training import add_own_models, customers, estimators, write_config


def evaluated(folder, models, **options):
    config = read_config(write_config(folder, models, **options))
    now = datetime.now(UTC)
    run = RunRecord(id="run", started=now, scheduled=now, command="heldout run job.toml")
    evaluate(config, run, folder / "reports", Steps())
    return folder / "reports" / "job" / "run"


def assert_reproduces(run, out, model, key):
    expected = pl.read_parquet(run / "predictions.parquet")
    found = pl.read_parquet(out).join(expected.select(key), on=key, maintain_order="left")
    assert found.width > 1
    assert all(name.startswith(f"{model}.") for name in found.columns[1:])
    assert_frame_equal(found, expected.select(found.columns), check_exact=True)


def identified(rows, seed):
    number = pl.int_range(pl.len())
    return customers(rows, seed).with_columns(
        id=pl.format("{}-{}", pl.lit(seed), number),
        y=pl.when(number % 7 > 0).then(pl.col("y").replace_strict({1: "churn", 0: "stay"})),
        stored=pl.col("a"),
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("predict")


@pytest.fixture(scope="module")
def run(folder):
    add_own_models(folder)
    models = estimators(old="constant", tuned="linear") + "threshold = { recall = 0.95 }\n"
    models += estimators(forest="forest", own="mine.Backwards", piped="mine.pipeline")
    models += estimators(touchy="mine.Faulty") + 'params.fault = "test rows"\n'
    models += '[models.stored]\nscore = "stored"'
    data = 'id = "id"\npositive = "churn"'
    return evaluated(folder, models, train=identified(500, 1), test=identified(333, 2), data=data)


@pytest.mark.parametrize("model", ["old", "tuned", "forest", "own", "piped"])
def test_the_test_table_gives_the_runs_predictions_exactly(
    folder, run, tmp_path, monkeypatch, model
):
    monkeypatch.setattr("heldout.tasks.data.table.BATCH_ROWS", 101)
    out = tmp_path / "out.parquet"
    assert predict(run, folder / "test.parquet", out, model) == 333
    assert pl.read_parquet(out).columns == ["id", f"{model}.label", f"{model}.probability"]
    assert_reproduces(run, out, model, "id")


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_other_tasks_are_reproduced_from_the_features_alone(tmp_path, task):
    run = evaluated(tmp_path, estimators(old="constant", new="linear"), task=task)
    customers(200, 2).select("colour", "b", "a").write_parquet(tmp_path / "new.parquet")
    predict(run, tmp_path / "new.parquet", tmp_path / "deep" / "out.parquet")
    assert_reproduces(run, tmp_path / "deep" / "out.parquet", "new", "row")


def test_a_moved_run_uses_the_code_it_was_trained_with(folder, run, tmp_path):
    moved = shutil.copytree(run, tmp_path / "moved")
    add_own_models(folder, shift=5.0)
    command = Path(sys.executable).with_name("heldout")
    arguments = [moved, folder / "test.parquet", "--out", "out.parquet", "--model", "own"]
    subprocess.run([command, "predict", *arguments, "--no-server"], cwd=tmp_path, check=True)
    assert_reproduces(run, tmp_path / "out.parquet", "own", "id")


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("tunde", lambda rows: rows, "Did you mean 'tuned'"),
        ("stored", lambda rows: rows, "stored is a stored column.*old, tuned"),
        ("tuned", lambda rows: rows.rename({"colour": "color"}), "no column 'colour'.*'color'"),
        ("tuned", lambda rows: rows.cast({"a": pl.String}), "'a'.*holds text.*fitted on numbers"),
    ],
)
def test_bad_input_is_refused(run, tmp_path, model, change, message):
    change(customers(5, 1)).write_parquet(tmp_path / "new.parquet")
    with pytest.raises(InputError, match=message):
        predict(run, tmp_path / "new.parquet", tmp_path / "out.parquet", model)


def test_the_folder_above_a_run_points_to_the_latest(folder, run, tmp_path):
    with pytest.raises(InputError, match=f"the latest is {run}"):
        predict(run.parent, folder / "test.parquet", tmp_path / "out.parquet")


def test_parquet_is_not_written_under_another_formats_name(folder, run, tmp_path):
    with pytest.raises(InputError, match=r"Use --out scores\.parquet"):
        predict(run, folder / "test.parquet", tmp_path / "scores.csv")


def test_neither_the_data_nor_the_run_is_overwritten(folder, run):
    for out in (folder / "test.parquet", run / "predictions.parquet"):
        with pytest.raises(InputError, match="another name"):
            predict(run, folder / "test.parquet", out, "tuned")


def test_a_failure_midway_leaves_the_earlier_output(run, tmp_path, monkeypatch):
    monkeypatch.setattr("heldout.tasks.data.table.BATCH_ROWS", 10)
    customers(100, 1).with_columns(a=pl.int_range(100)).write_parquet(tmp_path / "new.parquet")
    (tmp_path / "out.parquet").write_text("earlier")
    with pytest.raises(ModelError, match="touchy could not predict: ZeroDivisionError"):
        predict(run, tmp_path / "new.parquet", tmp_path / "out.parquet", "touchy")
    assert (tmp_path / "out.parquet").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_feature_may_have_an_empty_name(tmp_path):
    train, test = (customers(200, seed).rename({"a": ""}) for seed in (1, 2))
    run = evaluated(tmp_path, estimators(m="linear"), train=train, test=test)
    predict(run, tmp_path / "test.parquet", tmp_path / "out.parquet")
    assert_reproduces(run, tmp_path / "out.parquet", "m", "row")
