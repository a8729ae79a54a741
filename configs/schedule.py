"""The `[schedule]` table."""

from heldout.configs.section import Section


class Schedule(Section):
    cron: str = "0 2 * * *"
    timezone: str = "UTC"
    notify: tuple[str, ...] = ()
