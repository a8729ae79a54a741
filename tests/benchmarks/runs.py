"""Whole processes: from Parquet files to a report."""

import shutil
import sys
from pathlib import Path

from benchmarks.folders import in_parts, to_train, written
from benchmarks.timing import Line, process, size

HELDOUT = str(Path(sys.executable).with_name("heldout"))
HERE = Path(__file__).parent


def run_command(folder, *options):
    return [HELDOUT, "run", folder / "run.toml", "--out", folder / "out", *options]


def _run(folder, repeats):
    times = []
    for _ in range(repeats):
        times.append(process(run_command(folder, "--no-server")))
        shutil.rmtree(f"{folder}/out")  # Or the next run would reuse this one's models.
    return min(times)


def stored():
    for rows, target, repeats in ((10**6, 3, 3), (10**7, 12, 2)):
        with written(in_parts, rows, 1) as folder:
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
    for rows, columns, target in ((10**6, 50, 1 / 1.2), (20_000, 1000, 1 / 1.2)):
        with written(to_train, rows, columns) as folder:
            seconds, memory = _run(folder, 2)
            files = f"{folder}/train.parquet", f"{folder}/test.parquet"
            theirs, their_memory = process([sys.executable, HERE / "peer_script.py", *files], 2)
        work = f"run that trains, {size(rows)} × {columns:,}"
        note = f"{memory:.2f} GB against {their_memory:.2f} GB"
        yield Line(work, seconds, "plain script", theirs, target, note)


def scale():
    for rows, parts in ((10**6, 2000), (10**8, 20)):
        with written(in_parts, rows, parts) as folder:
            seconds, memory = _run(folder, 1)
        note = f"{memory:.2f} GB" + ("; limits 90 s and 8 GB" if rows == 10**8 else "")
        yield Line(f"run, stored predictions, {size(rows)} in {parts:,} parts", seconds, note=note)


def startup():
    importing = [sys.executable, "-c", "from heldout import metrics"]
    for work, command in (("heldout --help", [HELDOUT, "--help"]), (importing[-1], importing)):
        yield Line(f"`{work}`", process(command, 5)[0], note="limit 400 ms")
