"""What particular libraries need to be quiet, repeatable and quick."""

import os
from collections.abc import Iterable
from importlib import import_module
from typing import Any, NamedTuple

from heldout.metrics.sample import Array, Label

BOOSTERS = ("lightgbm", "xgboost", "catboost")
KNOWN = ("sklearn", *BOOSTERS)

# XGBoost's wrapper hands these on to the library, though its signature does not list them.
_XGBOOST_EXTRAS = """
    aft_loss_distribution aft_loss_distribution_scale alpha eta extmem_single_page feature_selector
    huber_slope lambda max_cached_hist_node min_split_loss normalize_type nthread one_drop
    process_type quantile_alpha rate_drop refresh_leaf sample_type seed seed_per_iteration
    skip_drop top_k tweedie_variance_power updater
"""


def shorten_spinning() -> None:
    """OpenMP's idle threads spin for milliseconds, and on a busy machine starve the working ones.

    This has effect only before the libraries are imported.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def library_of(estimator: object) -> str:
    """The package of its class, or the boosting library that its class extends."""
    packages = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    return next((package for package in packages if package in BOOSTERS), packages[0])


def parts_of(estimator: Any) -> list[Any]:
    """The estimator and those nested in it."""
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(it for it in nested if hasattr(it, "fit") and not isinstance(it, type))]


def last_step(estimator: Any) -> tuple[str, Any]:
    """A pipeline's final estimator, and the prefix that routes an argument of `fit` to it."""
    prefix = ""
    while _is_a(estimator, "Pipeline"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


class Threshold(NamedTuple):
    value: float
    positive: Label
    method: str


def own_threshold(estimator: Any) -> Threshold | None:
    """The one at which scikit-learn's threshold classifiers predict."""
    final = last_step(estimator)[1]
    if _is_a(final, "TunedThresholdClassifierCV"):
        value, positive = final.best_threshold_, final._curve_scorer._get_pos_label()
    elif _is_a(final, "FixedThresholdClassifier") and final.threshold != "auto":
        value, positive = final.threshold, final.pos_label
    else:
        return None
    positive = final.classes_[1] if positive is None else positive
    return Threshold(float(value), positive, final.response_method)


def parameter_names(estimator: Any) -> Iterable[str] | None:
    """The names that a library knows, where it would take any other and ignore it."""
    if library_of(estimator) == "lightgbm":
        aliases = import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases()
        return [
            *import_module("lightgbm").LGBMModel().get_params(),
            *(it for row in aliases.values() for it in row),
        ]
    if library_of(estimator) == "xgboost":
        return [*import_module("xgboost").XGBClassifier().get_params(), *_XGBOOST_EXTRAS.split()]
    return None


def make_quiet(estimator: Any) -> None:
    """No progress lines and no files in the working folder, unless the user asked for them."""
    for part in parts_of(estimator):
        if library_of(part) == "lightgbm":
            _default(part, {"verbose": -1}, "verbosity")
            # Left alone, LightGBM times both layouts and takes the quicker, which changes sums.
            _default(part, {"deterministic": True, "force_col_wise": True}, "force_row_wise")
        elif library_of(part) == "catboost":
            _default(part, {"logging_level": "Silent"}, "verbose", "silent", "metric_period")
            _default(part, {"allow_writing_files": False}, "train_dir")


def set_seed(estimator: Any, seed: int, repeat: int) -> None:
    """Seed each part that has no seed. A seed of the user's own moves on with each repeat."""
    for part in parts_of(estimator):
        params = part.get_params(deep=False) if hasattr(part, "get_params") else {}
        keys = [key for key in ("seed", "random_seed", "random_state") if key in params]
        if library_of(part) == "catboost":
            keys = keys or ["random_seed"]
        for key in [key for key in keys if params.get(key) is not None] or keys[-1:]:
            given = seed if params.get(key) is None else params[key]
            if isinstance(given, int):
                part.set_params(**{key: (given + repeat) % 2**32})


def uses_many_cores(estimator: Any) -> bool:
    return any(
        library_of(part) != "sklearn"
        or _is_a(part, "BaseForest", "BaseHistGradientBoosting")
        or getattr(part, "n_jobs", None) is not None
        for part in parts_of(estimator)
    )


def is_thread_safe(estimator: Any) -> bool:
    """Whether several threads may predict with it at once."""
    return all(
        library_of(part) == "sklearn" and not _is_a(part, "FunctionTransformer")
        for part in parts_of(estimator)
    )


def set_training_threads(estimator: Any, threads: int) -> None:
    for part in parts_of(estimator):
        if library_of(part) == "catboost":
            _default(part, {"thread_count": threads})
        elif library_of(part) in BOOSTERS or _is_a(part, "BaseForest"):
            _default(part, {"n_jobs": threads}, "num_threads", "nthread")


def set_scoring_threads(estimator: Any, threads: int) -> None:
    for part in parts_of(estimator):
        if library_of(part) in ("lightgbm", "xgboost") and hasattr(part, "set_params"):
            part.set_params(n_jobs=threads)


def names_its_categories(estimator: Any) -> bool:
    """Whether the user's parameters say which columns are categories."""
    params = estimator.get_params() if library_of(estimator) in KNOWN else {}
    keys = ("cat_features", "categorical_features", "text_features")
    return any(isinstance(params.get(key), list | tuple) for key in keys)


def declare_categories(estimator: Any, coded: list[int], width: int) -> dict[str, Any]:
    """Tell the estimator which inputs are category codes. Returns arguments for `fit`."""
    if not coded:
        return {}
    if library_of(estimator) == "lightgbm":
        return {"categorical_feature": coded}
    if library_of(estimator) == "xgboost":
        types = ["q"] * (width - len(coded)) + ["c"] * len(coded)
        estimator.set_params(feature_types=types, enable_categorical=True)
    elif library_of(estimator) == "catboost":
        estimator.set_params(cat_features=coded)
    else:
        estimator.set_params(categorical_features=coded)
    return {}


def adapt_input(estimator: Any, inputs: Any, coded: list[int]) -> Any:
    """CatBoost takes category codes only as integer columns of a pandas table.

    LightGBM wants a category wherever it was fitted on one, though Parquet gives back integers.
    """
    booster = getattr(estimator, "_Booster", estimator)
    if getattr(booster, "pandas_categorical", None) and hasattr(inputs, "iloc"):
        places = booster.params.get("categorical_column", ())
        if len(places) == len(booster.pandas_categorical):
            return inputs.astype(dict.fromkeys(inputs.columns[places], "category"))
    if not coded or library_of(estimator) != "catboost":
        return inputs
    table = import_module("pandas").DataFrame(inputs)
    return table.fillna(dict.fromkeys(coded, -1)).astype(dict.fromkeys(coded, "int32"))


def allow_for_rare_classes(estimator: Any, class_sizes: Array) -> None:
    """Early stopping sets rows of every class aside, and fails on a class of one row."""
    if _is_a(estimator, "BaseHistGradientBoosting") and class_sizes.min() < 2:
        estimator.set_params(early_stopping=False)


def _default(estimator: Any, settings: dict[str, object], *rivals: str) -> None:
    given = estimator.get_params()
    if all(given.get(key) is None for key in rivals):
        estimator.set_params(**{k: v for k, v in settings.items() if given.get(k) is None})


def _is_a(estimator: object, *class_names: str) -> bool:
    # By name, so that looking at an estimator imports nothing.
    return any(kind.__name__ in class_names for kind in type(estimator).__mro__)
