"""A run's folder, which appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from heldout.tasks.result import Result
from heldout.tasks.store.files import locked, opened, state_folder


@dataclass(frozen=True)
class RunFolder:
    draft: Path
    """Where the run writes."""
    final: Path
    """Where the folder appears once the run has finished."""


@contextmanager
def run_folder(out: Path, name: str, run_id: str) -> Iterator[RunFolder]:
    """A draft folder that is renamed into place if the block ends well, and removed if not."""
    drafts = state_folder(out, "drafts")
    drafts.mkdir(parents=True, exist_ok=True)
    folder = RunFolder(drafts / run_id, out / name / run_id)
    sweep_drafts(out)
    with ExitStack() as stack:
        # A sweep must not find the draft between its making and its locking.
        with locked(drafts):
            folder.draft.mkdir()
            stack.enter_context(locked(folder.draft))
        stack.callback(discard_draft, out, run_id)
        yield folder
        _flush(folder.draft)
        folder.final.parent.mkdir(exist_ok=True)
        folder.draft.rename(folder.final)


def discard_draft(out: Path, run_id: str) -> None:
    shutil.rmtree(state_folder(out, "drafts", run_id), ignore_errors=True)


def sweep_drafts(out: Path) -> None:
    """Remove the drafts of runs that were killed. A live run holds its draft's lock."""
    drafts = state_folder(out, "drafts")
    with suppress(FileNotFoundError), locked(drafts):
        for draft in drafts.iterdir():
            with suppress(BlockingIOError, FileNotFoundError), locked(draft, wait=False):
                discard_draft(out, draft.name)


def write_result(result: Result, folder: Path) -> None:
    (folder / "result.json").write_text(result.model_dump_json(), encoding="utf-8")


def _flush(folder: Path) -> None:
    """Without this, a power cut could keep the rename and lose the files' content."""
    for path in (*folder.rglob("*"), folder):
        with opened(path) as descriptor:
            os.fsync(descriptor)
