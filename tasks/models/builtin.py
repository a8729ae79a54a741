"""The models that a config names by one word."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import JsonValue


@dataclass(frozen=True)
class BuiltIn:
    classifier: str
    regressor: str
    form: Literal["codes", "one-hot", "sparse"] | None
    """How it takes categories. None if it takes no features."""
    scale: bool = False
    params: dict[str, JsonValue] = field(default_factory=dict)
    regressor_params: dict[str, JsonValue] = field(default_factory=dict)


BUILT_IN = {
    "constant": BuiltIn("sklearn.dummy.DummyClassifier", "sklearn.dummy.DummyRegressor", None),
    "linear": BuiltIn(
        "sklearn.linear_model.LogisticRegression",
        "sklearn.linear_model.Ridge",
        "sparse",
        scale=True,
        params={"max_iter": 1000},
    ),
    "forest": BuiltIn(
        "sklearn.ensemble.RandomForestClassifier",
        "sklearn.ensemble.RandomForestRegressor",
        "one-hot",
        params={"min_samples_leaf": 3},
        regressor_params={"max_features": 0.33},
    ),
    "boosting": BuiltIn(
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "sklearn.ensemble.HistGradientBoostingRegressor",
        "codes",
        # With no penalty, the leaves of a rare class grow without bound.
        params={"l2_regularization": 1.0},
    ),
}
