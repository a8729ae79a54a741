"""Whole processes: from Parquet files to a report."""

import multiprocessing
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import inputs
from benchmarks.timing import Line, process, size

HELDOUT = str(Path(sys.executable).with_name("heldout"))
HERE = Path(__file__).parent
STORED = """
[data]
test = "test"
target = "y"
[models.old]
probability = "old"
[models.new]
probability = "new"
"""
TRAINED = """
[data]
train = "train.parquet"
test = "test.parquet"
target = "y"
[models.old]
estimator = "linear"
[models.new]
estimator = "boosting"
"""


def _write_stored(folder, rows, parts):
    (folder / "test").mkdir()
    for part in range(parts):
        columns = inputs.binary(rows // parts, seed=part)
        table = pl.DataFrame(dict(zip(("y", "old", "new"), columns, strict=True)))
        table.write_parquet(folder / "test" / f"part-{part:04}.parquet")
    (folder / "run.toml").write_text(STORED)


def _write_features(folder, rows, columns):
    random = np.random.default_rng(0)
    slopes = random.normal(size=columns) / columns**0.5
    for name, count in (("train", rows), ("test", rows // 4)):
        x = random.normal(size=(count, columns))
        y = x @ slopes + x[:, 0] * x[:, 1] + random.logistic(size=count) > 0
        pl.DataFrame(x).with_columns(y=y.astype(np.int64)).write_parquet(folder / f"{name}.parquet")
    (folder / "run.toml").write_text(TRAINED)


def _in_folder(write, *sizes):
    """Written by another process, so that this one stays small beside those it measures."""
    holder = TemporaryDirectory()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(write, (Path(holder.name), *sizes))
    return holder


def _run(folder, repeats, options=("--no-server",)):
    command = [HELDOUT, "run", f"{folder}/run.toml", "--out", f"{folder}/out", *options]
    times = []
    for _ in range(repeats):
        times.append(process(command))
        shutil.rmtree(f"{folder}/out")  # Or the next run would reuse this one's models.
    return min(times)


def stored():
    for rows, target, repeats in ((10**6, 3, 3), (10**7, 12, 2)):
        with _in_folder(_write_stored, rows, 1) as folder:
            seconds, memory = _run(folder, repeats)
            peer = [
                sys.executable,
                HERE / "peer_skore.py",
                f"{folder}/test",
                f"{folder}/skore.html",
            ]
            theirs, their_memory = process(peer, repeats - 1)
        note = f"{memory:.2f} GB against {their_memory:.2f} GB"
        yield Line(f"run, stored predictions, {size(rows)}", seconds, "skore", theirs, target, note)


def trained():
    for rows, columns, target in ((10**6, 50, 1 / 1.2), (20_000, 1000, None)):
        with _in_folder(_write_features, rows, columns) as folder:
            seconds, memory = _run(folder, 2)
            files = f"{folder}/train.parquet", f"{folder}/test.parquet"
            theirs, their_memory = process([sys.executable, HERE / "peer_script.py", *files], 2)
        work = f"run that trains, {size(rows)} × {columns:,}"
        note = f"{memory:.2f} GB against {their_memory:.2f} GB"
        yield Line(work, seconds, "plain script", theirs, target, note)


def scale():
    for rows, parts in ((10**6, 2000), (10**8, 20)):
        with _in_folder(_write_stored, rows, parts) as folder:
            seconds, memory = _run(folder, 1)
        note = f"{memory:.2f} GB" + ("; limits 90 s and 8 GB" if rows == 10**8 else "")
        yield Line(f"run, stored predictions, {size(rows)} in {parts:,} parts", seconds, note=note)


def startup():
    importing = [sys.executable, "-c", "from heldout import metrics"]
    for work, command in (("heldout --help", [HELDOUT, "--help"]), (importing[-1], importing)):
        yield Line(f"`{work}`", process(command, 5)[0], note="limit 400 ms")
