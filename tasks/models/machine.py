"""Training and scoring on this machine, on all its cores and no more."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from heldout.metrics.parallel import CORES
from heldout.tasks.data.table import Table
from heldout.tasks.models.encoding import Recipe
from heldout.tasks.models.scoring import Outcome, score_table
from heldout.tasks.models.training import Fit, Job, TrainingRows, train

LARGE_CELLS = 1_000_000
"""From this size on, a learner with threads of its own makes good use of every core."""


@dataclass(frozen=True)
class Round:
    """Jobs that run `workers` at a time, with `threads` threads each."""

    jobs: list[Job]
    workers: int
    threads: int


class Workers(Protocol):
    def rounds(self, jobs: list[Job]) -> list[Round]: ...

    def train(self, job: Job, threads: int) -> Fit: ...

    def score(self, files: Sequence[Path], table: Table) -> list[Outcome]: ...


@dataclass
class Machine:
    rows: TrainingRows | None
    folder: Path
    _needed: dict[Path, Recipe] = field(default_factory=dict)
    """By the file of each job that has not ended."""

    def rounds(self, jobs: list[Job]) -> list[Round]:
        self._needed = {job.file: job.learner.recipe for job in jobs}
        alone = [job for job in jobs if self._needs_the_machine(job)]
        together = [job for job in jobs if job not in alone]
        workers = max(1, min(CORES, len(together)))
        threads = 1 if any(job.learner.many_cores for job in together) else CORES // workers
        return [Round(together, workers, threads), Round(alone, 1, CORES)]

    def train(self, job: Job, threads: int) -> Fit:
        assert self.rows is not None
        try:
            return train(job, self.rows, threads)
        finally:
            self._needed.pop(job.file, None)
            if job.learner.recipe not in list(self._needed.values()):
                self.rows.forget(job.learner.recipe)

    def score(self, files: Sequence[Path], table: Table) -> list[Outcome]:
        self.rows = None  # Training is over, and its matrices are large.
        return score_table(files, table, self.folder, CORES)

    def _needs_the_machine(self, job: Job) -> bool:
        assert self.rows is not None
        large = self.rows.table.rows * len(job.learner.recipe.columns) >= LARGE_CELLS
        return job.learner.is_own_code or (large and job.learner.many_cores)


@contextmanager
def this_machine(rows: TrainingRows | None, folder: Path) -> Iterator[Workers]:
    from threadpoolctl import threadpool_limits

    # Jobs limit BLAS for the whole process. This gives it its threads back afterwards.
    with threadpool_limits(1, "blas"):
        yield Machine(rows, folder)
