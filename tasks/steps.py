"""How a run's steps are carried out. The flow names them once, whoever records them."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


class Steps:
    """Runs steps in this process and records nothing."""

    def __init__(self, announce: Callable[[str], None] = lambda name: None) -> None:
        self.announce = announce
        self.timings: dict[str, float] = {}

    def run(self, name: str, step: Callable[[], T]) -> T:
        """Run one named step."""
        self.announce(name)
        start = time.perf_counter()
        outcome = step()
        self.timings[name] = round(time.perf_counter() - start, 3)
        return outcome

    def each(
        self, steps: Mapping[str, Callable[[], T]], workers: int, tolerate: type[E]
    ) -> list[T | E]:
        """Run named steps side by side, and return their results in the order given.

        An error of the tolerated type takes its step's place. Any other starts no further step.
        """

        def attempt(name: str) -> T | E:
            try:
                return self.run(name, steps[name])
            except tolerate as error:
                return error

        pool = ThreadPoolExecutor(max(1, workers))
        try:
            futures = [pool.submit(copy_context().run, attempt, name) for name in steps]
            for future in as_completed(futures):
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]
