"""`predictions.parquet`: each test row's truth, and what every model said of it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from heldout.configs.schema import Config
from heldout.metrics.sample import Array, Label, Prediction, Sample, label_text
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table
from heldout.tasks.models.scored import Scored

ROW_NUMBER = "row"

_CHANGES = pl.Series(["broken", "same", "fixed"], dtype=pl.Enum(["broken", "same", "fixed"]))
_GROUP_CELLS = 1 << 23


def write_predictions(config: Config, splits: Splits, models: list[Scored], folder: Path) -> None:
    sample, data = splits.sample, config.data
    predictions = {it.record.name: it.prediction for it in models if it.prediction is not None}
    width = sum(2 + it.values[0].size for it in predictions.values())

    def batches() -> Iterator[pl.DataFrame]:
        done = 0
        for keys in row_keys(splits.test, data.id, [data.group, data.weight]):
            for frame in keys.iter_slices(_GROUP_CELLS // width + 1):
                rows = slice(done, done := done + frame.height)
                yield beside(frame, _columns(data.target, sample, predictions, rows))

    write_batches(batches(), folder / "predictions.parquet")


def row_keys(
    table: Table, id_column: str | None, others: Sequence[str | None] = ()
) -> Iterator[pl.DataFrame]:
    """Batches of the id and the other columns. With no id, rows are numbered as in their files."""
    columns = list(dict.fromkeys(name for name in (id_column, *others) if name is not None))
    if id_column:
        yield from table.batches(columns)
        return
    numbers = None if table.chosen is None else table.chosen.arg_true()
    done = 0
    for frame in table.batches(columns):
        if numbers is None:
            number = pl.Series(np.arange(done, done + frame.height, dtype=np.uint32))
        else:
            number = numbers.slice(done, frame.height)
        done += frame.height
        name = _free_name(ROW_NUMBER, table.schema.names())
        yield pl.DataFrame({name: number} | frame.to_dict())


def model_columns(name: str, prediction: Prediction, classes: tuple[Label, ...]) -> list[pl.Series]:
    """The model's label, if it gives one, and its numbers."""
    kind, values, labels = prediction.kind, prediction.values, prediction.labels
    columns = [] if labels is None else [_labels(f"{name}.label", labels, classes)]
    if values.ndim == 2:
        named = zip(map(label_text, classes), np.ascontiguousarray(values.T), strict=True)
        columns += [pl.Series(f"{name}.{kind}.{label}", column) for label, column in named]
    elif kind != "label":
        columns.append(pl.Series(f"{name}.{'prediction' if kind == 'value' else kind}", values))
    return columns


def beside(frame: pl.DataFrame, columns: Iterable[pl.Series]) -> pl.DataFrame:
    """The frame with more columns. One whose name is taken gains an underscore."""
    named = frame.to_dict()
    for column in columns:
        named[_free_name(column.name, named)] = column
    return pl.DataFrame(named)


def write_batches(batches: Iterator[pl.DataFrame], file: Path) -> None:
    first = next(batches)
    source = register_io_source(lambda *_: chain([first], batches), schema=first.schema)
    # Probabilities hardly compress, so a stronger codec would only cost time.
    rows = min(1 << 19, _GROUP_CELLS // first.width)
    try:
        source.sink_parquet(file, compression="snappy", statistics=False, row_group_size=rows)
    except pl.exceptions.ComputeError as error:
        # polars reports a full disk as a fault in the format.
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(file)) from None
        raise


def _columns(
    target: str, sample: Sample, predictions: dict[str, Prediction], rows: slice
) -> Iterator[pl.Series]:
    truth, classes = sample.truth[rows], sample.classes
    yield _labels(target, truth, classes) if classes else pl.Series(target, truth)
    baseline = None
    for at, (name, whole) in enumerate(predictions.items()):
        prediction = Prediction(whole.kind, whole.values[rows], whole.threshold)
        yield from model_columns(name, prediction, classes)
        loss = _loss(prediction, truth)
        if at == 0:
            baseline = loss
        elif baseline is not None and loss is not None:
            change = (loss <= baseline).view(np.uint8) + (loss < baseline).view(np.uint8)
            yield _CHANGES.gather(change).alias(f"{name}.change")


def _loss(prediction: Prediction, truth: Array) -> Array | None:
    loss: Array | None = None
    if prediction.kind == "value":
        loss = np.abs(prediction.values - truth)
    elif prediction.labels is not None:
        loss = prediction.labels != truth
    return loss


def _labels(name: str, places: Array, classes: tuple[Label, ...]) -> pl.Series:
    # Named last, because polars takes a name such as `^y$` for a pattern.
    labels = pl.Series(classes)
    # An enum is written three times as fast as the text that it stands for.
    labels = labels.cast(pl.Enum(labels)) if labels.dtype == pl.String else labels
    return labels.gather(places).alias(name)


def _free_name(name: str, taken: Iterable[str]) -> str:
    while name in taken:
        name += "_"
    return name
