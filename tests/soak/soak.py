"""Trigger many runs while killing things at random moments, then check that nothing was lost.

Run it from the repository's root: `uv run python tests/soak/soak.py --runs 100`.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.project import BETTER, Project, own, result_in, until, until_gone
from support.serving import FINAL, Serve

AT_ONCE = 2
MOST_GROWTH = 1.15


def processes(serve, module):
    found = []
    for process in serve.family():
        with suppress(psutil.Error):
            found += [process] * (module in process.cmdline())
    return found


def kill_a_run(serve):
    for process in processes(serve, "prefect.engine")[:1]:
        with suppress(psutil.Error):
            process.kill()


def kill_the_web_server(serve):
    (server,) = processes(serve, "heldout.flows.serving.server")
    server.kill()
    until_gone([server])


def kill_serve_alone(serve):
    family = serve.family()
    serve.process.kill()
    serve.process.wait()
    until_gone(family)
    serve.start()


def kill_everything(serve):
    serve.kill()
    serve.start()


def megabytes(serve):
    """The memory of the two processes that stay."""
    lasting = [serve.family()[0], *processes(serve, "heldout.flows.serving.server")]
    return sum(process.memory_info().rss for process in lasting) / 2**20


def run_batch(serve, numbers, fault, chance, seconds):
    """The state in which each run ended, by its note."""
    runs = {f"run {n}": serve.trigger("soak", note=f"run {n}") for n in numbers}
    if fault:
        time.sleep(chance.uniform(0, seconds))
        fault(serve)
    states = {note: serve.ended(run)["state_type"] for note, run in runs.items()}
    print(*(f"{note}: {state}" for note, state in states.items()), fault.__name__ if fault else "")
    return states


def soak(serve, runs, chance):
    """Anything may be killed in the first half; only runs in the second, to watch the memory."""
    states, memory = {}, []
    first, *batches = (range(n, min(n + AT_ONCE, runs)) for n in range(0, runs, AT_ONCE))
    # An undisturbed batch shows over how long a time the kills must be spread.
    start = time.monotonic()
    states |= run_batch(serve, first, None, chance, 0)
    seconds = time.monotonic() - start
    half = len(batches) // 2
    severe = cycle([kill_everything, kill_the_web_server, kill_serve_alone, kill_a_run, None])
    for numbers in batches[:half]:
        states |= run_batch(serve, numbers, next(severe), chance, seconds)
    for numbers, fault in zip(batches[half:], cycle([None, kill_a_run, None]), strict=False):
        states |= run_batch(serve, numbers, fault, chance, seconds)
        memory.append(megabytes(serve))
    return states, memory


def check(serve, states, memory):
    project = serve.project
    until(lambda: len(serve.family()) == 2, "the last run's process to end")
    assert serve.run("soak", note="last")["state_type"] == "COMPLETED"
    filter_ = {"flow_runs": {"state": {"type": {"any_": FINAL}}}}
    assert serve.api("POST", "/flow_runs/count", filter_) == len(states) + 1, "a run was doubled"
    assert set(states.values()) <= {"COMPLETED", "CRASHED"}, "a run failed"
    notes = Counter(result_in(folder)["run"]["note"] for folder in project.runs("soak"))
    assert max(notes.values()) == 1, "a trigger ran twice"
    assert all(note in notes for note, state in states.items() if state == "COMPLETED")
    assert project.drafts() == [], "a draft was left"
    crashes = list(states.values()).count("CRASHED")
    assert project.index().count('<td><span class="badge crashed') == crashes, "a crash is unlisted"
    # The first runs after a start fill caches.
    settled = memory[len(memory) // 4]
    print(f"{dict(Counter(states.values()))}; memory from {settled:.0f} to {memory[-1]:.0f} MB")
    assert memory[-1] <= MOST_GROWTH * settled, "memory grew"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="at least 4")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.config("soak", BETTER + own("Plain"))
        with Serve(project) as serve:
            try:
                check(serve, *soak(serve, max(4, options.runs), random.Random(options.seed)))
            except Exception:
                print(serve.output(), file=sys.stderr)
                raise
    print(f"No trigger lost, no run stuck, no folder broken, in {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
