import os
import pickle
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.configs.errors import InputError
from heldout.tasks.data import table as tables
from heldout.tasks.data.storage import FileChangedError
from heldout.tasks.data.table import open_table
from support.tables import write


def everything(location, **options):
    table = open_table(str(location), **options)
    frame = table.read(list(table.schema))
    assert frame.schema == table.schema
    return frame.to_dict(as_series=False)


def test_columns_are_cleaned(tmp_path):
    stored = {
        "nan": pa.array([float("nan"), float("inf")]),
        "decimal": pa.array([Decimal("1.10"), Decimal("2.25")]),
        "wide": pa.array([Decimal("1.5"), None], pa.decimal256(50, 1)),
        "id": pa.array([Decimal(2**60), Decimal(2**60 + 1)], pa.decimal128(38, 0)),
        "binary": pa.array(["é".encode(), b"\xff\x00"]),
        "category": pa.array(["red", None]).dictionary_encode(),
        "nothing": pa.nulls(2),
        "offset": pa.array([0, None], pa.timestamp("ms", "+05:30")),
        "no category": pa.array([None, None], pa.string()).dictionary_encode(),
        "uuid": pa.array([b"\xff" * 16, None], pa.uuid()),
    }
    pq.write_table(pa.table(stored), tmp_path / "t.parquet")
    assert everything(tmp_path) == {
        "nan": [None, float("inf")],
        "decimal": [1.1, 2.25],
        "wide": [1.5, None],
        "id": [2**60, 2**60 + 1],
        "binary": ["é", "ff00"],
        "category": ["red", None],
        "nothing": [None, None],
        "offset": [datetime(1970, 1, 1, tzinfo=UTC), None],
        "no category": [None, None],
        "uuid": ["f" * 32, None],
    }


