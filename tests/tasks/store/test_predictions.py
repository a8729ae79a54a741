from pathlib import Path

import numpy as np
import polars as pl
import pytest

from heldout.tasks.store.predictions import write_batches, write_predictions
from support.training import run_models

TWO = '[models.old]\n{0} = "p"\n[models.new]\n{0} = "q"\n'


def written(folder, models, columns, **options):
    run = run_models(folder, models, train=False, test=pl.DataFrame(columns), **options)
    write_predictions(run.config, run.splits, list(run.models.values()), run.folder)
    return pl.read_parquet(run.folder / "predictions.parquet")


def test_one_filter_lists_the_rows_fixed_and_broken(tmp_path):
    columns = {
        "customer": ["w", "x", "y", "z"],
        "shop": [7, 7, 8, 8],
        "y": ["churn", "churn", "stay", "stay"],
        "p": [0.1, 0.9, 0.2, 0.8],
        "q": [0.5, 0.4, 0.3, 0.7],
    }
    data = 'positive = "churn"\nid = "customer"\ngroup = "shop"'
    table = written(tmp_path, TWO.format("probability"), columns, data=data)
    assert table.row(0, named=True) == {
        "customer": "w",
        "shop": 7,
        "y": "churn",
        "old.label": "stay",
        "old.probability": 0.1,
        "new.label": "churn",
        "new.probability": 0.5,
        "new.change": "fixed",
    }
    assert table.filter(pl.col("new.change") == "broken")["customer"].to_list() == ["x"]
    assert table["new.change"].to_list()[2:] == ["same", "same"]


def test_rows_keep_their_number_in_the_file_when_others_are_set_aside(tmp_path):
    columns = {"y": [1.5, None, 3.5, 9.5], "p": [1.0, 0.0, 3.0, 9.0], "q": [1.4, 0.0, 5.0, 10.0]}
    table = written(tmp_path, TWO.format("prediction"), columns)
    assert table["row", "new.prediction", "new.change"].rows() == [
        (0, 1.4, "fixed"),
        (2, 5.0, "broken"),
        (3, 10.0, "same"),
    ]


def test_scores_with_no_threshold_have_no_label(tmp_path):
    table = written(tmp_path, TWO.format("score"), {"y": [0, 1], "p": [3, 4], "q": [5, 6]})
    assert table.columns == ["row", "y", "old.score", "new.score"]


def test_each_class_has_a_column(tmp_path):
    columns = {
        "y": ["a", "b", "c"],
        "p": [0.7, 0.1, 0.2],
        "q": [0.2, 0.8, 0.2],
        "r": [0.1, 0.1, 0.6],
    }
    table = written(tmp_path, '[models.m]\nprobability = { c = "r", b = "q", a = "p" }', columns)
    assert table.columns[2:] == ["m.label", *(f"m.probability.{label}" for label in "abc")]
    assert table.row(2) == (2, "c", "c", 0.2, 0.2, 0.6)


def test_names_that_collide_or_look_like_patterns_are_kept_apart(tmp_path):
    columns = {"row": [True, False], "*": ["g", "h"], "p": [0.9, 0.1]}
    data = 'target = "row"\ngroup = "*"'
    table = written(tmp_path, '[models."^m$"]\nprobability = "p"', columns, data=data)
    assert table.columns == ["row_", "*", "row", "^m$.label", "^m$.probability"]


def test_many_batches_keep_their_order(tmp_path, monkeypatch):
    monkeypatch.setattr("heldout.tasks.data.table.BATCH_ROWS", 301)
    monkeypatch.setattr("heldout.tasks.store.predictions._GROUP_CELLS", 700)
    scores = np.random.default_rng(0).random((2, 1000))
    columns = {"y": np.arange(1000) % 2, "p": scores[0], "q": scores[1]}
    table = written(tmp_path, TWO.format("probability"), columns)
    assert table["row"].to_list() == list(range(1000))
    assert np.array_equal(table["new.probability"], scores[1])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_reported_as_one():
    with pytest.raises(OSError, match="No space left"):
        write_batches(iter([pl.DataFrame({"a": np.arange(10**5)})]), Path("/dev/full"))


@pytest.mark.parametrize("name", ["^y.*$", "*"])
@pytest.mark.parametrize("labels", [[0, 1, 2], ["a", "b", "c"], [0.5, 1.5, 2.5]])
def test_a_target_may_be_named_like_a_pattern(tmp_path, name, labels):
    columns = {name: labels * 2, "p": labels * 2, "q": labels[::-1] * 2}
    table = written(tmp_path, TWO.format("prediction"), columns, data=f'target = "{name}"')
    assert table.get_column(name).to_list() == labels * 2
