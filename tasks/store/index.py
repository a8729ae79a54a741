"""`index.html`: every evaluation in a reports folder, with its verdict, trend and runs."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from heldout.tasks.report.numbers import moment, number
from heldout.tasks.store.failures import Failure, read_failures
from heldout.tasks.store.files import locked, replace_text
from heldout.tasks.store.roster import Served, read_roster
from heldout.tasks.store.sparkline import Sparkline, sparkline
from heldout.tasks.store.summary import Summary, read_summaries

GRACE = timedelta(minutes=15)
"""How late a scheduled run may start before it counts as overdue."""


@dataclass(frozen=True)
class Evaluation:
    name: str
    latest: Summary | None
    """The newest run without overrides."""
    trouble: Failure | None
    """The newest failure, if no such run has finished since."""
    events: list[Summary | Failure]
    """Newest first."""
    served: Served | None
    trend: Sparkline | None


def write_index(out: Path) -> None:
    templates = Environment(
        loader=ChoiceLoader(
            [PackageLoader(f"heldout.tasks.{part}") for part in ("store", "report")]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["segment"] = lambda name: quote(name, safe="")
    templates.filters.update(moment=moment, number=number)
    # Of two runs that end together, the one that read less must not write last.
    with locked(out):
        roster, failures = read_roster(out), read_failures(out)
        served = {each.name: each for each in roster.served}
        runs = {path.name: read_summaries(path) for path in out.glob("[!.]*")}
        names = {*filter(runs.get, runs), *served, *(failure.name for failure in failures)}
        evaluations = [
            _evaluation(name, runs.get(name, []), failures, served.get(name))
            for name in sorted(names)
        ]
        page = templates.get_template("index.html").render(
            evaluations=evaluations, problems=roster.problems, now=datetime.now(UTC), grace=GRACE
        )
        replace_text(out / "index.html", page)


def _evaluation(
    name: str, runs: list[Summary], failures: list[Failure], served: Served | None
) -> Evaluation:
    plain = [run for run in runs if not run.overridden]
    events: list[Summary | Failure] = [*runs, *(each for each in failures if each.name == name)]
    events.sort(key=lambda event: event.started, reverse=True)
    last = next((each for each in events if isinstance(each, Failure) or not each.overridden), None)
    return Evaluation(
        name=name,
        latest=plain[-1] if plain else None,
        trouble=last if isinstance(last, Failure) else None,
        events=events,
        served=served,
        trend=sparkline(plain),
    )
