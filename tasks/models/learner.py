"""An estimator still to be trained: how to build it, and what it should be given."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import JsonValue

from heldout.configs.errors import InputError, suggest
from heldout.configs.models import Aim, Model
from heldout.configs.schema import Config
from heldout.metrics.sample import Kind, Task
from heldout.tasks.data.splits import Splits
from heldout.tasks.models import libraries
from heldout.tasks.models.builtin import BUILT_IN, BuiltIn
from heldout.tasks.models.encoding import Recipe
from heldout.tasks.models.failure import blamed_on_model, hide_secrets
from heldout.tasks.models.imports import import_object, is_installed
from heldout.tasks.models.saved import kind_of

METHODS = ("predict_proba", "decision_function", "predict")

# A pipeline that starts with one of these cannot be handling text or dates itself.
_NUMERIC_STEPS = (
    "sklearn.decomposition",
    "sklearn.feature_selection",
    "sklearn.preprocessing._data",
    "sklearn.preprocessing._polynomial",
)


@dataclass(frozen=True)
class Learner:
    """Holds names and settings only, so that any machine can build the estimator from it."""

    path: str
    params: dict[str, JsonValue]
    folder: Path
    """Where the user's own modules are."""
    seed: int
    recipe: Recipe
    threshold: float | Aim | None
    weighted: bool
    built_in: bool
    many_cores: bool
    kind: Kind

    @property
    def library(self) -> str:
        return self.path.replace(":", ".").partition(".")[0]

    @property
    def is_own_code(self) -> bool:
        return self.library not in libraries.KNOWN or not is_installed(self.library)


def plan_learner(spec: Model, columns: tuple[str, ...], config: Config, splits: Splits) -> Learner:
    """Build the estimator once, to refuse now what would fail in training."""
    path, params, task = str(spec.estimator).strip(), spec.params, splits.sample.task
    built_in = BUILT_IN.get(path.lower())
    if built_in and task == "regression":
        path, params = built_in.regressor, built_in.params | built_in.regressor_params | params
    elif built_in:
        path, params = built_in.classifier, built_in.params | params
    elif not {".", ":"} & set(path):
        raise InputError(
            f"unknown estimator {path!r}. {suggest(path, BUILT_IN)} "
            "Others are named by import path, such as sklearn.svm.LinearSVC."
        )
    folder = config.source.parent.resolve()
    estimator = build(path, params, folder, config.seed)
    _check_estimator(estimator, path, params, task)
    check_has_scores(estimator, spec)
    weighted = spec.weighted and config.data.weight is not None
    if weighted and not _takes(libraries.last_step(estimator)[1].fit, "sample_weight"):
        raise InputError(
            f"{path} takes no sample_weight, so it cannot train with the weights in "
            f"{config.data.weight!r}. Set weighted = false to train it without them."
        )
    recipe = _choose_recipe(estimator, spec, built_in, columns, splits.test.schema)
    if not columns and not (built_in and built_in.form is None):
        raise InputError("there are no features to train on. See features and ignore in [data].")
    return Learner(
        path=path,
        params=params,
        folder=folder,
        seed=config.seed,
        recipe=recipe,
        threshold=spec.threshold,
        weighted=weighted,
        built_in=built_in is not None,
        many_cores=libraries.uses_many_cores(estimator),
        kind=kind_of(estimator, task),
    )


def build(path: str, params: dict[str, JsonValue], folder: Path, seed: int, repeat: int = 0) -> Any:
    """Call the class or factory with the parameters it takes, and set the rest on its result."""
    maker: Any = import_object(path, folder)
    if hasattr(maker, "fit") and not isinstance(maker, type):
        from sklearn.base import clone

        template, maker = maker, lambda: clone(template, safe=False)
    if not callable(maker):
        raise InputError(f"{path} is a {type(maker).__name__}, not a class or a function.")
    signature = inspect.signature(maker).parameters
    passed = {key: value for key, value in params.items() if "__" not in key and _takes(maker, key)}
    seeded = _seed_arguments(maker, passed, seed, repeat)
    for key, parameter in signature.items():
        needed = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
        if needed and key not in passed | seeded:
            raise InputError(f"{path} needs the parameter {key!r}. Add it to params.")
    with blamed_on_model(params):
        estimator = maker(**passed | seeded)
        settable = estimator.get_params() if hasattr(estimator, "set_params") else {}
    known = libraries.parameter_names(estimator) if isinstance(maker, type) else None
    allowed = {*passed, *signature, *settable} if known is None else {*known, *signature}
    if unknown := sorted(params.keys() - allowed):
        raise InputError(
            f"{path} has no parameter {unknown[0]!r}. {suggest(unknown[0], sorted(allowed))}"
        )
    with blamed_on_model(params):
        if later := {key: value for key, value in params.items() if key not in passed}:
            estimator.set_params(**later)
        libraries.set_seed(estimator, seed, repeat)
        libraries.make_quiet(estimator)
    return estimator


