"""Threads and cache-sized chunks. numpy releases the GIL, so threads use every core."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count
from typing import Any, TypeVar

import numpy as np

from heldout.metrics.sample import Array

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
CHUNK = 65_536
"""Rows at a time: temporaries stay in the cache, and a numpy call outlasts its overhead."""

_BLAS_SERIAL = 10_000
_worker = threading.local()

# glibc hands freed memory back to the system until it has seen a large block freed, and mapping it
# again costs as much as the arithmetic on it. This block is never touched, so it takes no memory.
np.empty(30 << 20, np.uint8)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(CORES - 1, "heldout")


def idle_cores() -> int:
    """The cores that a call from this thread may use. Nested calls stay on their own."""
    return 1 if getattr(_worker, "busy", False) else CORES


def each(function: Callable[[T], R], items: Iterable[T], *, threads: bool = True) -> list[R]:
    """`function` of each item, in order.

    The caller works too, so it loses nothing by a thread that is slow to wake.
    """
    todo = list(items)
    if not threads or len(todo) < 2 or idle_cores() == 1:
        return [function(item) for item in todo]
    done: dict[int, R] = {}
    places, stopped = count(), False

    def work() -> None:
        nonlocal stopped
        _worker.busy = True
        try:
            while not stopped and (place := next(places)) < len(todo):
                done[place] = function(todo[place])
        except BaseException:
            stopped = True
            raise
        finally:
            _worker.busy = False

    others = [_pool(os.getpid()).submit(work) for _ in range(min(CORES, len(todo)) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()
    return [done[place] for place in range(len(todo))]


def over(function: Callable[[T], R], spans: Sequence[T], *, heavy: bool = False) -> list[R]:
    """`function` of each span of rows, with one run of spans to a thread.

    Waking a thread costs as much as a few light passes over a chunk, but less than a `heavy` one.
    """
    if len(spans) < (2 if heavy else 8):
        return [function(span) for span in spans]
    share = -(-len(spans) // CORES)
    runs = [spans[start : start + share] for start in range(0, len(spans), share)]
    return [value for run in each(lambda run: list(map(function, run)), runs) for value in run]


def chunks(rows: int) -> list[slice]:
    return [slice(start, min(start + CHUNK, rows)) for start in range(0, rows, CHUNK)]


def fill(function: Callable[[slice], Array], rows: int) -> Array:
    """The array that `function` gives chunk by chunk, with no temporary of full length."""
    if rows <= CHUNK:
        return function(slice(0, rows))
    out = np.empty(rows, function(slice(0, 1)).dtype)
    over(lambda span: out.__setitem__(span, function(span)), chunks(rows))
    return out


def dot(left: Array, right: Array) -> float:
    """A dot product in blocks too short to wake BLAS's threads, which would fight ours."""
    if len(left) <= _BLAS_SERIAL:
        return float(left.dot(right))
    if len(left) <= 4 * _BLAS_SERIAL:
        total = 0.0
        for start in range(0, len(left), _BLAS_SERIAL):
            block = slice(start, start + _BLAS_SERIAL)
            total += float(left[block].dot(right[block]))
        return total
    whole = len(left) - len(left) % _BLAS_SERIAL
    blocks = np.vecdot(
        left[:whole].reshape(-1, _BLAS_SERIAL), right[:whole].reshape(-1, _BLAS_SERIAL)
    )
    return float(np.add.reduce(blocks) + left[whole:].dot(right[whole:]))


def lowest(values: Array) -> Any:
    if len(values) <= CHUNK:
        return values.item(values.argmin())  # On few rows, a third of the time of `min`.
    return min(over(lambda span: lowest(values[span]), chunks(len(values))))


def sort_in_place(keys: Array) -> None:
    """Sort on every core: split at medians, then sort the parts side by side."""

    def halve(part: Array) -> tuple[Array, Array]:
        middle = len(part) // 2
        part.partition(middle)
        return part[:middle], part[middle:]

    if len(keys) <= CHUNK:
        keys.sort()
        return
    parts = [keys]
    while len(parts) < idle_cores() and len(parts[0]) > CHUNK:
        parts = [half for pair in each(halve, parts) for half in pair]
    each(np.ndarray.sort, parts)
