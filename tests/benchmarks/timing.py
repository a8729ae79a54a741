"""Timing calls and whole processes side by side."""

import os
import subprocess
import time
from typing import NamedTuple


class Line(NamedTuple):
    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    """The least ratio of the peer's time to ours."""
    note: str = ""

    def __str__(self):
        cells = [self.work, duration(self.ours), "", "", "", self.note]
        if self.theirs is not None:
            ratio = self.theirs / self.ours
            cells[2:4] = f"{self.peer} {duration(self.theirs)}", f"{ratio:.2f}×"
            if self.target:
                cells[4] = f"{self.target:.2g}×" + ("" if ratio >= self.target else " **missed**")
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | heldout | Fastest peer | Ratio | Target | Notes |\n|---|---|---|---|---|---|"


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def best(call, budget=0.6):
    """The best of the runs that fit the budget: at least six, or one if it takes over 2 s.

    A virtual machine's first touch of its memory can slow several runs in a row.
    """
    times = []
    while (
        not times or (len(times) < 6 and times[0] < 2) or (sum(times) < budget and len(times) < 300)
    ):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def race(work, ours, peers, target=None):
    times = {name: best(call) for name, call in peers.items()}
    fastest = min(times, key=times.get)
    return Line(work, best(ours), fastest, times[fastest], target)


def process(command, repeats=1):
    """The best wall time of a whole process, and its peak memory in GB."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        errors = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(errors.decode())
        runs.append((time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9))
    return min(runs)


def size(rows):
    return f"{rows // 10**6}M" if rows >= 10**6 else f"{rows:,}"
