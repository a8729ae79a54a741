"""What the target column says: the task, the class list, and each row's answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import polars as pl

from heldout.configs.errors import InputError
from heldout.configs.models import Model
from heldout.configs.schema import Config
from heldout.metrics.classes import MOST_CLASSES
from heldout.metrics.sample import Array, Floats, Label, Task, label_text
from heldout.tasks.data.codes import code_column
from heldout.tasks.data.labels import (
    binary_classes,
    find_class,
    list_labels,
    parse_label,
    plain_label,
    refuse_two_spellings,
)
from heldout.tasks.data.table import Table
from heldout.tasks.data.types import kind_of

FEW_NUMBERS = 20
"""Up to this many whole numbers are taken for classes."""


@dataclass(frozen=True)
class Answers:
    """A table's target: codes into `labels`, or with no labels the numbers themselves."""

    values: Array
    labels: tuple[Label, ...] | None

    def known(self) -> Array:
        """Which rows have an answer."""
        return ~np.isnan(self.values) if self.labels is None else self.values < len(self.labels)

    def where(self, mask: Array) -> "Answers":
        return self if mask.all() else Answers(self.values[mask], self.labels)

    def present(self) -> list[Label]:
        """The labels that some row has."""
        codes = pl.Series(self.values).unique().sort()
        return [self.labels[code] for code in codes] if self.labels else []

    def truth(self, classes: Sequence[Label]) -> Array:
        """Positions in `classes`, or numbers if there are no classes."""
        if self.labels is None:
            return self.values
        if not classes:
            numbers: Array = np.array(self.labels, np.float64)[self.values]
            return numbers
        places = [find_class(label, classes) or 0 for label in self.labels]
        if places == list(range(len(classes))):
            return self.values.astype(np.min_scalar_type(len(classes) - 1), copy=False)
        positions: Array = np.array(places, np.min_scalar_type(len(classes) - 1))[self.values]
        return positions


def read_numbers(table: Table, column: str) -> Floats:
    """A column as float64, with NaN where it has no value."""
    numbers = np.empty(table.rows)
    start = 0
    for batch in table.stream([column]):
        numbers[start : start + len(batch)] = batch.to_series().cast(pl.Float64).to_numpy()
        start += len(batch)
    return numbers


def read_answers(table: Table, target: str, task: Task | None) -> Answers:
    dtype = table.schema[target]
    if dtype == pl.Null:
        return Answers(np.zeros(table.rows, np.uint8), ())
    usable = dtype.is_numeric() or dtype == pl.Boolean
    if not (usable or (dtype == pl.String and task != "regression")):
        needed = "numbers" if task == "regression" else "numbers, booleans or text"
        raise InputError(
            f"The target {target!r} holds {kind_of(dtype)} in {table.location}, "
            f"but must hold {needed}. Convert the column, or name another."
        )
    if task != "regression":
        if coded := code_column(table, target, MOST_CLASSES):
            return Answers(coded.codes, tuple(map(plain_label, coded.values)))
        if task or not usable:
            raise _too_many_classes(target)
    return Answers(read_numbers(table, target), None)


def implied_task(config: Config) -> Task | None:
    """The task, where the config states it or names a positive class."""
    return config.task or ("binary" if config.data.positive is not None else None)


def settle_task(
    config: Config, splits: Sequence[Answers], test: Table
) -> tuple[Task, tuple[Label, ...]]:
    """The task and its class list, from the answers of every split."""
    target, positive = config.data.target, config.data.positive
    task = implied_task(config)
    if positive is not None and task != "binary":
        raise InputError(f"data.positive is for a binary task, but this one is {task}. Remove it.")
    if task == "regression" or any(answers.labels is None for answers in splits):
        return "regression", ()
    found = _with_stored_classes(merge_labels(splits, target), config, test)
    task = task or _infer_task(found, sum(len(answers.values) for answers in splits), config)
    if task == "regression":
        return task, ()
    if len(found) > MOST_CLASSES:
        raise _too_many_classes(target)
    refuse_two_spellings(found, target)
    if task == "binary":
        return task, binary_classes(found, positive, target)
    if len(found) < 2:
        raise InputError(f"The target {target!r} has only one class, {list_labels(found)}.")
    return task, tuple(found)


