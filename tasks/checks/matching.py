"""Looking up the hashes of the test rows among those of the training rows, in bounded memory."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import polars as pl

from heldout.metrics.parallel import sort_in_place
from heldout.metrics.sample import Array
from heldout.tasks.data.table import Table

HELD_HASHES = 1 << 22
"""Hashes are matched a share at a time, of about this many training rows."""
SPOOLED_BYTES = 128 << 20
"""Beyond this size, they wait on disk: hashing again for each share would take quadratic time."""
COMMON = 10
"""A kind of row that is seen this often is one of few. Counting stops here."""


@dataclass(frozen=True)
class Matches:
    copies: Array
    """For each test hash, how many training rows have it, up to `COMMON`."""
    kinds: Array
    """How many training hashes occur once, twice, and so on below `COMMON`."""


class _Shares:
    """Pieces of hashes, set aside by the share that they fall in."""

    def __init__(self, file: IO[bytes], count: int) -> None:
        self._file = file
        self._offsets: list[list[int]] = [[] for _ in range(count)]

    def put(self, hashes: Array, *beside: Array) -> None:
        count = len(self._offsets)
        shares = (hashes % count).astype(np.min_scalar_type(count))
        order, ends = shares.argsort(kind="stable"), np.bincount(shares, minlength=count).cumsum()
        for offsets, rows in zip(self._offsets, np.split(order, ends[:-1]), strict=True):
            offsets.append(self._file.tell())
            pickle.dump([column[rows] for column in (hashes, *beside)], self._file, protocol=5)

    def get(self, share: int) -> Iterator[list[Array]]:
        for offset in self._offsets[share]:
            self._file.seek(offset)
            yield pickle.load(self._file)


def match(train: Table, test: Table, hashes: Callable[[Table], Iterable[pl.Series]]) -> Matches:
    """`hashes` gives a table's hashes in batches, at most one for each row."""
    count = -(-train.rows // HELD_HASHES)
    copies, kinds = np.zeros(test.rows, np.uint8), np.zeros(COMMON - 1, np.int64)
    with SpooledTemporaryFile(SPOOLED_BYTES) as file:
        trained, tested = _Shares(file, count), _Shares(file, count)
        for batch in hashes(train):
            # Thinned, so that one frequent row cannot overfill its share.
            trained.put(_thinned(batch.to_numpy(), COMMON))
        done = 0
        for batch in hashes(test):
            rows = np.arange(done, done := done + len(batch), dtype=np.min_scalar_type(test.rows))
            tested.put(batch.to_numpy(), rows)
        for share in range(count):
            known = np.concatenate([piece for (piece,) in trained.get(share)])
            sort_in_place(known)
            kinds += _kinds(known)
            for asked, rows in tested.get(share):
                copies[rows] = _copies(known, asked)
    return Matches(copies, kinds)


def _copies(known: Array, asked: Array) -> Array:
    if not len(known):
        return np.zeros(len(asked), np.uint8)
    # Searching in order is several times as fast, and most hashes are not found.
    distinct = _thinned(asked, 1)
    firsts = known.searchsorted(distinct)
    found = known.take(firsts, mode="clip") == distinct
    counts = (known.searchsorted(distinct[found], "right") - firsts[found]).clip(max=COMMON)
    old, new = pl.Series(distinct[found]), pl.Series(counts, dtype=pl.UInt8)
    return pl.Series(asked).replace_strict(old, new, default=0, return_dtype=pl.UInt8).to_numpy()


def _thinned(hashes: Array, most: int) -> Array:
    """Sorted, with at most `most` of each."""
    ordered = np.sort(hashes)
    return np.concatenate([ordered[:most], ordered[most:][~_equal_at(ordered, most)]])


def _kinds(ordered: Array) -> Array:
    """A run of n has max(n − gap, 0) equal pairs at a gap, whose second difference is 1 at n."""
    return np.diff([np.count_nonzero(_equal_at(ordered, gap)) for gap in range(COMMON + 1)], 2)


def _equal_at(ordered: Array, gap: int) -> Array:
    later = ordered[gap:]
    equal: Array = later == ordered[: len(later)]
    return equal
