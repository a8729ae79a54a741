"""From a config to its train and test splits."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from heldout.configs.dataset import Data
from heldout.configs.errors import InputError
from heldout.configs.schema import Config
from heldout.metrics.parallel import sort_in_place
from heldout.metrics.sample import Array, Floats, Label, Sample, Task
from heldout.tasks.data.codes import code_column
from heldout.tasks.data.holdout import hold_out_by_hash, hold_out_latest
from heldout.tasks.data.roles import align_types, choose_features, require_columns
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table, open_table
from heldout.tasks.data.target import (
    Answers,
    implied_task,
    read_answers,
    read_numbers,
    settle_task,
)


@dataclass(frozen=True)
class _Rows:
    """A table, and the columns of it that are held in full."""

    table: Table
    answers: Answers
    weights: Floats | None

    def usable(self) -> Array:
        known = self.answers.known()
        return known if self.weights is None else known & (self.weights > 0)

    def where(self, mask: Array) -> "_Rows":
        if mask.all():
            return self
        weights = None if self.weights is None else self.weights[mask]
        return _Rows(self.table.where(mask), self.answers.where(mask), weights)


def load_splits(config: Config, scheduled: datetime) -> Splits:
    """The splits, fingerprinted now so that a file replaced later cannot be taken for them."""
    splits = form_splits(config, scheduled)
    for table in filter(None, (splits.train, splits.test)):
        _ = table.fingerprint
    return splits


def form_splits(config: Config, scheduled: datetime) -> Splits:
    """Check the config against its data, and settle the rows, the task and the features."""
    data = config.data
    locations = filter(None, (data.path, data.train, data.test))
    tables = [open_table(location, config.source.parent, scheduled) for location in locations]
    if len(tables) == 2:
        tables = list(align_types(tables[0], tables[1], data.target))
    require_columns(config, tables)
    features, left_out = choose_features(config, tables)
    keys = list(filter(None, (data.target, data.weight, data.group, data.id, data.time)))
    stored = [column for model in config.models.values() for column in model.columns]
    tables[-1].read_ahead([*keys, *stored, *data.slice_columns])
    tables[0].read_ahead(keys)

    whole = [_read_rows(table, data, implied_task(config)) for table in tables]
    labelled = sum(int(np.count_nonzero(rows.answers.known())) for rows in whole)
    if data.path:
        sides = _split(whole[0], data, features)
    else:
        sides = [rows.where(rows.usable()) for rows in whole]
    task, classes = settle_task(config, [rows.answers for rows in sides], sides[-1].table)
    samples = [_sample(rows, data, task, classes) for rows in sides]
    has_train = len(sides) == 2
    return Splits(
        train=sides[0].table if has_train else None,
        test=sides[-1].table,
        train_sample=samples[0] if has_train else None,
        sample=samples[-1],
        features=features,
        left_out=left_out,
        unlabelled=sum(table.rows for table in tables) - labelled,
        zero_weight=labelled - sum(map(len, samples)),
        random_split=bool(data.path) and data.test_last is None,
    )


def _read_rows(table: Table, data: Data, task: Task | None) -> _Rows:
    answers = read_answers(table, data.target, task)
    known = answers.known()
    if not known.any():
        raise InputError(
            f"No row of {table.location} has a value for the target {data.target!r}. "
            "To label such rows with a saved model, use `heldout predict`."
        )
    if data.weight is None:
        return _Rows(table, answers, None)
    weights = read_numbers(table, data.weight)
    if bad := np.count_nonzero(known & ~((weights >= 0) & (weights < np.inf))):
        raise InputError(
            f"data.weight: {data.weight!r} is negative, infinite or missing in {bad:,} rows of "
            f"{table.location}. Give every row a weight of 0 or more."
        )
    rows = _Rows(table, answers, weights)
    if not rows.usable().any():
        raise InputError(f"data.weight: {data.weight!r} is 0 in every row of {table.location}.")
    return rows


def _split(rows: _Rows, data: Data, features: tuple[str, ...]) -> list[_Rows]:
    """The train and test rows. Rows set aside are drawn too, so a late answer moves no other."""
    usable = rows.usable()
    if data.time and data.period:
        held = hold_out_latest(rows.table, data.time, data.period, usable)
        advice = f"It spans no more than test_last = {data.test_last!r}: shorten that."
    else:
        held = hold_out_by_hash(rows.table, data, features)
        advice = f"It has too few {'groups' if data.group else 'rows'} for this test_fraction."
    sides = {"train": usable & ~held, "test": usable & held}
    for side, mask in sides.items():
        if not mask.any():
            raise InputError(f"Splitting {rows.table.location} leaves no {side} rows. {advice}")
    return [rows.where(mask) for mask in sides.values()]


def _sample(rows: _Rows, data: Data, task: Task, classes: tuple[Label, ...]) -> Sample:
    truth = rows.answers.truth(classes)
    if task == "regression" and (infinite := np.count_nonzero(np.isinf(truth))):
        raise InputError(
            f"The target {data.target!r} is infinite in {infinite:,} rows of "
            f"{rows.table.location}. Correct them, or store them as null to set them aside."
        )
    # Rows with one id are copies or parts of one case, and no more independent than a group's.
    key = data.group or (data.id if data.id and _repeats(rows.table, data.id) else None)
    groups = _group_codes(rows.table, key) if key else None
    return Sample(task, truth, classes, rows.weights, groups)


def _repeats(table: Table, column: str) -> bool:
    hashes, done = np.empty(table.rows, np.uint64), 0
    for batch in table.stream([column]):
        values = batch.to_series().alias("").drop_nulls()
        hashes[done : (done := done + len(values))] = values.hash().to_numpy()
    sort_in_place(known := hashes[:done])
    return bool((known[1:] == known[:-1]).any())


def _group_codes(table: Table, column: str) -> Array:
    """Codes without gaps. A row with no group is a group of its own."""
    coded = code_column(table, column)
    assert coded is not None
    count = len(coded.values)
    codes: Array = coded.codes.astype(np.int32 if table.rows < 2**31 else np.int64)
    alone = np.flatnonzero(codes == count)
    codes[alone] += np.arange(len(alone), dtype=codes.dtype)
    return codes
