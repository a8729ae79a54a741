"""Training and scoring every model of a run, as named steps."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path

from heldout.configs.schema import Config
from heldout.metrics.parallel import CORES
from heldout.metrics.sample import Array, Prediction
from heldout.tasks.data.splits import Splits
from heldout.tasks.models.cluster import dask_cluster
from heldout.tasks.models.failure import BaselineError, ModelError
from heldout.tasks.models.imports import modules_in
from heldout.tasks.models.learner import Learner
from heldout.tasks.models.machine import Workers, this_machine
from heldout.tasks.models.plan import Plan, naming
from heldout.tasks.models.reuse import EarlierRuns
from heldout.tasks.models.saved import SavedModel, save_model, save_own_code
from heldout.tasks.models.scored import Scored
from heldout.tasks.models.scoring import Outcome
from heldout.tasks.models.stored import Stored, read_stored
from heldout.tasks.models.training import Fit, Job, TrainingRows
from heldout.tasks.steps import Steps

Step = Callable[[], None]

MODELS_PER_PASS = 32
BYTES_PER_PASS = 2 << 30
"""Models that are scored in one pass over the test table are in memory together."""


def train_and_score(
    plans: list[Plan], config: Config, splits: Splits, folder: Path, out: Path, steps: Steps
) -> list[Scored]:
    """Each plan's predictions for the test rows, in order. The models are saved in `folder`."""
    run = _Run(plans, config, splits, folder.resolve(), steps)
    # Stored predictions go first, so that bad ones are refused before any training.
    run.read_stored()
    if run.unscored():
        modules = config.source.parent.resolve()
        with modules_in(modules), run.workers(modules) as workers:
            run.copy_fitted()
            run.train(workers, out)
            run.score(workers)
            if any(plan.may_use_own_code for plan in plans):
                save_own_code(modules, folder)
    return [run.outcome(plan) for plan in plans]


