"""The small trend chart of the index, as coordinates for plain SVG."""

from dataclasses import dataclass

from heldout.tasks.store.summary import Summary

RUNS = 60


@dataclass(frozen=True)
class Line:
    model: str
    points: str
    band: str
    """The outline of the intervals."""


@dataclass(frozen=True)
class Sparkline:
    """Drawn in a box of 100 by 100."""

    metric: str
    runs: int
    bottom: float
    top: float
    lines: list[Line]


def sparkline(runs: list[Summary]) -> Sparkline | None:
    """The gate metric of the latest run's baseline and leading candidate, over comparable runs."""
    if not runs:
        return None
    latest = runs[-1]
    runs = [run for run in runs if (run.question, run.metric) == (latest.question, latest.metric)]
    runs = runs[-RUNS:]
    series = {model: _series(runs, model) for model in (latest.baseline, latest.leader) if model}
    heights = [y for rows in series.values() for _, *ys in rows for y in ys]
    if len(runs) < 2 or not heights:
        return None
    bottom, top = min(heights), max(heights)

    def place(x: int, y: float) -> str:
        return f"{100 * x / (len(runs) - 1):.1f},{100 * (top - y) / (top - bottom or 1):.1f}"

    lines = [
        Line(
            model,
            points=" ".join(place(x, value) for x, _, value, _ in rows),
            band=" ".join(
                [place(x, low) for x, low, _, _ in rows]
                + [place(x, high) for x, _, _, high in reversed(rows)]
            ),
        )
        for model, rows in series.items()
    ]
    return Sparkline(latest.metric, len(runs), bottom, top, lines)


def _series(runs: list[Summary], model: str) -> list[tuple[int, float, float, float]]:
    return [
        (
            x,
            each.value if each.low is None else each.low,
            each.value,
            each.value if each.high is None else each.high,
        )
        for x, run in enumerate(runs)
        if (each := run.standing(model)) and each.value is not None
    ]
