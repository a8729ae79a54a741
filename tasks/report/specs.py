"""Every chart of the report, in Altair. `datasets` makes the rows that they name."""

import json
from collections.abc import Callable

import altair as alt
from altair.utils.schemapi import debug_mode

from heldout.tasks.report.marks import (
    COLOUR,
    INK,
    MUTED,
    Layer,
    dots,
    finished,
    fixed,
    guide,
    hover,
    level,
    lines,
    note,
    rows,
    share_x,
    share_y,
    tip,
)

_FPR, _TPR = "False positive rate", "True positive rate (recall)"
_CUTS = ("threshold", "fpr", "recall", "precision")
_THRESHOLD = alt.Tooltip("threshold:N", title="Threshold")
_CUT_TIPS = (_THRESHOLD, tip("recall", "Recall"), tip("fpr", _FPR), tip("precision", "Precision"))
_VALUE = ",.5~g"


def _operating(x: alt.X, y: alt.Y) -> list[Layer]:
    """Tooltips along the curves, each model's own threshold, and the slider's ring."""
    return [
        hover(rows("cuts", *_CUTS, picked=True), x, y, *_CUT_TIPS),
        dots(rows("operating"), x, y, *_CUT_TIPS),
        rows("cursor").mark_point(size=260, strokeWidth=2, opacity=1).encode(x, y, COLOUR),
    ]


def _band(x: alt.X, y: alt.Y, *, focused: bool = False) -> Layer:
    outline = rows("band", "x", "y", picked=True, focused=focused)
    return outline.mark_line(strokeWidth=0, fillOpacity=0.16, order=False).encode(
        x, y, fill=alt.Fill("colour:N", scale=None)
    )


def roc() -> alt.LayerChart:
    x, y = share_x("x", _FPR), share_y("y", _TPR)
    corner = fixed((0, 1))
    return finished(
        guide(fixed((0, 0), (1, 1)), x, y),
        note(fixed((0.6, 0.6)), "chance", x, y, align="left", dx=6, dy=10),
        corner.mark_point(shape="diamond", filled=True, color=INK, size=70, opacity=1).encode(x, y),
        note(corner, "perfect", x, y, align="left", dx=8, dy=-8),
        _band(x, y),
        lines(rows("roc", "x", "y"), x, y),
        rows("hull", "x", "y")
        .mark_line(color=INK, strokeWidth=1.5, strokeDash=[0.5, 4], strokeCap="round", order=False)
        .encode(x, y),
        *_operating(share_x("fpr", _FPR), share_y("recall", _TPR)),
    )


def low_fpr() -> alt.LayerChart:
    scale = alt.Scale(type="log", domain=[alt.ExprRef("floor"), 1])
    decades = alt.Axis(format="~p", values=[10.0**power for power in range(-9, 1)])
    x = alt.X("shown:Q", title=f"{_FPR} (log scale)", scale=scale, axis=decades)
    y = share_y("y", _TPR)
    chance = alt.Chart(alt.sequence(0, 1.01, 0.02, as_="step")).transform_calculate(
        x="pow(floor, datum.step)", y="datum.x"
    )
    curves = (guide(chance, x, y), _band(x, y), lines(rows("roc", "x", "y"), x, y))
    points = _operating(x, share_y("recall", _TPR))
    # A log axis has no 0, so no false positives at all are drawn at its left end.
    return finished(
        *(layer.transform_calculate(shown="max(datum.x, floor)") for layer in curves),
        *(layer.transform_calculate(shown="max(datum.fpr, floor)") for layer in points),
    )


def class_roc() -> alt.LayerChart:
    x, y = share_x("x", _FPR), share_y("y", _TPR)
    tips = (tip("y", "Recall"), tip("x", _FPR))
    return finished(
        guide(fixed((0, 0), (1, 1)), x, y),
        _band(x, y, focused=True),
        lines(rows("roc", "x", "y", focused=True), x, y),
        hover(rows("roc", "x", "y", focused=True, picked=True), x, y, *tips),
        dots(rows("operating", focused=True), x, y, *tips),
    )


def precision_recall() -> alt.LayerChart:
    x, y = share_x("x", "Recall"), share_y("y", "Precision")
    return finished(
        level(rows("reference"), y),
        note(rows("reference"), "prevalence", y, x=4, align="left", dy=-7),
        lines(rows("precision_recall", "x", "y"), x, y),
        *_operating(share_x("recall", "Recall"), share_y("precision", "Precision")),
    )