def guess_task(labels: Sequence[Label], rows: int) -> tuple[Task, bool]:
    """The likeliest task for a target of these sorted values, and whether that is plain."""
    if any(isinstance(label, float) for label in labels):
        return "regression", True
    if len(labels) <= 2:
        return "binary", True
    if isinstance(labels[0], str):
        return "multiclass", True
    if rows < 2 * len(labels):
        return "regression", True
    if len(labels) <= FEW_NUMBERS:
        return "multiclass", True
    numbered = labels[0] in (0, 1) and labels[-1] == labels[0] + len(labels) - 1
    return ("multiclass", False) if numbered else ("regression", True)


def _infer_task(found: Sequence[Label], rows: int, config: Config) -> Task:
    models = config.models.values()
    estimators = [model.estimator or "" for model in models]
    if any(model.probability or model.score for model in models) or any(
        name.endswith("Classifier") for name in estimators
    ):
        return "binary" if len(found) <= 2 else "multiclass"
    if not isinstance(found[0], str) and any(name.endswith("Regressor") for name in estimators):
        return "regression"
    task, plain = guess_task(found, rows)
    if not plain:
        raise InputError(
            f"The target {config.data.target!r} has the whole numbers {found[0]} to {found[-1]}, "
            'which could be classes or amounts. Set task = "multiclass" or "regression".'
        )
    return task


def merge_labels(splits: Sequence[Answers], target: str) -> list[Label]:
    """The sorted labels of all splits. Beside booleans, 0 and 1 are false and true."""
    labels = [label for answers in splits for label in answers.present()]
    if len({isinstance(label, str) for label in labels}) > 1:
        train, test = (list_labels(answers.present()) for answers in splits)
        raise InputError(
            f"The target {target!r} is text in only one split: train has {train}, and test has "
            f"{test}. Store it with one type."
        )
    if any(isinstance(label, bool) for label in labels) and set(labels) <= {0, 1}:
        labels = [bool(label) for label in labels]
    return sorted(set(labels))


def _with_stored_classes(found: list[Label], config: Config, test: Table) -> list[Label]:
    """Add the classes that no row has, but that a stored or fitted model knows."""
    text = isinstance(found[0], str)
    many = (config.task or guess_task(found, test.rows)[0]) == "multiclass"
    for model in config.models.values():
        stored = model.probability or model.score
        names = list(stored) if isinstance(stored, dict) else []
        if (
            many
            and model.prediction
            and (coded := code_column(test, model.prediction, MOST_CLASSES))
        ):
            names = [label_text(plain_label(label)) for label in coded.values]
        if model.file and config.data.train is None and config.data.path is None:
            names = _classes_of_file(model, config, guess_task(found, test.rows)[0])
        places = {name: find_class(name, found) for name in names}
        new = [name if text else parse_label(name) for name, i in places.items() if i is None]
        unnamed = [str(label).lower() for i, label in enumerate(found) if i not in places.values()]
        # A name that is like a class the model lacks, or that stands alone, is a misspelling.
        misspelt = len(new) == len(names) or any(
            get_close_matches(str(label).lower(), unnamed) for label in new if text
        )
        if not misspelt and all(isinstance(label, str) == text for label in new):
            found = sorted({*found, *new})
    return found


def _classes_of_file(model: Model, config: Config, guessed: Task) -> list[str]:
    """Those of a multiclass model. The file is opened only if the task can be multiclass."""
    task = implied_task(config)
    if task == "binary" or (task or guessed) == "regression":
        return []
    from heldout.tasks.models.fitted import known_classes

    labels = known_classes(model, config)
    return [label_text(plain_label(label)) for label in labels] if len(labels) > 2 else []


def _too_many_classes(target: str) -> InputError:
    return InputError(
        f"The target {target!r} has more than {MOST_CLASSES:,} distinct values, the limit for "
        'classes. If it is an id, name another column; if an amount, set task = "regression".'
    )
