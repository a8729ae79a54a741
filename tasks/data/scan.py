"""Reading many parts as one stream of cleaned batches."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import polars as pl
import pyarrow as pa

from heldout.configs.errors import InputError
from heldout.tasks.data.layout import readable_type
from heldout.tasks.data.parts import Part, are_tiny
from heldout.tasks.data.types import clean, parse_partition


def scan(
    parts: Sequence[Part], types: Mapping[str, pl.DataType], keys: frozenset[str], most_rows: int
) -> Iterator[pl.DataFrame]:
    """Every row of these columns, in order. `keys` are the columns that folder names hold."""
    stored = [name for name in types if name not in keys]

    def read_whole(part: Part) -> pa.Table:
        (table,) = part.read(stored, most_rows)
        return table

    for run in _runs(parts, most_rows):
        if run[0].rows > most_rows:
            for table in run[0].read(stored, most_rows):
                yield _frame([(run[0], table)], types, keys)
            continue
        # Small parts are converted together: that costs the same for few rows as for many.
        tables = zip(run, run[0].storage.each(read_whole, run, small=are_tiny(run)), strict=True)
        alike = groupby(tables, key=lambda read: read[1].schema)
        yield pl.concat([_frame(list(reads), types, keys) for _, reads in alike])


def _runs(parts: Sequence[Part], most_rows: int) -> Iterator[list[Part]]:
    """Neighbouring parts that fit one batch together, and larger parts alone."""
    run: list[Part] = []
    rows = 0
    for part in parts:
        if run and rows + part.rows > most_rows:
            yield run
            run, rows = [], 0
        run.append(part)
        rows += part.rows
    if run:
        yield run


def _frame(
    reads: Sequence[tuple[Part, pa.Table]], types: Mapping[str, pl.DataType], keys: frozenset[str]
) -> pl.DataFrame:
    table = pa.concat_tables([table for _, table in reads])
    columns = {}
    for name, dtype in types.items():
        if name in keys:
            texts = pl.Series([part.partition[name] for part, _ in reads], dtype=pl.String)
            owners = np.repeat(np.arange(len(reads)), [len(table) for _, table in reads])
            columns[name] = parse_partition(texts, dtype).gather(owners)
            continue
        try:
            columns[name] = clean(_series(table.column(name)), dtype)
        except pl.exceptions.InvalidOperationError:
            raise InputError(
                f"The column {name!r} of {reads[0][0].name} has a value too large for {dtype}. "
                "Store it as text if it is a label, or else as a float."
            ) from None
    return pl.DataFrame(columns)


def _series(column: pa.ChunkedArray) -> pl.Series:
    """Unnamed, because polars takes names such as `*` and `^a$` for patterns."""
    if pa.types.is_dictionary(column.type):
        # Many times quicker than by way of a polars category.
        chunks = (pl.Series(it.dictionary).gather(pl.Series(it.indices)) for it in column.chunks)
        return pl.concat(chunks)
    readable = readable_type(column.type)
    return pl.Series(column if column.type == readable else column.cast(readable))
