from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.tasks.models.encoding import MOST_CODES, Recipe, fit_encoder

FORMS = ["codes", "one-hot", "sparse"]


def encode(train, test, form, **options):
    train, test = pl.DataFrame(train), pl.DataFrame(test)
    matrix = fit_encoder(Recipe(tuple(train.columns), form, **options), train).transform(test)
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


@pytest.mark.parametrize("form", FORMS)
def test_categories_are_matched_by_value_and_a_new_one_is_like_none_of_them(form):
    train = {"colour": ["blue", "green", "red", None]}
    known = encode(train, train, form)
    found = encode(train, {"colour": ["green", "red", "mauve"]}, form)
    assert np.array_equal(found[:2], known[1:3])
    assert not any(np.array_equal(found[2], row, equal_nan=True) for row in known)


def test_columns_are_matched_by_name_and_left_unscaled():
    found = encode({"a": [1, 2], "b": [3.5, 4.5]}, {"b": [70.0], "a": [9]}, "one-hot")
    assert found.tolist() == [[9, 70]]


def test_missing_numbers_take_the_training_median_and_a_flag():
    train = {"x": [1.0, 2.0, 9.0, None]}
    found = encode(train, {"x": [None, 100.0, 100.0]}, "one-hot", impute=True)
    assert found.tolist() == [[2, 1], [100, 0], [100, 0]]


def test_scaling_is_learnt_from_the_training_rows_alone():
    found = encode({"x": [0.0, 2.0]}, {"x": [5.0, 7.0]}, "sparse", impute=True, scale=True)
    assert found.tolist() == [[4], [6]]


def test_infinities_keep_their_order():
    column = {"x": [-np.inf, 1.0, 3.0, np.inf]}
    found = encode(column, column, "codes")[:, 0]
    assert np.isfinite(found).all()
    assert (np.diff(found) > 0).all()


def test_a_date_gives_its_day_month_and_weekday():
    column = {"day": [date(1970, 2, 1)]}
    assert encode(column, column, "codes").tolist() == [[31, 2, 7]]


def test_a_moment_is_read_in_the_time_zone_of_training():
    moment = pl.Series([datetime(2024, 1, 1, 23, tzinfo=UTC)])
    train = {"at": moment.dt.convert_time_zone("Asia/Tokyo")}
    assert encode(train, {"at": moment}, "codes")[0, 1:].tolist() == [1, 2, 8]


def test_rare_values_share_one_code():
    column = {"user": [str(number) for number in range(1000)] * 2}
    assert len(np.unique(encode(column, column, "codes"))) == MOST_CODES + 1


rows = st.lists(
    st.tuples(st.none() | st.floats(), st.none() | st.sampled_from("abcdefghijkl")), min_size=1
)


@given(rows, rows)
def test_sparse_and_dense_forms_agree_and_are_finite(train, test):
    schema = {"x": pl.Float64, "text": pl.String}
    train, test = (pl.DataFrame(it, schema, orient="row") for it in (train, test))
    dense = encode(train, test, "one-hot", impute=True, scale=True)
    assert np.isfinite(dense).all()
    assert np.array_equal(dense, encode(train, test, "sparse", impute=True, scale=True))


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=20))
def test_the_median_is_that_of_numpy(values):
    found = encode({"x": values}, {"x": [None, 0.0]}, "one-hot", impute=True)
    assert found[0, 0] == np.median(values)
