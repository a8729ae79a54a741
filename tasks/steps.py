"""How a run's steps are carried out. The flow names them once, whoever records them."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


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

    def each(self, steps: Mapping[str, Callable[[], T]], workers: int) -> list[T]:
        """Run named steps side by side, and return their results in the order given."""
        with ThreadPoolExecutor(workers) as pool:
            return list(pool.map(self.run, steps, steps.values()))
