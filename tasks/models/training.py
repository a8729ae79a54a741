"""Fitting one estimator under one seed, on this machine or a cluster's."""

import random
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from heldout.configs.errors import InputError
from heldout.configs.models import Aim
from heldout.metrics.sample import Array, Kind, Label, Sample, label_text
from heldout.tasks.data.table import Table
from heldout.tasks.models import libraries
from heldout.tasks.models.encoding import Encoder, Recipe, fit_encoder
from heldout.tasks.models.failure import ModelError, blamed_on_model
from heldout.tasks.models.imports import modules_in
from heldout.tasks.models.learner import Learner, build
from heldout.tasks.models.saved import DEFAULT_THRESHOLDS, SavedModel, kind_of, save_model
from heldout.tasks.models.scoring import limit_threads, predict_frame
from heldout.tasks.models.tuning import split_for_tuning, tune

OVERFIT_ROWS = 10_000
"""How many of its own training rows a model predicts, for the overfit check."""
KEPT_ENCODINGS = 2

_global_generators = threading.Lock()


@dataclass(frozen=True)
class Job:
    learner: Learner
    repeat: int
    file: Path


@dataclass(frozen=True, eq=False)
class Fit:
    """What a run needs to know of a saved model without loading it."""

    kind: Kind
    threshold: float | None
    classes_seen: tuple[int, ...] | None
    train_rows: Array | None = None
    train_values: Array | None = None
    reused: bool = False


class TrainingRows:
    """The train table, read once and encoded once for all the models that share a recipe."""

    def __init__(self, table: Table, sample: Sample, columns: list[str]) -> None:
        self.table, self.sample, self.columns = table, sample, columns
        self._frame: pl.DataFrame | None = None
        self._encoded: dict[Recipe, tuple[Encoder, Any]] = {}
        self._lock = threading.Lock()

    def prepare(self, recipe: Recipe, threads: int) -> tuple[pl.DataFrame, Encoder, Any]:
        with self._lock:
            if self._frame is None:
                self._frame = self.table.read(self.columns)
            if recipe not in self._encoded:
                if len(self._encoded) == KEPT_ENCODINGS:
                    del self._encoded[next(iter(self._encoded))]
                encoder = fit_encoder(recipe, self._frame)
                matrix = None if recipe.is_table else encoder.transform(self._frame, threads)
                if isinstance(matrix, np.ndarray):
                    matrix.flags.writeable = False
                self._encoded[recipe] = encoder, matrix
            return self._frame, *self._encoded[recipe]

    def forget(self, recipe: Recipe) -> None:
        with self._lock:
            self._encoded.pop(recipe, None)


def train(job: Job, rows: TrainingRows, threads: int) -> Fit:
    """Fit, set the threshold and save. Raises `ModelError` for the model's own faults.

    A model whose threshold is tuned is not refitted on the rows that tuned it: that would move
    its scores, and the threshold would then suit a model that no longer exists.
    """
    learner, sample = job.learner, rows.sample
    frame, encoder, matrix = rows.prepare(learner.recipe, threads)
    fitted_on, held = np.arange(len(sample)), None
    if isinstance(learner.threshold, Aim):
        features = pl.DataFrame({name: frame.get_column(name) for name in learner.recipe.columns})
        fitted_on, held = split_for_tuning(sample, features, learner.seed + job.repeat)

    seeded = _seeded_globally(learner.seed + job.repeat) if learner.is_own_code else nullcontext()
    with modules_in(learner.folder), seeded:
        with blamed_on_model(learner.params, frame):
            if matrix is None:
                inputs = encoder.transform(frame if held is None else frame[fitted_on])
            else:
                inputs = matrix if held is None and not learner.is_own_code else matrix[fitted_on]
            model = _fit(job, encoder, inputs, sample.take(fitted_on), threads)
            libraries.set_scoring_threads(model.estimator, threads)

        def predict(positions: Array) -> Array:
            (values,) = predict_frame([model], frame[positions], threads)
            if isinstance(values, ModelError):
                raise values
            return values

        if isinstance(learner.threshold, Aim):
            assert held is not None
            threshold: float | None = tune(learner.threshold, sample.take(held), predict(held))
        else:
            threshold = plain_threshold(learner.threshold, model)
        save_model(replace(model, threshold=threshold), job.file)
        fit = Fit(model.kind, threshold, model.classes_seen)
        if job.repeat:
            return fit
        if len(fitted_on) > OVERFIT_ROWS:
            generator = np.random.default_rng(learner.seed % 2**32)
            fitted_on = np.sort(generator.choice(fitted_on, OVERFIT_ROWS, replace=False))
        return replace(fit, train_rows=fitted_on, train_values=predict(fitted_on))