def test_names_that_look_like_patterns_are_names(tmp_path):
    columns = {"*": [1.0, None], "^a.*$": ["x", "y"], "a": [1, 2], "a.b": [3, 4], "": [5, 6]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert everything(tmp_path) == columns
    second = open_table(str(tmp_path)).where(np.array([False, True]))
    assert second.take(["^a.*$", "*", ""], np.array([0])).rows() == [("y", None, 6)]


def test_int96_times_past_2262(tmp_path):
    times = pa.table({"t": pa.array([datetime(3000, 1, 1)], pa.timestamp("us"))})
    pq.write_table(times, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert everything(tmp_path) == {"t": [datetime(3000, 1, 1)]}


def test_repetitive_text_over_row_groups_with_different_dictionaries(tmp_path):
    words = ["b", None, "a"] * 4000 + ["c"] * 9000
    write(tmp_path / "1.parquet", {"w": words}, row_group_size=7000)
    write(tmp_path / "2.parquet", {"w": ["d"]})
    assert everything(tmp_path) == {"w": [*words, "d"]}


def test_every_reference_form_has_the_values_that_polars_reads(reference_data):
    files = sorted((reference_data / "parquet-forms").glob("*.parquet"))
    assert len(files) == 18
    for file in files:
        table, expected = open_table(str(file)), pl.read_parquet(file)
        assert list(table.left_out) == [c.name for c in expected if c.dtype.is_nested()]
        assert len(table.schema) + len(table.left_out) == expected.width
        for column in table.read(list(table.schema)):
            if file.stem == "int96_from_spark":
                assert column.dt.epoch("us").to_list() == [
                    *(1704141296123456, 1704070800000000, 253402225200000000),
                    *(1735599600000000, None, 9089380393200000000),
                ]
            else:
                values = expected[column.name].cast(column.dtype).to_list()
                assert column.to_list() == [value if value == value else None for value in values]


def test_a_spark_folder(tmp_path):
    write(tmp_path / "part-10.parquet", {"b": ["x"], "a": pl.Series([10], dtype=pl.Int32)})
    write(tmp_path / "part-2.parquet", {"a": [2**40], "b": [None]})
    write(tmp_path / "part-3.parquet", {"a": []})
    write(tmp_path / "_temporary/0/part-2.parquet", {"a": [0], "b": ["copy"]})
    for name in ("_SUCCESS", ".part-2.parquet.crc", "part-2.parquet.crc", "README.md"):
        (tmp_path / name).write_text("no data")
    for location in ("", "*", "**/*.parquet", "part-[0-9]*"):
        assert everything(tmp_path / location) == {"a": [2**40, 10], "b": [None, "x"]}


@pytest.mark.parametrize(
    ("folders", "values"),
    [
        (["007", "7"], ["007", "7"]),
        (["2", "10", "__HIVE_DEFAULT_PARTITION__"], [2, 10, None]),
        (["2024-01-31"], [date(2024, 1, 31)]),
        (["false", "true"], [False, True]),
        (["0.5"], [0.5]),
        (["a%2Fb%3D"], ["a/b="]),
    ],
)
def test_partition_values(tmp_path, folders, values):
    for folder in folders:
        write(tmp_path / f"z={folder}/0.parquet", {"x": [1, 2]})
    twice = [value for value in values for _ in range(2)]
    assert everything(tmp_path)["z"] == everything(tmp_path / "z=*/*")["z"] == twice
    assert open_table(str(tmp_path)).read(["z"]).to_series().to_list() == twice


def test_a_path_that_exists_is_literal(tmp_path, monkeypatch):
    write(tmp_path / "run [1]/a[0].parquet", {"x": [1]})
    write(tmp_path / "run [1]/a0.parquet", {"x": [2]})
    write(tmp_path / "{date}.parquet", {"x": [3]})
    monkeypatch.setenv("HOME", str(tmp_path))
    assert everything("~/run [1]/a[0].parquet") == {"x": [1]}
    assert everything("a?.parquet", beside=tmp_path / "run [1]") == {"x": [2]}
    assert everything(tmp_path / "run [1]" / "a?.parquet") == {"x": [2]}
    day = datetime(2024, 1, 1)
    assert everything("../{date}.parquet", beside=tmp_path / "run [1]", day=day) == {"x": [3]}


def test_an_index_that_only_some_pandas_parts_store(tmp_path):
    pd.DataFrame({"x": [1, 2]}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"x": [3, 4, 5]}, index=[9, 4, 7]).to_parquet(tmp_path / "1.parquet")
    assert everything(tmp_path) == {"x": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"x": [1]}, r"b\.parquet lacks the column 't', which .*a\.parquet has"),
        (
            {"x": [1], "t": [datetime(2024, 1, 1, tzinfo=UTC)]},
            r"'t' holds times with a time zone in .*b\.parquet, but times without",
        ),
    ],
)
def test_parts_that_disagree_are_named(tmp_path, other, message):
    write(tmp_path / "a.parquet", {"x": [1], "t": [datetime(2024, 1, 1)]})
    write(tmp_path / "b.parquet", other)
    with pytest.raises(InputError, match=message):
        open_table(str(tmp_path))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cut.parquet", r"cut\.parquet is truncated"),
        ("garbled.parquet", r"garbled\.parquet is damaged"),
        ("zero.parquet", r"zero\.parquet is empty"),
        ("none.parquet", r"none\.parquet has no rows"),
        ("empty", "empty holds no Parquet files"),
        ("*.pq", r"\*\.pq matches no Parquet files"),
        ("t.csv", r"(?s)t\.csv is CSV.*read_csv.*write_parquet"),
        ("god.parquet", r"god\.parquet does not exist.*Did you mean 'good\.parquet'"),
        ("delta", "Delta, Hudi or Iceberg"),
    ],
)
def test_unreadable_tables_are_named_with_the_cause(tmp_path, name, message):
    write(tmp_path / "good.parquet", {"x": range(1000)})
    good = (tmp_path / "good.parquet").read_bytes()
    (tmp_path / "cut.parquet").write_bytes(good[:-50])
    (tmp_path / "garbled.parquet").write_bytes(good[:4] + b"\xff" * 100 + good[104:])
    (tmp_path / "zero.parquet").touch()
    write(tmp_path / "none.parquet", {"x": []})
    (tmp_path / "empty").mkdir()
    (tmp_path / "t.csv").write_text("x\n1\n")
    (tmp_path / "delta/_delta_log").mkdir(parents=True)
    with pytest.raises(InputError, match=message):
        everything(tmp_path / name)


