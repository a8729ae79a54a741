"""What the checks look at: the data before training, and the whole run after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np
import polars as pl

from heldout.configs.schema import Config
from heldout.metrics.comparison import Finding
from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Array, Floats, Sample
from heldout.tasks.data.sampling import draw_rows
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table
from heldout.tasks.judge.compare import Compared
from heldout.tasks.judge.rules import Rules
from heldout.tasks.models.scored import Scored

GLANCE_ROWS = 2000
PREVIEW_ROWS = 5000
RARE_ROWS = 300
MISSING = 4e300
"""Where missing values lie on a column's axis: beyond every other, infinities included."""


@dataclass(frozen=True)
class Preview:
    """The features and target of a seeded sample of a split's rows."""

    features: dict[str, pl.Series]
    truth: Array
    at_random: Array
    """False for the rows that were added so that rare classes show."""


@dataclass(frozen=True)
class Inputs:
    config: Config
    splits: Splits

    @cached_property
    def train(self) -> Preview | None:
        table, sample = self.splits.train, self.splits.train_sample
        return None if table is None or sample is None else self._preview(table, sample)

    @cached_property
    def test(self) -> Preview:
        return self._preview(self.splits.test, self.splits.sample)

    def _preview(self, table: Table, sample: Sample) -> Preview:
        drawn = draw_rows(len(sample), PREVIEW_ROWS)
        rows = with_rare_classes(drawn, sample)
        features = nameless(table.take(self.splits.features, rows))
        return Preview(features, sample.truth[rows], np.isin(rows, drawn))


@dataclass(frozen=True)
class Run:
    config: Config
    splits: Splits
    models: Sequence[Scored]
    rules: Rules
    compared: Compared

    @cached_property
    def totals(self) -> Floats:
        return class_totals(self.splits.sample)

    def defined(self, model: str, metric: str) -> Finding | None:
        found = self.compared.comparison.estimate(model, metric)
        return None if isnan(found.value) else found

    def against_chance(self, model: str) -> dict[str, tuple[Finding, float]]:
        """The model's measures of skill that are defined, each with what guessing scores."""
        if self.splits.sample.task == "regression":
            chance = {"r2": 0.0}
        else:
            present = int(np.count_nonzero(self.totals))
            chance = {"roc_auc": 0.5, "balanced_accuracy": 1 / present} if present > 1 else {}
        return {
            metric: (found, level)
            for metric, level in chance.items()
            if (found := self.defined(model, metric))
        }


def nameless(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns by name, without it: polars would read some names as patterns."""
    return {column.name: column.alias("") for column in frame}


def glance(table: Table, columns: Sequence[str]) -> dict[str, pl.Series]:
    return nameless(next(table.batches(columns)).head(GLANCE_ROWS))


def is_id(column: pl.Series) -> bool:
    """Whether, like a row number, it differs in every row and is no measurement."""
    return not column.dtype.is_float() and column.n_unique() == len(column)


def class_totals(sample: Sample) -> Floats:
    """The weight of each class, or its rows."""
    return bin_sums(sample.truth, sample.weights, len(sample.classes))


def with_rare_classes(drawn: Array, sample: Sample) -> Array:
    """The drawn positions, and more from outside the largest class if they have few of those."""
    if sample.task == "regression" or len(drawn) == len(sample):
        return drawn
    counts = np.bincount(sample.truth[drawn])
    if len(drawn) - counts.max() >= RARE_ROWS:
        return drawn
    rare = np.flatnonzero(sample.truth != int(counts.argmax()))
    return np.union1d(drawn, rare[draw_rows(len(rare), RARE_ROWS)])


def on_one_axis(*parts: pl.Series) -> list[Floats]:
    """Parts of one column as finite numbers that keep the values' order and ties."""
    column = pl.concat(parts) if len(parts) > 1 else parts[0]
    numbers = column.rank("dense") if column.dtype == pl.String else column.to_physical()
    axis = numbers.cast(pl.Float64).to_numpy().clip(-MISSING / 4, MISSING / 4)
    axis[np.isnan(axis)] = MISSING
    return np.split(axis, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
