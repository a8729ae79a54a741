"""`heldout run`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from heldout.configs.errors import InputError
from heldout.configs.reading import read_config
from heldout.configs.schema import Config
from heldout.flows.errors import explain
from heldout.flows.form import Form
from heldout.flows.job import Job, carry_out, record_failure, watch
from heldout.tasks.attempts import Attempts

if TYPE_CHECKING:
    from heldout.tasks.result import Result

Announce = Callable[[str], None]


def run(path: Path, out: Path, *, json: bool, recorded: bool) -> "Result":
    """Evaluate a config, and print the result."""
    stdout = _take_stdout()
    config = read_config(path)
    job = Job(config.name, config.source, reports_folder(out), config.schedule)
    now = config.schedule.local(datetime.now(UTC))
    with _progress() as announce:
        if recorded:
            job, result = _run_recorded(job, config, now, announce)
        else:
            with _noting_failure(job, now):
                result = carry_out(config, Form(), now, job.out, Attempts(announce))
    if json:
        print(result.model_dump_json(), file=stdout)
    else:
        from heldout.flows.overview import print_overview

        print_overview(result, job.link(result.name, result.run.id, "report.html"), stdout)
    stdout.flush()
    return result


def reports_folder(out: Path) -> Path:
    """The absolute path, once it is known that a run could write there."""
    out = out.expanduser().resolve()
    nearest = next(folder for folder in (out, *out.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--out: {nearest} is not a folder that you can write to.")
    return out


def _run_recorded(
    job: Job, config: Config, now: datetime, announce: Announce
) -> tuple[Job, "Result"]:
    from heldout.flows.connection import connect

    with connect(job.out) as connection:
        job = replace(job, reports_url=connection.reports_url)
        ahead = {}
        # Bad data is refused before the server is up, unless the server must send word of it.
        if connection.embedded and not job.schedule.notify:
            with _noting_failure(job, now):
                ahead = watch(partial(_prepare, config, now, announce), config.schedule.time_limit)
        from heldout.flows.recorded import run_evaluation

        announce("connect to Prefect")
        connection.wait()
        return job, run_evaluation(job, config, now, announce, ahead)


def _prepare(config: Config, now: datetime, announce: Announce) -> dict[str, tuple[object, float]]:
    from heldout.tasks.data.load import load_splits
    from heldout.tasks.judge.rules import plan_rules
    from heldout.tasks.models.plan import plan_models

    steps = Attempts(announce)
    splits = steps.run("load data", partial(load_splits, config, now))
    plan_rules(config, splits)
    plan_models(config, splits)
    return {name: (splits, seconds) for name, seconds in steps.timings.items()}


@contextmanager
def _noting_failure(job: Job, started: datetime) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # A slip in a config that has never run is not worth a place in the index.
        if (job.out / job.name).is_dir() or not isinstance(error, InputError):
            record_failure(job, "failed", explain(error), started)
        raise


def _take_stdout() -> TextIO:
    """Keep stdout for the result. What estimators print, in Python or in C, goes to stderr."""
    sys.stdout.flush()
    kept = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    return kept


@contextmanager
def _progress() -> Iterator[Announce]:
    if not sys.stderr.isatty():
        yield lambda step: print(f"{step}\n", end="", file=sys.stderr)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("start") as status:
        yield lambda step: status.update(Text(step))
