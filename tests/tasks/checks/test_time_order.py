import polars as pl
import pytest

from support.checking import before_training, binary_rows


def days(first, last):
    day = first + pl.int_range(1000) % (last - first + 1)
    return binary_rows(1000, first).with_columns(day=pl.date(2024, 1, day))


@pytest.mark.parametrize(
    ("test", "status", "share"),
    [
        ((21, 30), "passed", 0),
        ((20, 29), "passed", 0),
        ((15, 24), "warning", 0.5),
        ((1, 5), "warning", 1),
    ],
)
def test_the_test_rows_should_come_later(tmp_path, test, status, share):
    check = before_training(tmp_path, days(*test), days(11, 20), time="day")("time-order")
    assert (check.status, check.evidence) == (status, {"earlier_share": share})


@pytest.mark.parametrize(("split", "status"), [({}, "warning"), ({"test_last": "5d"}, "passed")])
def test_one_table(tmp_path, split, status):
    days(1, 20).write_parquet(tmp_path / "all.parquet")
    found = before_training(tmp_path, None, path="all.parquet", time="day", **split)
    assert found("time-order").status == status


def test_it_needs_a_time(tmp_path):
    found = before_training(tmp_path, days(1, 5), days(11, 20))
    assert found("time-order").status == "not_applicable"


def test_a_placeholder_is_not_the_end_of_training(tmp_path):
    train = pl.concat([days(11, 20), days(1, 1)[:1].with_columns(day=pl.date(9999, 12, 31))])
    found = before_training(tmp_path, days(21, 30), train, time="day")
    assert found("time-order").status == "passed"
