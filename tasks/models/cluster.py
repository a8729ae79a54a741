"""Training and scoring on a Dask cluster. Workers get paths, and read the tables themselves."""

import pickle
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

from heldout.configs.errors import InputError
from heldout.tasks.data.table import Table
from heldout.tasks.models.failure import ModelError
from heldout.tasks.models.machine import Round, Workers
from heldout.tasks.models.scoring import Outcome, join, score_table
from heldout.tasks.models.training import Fit, Job, TrainingRows, train
from heldout.tasks.secrets import mask_text
from heldout.tasks.settings import use_safe_defaults

WORKER_WAIT_SECONDS = 300
PIECES_PER_THREAD = 2
QUEUED_JOBS = 16
"""Submitted beyond the threads that the cluster has, for workers that join later."""
KILLED = "Every worker that took this model died, perhaps for lack of memory."

# On a worker: the training rows of each live run, which its jobs there share.
_rows_by_file: dict[Path, TrainingRows] = {}
_rows_lock = threading.Lock()


@dataclass(frozen=True)
class Cluster:
    client: Any
    rows_file: Path
    folder: Path
    _suspects: threading.Lock = field(default_factory=threading.Lock)

    def rounds(self, jobs: list[Job]) -> list[Round]:
        # Dask gives each job one of a worker's threads. A job takes more only if they are idle.
        slots = self.client.nthreads().values()
        threads = min(slots) if len(jobs) <= len(slots) else 1
        return [Round(jobs, min(len(jobs), sum(slots) + QUEUED_JOBS), threads)]

    def train(self, job: Job, threads: int) -> Fit:
        from distributed import KilledWorker

        submit = partial(self.client.submit, _train_there, job, self.rows_file, threads, pure=False)
        with suppress(KilledWorker):
            return cast(Fit, submit().result())
        # Dask blames every task of a dead worker. A second try, in turn, clears the innocent.
        with self._suspects:
            try:
                return cast(Fit, submit().result())
            except KilledWorker:
                raise ModelError(KILLED) from None

    def score(self, files: Sequence[Path], table: Table) -> list[Outcome]:
        from distributed import KilledWorker

        self.client.run(_forget_rows, self.rows_file, on_error="ignore")
        pieces = table.pieces(PIECES_PER_THREAD * max(1, sum(self.client.nthreads().values())))
        futures = [
            self.client.submit(score_table, tuple(files), piece, self.folder, 1, pure=False)
            for piece in pieces
        ]
        try:
            by_piece = [future.result() for future in futures]
        except KilledWorker:
            # One of the models kills its worker. Scored one at a time, the rest get through.
            self.client.cancel(futures)
            if len(files) == 1:
                return [ModelError(KILLED)]
            return [self.score([file], table)[0] for file in files]
        return [join(outcomes, table.rows) for outcomes in zip(*by_piece, strict=True)]


def check_cluster_support() -> None:
    if find_spec("prefect_dask") is None:
        raise InputError("[compute] cluster needs prefect-dask. Install heldout[dask].")


@contextmanager
def dask_cluster(
    address: str, rows: TrainingRows | None, folder: Path, draft: Path
) -> Iterator[Workers]:
    """`folder` holds the config and its modules, and `draft` is the run's folder."""
    use_safe_defaults()
    from prefect_dask.client import PrefectDaskClient

    shown = mask_text(address)
    try:
        client: Any = PrefectDaskClient(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise InputError(
            f"[compute] cluster: {shown!r} is not an address such as tcp://host:8786."
        ) from error
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {shown}.") from None
    rows_file = draft / f"training-rows-{uuid4().hex}"
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
            rows_file.write_bytes(pickle.dumps(rows and (rows.table, rows.sample, rows.columns)))
            seen = client.run(rows_file.exists, on_error="ignore")
            if blind := [worker for worker, sees in seen.items() if not sees]:
                raise InputError(
                    f"[compute] cluster: the worker at {blind[0]} cannot see {draft}. Put --out "
                    "on storage that every worker has at the same path."
                )
            yield Cluster(client, rows_file, folder)
        except CancelledError as error:
            raise ConnectionError(f"Lost the Dask scheduler at {shown}.") from error
        finally:
            for leftover in (rows_file, *draft.glob("models/*.partial")):
                leftover.unlink(missing_ok=True)
            with suppress(OSError):
                client.run(_forget_rows, rows_file, on_error="ignore")


def _train_there(job: Job, rows_file: Path, threads: int) -> Fit:
    with _rows_lock:
        if rows_file not in _rows_by_file:
            # A run that was killed never came back to free its rows.
            _rows_by_file.clear()
            _rows_by_file[rows_file] = TrainingRows(*pickle.loads(rows_file.read_bytes()))
        rows = _rows_by_file[rows_file]
    # A worker given up for dead may still be writing while another repeats its job.
    attempt = job.file.with_name(f"{job.file.name}.{uuid4().hex}.partial")
    fit = train(replace(job, file=attempt), rows, threads)
    attempt.replace(job.file)
    return fit


def _forget_rows(rows_file: Path) -> None:
    _rows_by_file.pop(rows_file, None)
