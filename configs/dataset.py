"""The `[data]` table."""

import re
from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from heldout.configs.section import ClassLabel, OneOrMore, Section

MOST_SLICES = 100
MOST_CROSSED = 4
PERIOD = re.compile(r"([1-9]\d{0,4}) *(h|hours?|d|days?|w|weeks?)", re.IGNORECASE)
HOURS = {"h": 1, "d": 24, "w": 7 * 24}

Location = Annotated[str, Field(min_length=1)]
Columns = Annotated[tuple[str, ...], OneOrMore]


class Data(Section):
    train: Location | None = None
    """The training rows: a Parquet file, folder, glob or s3:// URL. Not needed when no model is
    trained."""
    test: Location | None = None
    """The held-out rows, in any of the same forms."""
    path: Location | None = None
    """One table for heldout to split, in place of `train` and `test`."""
    test_fraction: float | None = Field(default=None, gt=0, lt=1)
    """The share of `path` to hold out, by a stable hash. By default 0.3."""
    time: str | None = None
    """The column of dates or timestamps that orders the rows."""
    test_last: str | None = None
    """Hold out this latest period of `path`, by `time`: "12h", "30d" or "4w"."""
    target: str
    """The column to predict."""
    positive: ClassLabel | None = None
    """The positive class of a binary task. Only 0/1, -1/1 and booleans have a default."""
    features: Columns | None = None
    """The columns that models learn from. By default, all that have no other role."""
    ignore: Columns = ()
    """Columns that are not features."""
    slices: Annotated[tuple[str | tuple[str, ...], ...], OneOrMore] | None = None
    """Columns, or lists of columns to cross. Left out, the features are searched."""
    id: str | None = None
    """The column that names each row."""
    weight: str | None = None
    """The column of row weights, for training and for metrics."""
    group: str | None = None
    """The column whose equal values mark rows that are not independent, such as a customer."""

    @property
    def period(self) -> timedelta | None:
        """The length of `test_last`."""
        match = PERIOD.fullmatch((self.test_last or "").strip())
        return timedelta(hours=int(match[1]) * HOURS[match[2][0].lower()]) if match else None

    @property
    def slice_columns(self) -> tuple[str, ...]:
        """Every column that `slices` names, once."""
        crossings = ((entry,) if isinstance(entry, str) else entry for entry in self.slices or ())
        return tuple(dict.fromkeys(column for columns in crossings for column in columns))

    @field_validator("slices")
    @classmethod
    def _within_limits(
        cls, slices: tuple[str | tuple[str, ...], ...] | None
    ) -> tuple[str | tuple[str, ...], ...] | None:
        if slices is None:
            return None
        if len(slices) > MOST_SLICES:
            raise ValueError(f"has {len(slices):,} entries, and the limit is {MOST_SLICES}")
        for entry in slices:
            if not isinstance(entry, str) and not 0 < len(set(entry)) == len(entry) <= MOST_CROSSED:
                raise ValueError(f"cross 1 to {MOST_CROSSED} different columns, not {list(entry)}")
        return tuple(dict.fromkeys(slices))

    @model_validator(mode="after")
    def _splits_one_way(self) -> Self:
        if self.path and (self.train or self.test):
            raise ValueError("give either path, or train and test, but not both")
        if not self.path and not self.test:
            raise ValueError("give test (and train, to train a model), or one table as path")
        if not self.path and (self.test_fraction is not None or self.test_last is not None):
            raise ValueError("test_fraction and test_last split one table: give it as path")
        if self.test_last is not None:
            if self.test_fraction is not None:
                raise ValueError("give test_fraction or test_last, but not both")
            if self.time is None:
                raise ValueError("test_last needs time, the column of dates to split by")
            if self.period is None:
                raise ValueError(
                    f'test_last is {self.test_last!r}. Write a period like "12h", "30d" or "4w"'
                )
        return self

    @model_validator(mode="after")
    def _gives_the_target_one_role(self) -> Self:
        for key in ("id", "weight", "group", "time"):
            if getattr(self, key) == self.target:
                raise ValueError(f"{self.target!r} is both the target and the {key}. Change one")
        return self
