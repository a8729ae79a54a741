"""Whole runs on inputs of many shapes, by each way in."""

import json
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks import folders
from benchmarks.runs import run_command
from benchmarks.timing import Line, duration, process, size
from support.project import Project
from support.serving import FINAL, Serve

SHAPES = {
    "plain": (folders.plain, 3_000_000),
    "heavy ties": (folders.ties, 3_000_000),
    "sorted scores": (folders.in_order, 3_000_000),
    "1 positive in 1,000": (folders.rare, 3_000_000),
    "groups of 5, as text": (folders.groups, 3_000_000),
    "slices of 5 columns": (folders.slices, 3_000_000),
    "search for slices": (folders.search, 3_000_000),
    "regression": (folders.regression, 3_000_000),
    "overlap with as many training rows": (folders.overlap, 3_000_000),
    "100 classes": (folders.classes, 100_000),
    "30 models": (folders.models, 500_000),
    "1,000 columns": (folders.wide, 100_000),
    "parts of 500 rows": (folders.in_parts, 1_000_000),
}
# A server adds its start-up and a cost for each step, whatever the values, so fewer shapes do.
EMBEDDED = ("plain", "30 models")
SERVED = (*EMBEDDED, "slices of 5 columns", "100 classes", "1,000 columns", "parts of 500 rows")


def _timings(out):
    """Of the latest run. Steps that run side by side each count in full."""
    return json.loads(max(out.glob("*/*/result.json")).read_text())["timings"]


def _slowest(timings):
    step = max(timings, key=timings.get)
    return f"slowest step: {step}, {duration(timings[step])}"


def _alone(write, rows):
    with folders.written(write, rows) as folder:
        return *process(run_command(folder, "--no-server")), _timings(folder / "out")


def shapes():
    """Ten times the rows should take at most about ten times the time and memory."""
    for name, (write, rows) in SHAPES.items():
        tenth, least, small = _alone(write, rows // 10)
        seconds, memory, large = _alone(write, rows)
        # Start-up is the same at both sizes, and would hide steps that grow too fast.
        growth = sum(large.values()) / sum(small.values())
        note = (
            f"{memory:.2f} GB; a tenth of the rows: {duration(tenth)}, {least:.2f} GB; "
            f"steps grow {growth:.1f}×; {_slowest(large)}"
        )
        yield Line(f"run, {name}, {size(rows)}", seconds, note=note)


def embedded():
    with TemporaryDirectory() as home:
        own_server = ["env", "-u", "PREFECT_API_URL", f"PREFECT_HOME={home}"]
        with folders.written(folders.plain, 1000) as folder:
            for work in ("first ever", "plain"):
                seconds, memory = process([*own_server, *run_command(folder)])
                yield Line(f"embedded server, {work}, 1,000", seconds, note=f"{memory:.2f} GB")
        for name in EMBEDDED:
            write, rows = SHAPES[name]
            with folders.written(write, rows) as folder:
                seconds, memory = process([*own_server, *run_command(folder)])
                note = f"{memory:.2f} GB; {_slowest(_timings(folder / 'out'))}"
            yield Line(f"embedded server, {name}, {size(rows)}", seconds, note=note)


def _triggered(serve, name):
    """The time from the trigger to the final state, and the most memory seen in one process."""
    start, memory = time.perf_counter(), 0
    run = serve.trigger(name)
    while (state := serve.flow_run(run)["state_type"]) not in FINAL:
        with suppress(psutil.NoSuchProcess):
            memory = max(memory, *(it.memory_info().rss for it in serve.family()))
        time.sleep(0.2)
    if state != "COMPLETED":
        raise RuntimeError(serve.output())
    return time.perf_counter() - start, memory / 1e9


def served():
    with TemporaryDirectory() as root:
        project = Project(Path(root))
        project.config("shape")
        with Serve(project) as serve:
            cases = [("plain", folders.plain, 1000), *((it, *SHAPES[it]) for it in SERVED)]
            for name, write, rows in cases:
                with folders.written(write, rows) as folder:
                    config = (folder / "run.toml").read_text()
                    project.write("shape", f'{config}[schedule]\ncron = "0 0 29 2 *"\n')
                    seconds, memory = _triggered(serve, "shape")
                note = f"{memory:.2f} GB; {_slowest(_timings(project.out))}"
                yield Line(f"served, {name}, {size(rows)}", seconds, note=note)
