"""The chart specs and Vega's JavaScript, which take seconds to make and so are kept on disk.

Neither depends on a run's data. Each is made by a process of its own, so that a first run makes
both while it works, and no run imports Altair or vl-convert itself.
"""

import atexit
import subprocess
import sys
import threading
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from subprocess import DEVNULL, PIPE

from heldout.tasks.report import cache

_HERE = Path(__file__).parent


class Asset:
    """The text that a function of no arguments returns."""

    def __init__(self, module: str, function: str, library: str, *sources: str) -> None:
        """It changes only with the version of `library` and with the `sources` in this folder."""
        self._name, self._library, self._sources = function, library, sources
        self._code = (
            f"import sys, {module}; sys.stdout.buffer.write({module}.{function}().encode())"
        )
        self._lock = threading.Lock()
        self._maker: subprocess.Popen[bytes] | None = None

    def prepare(self) -> None:
        """Start making the text unless it is stored, and return at once."""
        with self._lock:
            if not cache.load(self._entry):
                self._start()

    def read(self) -> str:
        with self._lock:
            stored = None if self._maker else cache.load(self._entry)
            return (stored or self._make()).decode()

    @cached_property
    def _entry(self) -> str:
        sources = ((_HERE / source).read_bytes() for source in self._sources)
        return cache.entry(self._name, version(self._library).encode(), *sources)

    def _start(self) -> "subprocess.Popen[bytes]":
        # A maker that was killed, as with a run that failed, has nothing to give.
        if self._maker is None or self._maker.poll():
            # -P keeps the user's own modules in the working folder from shadowing any library.
            command = [sys.executable, "-P", "-c", self._code]
            self._maker = subprocess.Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
            atexit.register(self._maker.kill)
        return self._maker

    def _make(self) -> bytes:
        maker = self._start()
        text, errors = maker.communicate()
        self._maker = None
        if maker.returncode or not text:
            cause = errors.decode(errors="replace").strip()
            raise RuntimeError(f"The report's charts could not be prepared ({self._name}): {cause}")
        cache.store(self._entry, text)
        return text


BUNDLE = Asset("vl_convert", "javascript_bundle", "vl-convert-python")
SPECS = Asset("heldout.tasks.report.specs", "chart_specs", "altair", "specs.py", "marks.py")


def prepare_assets() -> None:
    """Call early in a run, so that whatever is not stored yet is ready by its end."""
    BUNDLE.prepare()
    SPECS.prepare()
