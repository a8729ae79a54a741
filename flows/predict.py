"""Applying a run's saved model and threshold to rows whose answer is unknown."""

from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import polars as pl

from heldout.configs.errors import InputError, suggest
from heldout.metrics.parallel import CORES
from heldout.metrics.sample import Prediction
from heldout.tasks.data.table import Table, open_table
from heldout.tasks.models.failure import ModelError
from heldout.tasks.models.inputs import check_inputs
from heldout.tasks.models.saved import SavedModel, load_model, saved_code
from heldout.tasks.models.scoring import predict_frame
from heldout.tasks.result import ModelRecord, Result
from heldout.tasks.store.predictions import beside, model_columns, row_keys, write_batches


def predict(run_dir: Path, data: str | Path, out: Path, model: str | None = None) -> int:
    """Write a prediction for every row of `data` to `out`, and return how many.

    The model is the verdict's unless one is named: the promoted candidate, or else the baseline.
    """
    run_dir, out = Path(run_dir).expanduser(), Path(out).expanduser()
    result = _read_result(run_dir)
    record = _choose(result, model)
    table = open_table(str(data))
    _check_destination(out, table, run_dir)
    id_column = _id_column(result)
    with saved_code(run_dir):
        saved = _load(run_dir, record)
        check_inputs(saved.encoder, table)
        ids = id_column if id_column in table.schema else None
        out.parent.mkdir(parents=True, exist_ok=True)
        draft = out.with_name(f".{uuid4().hex}.partial")
        try:
            write_batches(_predictions(saved, record.name, table, ids), draft)
            draft.replace(out)
        finally:
            draft.unlink(missing_ok=True)
    print(f"Wrote {table.rows:,} predictions of {record.name} to {out}")
    return table.rows


def _predictions(
    saved: SavedModel, name: str, table: Table, id_column: str | None
) -> Iterator[pl.DataFrame]:
    for frame in row_keys(table, id_column, saved.encoder.recipe.columns):
        (values,) = predict_frame([saved], frame, CORES)
        if isinstance(values, ModelError):
            raise ModelError(f"{name} could not predict: {values}")
        prediction = Prediction(saved.kind, values, saved.threshold)
        yield beside(frame.to_series().to_frame(), model_columns(name, prediction, saved.classes))


def _read_result(run_dir: Path) -> Result:
    try:
        return Result.model_validate_json((run_dir / "result.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        runs = sorted(run_dir.glob("*/result.json"))
        example = f"the latest is {runs[-1].parent}" if runs else "it is reports/NAME/RUN"
        raise InputError(
            f"{run_dir} has no readable result.json. Give the folder of one run: {example}."
        ) from None


def _choose(result: Result, name: str | None) -> ModelRecord:
    records = {record.name: record for record in result.models}
    name = name or (result.verdict.model if result.verdict else result.baseline)
    if name not in records:
        raise InputError(f"The run has no model {name!r}. {suggest(name, records)}")
    if records[name].file is None:
        why = "failed" if records[name].error else "is a stored column"
        saved = ", ".join(record.name for record in result.models if record.file)
        raise InputError(
            f"{name} {why}, so the run saved no model for it. "
            + (f"Use --model with one of: {saved}." if saved else "It saved no other either.")
        )
    return records[name]


def _id_column(result: Result) -> str | None:
    data = result.config.get("data")
    column = data.get("id") if isinstance(data, dict) else None
    return column if isinstance(column, str) else None


def _check_destination(out: Path, table: Table, run_dir: Path) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out the name of a Parquet file.")
    if out.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl", ".xlsx"):
        raise InputError(f"Predictions are written as Parquet. Use --out {out.stem}.parquet.")
    needed = [*(Path(part.path) for part in table.parts), *run_dir.rglob("*")]
    if out.exists() and any(file.exists() and out.samefile(file) for file in needed):
        raise InputError(f"{out} is part of the data or of the run. Give --out another name.")


def _load(run_dir: Path, record: ModelRecord) -> SavedModel:
    file = run_dir / str(record.file)
    try:
        return load_model(file, CORES)
    except (FileNotFoundError, ModelError) as error:
        raise InputError(
            f"Cannot load {file}: {error}. It needs the library versions listed in result.json."
        ) from None
