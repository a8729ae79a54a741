"""`numbers-as-text`: a feature holds numbers, but models will take it for categories."""

import polars as pl

from heldout.tasks.checks.outcome import Outcome, listed, percent
from heldout.tasks.checks.subjects import Inputs

NUMBER = r"^\s*[-+]?[$€£]?([0-9][0-9,]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?%?\s*$"
CODE = r"^0[0-9]+$"
SHARE = 0.9
ADVICE = (
    "Cast such a column to a number where the table is written. "
    "If its values are codes, not amounts, nothing needs to change."
)


def check(inputs: Inputs) -> list[Outcome]:
    splits = inputs.splits
    if not any(model.estimator or model.file for model in inputs.config.models.values()):
        return [Outcome("not_applicable", "No model reads the features.")]
    shares = {
        name: share
        for name in splits.features
        if splits.test.schema[name] == pl.String
        and (share := _numbers((inputs.train or inputs.test).features[name]))
    }
    if not shares:
        return [Outcome("passed", "No text feature holds numbers.")]
    columns = listed([f"{name!r} ({percent(share)} of values)" for name, share in shares.items()])
    message = f"Numbers are stored as text in {columns}, so models see categories with no order."
    return [Outcome("warning", message, ADVICE, {"numeric_share": {**shares}})]


def _numbers(column: pl.Series) -> float:
    """The share of values that are numbers, or 0 if the column is not one of amounts."""
    values = column.drop_nulls()
    distinct = values.unique()
    numbers = distinct.str.contains(NUMBER).sum()
    # Two values have no order to lose, and leading zeros mark codes.
    if numbers <= 2 or distinct.str.contains(CODE).any():
        return 0
    share = float(values.str.contains(NUMBER).sum() / len(values))
    # A placeholder such as "N/A" may fill many rows, but is one value.
    return share if max(share, numbers / len(distinct)) >= SHARE else 0
