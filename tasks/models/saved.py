"""A fitted model with all that it needs to predict, and its file."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from heldout.metrics.inputs import sum_tolerance
from heldout.metrics.sample import Array, Kind, Label, Task
from heldout.tasks.models import libraries
from heldout.tasks.models.encoding import Encoder
from heldout.tasks.models.failure import ModelError, blamed_on_model
from heldout.tasks.models.imports import modules_in, own_sources

DEFAULT_THRESHOLDS: dict[Kind, float] = {"probability": 0.5, "score": 0.0}

_METHODS: dict[Kind, str] = {"probability": "predict_proba", "score": "decision_function"}
_LOWEST_SCORE = float(np.finfo(np.float32).min)


@dataclass(frozen=True, eq=False)
class SavedModel:
    estimator: Any
    encoder: Encoder
    task: Task
    classes: tuple[Label, ...]
    answers: Mapping[Label, int]
    """The estimator's classes in the order of its columns, each with its place in `classes`."""
    kind: Kind
    threshold: float | None = None

    @property
    def classes_seen(self) -> tuple[int, ...] | None:
        return tuple(sorted(self.answers.values())) or None

    def predict(self, inputs: Any, rows: pl.DataFrame) -> Array:
        """The values of a `Prediction` for `rows`, encoded as `inputs`. Raises `ModelError`."""
        from joblib import parallel_config

        method = _METHODS.get(self.kind, "predict")
        # A forest's own threads add up its trees in no fixed order, which changes the last digits.
        with blamed_on_model(rows=rows), parallel_config(backend="sequential"):
            adapted = libraries.adapt_input(self.estimator, inputs, self.encoder.coded)
            output = getattr(self.estimator, method)(adapted)
            output = np.asarray(output, dtype=None if self.kind == "label" else np.float64)
            if output.shape[1:] == (1,) and (self.kind != "probability" or len(self.answers) > 1):
                output = output[:, 0]
            wide = self.kind in _METHODS and (output.ndim == 2 or len(self.answers) != 2)
            if output.shape != (shape := (inputs.shape[0], len(self.answers))[: 1 + wide]):
                raise ModelError(f"{method} returned the shape {output.shape}, not {shape}.")
            if self.kind == "label":
                return self._positions(output)
        if not np.isfinite(output).all():
            raise ModelError(f"{method} returned missing or infinite values.")
        if self.kind == "probability":
            output = _checked_probabilities(output)
        return output if self.kind == "value" else self._align(output)

    def _positions(self, labels: Array) -> Array:
        distinct, inverse = np.unique(labels, return_inverse=True)
        if strange := [label for label in distinct.tolist() if label not in self.answers]:
            raise ModelError(f"predict returned {strange[0]!r}, which is not one of the classes.")
        places = [self.answers[label] for label in distinct.tolist()]
        return np.array(places, dtype=np.min_scalar_type(len(self.classes)))[inverse]

    def _align(self, output: Array) -> Array:
        places = list(self.answers.values())
        if output.ndim == 1:
            # One number a row speaks for the second of the estimator's two classes.
            output = np.column_stack([(self.kind == "probability") - output, output])
        if self.task == "binary":
            return output[:, places.index(1)] + 0.0 if 1 in places else np.zeros(len(output))
        return spread_over_classes(output, places, len(self.classes), self.kind)


def spread_over_classes(columns: Array, places: list[int], count: int, kind: Kind) -> Array:
    """A column for every class. One that the model does not know can never be its answer."""
    if places == list(range(count)):
        return columns
    values = np.full((len(columns), count), 0.0 if kind == "probability" else _LOWEST_SCORE)
    values[:, places] = columns
    return values


def rows_off_one(probabilities: Array) -> int:
    """How many rows miss a sum of 1 by more than rounding to two decimals explains."""
    allowed = sum_tolerance(probabilities.shape[1])
    return int(np.count_nonzero(np.abs(np.einsum("ij->i", probabilities) - 1) > allowed))


def kind_of(estimator: object, task: Task) -> Kind:
    """The richest output that the estimator offers."""
    if task == "regression":
        return "value"
    if hasattr(estimator, "predict_proba"):
        return "probability"
    by_pairs = getattr(libraries.last_step(estimator)[1], "decision_function_shape", "") == "ovo"
    if hasattr(estimator, "decision_function") and not (by_pairs and task == "multiclass"):
        return "score"
    return "label"


def save_model(model: SavedModel, file: Path) -> None:
    # Unlike joblib's own writer, this copes with the lambdas that pipelines often hold.
    import cloudpickle

    file.parent.mkdir(exist_ok=True)
    with file.open("wb") as stream:
        try:
            cloudpickle.dump(model, stream)
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
            with blamed_on_model():
                raise


def load_model(file: Path, threads: int) -> SavedModel:
    with file.open("rb") as stream, blamed_on_model():
        model: SavedModel = pickle.load(stream)
        libraries.set_scoring_threads(model.estimator, threads)
    return model


def save_own_code(config_folder: Path, run_folder: Path) -> None:
    """Keep the user's modules as they were, so that later edits cannot change a saved model."""
    code = run_folder / "models" / "code"
    for path, source in (own_sources() | {Path("origin"): bytes(config_folder)}).items():
        (code / path).parent.mkdir(parents=True, exist_ok=True)
        (code / path).write_bytes(source)


@contextmanager
def saved_code(run_folder: Path) -> Iterator[None]:
    """Make the modules that were saved with a run importable."""
    code = run_folder.resolve() / "models" / "code"
    origin = [Path((code / "origin").read_text("utf-8"))] if code.is_dir() else []
    with modules_in(code, *origin):
        yield


def _checked_probabilities(output: Array) -> Array:
    if output.min() < -1e-6 or output.max() > 1 + 1e-6:
        raise ModelError("predict_proba returned values outside 0 to 1.")
    if output.ndim == 2 and rows_off_one(output):
        raise ModelError("predict_proba returned rows that do not sum to 1.")
    return output.clip(0, 1)
