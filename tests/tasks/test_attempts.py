import errno

import polars as pl
import pytest

from heldout.configs.errors import InputError
from heldout.tasks import attempts
from heldout.tasks.attempts import Attempts, CalledOff, is_passing


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(attempts, "RETRY_SECONDS", (0, 0))


def failing(*errors):
    calls = []

    def step():
        calls.append(None)
        if len(calls) <= len(errors):
            raise errors[len(calls) - 1]
        return len(calls)

    return step


def test_a_passing_error_is_retried():
    assert Attempts().run("load", failing(ConnectionResetError(), OSError(errno.EIO, ""))) == 3


def test_retries_come_to_an_end():
    with pytest.raises(TimeoutError):
        Attempts().run("load", failing(*[TimeoutError()] * 3))


@pytest.mark.parametrize(
    "error", [InputError(), ValueError(), FileNotFoundError(), OSError(errno.ENOSPC, "")]
)
def test_a_lasting_error_is_not_retried(error):
    with pytest.raises(type(error)):
        Attempts().run("load", failing(error))


def test_a_full_disk_under_polars_is_lasting():
    with pytest.raises((OSError, pl.exceptions.PolarsError)) as raised:
        pl.DataFrame({"a": [1]}).write_csv("/dev/full")
    assert not is_passing(raised.value)


def test_a_step_done_ahead_is_not_done_again():
    steps = Attempts()
    steps.ahead = {"load": ("rows", 1.5)}
    assert steps.run("load", failing(ValueError())) == "rows"
    assert steps.timings == {"load": 1.5}


def test_a_run_that_is_called_off_goes_no_further_than_its_step():
    steps = Attempts()
    with pytest.raises(CalledOff):
        steps.run("train", steps.called_off.set)
