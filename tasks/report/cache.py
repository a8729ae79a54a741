"""What every report needs and none changes, kept in the user's cache folder.

A cache that cannot be read or written only costs time.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

# Path.home() raises the latter for a user with no home, as in some containers.
_UNUSABLE = (OSError, RuntimeError)


def entry(name: str, *inputs: bytes) -> str:
    """A file name that changes with any of the inputs."""
    return f"{name}-{hashlib.sha256(b' '.join(inputs)).hexdigest()[:20]}"


def load(entry: str) -> bytes | None:
    with suppress(*_UNUSABLE):
        return (_folder() / entry).read_bytes()
    return None


def store(entry: str, content: bytes) -> None:
    """Whole or not at all, since other runs may be reading."""
    with suppress(*_UNUSABLE):
        folder = _folder()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as private:
            draft = Path(private, entry)
            draft.write_bytes(content)
            draft.replace(folder / entry)


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "heldout")
