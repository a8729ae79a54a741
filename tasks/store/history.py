"""What moved since the runs before this one."""

from pathlib import Path

from heldout.tasks.result import Result


def add_history(result: Result, out: Path) -> Result:
    return result
