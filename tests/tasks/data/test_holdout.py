from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.configs.errors import InputError
from heldout.tasks.data.hashing import hash_rows, hash_values
from support.tables import load

GOLDEN, WORD = 0x9E3779B97F4A7C15, 2**64


def splitmix(word):
    word = (word + GOLDEN) % WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB % WORD
    return word ^ word >> 31


def test_whole_numbers_hash_to_splitmix64_whatever_their_type():
    for dtype in (pl.Int8, pl.UInt64, pl.Float32, pl.Boolean):
        hashes = hash_values(pl.Series([0, 1]).cast(dtype))
        assert hashes.tolist() == [0xE220A8397B1DCDAF, splitmix(1)]
    assert hash_values(pl.Series([date(2024, 1, 1)])) == splitmix(1704067200 * 10**6)
    midnight = pl.Series([datetime(2024, 1, 1)], dtype=pl.Datetime("ns"))
    assert hash_values(midnight) == splitmix(1704067200 * 10**6)


@given(st.lists(st.text(max_size=30), min_size=1))
def test_text_hashes_as_defined(texts):
    def plain(data):
        words = (int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data) + 1, 8))
        return splitmix(sum(splitmix(it + n * GOLDEN) for n, it in enumerate(words)) + len(data))

    assert hash_values(pl.Series(texts)).tolist() == [plain(text.encode()) for text in texts]


def test_a_row_hash_ignores_column_order_and_empty_columns():
    frame = pl.DataFrame({"a": [1, 2, None], "b": [2, 1, 0]})
    hashes = hash_rows(frame)
    assert len(set(hashes)) == 3
    assert (hash_rows(frame.select("b", "a", new=pl.lit(None, pl.String))) == hashes).all()


def rows(count):
    row = np.arange(count)
    groups = [None if n % 11 == 0 else f"customer {n % 700}" for n in row]
    return pl.DataFrame({"row": row, "g": groups, "x": row % 3, "y": row % 2})


def held_out(folder, table, data):
    splits = load(folder, f'features = ["x"]\n{data}', path=table)
    assert splits.random_split
    assert splits.train.rows + splits.test.rows + splits.unlabelled == len(table)
    return set(splits.test.read(["row"])["row"])


@pytest.mark.parametrize("data", ["", 'id = "row"', 'group = "g"'])
def test_no_row_changes_sides_as_the_table_grows_or_answers_change(tmp_path, data):
    table = rows(4000)
    first, later = held_out(tmp_path, table.head(2000), data), held_out(tmp_path, table, data)
    assert first == later & set(range(2000))
    assert len(later) / 4000 == pytest.approx(0.3, abs=0.04)
    relabelled = table.with_columns(y=pl.when(pl.col("row") >= 50).then(1 - pl.col("y")))
    assert held_out(tmp_path, relabelled, data) == later - set(range(50))
    assert held_out(tmp_path, table, f"{data}\ntest_fraction = 0.1") < later


def test_a_group_stays_on_one_side(tmp_path):
    splits = load(tmp_path, 'group = "g"\nid = "row"', path=rows(3000))
    train, test = (set(table.read(["g"])["g"]) for table in (splits.train, splits.test))
    assert train & test == {None}


def test_the_latest_period_ends_at_the_last_labelled_row(tmp_path):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(10)]
    table = {"t": days, "y": [0, 1] * 4 + [None] * 2}
    splits = load(tmp_path, 'time = "t"\ntest_last = "3d"', path=table)
    assert splits.test.read(["t"])["t"].to_list() == days[5:8]
    assert (splits.train.rows, splits.unlabelled, splits.random_split) == (5, 2, False)
    with pytest.raises(InputError, match="leaves no train rows"):
        load(tmp_path, 'time = "t"\ntest_last = "2w"', path=table)
    with pytest.raises(InputError, match=r"1 rows of .* have no 't'"):
        load(tmp_path, 'time = "t"\ntest_last = "3d"', path=table | {"t": [None, *days[1:]]})
