"""A run's folder, which appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from heldout.tasks.result import Result
from heldout.tasks.store.files import locked, opened, state_folder
from heldout.tasks.store.summary import Summary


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
    folder = RunFolder(draft_of(out, run_id), out / name / run_id)
    sweep_drafts(out)
    with ExitStack() as stack:
        # A sweep must not find the draft between its making and its locking.
        with locked(drafts):
            folder.draft.mkdir()
            stack.enter_context(locked(folder.draft))
        stack.callback(discard, out, folder.draft)
        yield folder
        _flush(folder.draft)
        folder.final.parent.mkdir(exist_ok=True)
        folder.draft.rename(folder.final)


def draft_of(out: Path, run_id: str) -> Path:
    return state_folder(out, "drafts", run_id)


def discard(out: Path, folder: Path) -> None:
    """Delete a draft or a run. It is moved first, so that no half of it can be seen or kept."""
    doomed = draft_of(out, f"{folder.name}.discarded")
    with suppress(FileNotFoundError):
        folder.rename(doomed)
    shutil.rmtree(doomed, ignore_errors=True)


def sweep_drafts(out: Path) -> None:
    """Remove the drafts of runs that were killed. A live run holds its draft's lock."""
    drafts = state_folder(out, "drafts")
    with suppress(FileNotFoundError), locked(drafts):
        for draft in drafts.iterdir():
            with suppress(BlockingIOError, FileNotFoundError), locked(draft, wait=False):
                shutil.rmtree(draft, ignore_errors=True)


def write_result(result: Result, folder: Path) -> None:
    (folder / "result.json").write_text(result.model_dump_json(), encoding="utf-8")
    (folder / "summary.json").write_text(Summary.of(result).model_dump_json(), encoding="utf-8")


def _flush(folder: Path) -> None:
    """Without this, a power cut could keep the rename and lose the files' content."""
    for path in (*folder.rglob("*"), folder):
        with opened(path) as descriptor:
            os.fsync(descriptor)
