"""The validated inputs of the core: the true answers, and one model's predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

Task = Literal["binary", "multiclass", "regression"]
Kind = Literal["probability", "score", "label", "value"]
Label = bool | int | float | str

Array = NDArray[Any]
Floats = NDArray[np.float64]


def label_text(label: Label) -> str:
    """A class or slice value as tables and reports spell it."""
    return str(label).lower() if isinstance(label, bool) else str(label)


@dataclass(frozen=True, eq=False)
class Sample:
    """Test rows, none missing and none of weight 0."""

    task: Task
    truth: Array
    """Integer positions in `classes`, in the narrowest type that fits; float64 in regression."""
    classes: tuple[Label, ...] = ()
    """For a binary task, the negative class and then the positive."""
    weights: Floats | None = None
    groups: Array | None = None
    """Non-negative integer codes. Rows that share one are not independent."""

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: Array) -> Self:
        """The rows at these positions."""
        return replace(
            self,
            truth=self.truth.take(rows),
            weights=None if self.weights is None else self.weights.take(rows),
            groups=None if self.groups is None else self.groups.take(rows),
        )


@dataclass(frozen=True, eq=False)
class Prediction:
    """One model's finite output for each row of a `Sample`."""

    kind: Kind
    values: Array
    """Class positions for labels. Otherwise floats: one number a row, or in a multiclass task
    one column a class, in the order of `Sample.classes`."""
    threshold: float | None = None
    """Binary only: a row is positive when its value is at least this."""

    @cached_property
    def labels(self) -> Array | None:
        """The predicted class positions; None in regression and for scores with no threshold."""
        if self.kind == "label":
            return self.values
        if self.values.ndim == 2:
            best: Array = self.values.argmax(axis=1)
            return best
        if self.threshold is None:
            return None
        # A plain float would be rounded to the type of float32 scores.
        return (self.values >= np.float64(self.threshold)).view(np.uint8)

    def take(self, rows: Array) -> Self:
        """The rows at these positions."""
        return replace(self, values=self.values.take(rows, axis=0))
