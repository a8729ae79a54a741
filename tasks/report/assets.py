"""The chart specs and Vega's JavaScript, which take seconds to make and so are kept on disk.

Neither depends on a run's data. Each is made by a process of its own, so that a first run makes
both while it works, and no run imports Altair or vl-convert itself.
"""

import atexit
import hashlib
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

_HERE = Path(__file__).parent


class Asset:
    def __init__(self, name: str, library: str, expression: str, sources: tuple[str, ...]) -> None:
        """`expression` is Python that gives the text; `sources` are the files it depends on."""
        self._name, self._library, self._sources = name, library, sources
        self._code = f"import sys, {expression.rpartition('.')[0]}; "
        self._code += f"sys.stdout.buffer.write({expression}.encode())"
        self._lock = threading.Lock()
        self._maker: subprocess.Popen[bytes] | None = None

    def prepare(self) -> None:
        """Start making the asset unless it is stored, and return at once."""
        with self._lock:
            if not self._stored():
                self._start()

    def read(self) -> str:
        with self._lock:
            return (self._stored() if self._maker is None else None) or self._made()

    def _path(self) -> Path:
        key = hashlib.sha256(f"{version(self._library)} {self._code}".encode())
        for source in self._sources:
            key.update((_HERE / source).read_bytes())
        cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        return Path(cache, "heldout", f"{key.hexdigest()[:20]}-{self._name}")

    def _stored(self) -> str | None:
        try:
            return self._path().read_text(encoding="utf-8")
        except (OSError, RuntimeError):  # Path.home() raises the latter for a user with no home.
            return None

    def _start(self) -> "subprocess.Popen[bytes]":
        if self._maker is None:
            # -P keeps the user's own modules in the working folder from shadowing any library.
            command = [sys.executable, "-P", "-c", self._code]
            self._maker = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
            atexit.register(self._maker.kill)
        return self._maker

    def _made(self) -> str:
        maker = self._start()
        text, errors = maker.communicate()
        self._maker = None
        if maker.returncode:
            cause = errors.decode(errors="replace").strip()
            raise RuntimeError(f"Could not make the report's {self._name}: {cause}")
        with suppress(OSError, RuntimeError):
            _store(self._path(), text)
        return text.decode()


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        draft.replace(path)


BUNDLE = Asset("vega.js", "vl-convert-python", "vl_convert.javascript_bundle()", ())
SPECS = Asset(
    "specs.json", "altair", "heldout.tasks.report.specs.as_json()", ("specs.py", "marks.py")
)


def prepare_assets() -> None:
    """Call early in a run, so that whatever is not stored yet is ready by its end."""
    BUNDLE.prepare()
    SPECS.prepare()