def plain_threshold(given: float | None, model: SavedModel) -> float | None:
    if given is not None or model.task != "binary":
        return given
    if (own := libraries.own_threshold(model.estimator)) is None:
        return DEFAULT_THRESHOLDS.get(model.kind)
    on_margin = own.method == "decision_function"
    if model.answers.get(own.positive) != 1 or (on_margin and model.kind != "score"):
        raise InputError(
            f"the estimator has a threshold of its own, {own.value:g}, but for another class or "
            f"scale than the {model.kind} of {model.classes[1]!r}. Give threshold as a number."
        )
    return own.value


@contextmanager
def _seeded_globally(seed: int) -> Iterator[None]:
    """Users' code may draw on the global generators, so it trains one model at a time."""
    with _global_generators:
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        yield


def _fit(job: Job, encoder: Encoder, inputs: Any, sample: Sample, threads: int) -> SavedModel:
    learner = job.learner
    estimator = build(learner.path, learner.params, learner.folder, learner.seed, job.repeat)
    libraries.set_training_threads(estimator, threads)
    limit_threads(threads)
    prefix, final = libraries.last_step(estimator)
    arguments = libraries.declare_categories(estimator, encoder.coded, inputs.shape[1])
    if learner.weighted and sample.weights is not None:
        # At a mean of 1, the unit of the weights cannot change a built-in model's penalty.
        unit = sample.weights.mean() if learner.built_in else 1.0
        arguments[f"{prefix}sample_weight"] = sample.weights / unit
    target, answers = _target(sample, final, learner.built_in)
    inputs = libraries.adapt_input(estimator, inputs, encoder.coded)
    try:
        estimator.fit(inputs, target, **arguments)
    except Exception as error:
        if hint := _hint(error, encoder.recipe):
            error.add_note(hint)
        raise

    if answers:
        order = np.asarray(getattr(estimator, "classes_", sorted(answers))).tolist()
        if strange := [label for label in order if label not in answers]:
            raise ModelError(f"classes_ holds {strange[0]!r}, which is not in the training rows.")
        answers = {label: answers[label] for label in order}
    kind = kind_of(estimator, sample.task)
    return SavedModel(estimator, encoder, sample.task, sample.classes, answers, kind)


def _hint(error: Exception, recipe: Recipe) -> str | None:
    """Advice for an error that suggests the estimator expected its input in the other form."""
    if recipe.is_table and "convert string" in str(error):
        return 'It was given the columns as they are. For numbers, set preprocess = "encode".'
    if not recipe.is_table and re.search("ndarray|only integers|dataframe", str(error), re.I):
        return 'It was given a matrix of numbers. For named columns, set preprocess = "pandas".'
    return None


def _target(sample: Sample, final: Any, built_in: bool) -> tuple[Array, dict[Label, int]]:
    """The target as the estimator is given it, and the class position of each of its values."""
    if sample.task == "regression":
        return sample.truth, {}
    sizes = np.bincount(sample.truth)
    seen = np.flatnonzero(sizes)
    libraries.allow_for_rare_classes(final, sizes[seen])
    labels = [sample.classes[place] for place in seen]
    # XGBoost takes only 0, 1, 2…, text is slow, and scikit-learn refuses a class of 0.5.
    numbered = built_in or libraries.library_of(final) in libraries.BOOSTERS
    numbered |= any(isinstance(label, float) and not label.is_integer() for label in labels)
    given: list[Label] = list(range(len(seen))) if numbered else labels
    by_text = dict(zip(map(label_text, labels), given, strict=True))
    if isinstance(class_weight := getattr(final, "class_weight", None), dict):
        # A config can name a class only as text.
        final.class_weight = {by_text.get(label_text(k), k): v for k, v in class_weight.items()}
    target = np.array(given)[(np.cumsum(sizes > 0) - 1)[sample.truth]]
    return target, dict(zip(given, seen.tolist(), strict=True))
