"""Finding the test rows that repeat training rows, by 64-bit hashes of their columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt

import numpy as np
import polars as pl

from heldout.metrics.sample import Array
from heldout.tasks.checks.matching import COMMON, Matches, match
from heldout.tasks.checks.subjects import glance, is_id, nameless
from heldout.tasks.data.copies import SHARED_TARGETS, Likeness, share_of_pairs
from heldout.tasks.data.sampling import generator
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table

FIRST_COLUMNS = 3
OWN_TARGETS = 0.5
"""Equal rows with more discord than this are separate cases, not copies with noisy labels."""
ONE_FOR_EACH_CLASS = 1.1
"""More discord than chance marks a table of counts, whose rows repeat little within a split."""

Columns = tuple[str, ...]


@dataclass(frozen=True)
class Repeats:
    repeated: Array
    """For each test row, whether a training row has the same features."""
    expected: float
    """The share of training rows that repeat another one, which fresh rows would match."""
    natural: bool
    apart_from: Columns = ()
    """The features in which they differ all the same."""


def find_repeats(splits: Splits, subsets: Iterable[Sequence[str]]) -> Repeats | None:
    """Repeats in all the features, or in a subset that a model takes. None if there are none."""
    search = _Search(splits)
    found: list[Repeats] = []
    for subset in dict.fromkeys(map(frozenset, (splits.features, *subsets))):
        columns = tuple(name for name in search.by_variety if name in subset)
        found += filter(None, (search.plain(columns), search.disguised(columns)))
    if copies := [repeats for repeats in found if not repeats.natural]:
        return replace(copies[-1], repeated=np.any([it.repeated for it in copies], axis=0))
    return found[0] if found else None


class _Search:
    def __init__(self, splits: Splits) -> None:
        assert splits.train is not None
        assert splits.train_sample is not None
        self.train, self.test, features = splits.train, splits.test, splits.features
        self.truths = {self.train: splits.train_sample.truth, self.test: splits.sample.truth}
        known, asked = (glance(table, features) for table in self.truths)
        self.by_variety = sorted(features, key=lambda name: known[name].n_unique())
        self.rounded = {it for it in features if _is_rounded(known[it]) != _is_rounded(asked[it])}
        self.bookkeeping = {it for it in features if _may_be_bookkeeping(known[it], asked[it])}
        self._overlapping: dict[Columns, bool] = {}

    def plain(self, columns: Columns) -> Repeats | None:
        # Most tables are cleared by their most varied columns, without hashing the rest.
        varied = columns[-FIRST_COLUMNS:]
        if not columns or (varied != columns and not self._any(varied)):
            return None
        matches = self._match(columns)
        repeated, rows = matches.copies > 0, self.train.rows
        if not (count := int(repeated.sum())):
            return None
        expected = 1 - float(matches.kinds[0]) / rows
        noise = sqrt(2 * expected * (1 - expected) * (1 / len(repeated) + 1 / rows))
        known, asked = self.truths.values()
        likeness = Likeness(partial(self.train.take, columns), len(columns), known)
        if (count - 1) / len(repeated) <= expected + 3 * noise:
            return Repeats(repeated, expected, not _were_copied(matches, likeness, rows))
        pairs = matches.copies.sum(dtype=float) / rows / len(repeated)
        counts = likeness.discord > ONE_FOR_EACH_CLASS and not likeness.is_beyond_chance(pairs)
        return Repeats(repeated, expected, counts and self._differing(columns, repeated, asked) > 0)

    def disguised(self, columns: Columns) -> Repeats | None:
        """Copies that differ in a row number or a time of loading.

        One customer's rows differ in little else too, so these count only if their targets agree.
        """
        kept = tuple(name for name in columns if name not in self.bookkeeping)
        if kept == columns or (repeats := self.plain(kept)) is None or repeats.natural:
            return None
        truth = self.truths[self.test]
        differing = self._differing(kept, repeats.repeated, truth)
        by_chance = self._differing(kept, repeats.repeated, generator().permutation(truth))
        if differing + 1 > SHARED_TARGETS * by_chance:
            return None
        return replace(repeats, apart_from=tuple(name for name in columns if name not in kept))

    def _differing(self, columns: Columns, repeated: Array, targets: Array) -> int:
        """How many repeated rows have a target that no equal training row has."""
        return int(np.count_nonzero(repeated & (self._match(columns, targets).copies == 0)))

    def _any(self, columns: Columns) -> bool:
        if columns not in self._overlapping:
            self._overlapping[columns] = bool(self._match(columns).copies.any())
        return self._overlapping[columns]

    def _match(self, columns: Columns, targets: Array | None = None) -> Matches:
        """With `targets` for the test rows, a training row must have the same to match."""

        def hashes(table: Table) -> Iterator[pl.Series]:
            done = 0
            for batch in table.batches(columns):
                cells = [
                    column.cast(pl.Float32) if name in self.rounded else column
                    for name, column in nameless(batch).items()
                ]
                if targets is not None:
                    truth = targets if table is self.test else self.truths[table]
                    cells.append(pl.Series(truth[done : (done := done + len(batch))]))
                yield pl.DataFrame(cells).hash_rows()

        return match(self.train, self.test, hashes)


def _were_copied(matches: Matches, likeness: Likeness, rows: int) -> bool:
    """Rows that were copied and then split repeat as often within training as across."""
    if 2 * np.count_nonzero(matches.copies == COMMON) >= np.count_nonzero(matches.copies):
        return likeness.shows_copies()
    pairs = share_of_pairs(np.arange(1, COMMON), rows, matches.kinds)
    return likeness.is_beyond_chance(pairs) and not likeness.discord > OWN_TARGETS


def _is_rounded(column: pl.Series) -> bool:
    """Whether these are 64-bit floats that 32 bits would hold, as after being stored in 32."""
    return column.dtype == pl.Float64 and column.cast(pl.Float32).cast(pl.Float64).equals(column)


def _may_be_bookkeeping(known: pl.Series, asked: pl.Series) -> bool:
    """Whether a column differs in every row, or between the splits, and is no measurement."""
    if known.dtype.is_float():
        return False
    apart = known.n_unique() + asked.n_unique() == pl.concat([known, asked]).n_unique()
    return apart or (is_id(known) and is_id(asked))
