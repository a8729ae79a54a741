"""A model that was fitted elsewhere and comes as a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from heldout.configs.errors import InputError, suggest
from heldout.configs.models import Aim, Model
from heldout.configs.schema import Config
from heldout.metrics.sample import Label
from heldout.tasks.data.splits import Splits
from heldout.tasks.models.encoding import Encoder
from heldout.tasks.models.failure import ModelError, blamed_on_model
from heldout.tasks.models.imports import modules_in
from heldout.tasks.models.inputs import check_inputs
from heldout.tasks.models.learner import METHODS, check_has_scores, check_suits_task, table_recipe
from heldout.tasks.models.libraries import KNOWN, library_of
from heldout.tasks.models.saved import SavedModel, kind_of
from heldout.tasks.models.training import plain_threshold


def locate(spec: Model, config: Config) -> Path:
    file = config.source.parent / Path(str(spec.file)).expanduser()
    if not file.is_file():
        near = [it.name for it in file.parent.iterdir()] if file.parent.is_dir() else []
        hint = suggest(file.name, near)
        raise InputError(f"there is no file {file}. {hint if hint.endswith('?') else ''}".strip())
    return file


def open_fitted(file: Path, spec: Model, config: Config, splits: Splits) -> SavedModel:
    """The file's model, matched to this run's columns and classes."""
    if isinstance(spec.threshold, Aim):
        raise InputError(
            "a fitted file may have seen every training row, so no threshold can be tuned for it. "
            "Give threshold as a number."
        )
    if spec.preprocess in ("encode", "scale"):
        raise InputError("a fitted file is given its columns as they are. Remove preprocess.")
    loaded = _load(file, config.source.parent.resolve())
    if isinstance(loaded, SavedModel):
        model = _from_earlier_run(loaded, file, splits)
    else:
        model = _from_estimator(loaded, file, spec, config, splits)
    if config.data.target in model.encoder.recipe.columns:
        raise InputError(f"{file} takes the target, {config.data.target!r}, as a feature.")
    check_has_scores(model.estimator, spec)
    given = model.threshold if spec.threshold is None else spec.threshold
    return replace(model, threshold=plain_threshold(given, model))


def known_classes(spec: Model, config: Config) -> list[Label]:
    """The classes that the file's model predicts. A faulty file is left to `open_fitted`."""
    try:
        model = _load(locate(spec, config), config.source.parent.resolve())
    except InputError:
        return []
    if isinstance(model, SavedModel):
        return [model.classes[place] for place in model.answers.values()]
    return list(np.ravel(getattr(model, "classes_", [])).tolist())


def _load(file: Path, folder: Path) -> Any:
    try:
        with modules_in(folder), blamed_on_model():
            if file.suffix == ".skops":
                import skops.io

                return skops.io.load(file, trusted=skops.io.get_untrusted_types(file=file))
            import joblib

            return joblib.load(file)
    except ModelError as error:
        raise InputError(
            f"cannot load {file}: {error}. It must be a joblib or .skops file, and the modules "
            "it uses must be installed or lie beside the config."
        ) from None


def _from_earlier_run(model: SavedModel, file: Path, splits: Splits) -> SavedModel:
    sample = splits.sample
    if model.task != sample.task:
        raise InputError(f"{file} is a {model.task} model, but the task is {sample.task}.")
    check_inputs(model.encoder, splits.test)
    places = _places([model.classes[at] for at in model.answers.values()], file, splits)
    answers = dict(zip(model.answers, places, strict=True))
    if sample.task == "binary" and answers != model.answers:
        raise InputError(f"{file} was saved with {model.classes[1]!r} as the positive class.")
    return replace(model, classes=sample.classes, answers=answers)


def _from_estimator(
    estimator: Any, file: Path, spec: Model, config: Config, splits: Splits
) -> SavedModel:
    sample, schema = splits.sample, splits.test.schema
    if not any(hasattr(estimator, method) for method in METHODS):
        raise InputError(f"{file} holds a {type(estimator).__name__}, which cannot predict.")
    check_suits_task(estimator, str(file), sample.task)
    if library_of(estimator) in KNOWN and hasattr(estimator, "fit") and not _is_fitted(estimator):
        raise InputError(f"the model in {file} is not fitted. Fit it before saving it.")
    kind = kind_of(estimator, sample.task)
    labels: Sequence[Label] = ()
    if kind != "value" and hasattr(estimator, "classes_"):
        labels = np.asarray(estimator.classes_).tolist()
    elif kind == "label" or sample.classes in ((0, 1), (-1, 1)):
        labels = sample.classes
    elif kind != "value":
        raise InputError(f"{file} has no classes_ to say which class is which. Add that attribute.")
    answers = dict(zip(labels, _places(labels, file, splits), strict=True))

    columns = _columns(estimator, file, spec.features or config.data.features, splits)
    for name in columns:
        if name not in schema:
            raise InputError(
                f"{file} needs the column {name!r}, which {splits.test.location} lacks. "
                + suggest(name, schema)
            )
    recipe = table_recipe(columns, spec, estimator)
    if spec.preprocess == "auto" and _width(estimator) and not _names(estimator):
        recipe = replace(recipe, form="array")
    encoder = Encoder(recipe, tuple(schema[name] for name in columns))
    return SavedModel(estimator, encoder, sample.task, sample.classes, answers, kind)


def _places(labels: Sequence[Label], file: Path, splits: Splits) -> list[int]:
    try:
        return list(splits.encode(pl.Series("classes_", labels)).tolist()) if labels else []
    except InputError as error:
        raise InputError(f"{file} predicts a class that the data lacks. {error}") from None


def _columns(
    estimator: Any, file: Path, listed: tuple[str, ...] | None, splits: Splits
) -> tuple[str, ...]:
    if names := _names(estimator):
        # LightGBM writes a space in a name as an underscore.
        spaced = {name.replace(" ", "_"): name for name in splits.test.schema}
        return tuple(it if it in splits.test.schema else spaced.get(it, it) for it in names)
    width, columns = _width(estimator), listed or splits.features
    if width and (width != len(columns) or (listed is None and width > 1)):
        raise InputError(
            f"{file} was fitted on {width} columns without names. List them in that order, as "
            "features = [...] under this model."
        )
    return columns


def _names(estimator: Any) -> list[str]:
    given = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names_", None))
    if library_of(estimator) == "lightgbm":
        given = getattr(estimator, "booster_", estimator).feature_name()
    names = [] if given is None else [str(name) for name in given]
    # LightGBM and CatBoost number the columns of a bare array.
    numbered = all(name in (str(at), f"Column_{at}") for at, name in enumerate(names))
    return [] if numbered else names


def _width(estimator: Any) -> int:
    if hasattr(estimator, "num_feature"):
        return int(estimator.num_feature())
    numbered = getattr(estimator, "feature_names_", None) or ()
    return getattr(estimator, "n_features_in_", 0) or len(numbered)


def _is_fitted(estimator: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if library_of(estimator) == "catboost":
        return bool(estimator.is_fitted())
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True
