"""The parts that the charts share.

No chart holds data. Each names its datasets, and the page supplies them along with these
parameters. Users' names are only ever values, since Vega reads dots in a field's name as a path.
Colours are the page's CSS variables, so that dark mode and print need no second drawing.
"""

from typing import Any

import altair as alt

Layer = Any
"""A chart with its encodings, which Altair leaves untyped."""

PICKED = "indexof(picked, datum.m) >= 0"
PERCENT = ".4~p"
MUTED, INK, PAGE = "var(--muted)", "var(--ink)", "var(--page)"
COLOUR = alt.Color("colour:N", scale=None)

_PARAMETERS = {
    "picked": [],  # Positions of the models to draw in full.
    "focus": None,  # Which class, model or kind of score a panel shows.
    "floor": 0.001,  # The left end of the logarithmic FPR axis.
    "span": [0, 1],  # The ends of the axes of true and predicted values.
    "classes": [],
}
_THEME = {
    "font": "inherit",
    "background": "transparent",
    "padding": {"left": 2, "top": 8, "right": 10, "bottom": 2},
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "tickCount": 5,
        "gridColor": "var(--grid)",
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelPadding": 6,
        "labelSeparation": 6,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": 400,
        "titlePadding": 8,
    },
    "text": {"color": MUTED, "fontSize": 11},
    "line": {"strokeJoin": "round"},
}


def rows(dataset: str, *columns: str, picked: bool = False, focused: bool = False) -> alt.Chart:
    """A named dataset. Each of its records holds `columns` as arrays, to keep the page small."""
    chart = alt.Chart(alt.NamedData(dataset))
    if focused:
        chart = chart.transform_filter("datum.focus === focus")
    if picked:
        chart = chart.transform_filter(PICKED)
    return chart.transform_flatten(list(columns)) if columns else chart


def fixed(*points: tuple[float, float]) -> alt.Chart:
    return alt.Chart(alt.InlineData([{"x": x, "y": y} for x, y in points]))


def lines(chart: alt.Chart, x: alt.X, y: alt.Y, **style: Any) -> Layer:
    """A line a model, in stored order. Models that are not picked stay as faint context."""
    return chart.mark_line(order=False, **style).encode(
        x,
        y,
        COLOUR,
        opacity=alt.when(PICKED).then(alt.value(1)).otherwise(alt.value(0.22)),
        strokeWidth=alt.when(PICKED).then(alt.value(2)).otherwise(alt.value(1)),
    )


def dots(chart: alt.Chart, x: alt.X, y: alt.Y, *tips: alt.Tooltip, size: int = 90) -> Layer:
    return chart.mark_circle(stroke=PAGE, strokeWidth=1.2).encode(
        x,
        y,
        COLOUR,
        opacity=alt.when(PICKED).then(alt.value(1)).otherwise(alt.value(0.45)),
        size=alt.when(PICKED).then(alt.value(size)).otherwise(alt.value(size / 2.5)),
        tooltip=[alt.Tooltip("model:N", title="Model"), *tips],
    )


def hover(chart: alt.Chart, x: alt.X, y: alt.Y, *tips: alt.Tooltip) -> Layer:
    """Points that carry a line's tooltips. The page's CSS shows the one under the pointer."""
    marks = chart.mark_circle(size=50, opacity=0, stroke="transparent", strokeWidth=10)
    return marks.encode(x, y, COLOUR, tooltip=[alt.Tooltip("model:N", title="Model"), *tips])


def guide(chart: alt.Chart, x: alt.X, y: alt.Y) -> Layer:
    """A dashed line to compare with, such as chance."""
    return chart.mark_line(color=MUTED, strokeWidth=1, strokeDash=[4, 4]).encode(x, y)


def level(chart: alt.Chart, y: alt.Y) -> Layer:
    return chart.mark_rule(color=MUTED, strokeWidth=1, strokeDash=[4, 4]).encode(y)


def note(chart: alt.Chart, text: str, *channels: Any, **placing: Any) -> Layer:
    return chart.mark_text(text=text, **placing).encode(*channels)


def tip(field: str, title: str, format: str = PERCENT) -> alt.Tooltip:
    return alt.Tooltip(f"{field}:Q", title=title, format=format)


def share_x(field: str, title: str) -> alt.X:
    return alt.X(f"{field}:Q", title=title).scale(domain=[0, 1]).axis(format="%")


def share_y(field: str, title: str) -> alt.Y:
    return alt.Y(f"{field}:Q", title=title).scale(domain=[0, 1]).axis(format="%")


def finished(*layers: Layer) -> alt.LayerChart:
    """A chart that fills its element on the page."""
    chart = alt.layer(*layers, width="container", height="container", config=_THEME)
    assert isinstance(chart, alt.LayerChart)
    return chart.add_params(*(alt.param(name, value) for name, value in _PARAMETERS.items()))
