"""A hash of values that is written out here, so that no upgrade can move a row between splits.

Equal values hash alike whatever their width or unit: 7 as Int32 or Float64, a day as a date or
as midnight. The mixing function is the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
"""

import numpy as np
import polars as pl

from heldout.metrics.sample import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def mix(words: Array) -> Array:
    """Scramble 64-bit words, one to one."""
    words = words + _GOLDEN
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words


def hash_values(column: pl.Series) -> Array:
    """A 64-bit hash of each value. That of a missing value has no meaning."""
    column = column.alias("")
    if column.dtype == pl.String:
        return _hash_text(column.fill_null(""))
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("us")
    elif column.dtype == pl.Duration:
        column = column.dt.total_microseconds()
    if column.dtype.is_float():
        floats = column.cast(pl.Float64).fill_null(0).to_numpy()
        whole = (floats == np.floor(floats)) & (np.abs(floats) < 2.0**63)
        words = np.where(whole, np.where(whole, floats, 0).astype(np.int64), floats.view(np.int64))
    else:
        words = column.to_physical().cast(pl.Int64, wrap_numerical=True).fill_null(0).to_numpy()
    return mix(words.view(np.uint64))


def hash_rows(frame: pl.DataFrame) -> Array:
    """A hash of each row that neither the order of columns nor a new, empty column changes."""
    rows = np.zeros(len(frame), np.uint64)
    salts = _hash_text(pl.Series(frame.columns, dtype=pl.String))
    for column, salt in zip(frame.get_columns(), salts, strict=True):
        cells = mix(hash_values(column) ^ salt)
        if column.has_nulls():
            cells[column.alias("").is_null().to_numpy()] = 0
        rows += cells
    return rows


def _hash_text(column: pl.Series) -> Array:
    """The sum over a text's 8-byte words, each mixed with its place, and then with the length."""
    lengths = column.str.len_bytes().cast(pl.Int64).to_numpy()
    text = column.str.join().cast(pl.Binary).item() + bytes(8)
    word_at = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    counts = lengths // 8 + 1
    firsts = np.cumsum(counts) - counts
    places = np.arange(counts.sum()) - np.repeat(firsts, counts)
    words = word_at[np.repeat(np.cumsum(lengths) - lengths, counts) + 8 * places]
    words[firsts + counts - 1] &= _LOW_BYTES[lengths % 8]
    mixed = mix(words + places.view(np.uint64) * _GOLDEN)
    return mix(np.add.reduceat(mixed, firsts) + lengths.view(np.uint64))
