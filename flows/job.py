"""One evaluation from start to end, with or without Prefect: its time limit and its traces."""

import faulthandler
import os
import secrets
import shlex
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

import psutil

from heldout.configs.schedule import Schedule, duration
from heldout.configs.schema import Config
from heldout.flows.errors import TimeLimitError, best_effort
from heldout.flows.form import Form
from heldout.flows.garbage import importing
from heldout.tasks.attempts import Attempts
from heldout.tasks.store.failures import Failure, Kind, write_failure

# A served run should show as started before it spends a second on importing numerical libraries.
if TYPE_CHECKING:
    from heldout.tasks.result import Result

T = TypeVar("T")

SERVE_PID = "HELDOUT_SERVE_PID"
"""Set for the runs that `heldout serve` starts, which must not outlive it."""
LAST_RESORT_SECONDS = 30


@dataclass(frozen=True)
class Job:
    """Which evaluation runs, where its reports go, and who hears of it."""

    name: str
    config: Path
    out: Path
    schedule: Schedule
    """As last read."""
    reports_url: str | None = None

    def link(self, *parts: str) -> str:
        """The address of a file under `out`: its URL if it is served, and else its path."""
        if self.reports_url is None:
            return str(self.out.joinpath(*parts))
        return "/".join([self.reports_url.rstrip("/"), *(quote(part, safe="") for part in parts)])


def carry_out(
    config: Config,
    form: Form,
    scheduled: datetime,
    out: Path,
    steps: Attempts,
    on_start: Callable[[str], None] = lambda run_id: None,
) -> "Result":
    """Evaluate within the time limit, then apply retention and rebuild the index."""
    with importing():
        from heldout.flows.evaluate import evaluate
        from heldout.tasks.result import RunRecord
        from heldout.tasks.store.folder import discard, draft_of
        from heldout.tasks.store.index import write_index
        from heldout.tasks.store.retention import delete_older

    config, overrides = form.apply(config)
    started = datetime.now(UTC)
    run = RunRecord(
        id=f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}",
        started=started,
        scheduled=config.schedule.local(scheduled),
        command=shlex.join(["heldout", "run", str(config.source)]),
        note=form.note,
        overrides=overrides,
    )
    on_start(run.id)
    try:
        result = watch(lambda: evaluate(config, run, out, steps), config.schedule.time_limit)
    except BaseException:
        steps.called_off.set()
        discard(out, draft_of(out, run.id))
        raise
    if config.schedule.keep_for:
        with best_effort("delete old runs"):
            delete_older(out, config.name, started - duration(config.schedule.keep_for))
    with best_effort("rebuild the index"):
        write_index(out)
    return result


def watch(work: Callable[[], T], time_limit: str) -> T:
    """Do the work on another thread, so that this one can answer signals and keep the time.

    A thread cannot be stopped, so a process in which this raises must end with `os._exit`.
    """
    outcome: Future[T] = Future()

    def settle() -> None:
        try:
            outcome.set_result(work())
        except SystemExit as error:
            outcome.set_exception(RuntimeError(f"a step called sys.exit({error.code!r})"))
        except BaseException as error:
            outcome.set_exception(error)

    seconds = duration(time_limit).total_seconds()
    deadline = time.monotonic() + seconds
    # Native code that hangs while it holds the interpreter's lock stops this thread too.
    faulthandler.dump_traceback_later(seconds + LAST_RESORT_SECONDS, exit=True, file=2)
    bystanders = set(psutil.Process().children(recursive=True))
    threading.Thread(target=copy_context().run, args=(settle,), daemon=True).start()
    try:
        while not wait([outcome], timeout=0.25).done:
            if time.monotonic() > deadline:
                raise TimeLimitError(
                    f"The run was ended at its time limit of {time_limit}. "
                    "If it needs longer, raise time_limit under [schedule]."
                )
            if os.environ.get(SERVE_PID, str(os.getppid())) != str(os.getppid()):
                end_children(bystanders)
                os._exit(1)
        return outcome.result()
    except BaseException:
        end_children(bystanders)
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()


def end_children(spared: set[psutil.Process]) -> None:
    for child in set(psutil.Process().children(recursive=True)) - spared:
        with suppress(psutil.Error):
            child.kill()


def record_failure(job: Job, kind: Kind, message: str, *times: datetime) -> None:
    """Show in the index that the runs of these times left no folder."""
    from heldout.tasks.store.folder import sweep_drafts
    from heldout.tasks.store.index import write_index

    with best_effort("record the failure"):
        sweep_drafts(job.out)
        for started in times:
            failure = Failure(name=job.name, started=started, kind=kind, message=message)
            write_failure(failure, job.out)
        write_index(job.out)
