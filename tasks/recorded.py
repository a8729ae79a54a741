"""Steps as Prefect tasks."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar, cast
from uuid import UUID

from httpx import HTTPError
from prefect import Task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun

from heldout.tasks.attempts import RETRY_SECONDS, Attempts, is_passing

T = TypeVar("T")


class RecordedSteps(Attempts):
    """Makes each step a named task of the flow run in which it is created, from any thread."""

    def __init__(self, announce: Callable[[str], None], expected: int) -> None:
        super().__init__(announce)
        self._context = copy_context()
        self._expected = expected
        self._bar = cast(UUID, create_progress_artifact(0, description="Progress"))

    def attempt(self, name: str, step: Callable[[], T]) -> T:
        # Rows and models stay out of Prefect's hands, which would hash and walk them.
        outcomes: list[T] = []

        def carry_out() -> None:
            outcomes.append(step())

        task = Task(
            carry_out,
            name=name,
            task_run_name=lambda: name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=list(RETRY_SECONDS),
            retry_condition_fn=_failed_in_passing,
        )
        self._context.copy().run(task)
        self.show_progress(min(95, 100 * (len(self.timings) + 1) / self._expected))
        return outcomes.pop()

    def show_progress(self, percent: float) -> None:
        with suppress(HTTPError):
            self._context.copy().run(update_progress_artifact, self._bar, round(percent))


def _failed_in_passing(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, BaseException) and is_passing(state.data)
