from datetime import date

import joblib
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from support.checking import LINEAR, binary_rows, checked, stored

TRAIN = binary_rows(1000, seed=1)


def test_shared_ids_block_and_are_not_shown(tmp_path):
    test = binary_rows(1000).with_columns(id=pl.format("secret{}", pl.int_range(997, 1997)))
    train = TRAIN.with_columns(id=pl.format("secret{}", pl.int_range(1000)))
    found = checked(tmp_path, test, train, id="id")
    assert found("overlap").evidence["rows_with_shared_id"] == 3
    assert "secret" not in found("overlap").model_dump_json()
    assert found.verdict.decision == "inconclusive"


def test_ids_match_by_value_and_missing_ones_match_nothing(tmp_path):
    def shared(ids, dtype):
        test = binary_rows(2).with_columns(id=pl.Series(ids, dtype=dtype))
        train = binary_rows(2, 1).with_columns(id=pl.Series([None, 7]), y=pl.Series([0, 1]))
        return checked(tmp_path, test, train, id="id")("overlap").evidence["rows_with_shared_id"]

    assert shared([None, 8], pl.Int32) == 0
    assert shared([None, 7], pl.Int32) == shared([8.0, 7.0], pl.Float64) == 1


@pytest.mark.parametrize(
    ("offset", "day", "time", "status"),
    [
        (50, 1, {}, "passed"),
        (0, 20, {}, "blocking"),
        (0, 20, {"time": "day"}, "warning"),
        (0, 5, {"time": "day"}, "blocking"),
    ],
)
def test_shared_groups_block_unless_the_test_rows_come_later(tmp_path, offset, day, time, status):
    row = pl.int_range(1000)
    train = TRAIN.with_columns(g=row % 50, day=pl.date(2024, 1, row % 10 + 1))
    test = binary_rows(1000).with_columns(g=row % 50 + offset, day=date(2024, 1, day))
    assert checked(tmp_path, test, train, group="g", **time)("overlap").status == status


def test_repeats_that_change_the_verdict_block(tmp_path):
    memorised = TRAIN.head(400).with_columns(new=0.01 + 0.98 * pl.col("y"))
    test = pl.concat([binary_rows(600).with_columns(new="old"), memorised])
    check = checked(tmp_path, test, TRAIN)("overlap")
    assert (check.status, check.evidence["repeated_rows"]) == ("blocking", 400)
    assert "from promote new to keep" in check.message


def test_repeats_that_do_not_change_it_warn(tmp_path):
    found = checked(tmp_path, pl.concat([binary_rows(1000), TRAIN.head(50)]), TRAIN)
    assert (found("overlap").status, found.verdict.decision) == ("warning", "promote")


def test_a_table_that_was_duplicated_and_then_split(tmp_path):
    rows = pl.concat([TRAIN] * 3).sample(fraction=1, shuffle=True, seed=0)
    assert checked(tmp_path, rows.head(900), rows.tail(2100))("overlap").status != "passed"


def test_testing_on_training_rows_blocks(tmp_path):
    assert checked(tmp_path, TRAIN.head(500), TRAIN)("overlap").status == "blocking"


@pytest.mark.parametrize("steps", [1, 4, 20])
def test_repeats_among_few_distinct_rows_are_natural(tmp_path, steps):
    coarse = (pl.col("x", "z") * steps).round()
    test, train = (
        binary_rows(2000, seed).with_columns(coarse).with_columns(x2=-pl.col("x"), z2=-pl.col("z"))
        for seed in (0, 1)
    )
    check = checked(tmp_path, test, train)("overlap")
    assert check.status == "passed"
    assert check.evidence["repeated_rows"] > 100


def test_a_fitted_model_on_a_random_split(tmp_path):
    model = LogisticRegression().fit(TRAIN.select("x", "z").to_numpy(), np.array(TRAIN["y"]))
    joblib.dump(model, tmp_path / "model.joblib")
    TRAIN.write_parquet(tmp_path / "all.parquet")
    models = LINEAR + '[models.fitted]\nfile = "model.joblib"\n' + stored(names=["old"])
    found = checked(tmp_path, None, None, models, path="all.parquet", features=["x", "z"])
    statuses = [found("overlap", model).status for model in (None, "fitted", "old")]
    assert statuses == ["passed", "blocking", "warning"]


def overlap_after_copying(folder, rows):
    """Four copies of each row, with 3% of the labels flipped, split at random."""
    rows = pl.concat([rows] * 4).sample(fraction=1, shuffle=True, seed=0)
    flipped = np.random.default_rng(0).random(len(rows)) < 0.03
    rows = rows.with_columns(y=rows["y"].to_numpy() ^ flipped)
    return checked(folder, rows.head(1000), rows.tail(3000))("overlap")


def with_categories(rows, seed, chances, count):
    drawn = np.random.default_rng(seed).choice(len(chances), (count, len(rows)), p=chances)
    return rows.drop("x", "z").with_columns(**{f"c{at}": it for at, it in enumerate(drawn)})


@pytest.mark.parametrize(
    "rows",
    [
        TRAIN,
        TRAIN.with_columns(pl.col("z") > 0),
        TRAIN.with_columns(pl.col("x", "z").round(2)),
        with_categories(TRAIN, 0, [0.25] * 4, 15),
    ],
)
def test_copies_are_not_natural_for_having_noisy_labels(tmp_path, rows):
    assert overlap_after_copying(tmp_path, rows).status != "passed"


