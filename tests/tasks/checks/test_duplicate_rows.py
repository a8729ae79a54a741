import numpy as np
import polars as pl
import pytest

from support.checking import binary_rows, checked, sigmoid, stored


def close_race():
    """`new` is ahead by about one standard error."""
    rows = binary_rows(500)
    return rows.with_columns(old=sigmoid(rows["x"].to_numpy() + 0.5 * rows["z"].to_numpy()))


def test_rows_of_one_id_count_as_one(tmp_path):
    rows = close_race().with_row_index("id")
    once = checked(tmp_path, rows, id="id")
    joined = checked(tmp_path, pl.concat([rows] * 8), id="id")
    assert once("duplicate-rows").status == "passed"
    assert joined("duplicate-rows").status == "warning"
    assert joined("duplicate-rows").evidence == {"distinct_rows": 500}
    assert joined.verdict.decision == once.verdict.decision == "inconclusive"


def test_missing_ids_are_not_one_id(tmp_path):
    rows = close_race().with_columns(id=pl.when(pl.col("x") > 0).then(pl.int_range(500)))
    assert checked(tmp_path, rows, id="id")("duplicate-rows").status == "passed"


@pytest.mark.parametrize("features", [["x", "z"], []])
def test_copies_that_change_the_verdict_block(tmp_path, features):
    rows = pl.concat([close_race().select("y", "old", "new", *features)] * 8)
    check = checked(tmp_path, rows)("duplicate-rows")
    assert (check.status, check.evidence["distinct_rows"]) == ("blocking", 500)
    assert "from promote new to inconclusive" in check.message


def test_copies_that_do_not_change_it_warn(tmp_path):
    rows = pl.concat([binary_rows(2000)] * 2)
    found = checked(tmp_path, rows)
    assert (found("duplicate-rows").status, found.verdict.decision) == ("warning", "promote")
    assert (
        checked(tmp_path, rows, models=stored(names=["old"]))("duplicate-rows").status == "warning"
    )


@pytest.mark.parametrize("features", [["x", "z"], []])
@pytest.mark.parametrize("certain", [False, True])
def test_rows_of_few_kinds_are_no_copies(tmp_path, features, certain):
    rows = binary_rows(5000).with_columns(pl.col("x", "z").round(), pl.col("old", "new").round(1))
    if certain:
        rows = rows.with_columns(y=(pl.col("new") > 0.5).cast(int))
    found = checked(tmp_path, rows.select("y", "old", "new", *features))
    assert found("duplicate-rows").status == "passed"


def test_one_products_orders_are_no_copies(tmp_path):
    orders = pl.concat([binary_rows(300)] * 5)
    outcomes = np.random.default_rng(1).random(len(orders)) < orders["new"].to_numpy()
    assert checked(tmp_path, orders.with_columns(y=outcomes))("duplicate-rows").status == "passed"


def test_a_group_already_allows_for_them(tmp_path):
    rows = pl.concat([close_race().with_row_index("case")] * 8)
    assert checked(tmp_path, rows, group="case")("duplicate-rows").status == "not_applicable"


def test_a_row_number_does_not_hide_copies(tmp_path):
    rows = pl.concat([close_race()] * 8).with_row_index("number")
    assert checked(tmp_path, rows)("duplicate-rows").status == "blocking"


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_right_answers_alone_are_no_copies(tmp_path, task):
    random = np.random.default_rng(0)
    truth, *guesses = random.integers(50, size=(3, 8000))
    old, new = (np.where(random.random(8000) < 0.97, truth, guess) for guess in guesses)
    rows = {"y": truth, "old": old, "new": new}
    found = checked(tmp_path, rows, models=stored("prediction"), task=task)
    assert found("duplicate-rows").status == "passed"
