"""Steps that ride out passing read errors, and that can be called off."""

import errno
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar, cast

from heldout.tasks.steps import Steps

T = TypeVar("T")

RETRY_SECONDS = (1, 5, 20)
LASTING_ERRORS = (
    FileExistsError,
    FileNotFoundError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)
LASTING_CODES = (errno.EDQUOT, errno.EFBIG, errno.ENOSPC, errno.EROFS)


class CalledOff(BaseException):
    """The run was ended from outside. It is no `Exception`, so no step takes it for its own."""


def is_passing(error: BaseException) -> bool:
    """Whether trying again may help: a dropped connection, say, but not a full disk."""
    return (
        isinstance(error, OSError)
        and not isinstance(error, LASTING_ERRORS)
        and error.errno not in LASTING_CODES
        # polars gives the code in its message only.
        and not any(f"(os error {code})" in str(error) for code in LASTING_CODES)
    )


class Attempts(Steps):
    def __init__(self, announce: Callable[[str], None] = lambda name: None) -> None:
        super().__init__(announce)
        self.called_off = threading.Event()
        self.ahead: Mapping[str, tuple[object, float]] = {}
        """The outcome and seconds of steps that were done before the run began."""

    def run(self, name: str, step: Callable[[], T]) -> T:
        self._go_on()
        if name in self.ahead:
            outcome, self.timings[name] = self.ahead[name]
            return self.attempt(name, lambda: cast(T, outcome))
        outcome = super().run(name, lambda: self.attempt(name, step))
        self._go_on()
        return outcome

    def attempt(self, name: str, step: Callable[[], T]) -> T:
        for seconds in RETRY_SECONDS:
            try:
                return step()
            except OSError as error:
                if not is_passing(error):
                    raise
            self.announce(f"{name}, again in {seconds} s after a read error")
            time.sleep(seconds)
        return step()

    def _go_on(self) -> None:
        if self.called_off.is_set():
            raise CalledOff