def check_has_scores(estimator: object, spec: Model) -> None:
    if spec.threshold is not None and not any(hasattr(estimator, it) for it in METHODS[:2]):
        raise InputError(
            "threshold needs scores, but the estimator has neither predict_proba nor "
            "decision_function. Remove threshold."
        )


def check_suits_task(estimator: Any, name: str, task: Task) -> None:
    kind = getattr(_tags(estimator), "estimator_type", None)
    wanted = "regressor" if task == "regression" else "classifier"
    if kind not in (None, wanted):
        raise InputError(f"{name} is a {kind}, but a {task} task needs a {wanted}.")


def table_recipe(columns: tuple[str, ...], spec: Model, estimator: object) -> Recipe:
    """The columns as they are: for pandas where it is installed, since most pipelines expect it."""
    has_pandas = find_spec("pandas") is not None
    if spec.preprocess == "pandas" and not has_pandas:
        raise InputError('preprocess is "pandas", which is not installed. Install it.')
    if spec.preprocess == "polars" or not has_pandas:
        return Recipe(columns, "polars")
    if libraries.library_of(estimator) in ("lightgbm", "xgboost"):
        return Recipe(columns, "pandas-categories")
    return Recipe(columns, "pandas")


def _choose_recipe(
    estimator: Any,
    spec: Model,
    built_in: BuiltIn | None,
    columns: tuple[str, ...],
    schema: pl.Schema,
) -> Recipe:
    if spec.preprocess in ("pandas", "polars") or (
        spec.preprocess == "auto"
        and _preprocesses_itself(estimator, [schema[it] for it in columns])
    ):
        return table_recipe(columns, spec, estimator)
    library = libraries.library_of(estimator)
    takes_missing = library in libraries.BOOSTERS or (
        library == "sklearn" and _tags(estimator).input_tags.allow_nan
    )
    scale = spec.preprocess == "scale" or bool(built_in and built_in.scale)
    if built_in:
        used = columns if built_in.form else ()
        return Recipe(used, built_in.form or "codes", not takes_missing, scale)
    takes_codes = library in libraries.BOOSTERS or "HistGradient" in type(estimator).__name__
    takes_codes &= library in libraries.KNOWN and spec.params.get("booster") != "gblinear"
    return Recipe(columns, "codes" if takes_codes else "one-hot", not takes_missing, scale)


def _preprocesses_itself(estimator: Any, types: list[pl.DataType]) -> bool:
    if libraries.names_its_categories(estimator):
        return True
    for part in libraries.parts_of(estimator):
        if libraries.last_step(part)[0]:
            numeric = type(part.steps[0][1]).__module__.startswith(_NUMERIC_STEPS)
            return (not numeric and len(part.steps) > 1) or all(it.is_numeric() for it in types)
    tags = _tags(estimator)
    return libraries.library_of(estimator) != "sklearn" and bool(tags and tags.input_tags.string)


def _check_estimator(estimator: Any, path: str, params: JsonValue, task: Task) -> None:
    if not hasattr(estimator, "fit") or not any(hasattr(estimator, it) for it in METHODS):
        raise InputError(
            f"{path} gives a {type(estimator).__name__}, which is no estimator: it needs fit, "
            f"and one of {', '.join(METHODS)}."
        )
    check_suits_task(estimator, path, task)
    for part in libraries.parts_of(estimator):
        if libraries.library_of(part) == "sklearn" and hasattr(part, "_parameter_constraints"):
            try:
                part._validate_params()
            except ValueError as error:
                raise InputError(hide_secrets(str(error), params)) from None


def _seed_arguments(
    maker: Callable[..., object], passed: dict[str, JsonValue], seed: int, repeat: int
) -> dict[str, JsonValue]:
    """Seeds for a factory or a plain class. A scikit-learn estimator is seeded once it is built."""
    if hasattr(maker, "set_params"):
        return {}
    keys = {"seed", "random_state"} & inspect.signature(maker).parameters.keys()
    given = {key: passed.get(key, seed) for key in keys}
    return {key: value + repeat for key, value in given.items() if isinstance(value, int)}


def _takes(function: Callable[..., object], keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(it.kind is it.VAR_KEYWORD for it in parameters.values())


def _tags(estimator: Any) -> Any:
    try:
        return estimator.__sklearn_tags__()
    except AttributeError:
        return None
