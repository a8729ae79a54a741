"""Predicting with several saved models in one pass over a table."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from heldout.metrics.sample import Array
from heldout.tasks.data.table import Table
from heldout.tasks.models.encoding import Encoder
from heldout.tasks.models.failure import ModelError, blamed_on_model
from heldout.tasks.models.imports import modules_in
from heldout.tasks.models.libraries import is_thread_safe
from heldout.tasks.models.saved import SavedModel, load_model

Outcome = Array | ModelError

BLOCK_ROWS = 16_384
BLOCK_CELLS = 1 << 22
"""Less than a batch has, so that a wide table too gives blocks to more than one core."""
# BLAS rounds the last few rows of a matrix differently from the rest. With whole multiples of
# this, a row's prediction does not depend on which rows it was read with.
_ROW_MULTIPLE = 64


def limit_threads(threads: int) -> None:
    """Bound OpenMP for this thread, and BLAS for the process: its sums vary with its threads."""
    from threadpoolctl import threadpool_limits

    threadpool_limits({"openmp": threads, "blas": 1})


def score_table(files: Sequence[Path], table: Table, folder: Path, threads: int) -> list[Outcome]:
    """Each saved model's values for every row, or its error. `folder` has the user's modules."""
    with modules_in(folder):
        outcomes: dict[int, Outcome] = {}
        models: dict[int, SavedModel] = {}
        for at, file in enumerate(files):
            try:
                models[at] = load_model(file, threads)
            except ModelError as error:
                outcomes[at] = error
        columns = [name for model in models.values() for name in model.encoder.recipe.columns]
        done = 0
        for frame in table.batches(list(dict.fromkeys(columns))):
            predicted = predict_frame(list(models.values()), frame, threads)
            for at, values in zip(list(models), predicted, strict=True):
                if isinstance(values, ModelError):
                    outcomes[at] = values
                    del models[at]
                    continue
                if at not in outcomes:
                    outcomes[at] = np.empty((table.rows, *values.shape[1:]), values.dtype)
                np.asarray(outcomes[at])[done : done + len(values)] = values
            done += frame.height
            if not models:
                break
        return [outcomes[at] for at in range(len(files))]


def predict_frame(models: Sequence[SavedModel], frame: pl.DataFrame, threads: int) -> list[Outcome]:
    width = max([1, *(model.encoder.width for model in models)])
    rows = min(BLOCK_ROWS, (BLOCK_CELLS // width // _ROW_MULTIPLE + 1) * _ROW_MULTIPLE)
    blocks = [_padded(block) for block in frame.iter_slices(rows)]
    safe = [model for model in models if is_thread_safe(model.estimator)]
    others = [model for model in models if model not in safe]
    outcomes: dict[SavedModel, Outcome] = {}
    # The first kind share the cores by block, and the rest through their own threads.
    for group, workers in ((safe, threads), (others, 1)):
        if group:
            start = partial(limit_threads, threads // workers)
            with ThreadPoolExecutor(workers, initializer=start) as pool:
                by_block = list(pool.map(partial(_predict_block, group), blocks))
            for model, pieces in zip(group, zip(*by_block, strict=True), strict=True):
                outcomes[model] = join(pieces, frame.height)
    return [outcomes[model] for model in models]


def join(pieces: Sequence[Outcome], rows: int) -> Outcome:
    """The first error, or else the pieces end to end."""
    for piece in pieces:
        if isinstance(piece, ModelError):
            return piece
    return np.concatenate([np.asarray(piece) for piece in pieces])[:rows]


def _padded(block: pl.DataFrame) -> pl.DataFrame:
    spare = -block.height % _ROW_MULTIPLE
    return pl.concat([block, block[[0] * spare]]) if spare else block


def _predict_block(models: Sequence[SavedModel], block: pl.DataFrame) -> list[Outcome]:
    encoded: dict[Encoder, Any] = {}
    outcomes: list[Outcome] = []
    for model in models:
        try:
            if (inputs := encoded.get(model.encoder)) is None:
                with blamed_on_model(rows=block):
                    inputs = model.encoder.transform(block)
            if not model.encoder.recipe.is_table:
                # A copy, because an estimator may change its input in place.
                encoded[model.encoder], inputs = inputs, inputs.copy() if models[1:] else inputs
            outcomes.append(model.predict(inputs, block))
        except ModelError as error:
            outcomes.append(error)
    return outcomes