def calibration() -> alt.LayerChart:
    across, up = "Predicted probability", "Observed frequency"
    x, y = share_x("predicted", across), share_y("observed", up)
    columns = ("predicted", "observed", "low", "high", "share")
    bins = rows("calibration", *columns, picked=True)
    tips = (
        tip("predicted", "Predicted"),
        tip("observed", "Observed"),
        tip("low", "Interval from"),
        tip("high", "Interval to"),
        tip("share", "Share of rows"),
    )
    return finished(
        guide(fixed((0, 0), (1, 1)), share_x("x", across), share_y("y", up)),
        bins.mark_rule(strokeWidth=1.5, opacity=0.55).encode(
            x, share_y("low", up), COLOUR, y2="high"
        ),
        lines(rows("calibration", *columns), x, y),
        dots(bins, x, y, *tips, size=55),
    )


def distribution() -> alt.LayerChart:
    bins = rows("distribution", "start", "end", "positive", "negative", picked=True, focused=True)
    bins = bins.transform_calculate(below="-datum.negative")
    x = alt.X("start:Q", title="Score").scale(zero=False, nice=False)
    axis = alt.Axis(labelExpr="format(abs(datum.value), '~%')")
    above, below = (
        alt.Y(f"{field}:Q", title="Share of the class", axis=axis, stack=None)
        for field in ("positive", "below")
    )
    tips = [
        alt.Tooltip("model:N", title="Model"),
        tip("start", "From", _VALUE),
        tip("end", "To", _VALUE),
        tip("positive", "Share of positives"),
        tip("negative", "Share of negatives"),
    ]
    area = bins.mark_area(interpolate="step-after", opacity=0.13)
    anchor = fixed((0, 0))
    return finished(
        *(area.encode(x, y, COLOUR) for y in (above, below)),
        *(lines(bins, x, y, interpolate="step-after") for y in (above, below)),
        anchor.mark_rule(color=MUTED).encode(y=alt.datum(0)),
        note(anchor, "▲ positives", x="width", y=-8, align="right"),
        note(anchor, "▼ negatives", x="width", y=alt.ExprRef("height - 7"), align="right"),
        bins.mark_rect(opacity=0).encode(x, above, COLOUR, x2="end", y2="below", tooltip=tips),
    )


def _gains(y: alt.Y, reference: alt.Chart) -> alt.LayerChart:
    x = share_x("taken", "Share of rows, highest scores first")
    columns = ("taken", "found", "lift")
    tips = (
        tip("taken", "Rows taken"),
        tip("found", "Positives found"),
        tip("lift", "Lift", ".3~f"),
    )
    return finished(
        guide(
            reference.transform_calculate(taken="datum.x", found="datum.y", lift="datum.y"), x, y
        ),
        lines(rows("gain", *columns), x, y),
        hover(rows("gain", *columns, picked=True), x, y, *tips),
    )


def gain() -> alt.LayerChart:
    return _gains(share_y("found", "Share of positives found"), fixed((0, 0), (1, 1)))


def lift() -> alt.LayerChart:
    return _gains(alt.Y("lift:Q", title="Lift").axis(format="~g"), fixed((0, 1), (1, 1)))


def confusion() -> alt.LayerChart:
    cells = rows("confusion", "actual", "predicted", "count", "share", focused=True)
    cells = cells.transform_calculate(
        truth="classes[datum.actual]",
        taken="classes[datum.predicted]",
        fill="datum.actual === datum.predicted ? datum.colour : 'var(--bad)'",
    )
    scale = alt.Scale(domain=alt.ExprRef("sequence(length(classes))"), paddingInner=0.08)
    axis = alt.Axis(
        labelExpr="classes[datum.value]",
        labelFontSize=alt.ExprRef("length(classes) > 60 ? 9 : 11"),
        labelLimit=120,
        labelOverlap=False,
        grid=True,
        zindex=0,
    )
    return finished(
        cells.mark_rect().encode(
            alt.X("predicted:O", title="Predicted class", scale=scale, axis=axis),
            alt.Y("actual:O", title="True class", scale=scale, axis=axis),
            alt.Fill("fill:N", scale=None),
            alt.Opacity("share:Q", legend=None).scale(type="sqrt", domain=[0, 1], range=[0.05, 1]),
            tooltip=[
                alt.Tooltip("truth:N", title="True"),
                alt.Tooltip("taken:N", title="Predicted"),
                tip("count", "Count", ",.12~g"),
                tip("share", "Share of the true class"),
            ],
        )
    )