class _Run:
    def __init__(
        self, plans: list[Plan], config: Config, splits: Splits, folder: Path, steps: Steps
    ) -> None:
        self.plans, self.config, self.splits = plans, config, splits
        self.folder, self.steps = folder, steps
        self.errors = {it.name: it.model for it in plans if isinstance(it.model, ModelError)}
        self.scored: dict[str, Scored] = {}
        self.fits: dict[Path, Fit] = {}

    def unscored(self) -> list[Plan]:
        return [plan for plan in self.plans if plan.name not in self.errors | self.scored]

    def files(self, plan: Plan) -> list[Path]:
        """The model's file, then those of its other seeds."""
        first = self.folder / str(plan.record.file)
        repeats = range(2, plan.record.repeats + 1)
        return [first, *(first.with_suffix(f".repeat-{repeat}.joblib") for repeat in repeats)]

    def workers(self, modules: Path) -> AbstractContextManager[Workers]:
        learners = [plan.model for plan in self.plans if isinstance(plan.model, Learner)]
        columns = list(dict.fromkeys(name for it in learners for name in it.recipe.columns))
        table, sample = self.splits.train, self.splits.train_sample
        rows = TrainingRows(table, sample, columns) if learners and table and sample else None
        if address := self.config.compute.cluster:
            return dask_cluster(address, rows, modules, self.folder)
        return this_machine(rows, modules)

    def read_stored(self) -> None:
        def read(plan: Plan, stored: Stored) -> None:
            with naming(self.config, plan.name):
                prediction = read_stored(stored, self.splits)
            found = {"kind": prediction.kind, "threshold": prediction.threshold}
            seen = stored.places if self.splits.sample.task == "multiclass" else None
            record = plan.record.model_copy(update=found)
            self.scored[plan.name] = Scored(record, prediction, classes_seen=seen)

        self._side_by_side(
            {
                f"score {plan.name}": (plan, partial(read, plan, plan.model))
                for plan in self.plans
                if isinstance(plan.model, Stored)
            },
            CORES,
        )

    def copy_fitted(self) -> None:
        def copy(model: SavedModel, file: Path) -> None:
            save_model(model, file)
            self.fits[file] = Fit(model.kind, model.threshold, model.classes_seen)

        self._side_by_side(
            {
                f"copy {plan.name}": (plan, partial(copy, plan.model, self.files(plan)[0]))
                for plan in self.plans
                if isinstance(plan.model, SavedModel)
            },
            1,
        )

    def train(self, workers: Workers, out: Path) -> None:
        plan_of = {file: plan for plan in self.unscored() for file in self.files(plan)}
        jobs = [
            Job(plan.model, self.files(plan).index(file), file)
            for file, plan in plan_of.items()
            if isinstance(plan.model, Learner)
        ]
        if not jobs:
            return
        # Jobs with one recipe follow one another, while their matrix is still in memory.
        recipes = [job.learner.recipe for job in jobs]
        jobs.sort(key=lambda job: recipes.index(job.learner.recipe))
        earlier = EarlierRuns(self.config, self.splits, out, self.folder)

        def fit(job: Job, threads: int) -> None:
            if (found := earlier.find(job)) is None:
                found = workers.train(job, threads)
                earlier.remember(job, found)
            self.fits[job.file] = found

        for turn in workers.rounds(jobs):
            work = {}
            for job in turn.jobs:
                plan = plan_of[job.file]
                repeat = f", repeat {job.repeat + 1}" if job.repeat else ""
                work[f"train {plan.name}{repeat}"] = plan, partial(fit, job, turn.threads)
            self._side_by_side(work, turn.workers)

    def score(self, workers: Workers) -> None:
        """The steps of one pass run together. The first reads the table for them all."""
        lock = threading.Lock()

        @cache
        def shared_pass(files: tuple[Path, ...]) -> dict[Path, Outcome]:
            return dict(zip(files, workers.score(files, self.splits.test), strict=True))

        def collect(plan: Plan, files: tuple[Path, ...]) -> None:
            with lock:
                outcomes = shared_pass(files)
            self.scored[plan.name] = self._scored(plan, outcomes)

        for plans in self._passes():
            files = tuple(file for plan in plans for file in self.files(plan))
            work = {f"score {plan.name}": (plan, partial(collect, plan, files)) for plan in plans}
            self._side_by_side(work, len(plans))

    def outcome(self, plan: Plan) -> Scored:
        if plan.name not in self.errors:
            return self.scored[plan.name]
        for file in self.files(plan) if plan.record.file else ():
            file.unlink(missing_ok=True)
        failed = {"error": str(self.errors[plan.name]), "file": None}
        return Scored(plan.record.model_copy(update=failed), None)

    def _passes(self) -> Iterator[list[Plan]]:
        plans: list[Plan] = []
        held = 0
        for plan in self.unscored():
            size = sum(file.stat().st_size for file in self.files(plan))
            if plans and (len(plans) == MODELS_PER_PASS or held + size > BYTES_PER_PASS):
                yield plans
                plans, held = [], 0
            plans.append(plan)
            held += size
        yield plans

    def _scored(self, plan: Plan, outcomes: dict[Path, Outcome]) -> Scored:
        def prediction(fit: Fit, values: Array | ModelError) -> Prediction:
            if isinstance(values, ModelError):
                raise values
            return Prediction(fit.kind, values, fit.threshold)

        files = self.files(plan)
        first, *repeats = (prediction(self.fits[file], outcomes[file]) for file in files)
        fit = self.fits[files[0]]
        found = {"kind": fit.kind, "threshold": fit.threshold, "reused": fit.reused}
        on_train = None if fit.train_values is None else prediction(fit, fit.train_values)
        record = plan.record.model_copy(update=found)
        return Scored(
            record, first, tuple(repeats), fit.train_rows, on_train, fit.classes_seen, plan.columns
        )

    def _side_by_side(self, work: Mapping[str, tuple[Plan, Step]], workers: int) -> None:
        """Run steps, each for one model. A candidate's failure is noted and the rest go on."""

        def attempt(plan: Plan, step: Step) -> None:
            try:
                step()
            except ModelError as error:
                if plan is self.plans[0]:
                    raise BaselineError(plan.name, error) from None
                self.errors.setdefault(plan.name, error)
                raise

        steps = {name: partial(attempt, *job) for name, job in work.items()}
        self.steps.each(steps, workers, tolerate=ModelError)
