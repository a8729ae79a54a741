"""The train and test rows of a run, with what was settled about them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.configs.errors import InputError
from heldout.metrics.sample import Array, Sample
from heldout.tasks.data.codes import code_series
from heldout.tasks.data.labels import find_class, list_labels
from heldout.tasks.data.table import Table
from heldout.tasks.data.types import clean, clean_type


@dataclass(frozen=True)
class Splits:
    train: Table | None
    test: Table
    train_sample: Sample | None
    """The target, weights and groups of `train`'s rows."""
    sample: Sample
    """The same for `test`. Both have the run's one class list, drawn from both splits.

    Group codes run from 0 without gaps, within each split."""
    features: tuple[str, ...]
    """Each is in both splits, and has the same type in both."""
    left_out: dict[str, str]
    """Columns that no model can use, each with the reason."""
    unlabelled: int
    """Rows of either split set aside for having no target."""
    zero_weight: int
    random_split: bool
    """Whether heldout split one table by hash."""

    def encode(self, labels: pl.Series) -> Array:
        """The positions of `labels` in the class list, matched as the target's values were.

        Raises `InputError` for a label that is no class.
        """
        classes = self.sample.classes
        where = f" in {labels.name!r}" if labels.name else ""
        labels = clean(labels.alias(""), clean_type(labels.dtype))
        if missing := labels.null_count():
            raise InputError(f"{missing:,} labels{where} are missing. Every row needs one.")
        coded = code_series(labels)
        places = np.empty(len(coded.values), self.sample.truth.dtype)
        for code, label in enumerate(coded.values):
            if (place := find_class(label, classes)) is None:
                advice = "Spell labels as the target does."
                if isinstance(label, float) and label % 1:
                    advice = "A column of such numbers goes under probability or score."
                raise InputError(
                    f"The label {label!r}{where} is none of the target's classes: "
                    f"{list_labels(classes)}. {advice}"
                )
            places[code] = place
        return places.take(coded.codes)
