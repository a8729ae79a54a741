from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from pydantic import ValidationError

from heldout.configs.schedule import Schedule, duration


def test_the_default_is_two_at_night_and_deletes_nothing():
    schedule = Schedule()
    noon = datetime(2027, 1, 1, 12, tzinfo=UTC)
    assert schedule.after(noon) == datetime(2027, 1, 2, 2, tzinfo=UTC)
    assert schedule.keep_for is None


def test_times_follow_the_zone_across_a_clock_change():
    schedule = Schedule(cron="0 4 * * *", timezone="europe/berlin")
    times = islice(schedule.before(datetime(2027, 3, 28, 2, tzinfo=UTC)), 2)
    assert [time.astimezone(UTC).hour for time in times] == [2, 3]
    assert schedule.timezone == "Europe/Berlin"


def test_a_sixth_field_is_seconds_as_in_prefect():
    start = datetime(2027, 1, 1, tzinfo=UTC)
    assert Schedule(cron="* * * * * */5").after(start) == start + timedelta(seconds=5)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"cron": "nightly"}, "is not a cron schedule"),
        ({"cron": "0 25 * * *"}, "bad hour"),
        ({"cron": "0 0 30 2 *"}, "is not a cron schedule"),
        ({"timezone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'?"),
        ({"timezone": ""}, "is not a time zone"),
        ({"notify": ["ml-team"]}, "block-type/name"),
        ({"time_limit": "6"}, "is not a length of time"),
        ({"keep_for": "0d"}, "is not a length of time"),
        ({"keep_for": "-3d"}, "is not a length of time"),
        ({"keep_for": "nand"}, "is not a length of time"),
    ],
)
def test_a_wrong_setting_is_refused(setting, message):
    with pytest.raises(ValidationError, match=message):
        Schedule(**setting)


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1.5H", 5400), ("2 d", 172800)])
def test_durations(text, seconds):
    assert duration(text).total_seconds() == seconds
