"""Finding the test rows that repeat training rows, by 64-bit hashes of their columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod, sqrt

import polars as pl

from heldout.metrics.sample import Array
from heldout.tasks.checks.subjects import nameless
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table

GLANCE_ROWS = 2000
FIRST_COLUMNS = 3
FEW = 10
"""Rows are few in kind when each kind is seen, or could be expected, about this often."""
DISAGREEMENT = 0.02


@dataclass(frozen=True)
class Repeats:
    repeated: Array
    """For each test row, whether a training row has the same features."""
    expected: float
    """The share of training rows that repeat another one, which fresh rows would match."""
    natural: bool


def find_repeats(splits: Splits) -> Repeats | None:
    """None if no test row has the features of a training row."""
    train, features = splits.train, splits.features
    assert train is not None
    assert splits.train_sample is not None
    glance = next(train.batches(features)).head(GLANCE_ROWS)
    variety = {name: column.n_unique() for name, column in nameless(glance).items()}
    # Most tables are cleared by their most varied columns, without hashing the rest.
    first = sorted(features, key=variety.__getitem__)[-FIRST_COLUMNS:]
    known = pl.concat(_hashes(train, first)).implode()
    if not any(hashes.is_in(known).any() for hashes in _hashes(splits.test, first)):
        return None

    target = pl.col("target")
    kinds = (
        _rows(train, features, splits.train_sample.truth)
        .group_by("hash")
        .agg(rows=pl.len(), least=target.min(), most=target.max())
    )
    matched = _rows(splits.test, features, splits.sample.truth).join(
        kinds, "hash", how="left", maintain_order="left"
    )
    repeated = matched["rows"].is_not_null().to_numpy()
    if not (count := int(repeated.sum())):
        return None

    expected = 1 - float((kinds["rows"] == 1).sum()) / train.rows
    noise = sqrt(2 * expected * (1 - expected) * (1 / len(repeated) + 1 / train.rows))
    excess = (count - 1) / len(repeated) > expected + 3 * noise
    # A table that was duplicated and then split has no excess either. But its rows are of many
    # kinds, and copies always share their target, as rows that are alike by chance do not.
    few_kinds = len(kinds) * FEW <= train.rows or prod(variety.values()) <= FEW * train.rows
    differ = matched.select(((target != pl.col("least")) | (target != pl.col("most"))).sum()).item()
    return Repeats(repeated, expected, not excess and (few_kinds or differ > DISAGREEMENT * count))


def _rows(table: Table, columns: Sequence[str], truth: Array) -> pl.DataFrame:
    return pl.DataFrame({"hash": pl.concat(_hashes(table, columns)), "target": truth})


def _hashes(table: Table, columns: Sequence[str]) -> Iterator[pl.Series]:
    return (batch.hash_rows() for batch in table.batches(columns))
