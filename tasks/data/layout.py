"""The one schema that all the parts of a table share."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from heldout.configs.errors import InputError
from heldout.tasks.data.parts import Part
from heldout.tasks.data.types import clean_type, common_type, kind_of, partition_type

_ROW_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0")


@dataclass(frozen=True)
class Layout:
    schema: pl.Schema
    left_out: dict[str, str]


def shared_layout(parts: Sequence[tuple[Part, pa.Schema]]) -> Layout:
    """Match columns by name. Refuses parts that lack one, or hold another kind of value in it."""
    distinct: list[tuple[Part, pa.Schema]] = []
    for part, stored in parts:
        if not any(stored.equals(seen) for _, seen in reversed(distinct)):
            distinct.append((part, stored))
    left_out: dict[str, str] = {}
    types = [(part, _column_types(part, stored, left_out)) for part, stored in distinct]
    schema = pl.Schema()
    for column in dict.fromkeys(column for _, columns in types for column in columns):
        try:
            schema[column] = _shared_type(column, types)
        except InputError:
            # pandas stores an index only for the parts where it is not 0, 1, 2, …
            if column not in left_out:
                raise
    for key in dict.fromkeys(key for part, _ in parts for key in part.partition):
        if key not in schema:
            schema[key] = _key_type(key, [part for part, _ in parts])
    return Layout(schema, left_out)


def _column_types(
    part: Part, stored: pa.Schema, left_out: dict[str, str]
) -> dict[str, pl.DataType]:
    """The part's readable columns. Those that are no features are noted in `left_out`."""
    for name, count in Counter(stored.names).items():
        if count > 1:
            raise InputError(f"{part.name} has {count} columns named {name!r}. Rename them.")
    index = (stored.pandas_metadata or {}).get("index_columns", [])
    for span in index:
        if isinstance(span, dict) and span.get("name"):
            left_out[span["name"]] = "a pandas range index with no stored values: use reset_index()"
    flat = []
    for column in stored:
        plain = getattr(column.type, "storage_type", column.type)
        if pa.types.is_nested(plain):
            left_out[column.name] = "a nested column, which no model can use"
            continue
        if _ROW_INDEX.fullmatch(column.name) or column.name in index:
            left_out[column.name] = "the row index of a pandas table"
        flat.append((column.name, readable_type(plain)))
    empty = pl.DataFrame(pa.Table.from_batches([], pa.schema(flat)))
    return dict(zip((name for name, _ in flat), map(clean_type, empty.dtypes), strict=True))


def readable_type(stored: pa.DataType) -> pa.DataType:
    """The nearest Arrow type that polars can take."""
    plain = getattr(stored, "storage_type", stored)
    if pa.types.is_timestamp(plain) and (plain.tz or "").startswith(("+", "-")):
        # polars knows zones by name, and none is named +05:30. The instants stay the same.
        return pa.timestamp(plain.unit, "UTC")
    return pa.float64() if pa.types.is_decimal256(plain) else plain


def _shared_type(column: str, types: Sequence[tuple[Part, dict[str, pl.DataType]]]) -> pl.DataType:
    shared: pl.DataType = pl.Null()
    witness = next(part for part, columns in types if column in columns)
    for part, columns in types:
        if column not in columns:
            raise InputError(
                f"{part.name} lacks the column {column!r}, which {witness.name} has. "
                "Write every part with the same columns."
            )
        wider = common_type(shared, columns[column])
        if wider is None:
            raise InputError(
                f"The column {column!r} holds {kind_of(columns[column])} in {part.name}, but "
                f"{kind_of(shared)} in {witness.name}. Write every part with the same types."
            )
        if shared == pl.Null:
            witness = part
        shared = wider
    return shared


def _key_type(key: str, parts: Sequence[Part]) -> pl.DataType:
    for part in parts:
        if key not in part.partition:
            raise InputError(
                f"{part.name} is in no folder {key}=…, as other parts are, so it lacks the "
                f"column {key!r}. Move it into one, or out of the table."
            )
    return partition_type(part.partition[key] for part in parts)