def density() -> alt.LayerChart:
    scale = alt.Scale(domain=alt.ExprRef("span"), nice=False, zero=False)
    x, y = alt.X("x:Q", title="Actual", scale=scale), alt.Y("y:Q", title="Predicted", scale=scale)
    cells = rows("density", "actual", "predicted", "share", focused=True).transform_calculate(
        x="span[0] + datum.actual * datum.width",
        y="span[0] + datum.predicted * datum.width",
        right="datum.x + datum.width",
        top="datum.y + datum.width",
    )
    return finished(
        cells.mark_rect().encode(
            x,
            y,
            COLOUR,
            alt.Opacity("share:Q", legend=None).scale(type="log", range=[0.1, 1]),
            x2="right",
            y2="top",
            tooltip=[
                tip("x", "Actual from", _VALUE),
                tip("y", "Predicted from", _VALUE),
                tip("share", "Share of rows", ".2~p"),
            ],
        ),
        fixed((0, 0), (1, 1))
        .transform_calculate(x="span[datum.x]", y="span[datum.y]")
        .mark_line(color=INK, strokeWidth=1)
        .encode(x, y),
        level(rows("reference"), y),
        note(rows("reference"), "mean model", y, x="width", align="right", dy=10),
    )


def residuals() -> alt.LayerChart:
    title = "Error (predicted − actual)"
    x = alt.X("predicted:Q", title="Predicted").scale(zero=False)
    y, low = alt.Y("mean:Q", title=title), alt.Y("low:Q", title=title)
    columns = ("predicted", "mean", "low", "high", "share")
    bins = rows("residuals", *columns, picked=True)
    tips = (
        tip("predicted", "Predicted", _VALUE),
        tip("mean", "Mean error", _VALUE),
        tip("share", "Share of rows"),
    )
    return finished(
        bins.mark_area(opacity=0.13).encode(x, low, COLOUR, y2="high"),
        bins.mark_rule(opacity=0.15).encode(x, low, COLOUR, y2="high"),
        level(fixed((0, 0)), alt.Y("y:Q", title=title)),
        lines(bins, x, y),
        dots(bins, x, y, *tips, size=40),
    )


def errors() -> alt.LayerChart:
    title = "Error (predicted − actual)"
    x = alt.X("start:Q", title=title).scale(nice=False)
    y = alt.Y("share:Q", title="Share of rows", stack=None).axis(format="~%")
    columns = ("start", "end", "share")
    bins = rows("errors", *columns, picked=True)
    tips = [
        alt.Tooltip("model:N", title="Model"),
        tip("start", "From", _VALUE),
        tip("end", "To", _VALUE),
        tip("share", "Share of rows"),
    ]
    return finished(
        bins.mark_area(interpolate="step-after", opacity=0.13).encode(x, y, COLOUR),
        fixed((0, 0)).mark_rule(color=MUTED, strokeDash=[4, 4]).encode(alt.X("x:Q", title=title)),
        lines(rows("errors", *columns), x, y, interpolate="step-after"),
        bins.mark_rect(opacity=0).encode(x, y, COLOUR, x2="end", y2=alt.datum(0), tooltip=tips),
    )


def trend() -> alt.LayerChart:
    # Vega's own labels use a 12-hour clock with no AM or PM.
    clock = alt.TimeFormatSpecifier(
        hours="%H:%M", minutes="%H:%M", seconds="%H:%M:%S", date="%b %d"
    )
    x = alt.X("time:T", title=None).scale(type="utc", padding=12).axis(grid=False, format=clock)
    y, low = (alt.Y(f"{field}:Q", title=None).scale(zero=False) for field in ("value", "low"))
    columns = ("time", "when", "value", "low", "high", "text")
    runs = rows("trend", *columns, picked=True)
    tips = (alt.Tooltip("when:N", title="Run"), alt.Tooltip("text:N", title="Value"))
    return finished(
        runs.mark_area(opacity=0.13).encode(x, low, COLOUR, y2="high"),
        runs.mark_rule(opacity=0.3).encode(x, low, COLOUR, y2="high"),
        lines(runs, x, y),
        dots(runs, x, y, *tips, size=50),
    )


CHARTS: tuple[Callable[[], alt.LayerChart], ...] = (
    roc,
    low_fpr,
    class_roc,
    precision_recall,
    calibration,
    distribution,
    gain,
    lift,
    confusion,
    density,
    residuals,
    errors,
    trend,
)


def chart_specs() -> str:
    """The specs by name. Validating them takes seconds, so a test does that instead."""
    with debug_mode(False):
        specs = {chart.__name__: chart().to_dict(validate=False) for chart in CHARTS}
    return json.dumps(specs, allow_nan=False)
