"""The `[schedule]` table."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import field_validator

from heldout.configs.errors import suggest
from heldout.configs.section import Section

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def duration(text: str) -> timedelta:
    """The length of "90s", "30m", "6h" or "400d"."""
    try:
        length = timedelta(**{UNITS[text.strip()[-1:].lower()]: float(text.strip()[:-1])})
    except (KeyError, ValueError, OverflowError):
        length = timedelta(0)
    if not timedelta(0) < length <= timedelta(days=36500):
        raise ValueError(f'{text!r} is not a length of time such as "90s", "30m", "6h" or "400d"')
    return length


class Schedule(Section):
    cron: str = "0 2 * * *"
    """When `heldout serve` runs this config: minute, hour, day, month and weekday."""
    timezone: str = "UTC"
    """The time zone of `cron` and of `{date}` in paths, such as "Europe/Berlin"."""
    notify: tuple[str, ...] = ()
    """Prefect notification blocks, each as "block-type/name"."""
    time_limit: str = "12h"
    """How long a run may take before it is ended."""
    keep_for: str | None = None
    """Delete runs older than this, such as "400d". Left out, nothing is ever deleted."""

    @field_validator("cron")
    @classmethod
    def _fires(cls, cron: str) -> str:
        cron = SHORTHANDS.get(cron.strip().lower(), cron)
        try:
            next(_ticks(cron, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(
                f"{cron!r} is not a cron schedule ({str(error).lower() or 'it never fires'}). "
                'Give minute, hour, day, month and weekday, such as "0 2 * * *"'
            ) from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            zones = sorted(available_timezones())
            if same := [zone for zone in zones if zone.casefold() == name.casefold()]:
                return same[0]
            raise ValueError(f"{name!r} is not a time zone. {suggest(name, zones)}") from None

    @field_validator("notify")
    @classmethod
    def _names_blocks(cls, blocks: tuple[str, ...]) -> tuple[str, ...]:
        for block in blocks:
            if block.count("/") != 1 or not all(block.split("/")):
                raise ValueError(
                    'name a Prefect block as "block-type/name", such as "slack-webhook/ml-team"'
                )
        return blocks

    @field_validator("time_limit", "keep_for")
    @classmethod
    def _is_a_duration(cls, text: str | None) -> str | None:
        if text is not None:
            duration(text)
        return text

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.timezone))

    def after(self, moment: datetime) -> datetime:
        """The first scheduled time after `moment`."""
        return next(_ticks(self.cron, self.local(moment)))

    def before(self, moment: datetime) -> Iterator[datetime]:
        """The scheduled times up to `moment`, latest first."""
        return _ticks(self.cron, self.local(moment + timedelta(seconds=1)), reverse=True)


def _ticks(cron: str, start: datetime, *, reverse: bool = False) -> Iterator[datetime]:
    # Prefect reads a sixth field as seconds; cronsim wants it first.
    fields = cron.split()
    return CronSim(" ".join(fields[5:] + fields[:5]), start, reverse=reverse)