@given(
    sizes=st.lists(st.integers(1, 12), min_size=1, max_size=5),
    seed=st.integers(0, 100),
    kept_bytes=st.sampled_from([0, 1 << 20]),
    ahead=st.sampled_from([[], ["row"], ["row", "k"]]),
)
def test_every_way_of_reading_gives_the_same_rows(tmp_path_factory, sizes, seed, kept_bytes, ahead):
    folder, random = tmp_path_factory.mktemp("parts"), np.random.default_rng(seed)
    rows = np.arange(sum(sizes))
    for number, part in enumerate(np.split(rows, np.cumsum(sizes)[:-1])):
        write(folder / f"k={number}/0.parquet", {"row": part}, row_group_size=4)
    table = open_table(str(folder))
    table.read_ahead(ahead)
    for _ in range(2):
        mask = random.random(len(rows)) < 0.7
        mask[random.integers(len(rows))] = True
        table, rows = table.where(mask), rows[mask]
    keys = np.repeat(range(len(sizes)), sizes)[rows]
    expected = pl.DataFrame({"k": keys, "row": rows})
    positions = random.integers(len(rows), size=6)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "BATCH_ROWS", 5)
        patch.setattr(tables, "KEPT_BYTES", kept_bytes)
        batches = list(table.batches(["k", "row"]))
        pieces = pickle.loads(pickle.dumps(table.pieces(3)))
        assert table.rows == len(rows)
        assert all(0 < len(batch) <= 5 for batch in batches)
        assert pl.concat(batches).equals(expected)
        assert pl.concat(table.stream(["k", "row"])).equals(expected)
        assert table.read(["k"]).equals(expected.select("k"))
        assert table.take(["k", "row"], positions).equals(expected[positions])
        assert len(pieces) <= 3
        assert pl.concat(piece.read(["k", "row"]) for piece in pieces).equals(expected)


def test_columns_are_read_once_and_not_pickled(tmp_path):
    table = open_table(write(tmp_path / "t.parquet", {"x": np.arange(50_000)}))
    first = table.read(["x"])
    (tmp_path / "t.parquet").unlink()
    assert table.read(["x"]).equals(first)
    assert len(pickle.dumps(table)) < 5_000


def test_the_fingerprint_follows_content_and_not_the_path(tmp_path):
    path = write(tmp_path / "a/k=1/t.parquet", {"x": [1, 2]})
    table = open_table(str(tmp_path / "a"))
    before, status = table.fingerprint, os.stat(path)  # noqa: PTH116
    assert open_table(str(shutil.copytree(tmp_path / "a", tmp_path / "b"))).fingerprint == before
    assert table.where(np.array([True, False])).fingerprint != before
    (tmp_path / "b/k=1").rename(tmp_path / "b/k=2")
    assert open_table(str(tmp_path / "b")).fingerprint != before
    write(tmp_path / "a/k=1/t.parquet", {"x": [2, 1]})
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert open_table(str(tmp_path / "a")).fingerprint != before


@pytest.mark.parametrize("replacement", [{"x": [2, 1]}, {"other": [1]}, None])
def test_a_file_that_changes_during_a_run_is_not_read(tmp_path, replacement):
    path = write(tmp_path / "t.parquet", {"x": [1, 2]})
    os.utime(path, (0, 0))
    table = open_table(path)
    (tmp_path / "t.parquet").unlink()
    if replacement:
        write(tmp_path / "t.parquet", replacement)
    with pytest.raises(FileChangedError, match=r"t\.parquet changed while"):
        table.read(["x"])
