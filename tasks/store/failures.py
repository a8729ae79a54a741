"""Nights that left no run folder, kept so that the index can show them."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from heldout.tasks.store.files import replace_text, state_folder

Kind = Literal["failed", "crashed", "cancelled", "missed"]


class Failure(BaseModel, frozen=True):
    name: str
    started: datetime
    kind: Kind
    message: str
    """With credentials masked."""

    def path(self, out: Path) -> Path:
        stamp = f"{self.started.astimezone(UTC):%Y%m%d-%H%M%S-%f}"
        return state_folder(out, "failures", self.name, f"{stamp}.json")


def write_failure(failure: Failure, out: Path) -> None:
    replace_text(failure.path(out), failure.model_dump_json())


def read_failures(out: Path) -> list[Failure]:
    failures = []
    for path in state_folder(out, "failures").glob("*/*.json"):
        with suppress(OSError, ValidationError):
            failures.append(Failure.model_validate_json(path.read_bytes()))
    return failures