@pytest.mark.parametrize(("chances", "count"), [([0.5] * 2, 12), ([0.75] + [0.05] * 5, 10)])
def test_repeats_by_chance_among_many_categories_are_natural(tmp_path, chances, count):
    test, train = (with_categories(binary_rows(2000, s), s + 5, chances, count) for s in (0, 1))
    check = checked(tmp_path, test, train)("overlap")
    assert (check.status, check.evidence["repeated_rows"] > 100) == ("passed", True)


def test_one_common_row_among_continuous_ones_is_natural(tmp_path):
    blank = pl.col("x", "z") * (pl.int_range(1000) % 4 > 0)
    test, train = (rows.with_columns(blank) for rows in (binary_rows(1000), TRAIN))
    assert checked(tmp_path, test, train)("overlap").status == "passed"


@pytest.mark.parametrize("narrow", [0, 1])
def test_repeats_are_found_across_float_widths(tmp_path, narrow):
    splits = [pl.concat([binary_rows(500), TRAIN.head(50)]), TRAIN]
    splits[narrow] = splits[narrow].cast({"x": pl.Float32})
    assert checked(tmp_path, *splits)("overlap").evidence["repeated_rows"] == 50


def test_repeats_are_found_in_the_columns_that_a_model_takes(tmp_path):
    test, train = TRAIN.head(500).with_columns(load=1), TRAIN.with_columns(load=0)
    check = checked(tmp_path, test, train, LINEAR + 'features = ["x", "z"]')("overlap")
    assert (check.status, check.evidence["repeated_rows"]) == ("blocking", 500)


def test_a_model_of_a_few_coarse_columns_raises_nothing(tmp_path):
    coarse = {"a": pl.col("x").round(), "b": pl.col("z").round(1)}
    test, train = (rows.with_columns(**coarse) for rows in (binary_rows(1000), TRAIN))
    models = LINEAR + 'features = ["a", "b"]'
    assert checked(tmp_path, test, train, models)("overlap").status == "passed"


def split_at_random(folder, rows):
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    return checked(folder, rows.head(len(rows) // 4), rows.slice(len(rows) // 4))("overlap")


@pytest.mark.parametrize("copies", [15, 60])
def test_a_rare_class_that_was_oversampled_before_the_split(tmp_path, copies):
    rows = binary_rows(3000, shift=-4)
    rows = pl.concat([rows, *[rows.filter(y=1)] * copies])
    assert split_at_random(tmp_path, rows).status == "blocking"


def test_a_join_that_multiplied_every_row(tmp_path):
    assert split_at_random(tmp_path, pl.concat([TRAIN] * 30)).status == "blocking"


@pytest.mark.parametrize(("shift", "each"), [(0, 40), (-6, 40), (0, 4)])
def test_orders_for_the_same_products_with_their_own_outcomes_are_natural(tmp_path, shift, each):
    orders = pl.concat([binary_rows(8000 // each, shift=shift)] * each)
    outcomes = np.random.default_rng(1).random(len(orders)) < orders["new"].to_numpy()
    assert split_at_random(tmp_path, orders.with_columns(y=outcomes)).status == "passed"


def test_a_few_default_rows_of_one_class_are_natural(tmp_path):
    defaults = pl.concat([TRAIN.filter(y=0).head(3)] * 200)
    assert split_at_random(tmp_path, pl.concat([TRAIN, defaults])).status == "passed"


@pytest.mark.parametrize(
    "stamp",
    [
        lambda split: pl.datetime(2024, 1, 1 + split),
        lambda split: pl.lit(["train", "test"][split]),
        lambda split: pl.int_range(pl.len()).shuffle(seed=split),
    ],
)
def test_a_column_of_bookkeeping_does_not_hide_copies(tmp_path, stamp):
    train, test = (
        rows.with_columns(load=stamp(at)) for at, rows in enumerate([TRAIN, TRAIN[:500]])
    )
    check = checked(tmp_path, test, train)("overlap")
    assert (check.status, check.evidence["repeated_rows"]) == ("blocking", 500)
    assert "apart from 'load'" in check.message


@pytest.mark.parametrize("months", [1, 3, 30])
def test_the_same_customers_in_a_later_month_are_no_copies(tmp_path, months):
    def month(number):
        outcomes = np.random.default_rng(number).random(len(TRAIN)) < TRAIN["new"].to_numpy()
        return TRAIN.with_columns(month=number, y=outcomes)

    train = pl.concat(map(month, range(months)))
    assert checked(tmp_path, month(months), train)("overlap").status == "passed"


@pytest.mark.parametrize("sway", [0, 1])
def test_a_table_of_counts_is_natural(tmp_path, sway):
    def counted(seed):
        rows = with_categories(binary_rows(5000, seed), seed + 5, [1 / 6] * 6, 4)
        rows = rows.with_columns(y=4 * pl.col("new") - 2 + sway * (pl.col("c0") - pl.col("c1")) > 0)
        cells = rows.group_by("c0", "c1", "c2", "c3", "y", maintain_order=True)
        return cells.agg(pl.mean("old", "new"), count=pl.len())

    test, train = counted(0), counted(1)
    assert checked(tmp_path, test, train, weight="count")("overlap").status == "passed"
    assert checked(tmp_path, train, train, weight="count")("overlap").status == "blocking"
