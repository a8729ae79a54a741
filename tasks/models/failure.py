"""The failure of one model, as opposed to the failure of the run."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import polars as pl
from pydantic import JsonValue

from heldout.tasks.models.redaction import hide_values
from heldout.tasks.secrets import HIDDEN, mask, mask_text

LONGEST_MESSAGE = 600
SHORTEST_PART = 4


class ModelError(Exception):
    """A model's own code failed. The message is safe to put in a report."""


class BaselineError(Exception):
    """The baseline failed, so there is nothing to compare with."""

    def __str__(self) -> str:
        return "The baseline, {}, failed: {}".format(*self.args)


@contextmanager
def blamed_on_model(params: JsonValue = None, rows: pl.DataFrame | None = None) -> Iterator[None]:
    """Turn whatever the block raises into a `ModelError` that shows no credentials.

    Nor does it show values of `rows`, the data that the block works on.
    """
    try:
        yield
    except ModelError:
        raise
    except (Exception, SystemExit) as error:
        text = f"{type(error).__name__}: {hide_secrets(str(error), params, rows)}"
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"({Path(place.filename).name}, line {place.lineno})"
        notes = [hide_secrets(note, params, rows) for note in getattr(error, "__notes__", ())]
        if "pandas" in text and find_spec("pandas") is None:
            notes.append("pandas is not installed. Install it beside heldout.")
        # The original is left out of the chain, since logs would print it unmasked.
        raise ModelError(" ".join([text, where, *notes])) from None


def hide_secrets(text: str, params: JsonValue, rows: pl.DataFrame | None = None) -> str:
    """A short form of `text`, without credentials, secret parameters or values of `rows`."""
    for secret, shown in _secrets(params, mask(params)):
        text = text.replace(secret, shown)
    text = mask_text(text)
    if rows is not None:
        shown_params = mask(params)
        settings = shown_params.items() if isinstance(shown_params, dict) else ()
        text = hide_values(text, rows, [str(part) for setting in settings for part in setting])
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_MESSAGE else f"{text[:LONGEST_MESSAGE]}…"


def _secrets(value: JsonValue, masked: JsonValue) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _secrets(inner, masked[key] if isinstance(masked, dict) else masked)
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield from _secrets(inner, masked[at] if isinstance(masked, list) else masked)
    elif isinstance(value, str) and value and value != masked:
        yield value, str(masked)
        # An error may quote the secret part alone, as the key out of a header.
        if parts := re.fullmatch("(.*?)".join(map(re.escape, str(masked).split(HIDDEN))), value):
            yield from ((part, HIDDEN) for part in parts.groups() if len(part) >= SHORTEST_PART)
