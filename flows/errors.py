"""Failures that are no fault of the input, and how any failure is put to people."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from heldout.configs.errors import InputError
from heldout.tasks.models.failure import BaselineError, ModelError
from heldout.tasks.secrets import mask_text


class ServerError(Exception):
    """A server cannot be started or reached."""


class TimeLimitError(Exception):
    """A run took longer than its config allows."""


SELF_EXPLAINING = (BaselineError, InputError, ModelError, ServerError, TimeLimitError)


def explain(error: BaseException) -> str:
    """What went wrong, without credentials."""
    plain = isinstance(error, SELF_EXPLAINING)
    return mask_text(str(error) if plain else f"{type(error).__name__}: {error}")


def trace(error: BaseException) -> str:
    """The traceback, without credentials, if it would point at a fault in someone's code."""
    if isinstance(error, (*SELF_EXPLAINING, OSError)):
        return ""
    return mask_text("".join(traceback.format_exception(error)))


@contextmanager
def best_effort(task: str) -> Iterator[None]:
    """For what comes beside a run, and must not change how it ends."""
    try:
        yield
    except Exception as error:
        print(f"warning: could not {task}: {explain(error)}", file=sys.stderr)
