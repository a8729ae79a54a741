"""The types of columns as heldout sees them, and how Parquet's types become these."""

import re
from collections.abc import Iterable
from datetime import date

import polars as pl

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def clean_type(stored: pl.DataType) -> pl.DataType:
    """The type in which a column stored as `stored` is read."""
    if isinstance(stored, pl.Decimal):
        # Warehouses export ids as decimals of scale 0, and a float would merge large ones.
        return pl.Float64() if stored.scale else pl.Int64()
    if stored == pl.Float16:
        return pl.Float32()
    if stored in (pl.Binary, pl.Categorical, pl.Enum):
        return pl.String()
    return stored


def kind_of(dtype: pl.DataType) -> str:
    """What a column holds, in words. Types of one kind can stand for each other."""
    if dtype.is_numeric():
        return "numbers"
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return "times with a time zone"
    kinds = {
        pl.Boolean: "booleans",
        pl.Date: "times without a time zone",
        pl.Datetime: "times without a time zone",
        pl.Duration: "durations",
        pl.String: "text",
        pl.Time: "times of day",
    }
    return next((kind for base, kind in kinds.items() if dtype == base), f"{dtype} values")


def common_type(one: pl.DataType, other: pl.DataType) -> pl.DataType | None:
    """A type that holds the values of both, or None if they are of different kinds."""
    if one == other or other == pl.Null:
        return one
    if one == pl.Null:
        return other
    if kind_of(one) != kind_of(other):
        return None
    if one in (pl.Date, pl.Datetime):
        return pl.Datetime("us", getattr(one, "time_zone", None))
    if one.is_integer() and other.is_integer() and pl.UInt64 in (one, other):
        return (
            pl.UInt64() if one.is_unsigned_integer() == other.is_unsigned_integer() else pl.Int64()
        )
    empty = [pl.DataFrame(schema={"": dtype}) for dtype in (one, other)]
    return pl.concat(empty, how="vertical_relaxed").dtypes[0]


def partition_type(texts: Iterable[str | None]) -> pl.DataType:
    """The type of a Hive key. It is text unless every value would be written back unchanged."""
    values = {text for text in texts if text is not None}
    if not values:
        return pl.Null()
    if all(map(_WHOLE.fullmatch, values)):
        return pl.Int64()
    if values <= {"true", "false"}:
        return pl.Boolean()
    try:
        if all(_DAY.fullmatch(text) and date.fromisoformat(text) for text in values):
            return pl.Date()
        if all("." in text and repr(float(text)) == text for text in values):
            return pl.Float64()
    except ValueError:
        pass
    return pl.String()


def parse_partition(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The values of a Hive key, as `dtype`."""
    if dtype == pl.Boolean:
        return texts == "true"
    return (texts.str.to_date("%Y-%m-%d") if dtype.is_temporal() else texts).cast(dtype)


def clean(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """`column` as `dtype`, with NaN as null. Its name must not look like a pattern."""
    if column.dtype == pl.Binary:
        column = _as_text(column)
    if column.dtype != dtype:
        column = column.cast(dtype)
    # A sum is NaN if any value is, and is the quickest way to learn that none is.
    if dtype.is_float() and (total := column.sum()) != total:
        column = column.fill_nan(None)
    return column


def moments(times: pl.DataFrame) -> pl.Series:
    """A table's one column of dates or times, in microseconds since 1970."""
    return times.to_series().alias("").dt.epoch("us")


def _as_text(column: pl.Series) -> pl.Series:
    """Bytes as UTF-8, or in hexadecimal where they are not text, as in a binary id."""
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:
        # Value by value, so that a value reads the same whichever batch it falls in.
        return column.map_elements(_decode, pl.String)


def _decode(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()
