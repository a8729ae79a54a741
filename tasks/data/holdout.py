"""Which rows of one table are held out."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from heldout.configs.dataset import Data
from heldout.configs.errors import InputError
from heldout.metrics.sample import Array
from heldout.tasks.data.hashing import hash_rows, hash_values, mix
from heldout.tasks.data.table import Table
from heldout.tasks.data.types import moments

TEST_FRACTION = 0.3
_MICROSECOND = timedelta(microseconds=1)


def hold_out_by_hash(table: Table, data: Data, features: Sequence[str]) -> Array:
    """By the hash of a row's group, or if it has none its id, or else its features."""
    limit = np.uint64((data.test_fraction or TEST_FRACTION) * 2.0**64)
    held, undecided = np.zeros(table.rows, bool), np.ones(table.rows, bool)
    for key in filter(None, (data.group, data.id)):
        if undecided.any():
            drawn, missing = [], []
            for batch in table.where(undecided).stream([key]):
                column = batch.to_series().alias("")
                drawn.append(hash_values(column) < limit)
                missing.append(column.is_null().to_numpy())
            held[undecided] = np.concatenate(drawn)
            undecided[undecided.copy()] = np.concatenate(missing)
    if undecided.any():
        held[undecided] = _hash_features(table.where(undecided), features) < limit
    return held


def hold_out_latest(table: Table, time: str, period: timedelta, labelled: Array) -> Array:
    """The rows later than `period` before the latest labelled row.

    Answers often arrive late. Counting from the last row that has one keeps the test set full.
    """
    times = pl.concat(map(moments, table.stream([time])))
    counted = times.filter(labelled)
    if missing := counted.null_count():
        raise InputError(
            f"data.time: {missing:,} rows of {table.location} have no {time!r}, "
            "so they belong to neither split. Fill them in or remove them."
        )
    start = int(counted.to_numpy().max()) - period // _MICROSECOND
    return (times > start).fill_null(False).to_numpy()


def _hash_features(table: Table, features: Sequence[str]) -> Array:
    """Equal rows are told apart by their number among their equals, so they can split too."""
    hashes = np.zeros(table.rows, np.uint64)
    start = 0
    for batch in table.stream(features) if features else ():
        hashes[start : start + len(batch)] = hash_rows(batch)
        start += len(batch)
    ordered = np.sort(hashes)
    if (ordered[1:] == ordered[:-1]).any():
        occurrence = pl.int_range(pl.len(), dtype=pl.UInt64).over("hash")
        hashes += pl.DataFrame({"hash": hashes}).select(occurrence).to_series().to_numpy()
    return mix(hashes)
