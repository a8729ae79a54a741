"""What `heldout serve` runs into a reports folder, for its runs and the index to read."""

from datetime import datetime
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel, ValidationError

from heldout.configs.schedule import Schedule
from heldout.tasks.store.files import replace_text, state_folder


class Served(BaseModel, frozen=True):
    name: str
    config: Path
    deployment: UUID
    schedule: Schedule
    """As last read, so that a config that breaks can still say so to its `notify` blocks."""
    due: datetime | None = None
    """The earliest scheduled run that has not started. None while the schedule is off."""


class Roster(BaseModel, frozen=True):
    reports_url: str | None = None
    served: list[Served] = []
    problems: list[str] = []
    """Why each broken config could not be read."""


def read_roster(out: Path) -> Roster:
    try:
        return Roster.model_validate_json(state_folder(out, "roster.json").read_bytes())
    except (OSError, ValidationError):
        return Roster()


def write_roster(roster: Roster, out: Path) -> None:
    replace_text(state_folder(out, "roster.json"), roster.model_dump_json())
