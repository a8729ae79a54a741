"""The failure of one model, as opposed to the failure of the run."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import JsonValue

from heldout.tasks.secrets import mask, mask_text

LONGEST_MESSAGE = 600


class ModelError(Exception):
    """A model's own code failed. The message is safe to put in a report."""


class BaselineError(Exception):
    """The baseline failed, so there is nothing to compare with."""

    def __str__(self) -> str:
        return "The baseline, {}, failed: {}".format(*self.args)


@contextmanager
def blamed_on_model(params: JsonValue = None) -> Iterator[None]:
    """Turn whatever the block raises into a `ModelError` that shows no credentials."""
    try:
        yield
    except ModelError:
        raise
    except (Exception, SystemExit) as error:
        text = hide_secrets(f"{type(error).__name__}: {error}", params)
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"({Path(place.filename).name}, line {place.lineno})"
        notes = [hide_secrets(note, params) for note in getattr(error, "__notes__", ())]
        # The original is left out of the chain, since logs would print it unmasked.
        raise ModelError(" ".join([text, where, *notes])) from None


def hide_secrets(text: str, params: JsonValue) -> str:
    """A short form of `text`, without credentials or the values of secret parameters."""
    for secret, shown in _secrets(params, mask(params)):
        text = text.replace(secret, shown)
    text = " ".join(mask_text(text).split())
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
