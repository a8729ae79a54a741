"""A column as small integer codes, read a batch at a time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.metrics.sample import Array
from heldout.tasks.data.table import Table

_LOOKUP_SPAN = 1 << 20


@dataclass(frozen=True)
class Coded:
    values: pl.Series
    """The distinct values. The public functions give them sorted."""
    codes: Array
    """Each row's position in `values`, or `len(values)` where it has no value."""


def code_column(table: Table, column: str, most: int | None = None) -> Coded | None:
    """The column as codes, or None as soon as it shows more than `most` distinct values."""
    batches = []
    seen = pl.Series(dtype=table.schema[column])
    for batch in table.stream([column]):
        series = batch.to_series().alias("")
        # The head settles most refusals, before a whole batch is hashed.
        if most is not None and series.head(10 * most).drop_nulls().n_unique() > most:
            return None
        batches.append(_code_text(series) if series.dtype == pl.String else code_series(series))
        if most is not None:
            seen = pl.concat([seen, batches[-1].values]).unique()
            if len(seen) > most:
                return None
    merged = code_series(pl.concat([batch.values for batch in batches]))
    missing = len(merged.values)
    codes = np.empty(table.rows, np.min_scalar_type(missing))
    row = value = 0
    for coded in batches:
        lookup = np.append(merged.codes[value : value + len(coded.values)], missing)
        codes[row : row + len(coded.codes)] = lookup.astype(codes.dtype).take(coded.codes)
        row, value = row + len(coded.codes), value + len(coded.values)
    return Coded(merged.values, codes)


def code_series(series: pl.Series) -> Coded:
    """The codes of values that are already in memory."""
    series = series.alias("")
    if series.dtype == pl.String:
        found = _code_text(series)
        order = found.values.arg_sort().to_numpy()
        places = np.full(len(order) + 1, len(order), found.codes.dtype)
        places[order] = np.arange(len(order))
        return Coded(found.values.gather(order), places.take(found.codes))
    values = series.unique().drop_nulls().sort()
    count = len(values)
    narrow = np.min_scalar_type(count)
    if not count:
        return Coded(values, np.zeros(len(series), narrow))
    if count <= 2:
        codes = (series != values.head(1)).cast(pl.UInt8)
    elif (known := values.to_physical()).dtype.is_signed_integer() and (
        span := known[-1] - known[0] + 1
    ) <= _LOOKUP_SPAN:
        lookup = np.full(span + 1, count, narrow)
        lookup[known.cast(pl.Int64).to_numpy() - known[0]] = np.arange(count)
        offsets = (series.to_physical().cast(pl.Int64) - known[0]).fill_null(span)
        return Coded(values, lookup.take(offsets.to_numpy()))
    else:
        codes = series.replace_strict(values, pl.int_range(count, eager=True), default=None)
    return Coded(values, codes.fill_null(count).to_numpy().astype(narrow, copy=False))


def _code_text(series: pl.Series) -> Coded:
    """With the values as they first appear: sorting them for every batch would double the time."""
    encoded = series.to_arrow().dictionary_encode()
    count = len(encoded.dictionary)
    codes = pl.Series(encoded.indices).fill_null(count).to_numpy()
    return Coded(pl.Series(encoded.dictionary), codes.astype(np.min_scalar_type(count)))
