"""What training and scoring hand to the rest of a run."""

from dataclasses import dataclass

from heldout.metrics.sample import Array, Prediction
from heldout.tasks.result import ModelRecord


@dataclass(frozen=True)
class Scored:
    record: ModelRecord
    prediction: Prediction | None
    """For the rows of `Splits.sample`. None if the model failed; `record.error` says why."""
    repeats: tuple[Prediction, ...] = ()
    """The same model's predictions under its other seeds."""
    train_rows: Array | None = None
    """Positions in `Splits.train_sample` of a bounded sample of rows the model was fitted on."""
    train_prediction: Prediction | None = None
    """The model's predictions for `train_rows`."""
    classes_seen: tuple[int, ...] | None = None
    """Positions of the classes that the model can predict, where that is known."""
    columns: tuple[str, ...] = ()
    """The columns that the model was given. Empty for stored predictions."""
