"""Looking up the hashes of the test rows among those of the training rows, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.metrics.parallel import sort_in_place
from heldout.metrics.sample import Array
from heldout.tasks.data.table import Table

HELD_HASHES = 1 << 24
"""More training rows than this are taken in several passes, each over a share of the hashes."""
COMMON = 10
"""A kind of row that is seen this often is one of few. Counting stops here."""


@dataclass(frozen=True)
class Matches:
    copies: Array
    """For each test hash, how many training rows have it, up to `COMMON`."""
    kinds: Array
    """How many training hashes occur once, twice, and so on below `COMMON`."""


def match(train: Table, test: Table, hashes: Callable[[Table], Iterable[pl.Series]]) -> Matches:
    """`hashes` gives a table's hashes in batches, at most one for each row."""
    passes = -(-train.rows // HELD_HASHES)
    copies, kinds = np.zeros(test.rows, np.uint8), np.zeros(COMMON - 1, np.int64)

    def shares(table: Table, turn: int) -> Iterator[tuple[Array, Array]]:
        start = 0
        for batch in map(pl.Series.to_numpy, hashes(table)):
            rows = np.flatnonzero(batch % passes == turn) if passes > 1 else np.arange(len(batch))
            yield start + rows, batch[rows]
            start += len(batch)

    for turn in range(passes):
        # Thinned, so that one frequent row cannot overfill its pass.
        known = np.concatenate([_thinned(share, COMMON) for _, share in shares(train, turn)])
        sort_in_place(known)
        kinds += _kinds(known)
        for rows, share in shares(test, turn):
            copies[rows] = _copies(known, share)
        del known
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
