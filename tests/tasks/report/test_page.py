"""The report as a reader meets it, in Chromium."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from heldout import metrics
from support import reports

HOSTILE = (
    "</script><script>window.hacked=1</script>",
    '"><img src=x onerror=window.hacked=1>',
    "a.b[0]'{{7*7}}",
    "模型 نموذج <!--",
    "__proto__",
)
LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 375, "height": 700}
DATA_MARKS = ".role-mark :is([stroke^='var(--m'], [fill^='var(--m']):not([opacity='0'])"
DATA_MARKS += ":not([stroke='var(--muted)']):not([fill='var(--muted)'])"


@pytest.fixture
def show(browser):
    """Opens a result's report, and fails the test on any console message or request."""
    pages, faults = [], []

    def show(result, *, drawn=True, **options):
        address = Path(result.report).as_uri()
        page = browser.new_page(**{"viewport": LAPTOP, **options})
        pages.append(page)
        page.set_default_timeout(90_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        if drawn:
            page.wait_for_function("!document.querySelector('.chart:not([data-drawn])')")
        return page

    yield show
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binary")
    for night in range(2):
        columns, config = reports.binary(seed=night)
        config += '[gate]\nguardrails = [{ metric = "fpr", max = 0.3 }]'
        result = reports.run(folder, columns, config, night)
    return result, columns


def marks_by_chart(page):
    return page.evaluate(
        """marks => [...document.querySelectorAll(".chart")].map(
            chart => [chart.dataset.chart, chart.querySelectorAll(marks).length])""",
        DATA_MARKS,
    )


def assert_drawn(page, *charts):
    found = marks_by_chart(page)
    assert {name for name, _ in found} == set(charts)
    assert [name for name, marks in found if not marks] == []
    assert not re.search(r"\bNaN\b|\bNone\b", page.inner_text("main"))


def opacity(page, model):
    curve = f"[data-chart=roc] .mark-line path[stroke='var(--m{model})']"
    return float(page.get_attribute(curve, "opacity"))


BINARY_CHARTS = (
    "roc",
    "low_fpr",
    "precision_recall",
    "calibration",
    "distribution",
    "gain",
    "lift",
)


def test_a_binary_report_leads_with_the_verdict_and_draws_every_chart(show, binary):
    result, _ = binary
    page = show(result)
    assert_drawn(page, *BINARY_CHARTS, "trend")
    assert page.eval_on_selector_all("main > section", "all => all.map(it => it.id)") == [
        *("verdict", "differences", "history", "slices", "charts", "checks", "provenance")
    ]
    assert result.verdict.summary in page.inner_text("#verdict h2")
    headlines = page.locator("#differences table").first.bounding_box()
    assert headlines["y"] + headlines["height"] < LAPTOP["height"]
    assert Path(result.report).stat().st_size < 2_000_000
    page.locator("[data-chart=roc] path[fill='var(--m0)'][opacity='1']").last.hover()
    assert re.search(r"current.*0\.5", page.inner_text("#vg-tooltip-element"), re.DOTALL)
    page.click("text=the run of 2026-03-01", trial=True)
    assert (Path(result.report).parent / page.get_attribute("#history a", "href")).exists()


def test_the_slider_shows_the_cores_counts_and_moves_the_ring(show, binary):
    result, columns = binary
    page = show(result)
    ring = page.locator("[data-chart=roc] .mark-symbol path[stroke='var(--m1)']")
    assert page.inner_text("#slider output") == "0.5"
    places = set()
    for key in ("Shift", "ArrowRight", "PageDown", "PageDown", "Home", "End"):
        page.press("#threshold", key)
        threshold = float(page.inner_text("#slider output"))
        table = metrics.confusion_matrix(columns["y"], columns["p1"], threshold=threshold)
        (tn, fp), (fn, tp) = table.tolist()
        shown = page.locator("#slider [data-count]").all_inner_texts()
        assert shown == [f"{count:,}" for count in (tp, fn, fp, tn)]
        recall = page.inner_text("#slider dd[data-rate=recall]")
        assert float(recall.strip(">%")) == pytest.approx(100 * tp / (tp + fn), abs=0.1)
        places.add(ring.get_attribute("transform"))
    assert len(places) == 6
    page.press("#slider button", "Enter")
    assert page.inner_text("#slider output") == "0.5"


def test_the_verdict_and_tables_read_without_javascript(show, binary):
    result, _ = binary
    page = show(result, drawn=False, java_script_enabled=False)
    text = page.inner_text("main")
    assert all(reason in text for reason in result.verdict.reasons)
    assert all(it in text for it in ("▲ better", "▼ worse", "✓ holds", "Predicted true", "west"))
    assert "Brier" not in page.inner_text("#differences")
    page.press("#differences summary", "Enter")
    assert all(metric.explanation in page.inner_text("#differences") for metric in result.catalogue)


def test_it_fits_a_phone_follows_dark_mode_and_prints_light(show, binary):
    page = show(binary[0], viewport=PHONE, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    label = page.locator("[data-chart=roc] .role-axis-title text").first
    on_screen = label.evaluate("it => getComputedStyle(it).fill")
    page.emulate_media(media="print")
    assert label.evaluate("it => getComputedStyle(it).fill") != on_screen
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_printing_draws_the_charts_that_are_still_waiting(browser, binary):
    with browser.new_page() as page:
        page.add_init_script("MessagePort.prototype.postMessage = () => {}")
        page.goto(Path(binary[0].report).as_uri())
        assert page.locator(".chart svg").count() == 0
        page.pdf()
        assert_drawn(page, *BINARY_CHARTS, "trend")


def test_the_page_may_make_no_request(browser, binary):
    with browser.new_page() as page:
        page.goto(Path(binary[0].report).as_uri())
        assert (
            page.evaluate("fetch('data:,hello').then(() => 'made', () => 'refused')") == "refused"
        )


def test_of_thirty_models_the_legend_picks_by_keyboard(show, tmp_path):
    result = reports.run(tmp_path, *reports.binary([f"grid {n}" for n in range(30)], rows=600))
    page = show(result)
    picked = page.locator("#charts [aria-pressed=true]")
    assert picked.all_inner_texts() == ["grid 0", result.verdict.leader]
    assert "dotted hull" in page.inner_text("#charts")
    assert (opacity(page, 1), page.locator(".matrix:visible").count()) == (1, 2)
    assert opacity(page, 7) < 0.5
    page.press("#charts [data-pick='7']", "Space")
    assert (opacity(page, 7), page.locator(".matrix:visible").count()) == (1, 3)
    page.click("#charts [data-pick=all]")
    colours = "all => new Set(all.map(it => getComputedStyle(it).backgroundColor)).size"
    assert picked.locator("i").evaluate_all(colours) == 30


def test_a_multiclass_report_has_a_curve_and_a_row_for_each_class(show, tmp_path):
    columns, config = reports.multiclass()
    result = reports.run(tmp_path, columns, config)
    page = show(result)
    assert_drawn(page, "class_roc", "calibration")
    assert page.locator("[data-chart=class_roc]").count() == 3
    assert page.locator(".classes tbody tr").count() == 3
    labels = ["early", "on time", "late"]
    predicted = np.array(labels)[np.argmax([columns[f"p0_{at}"] for at in range(3)], axis=0)]
    table = metrics.confusion_matrix(columns["y"], predicted, labels=result.classes)
    assert page.locator("[data-model='0'] .confusion b").all_inner_texts() == list(
        map(str, table.flat)
    )


def test_a_hundred_classes_get_a_drawn_matrix_and_a_choice_of_curves(show, tmp_path):
    classes = [*HOSTILE, *(f"class {n}" for n in range(95))]
    result = reports.run(tmp_path, *reports.multiclass(classes, rows=2000))
    page = show(result)
    assert_drawn(page, "class_roc", "confusion", "calibration")
    labels = page.locator("[data-chart=confusion] .role-axis-label text").all_text_contents()
    assert len(labels) == 200
    assert "__proto__" in labels
    curve = page.locator("[data-chart=class_roc] .mark-line path[stroke='var(--m0)']").first
    before = curve.get_attribute("d")
    page.get_by_label("Class", exact=True).first.select_option(index=50)
    assert curve.get_attribute("d") != before
    assert page.evaluate("window.hacked") is None


def test_a_regression_report_explains_r2_against_the_mean(show, tmp_path):
    columns, config = reports.regression()
    columns["flat"] = np.full(len(columns["y"]), 100.0)
    page = show(reports.run(tmp_path, columns, config + '[models.flat]\nprediction = "flat"'))
    assert_drawn(page, "density", "residuals", "errors")
    text = page.inner_text("#charts")
    assert f"{metrics.r2(columns['y'], columns['p1']):.1%} less squared error" in text
    assert "more squared error than the mean model" in text


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_hostile_names_stay_text(show, tmp_path, task):
    make = getattr(reports, task)
    columns, config = make(
        names=HOSTILE, rows=400, **{"classes": HOSTILE} if task == "multiclass" else {}
    )
    columns[HOSTILE[0]] = np.resize(HOSTILE, 400)
    config = config.replace('["region"]', f"[{reports.quoted(HOSTILE[0])}]")
    if task == "binary":
        columns["y"] = np.where(columns["y"], HOSTILE[0], HOSTILE[1])
        config = f"positive = {reports.quoted(HOSTILE[0])}\n{config}"
    result = reports.run(
        tmp_path, columns, config, note=HOSTILE[1], overrides={HOSTILE[0]: HOSTILE[1]}
    )
    # Without its policy, so that the escaping alone is what is tested.
    page = show(result, bypass_csp=True, viewport=PHONE)
    assert all(marks for _, marks in marks_by_chart(page))
    for section in ("#slices", "#charts", "#provenance"):
        assert all(name in page.text_content(section) for name in HOSTILE)
    point = page.locator(".chart .mark-symbol path[fill='var(--m1)'][opacity='1']").first
    point.dispatch_event("pointermove")
    point.dispatch_event("mousemove")
    assert HOSTILE[1] in page.inner_text("#vg-tooltip-element")
    assert (page.evaluate("window.hacked"), page.locator("img").count()) == (None, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


OWN_CODE = """
def hits(y_true, y_pred, sample_weight):
    return float((y_true == y_pred) @ sample_weight / sample_weight.sum())

class Remote:
    def __init__(self, url):
        self.url = url
    def fit(self, x, y, sample_weight=None):
        raise RuntimeError(f"no answer from {self.url}")
    def predict(self, x): ...
"""


def test_every_kind_of_model_is_accounted_for(show, tmp_path):
    columns, config = reports.binary(rows=1500)
    columns |= {"w": np.linspace(0.5, 2, 1500), "margin": 9 * columns["p1"] - 4}
    columns |= {"rule": columns["p0"] > 0.3, "x": columns["p1"].round(3)}
    (tmp_path / "report_extras.py").write_text(OWN_CODE)
    pl.DataFrame(columns).with_columns(pl.col("x") + 1e-5).write_parquet(tmp_path / "train.parquet")
    config = f"""train = "train.parquet"
weight = "w"
features = ["x"]
{config}
[models.ranker]
score = "margin"
[models.rules]
prediction = "rule"
[models.screen]
estimator = "linear"
threshold = {{ recall = 0.9 }}
repeats = 2
[models.broken]
estimator = "report_extras.Remote"
params = {{ url = "db://ann:hunter2@features/" }}
[metrics.custom.hits]
function = "report_extras.hits"
direction = "higher"
"""
    reports.run(tmp_path, columns, config)
    result = reports.run(tmp_path, columns, config, 1, note="Second look", overrides={"seed": 3})
    page = show(result)
    assert_drawn(page, *BINARY_CHARTS)
    text = " ".join(page.text_content("main").split())
    for expected in (
        "✕ failed broken",
        "the model gives labels, not scores",
        "gives scores and has no threshold",
        "Tuned thresholds",
        "Reused from an earlier run",
        "with 2 seeds",
        "Counts are sums of weights",
        "kept out of the trend",
        "Second look",
        "hits",
    ):
        assert expected in text
    assert "hunter2" not in Path(result.report).read_text()


def test_a_model_that_is_always_wrong_is_called_out_on_the_first_screen(show, tmp_path):
    columns, config = reports.binary(rows=300)
    columns |= {"p0": columns["p0"] > 0.5, "p1": ~columns["y"]}
    result = reports.run(tmp_path, columns, config.replace("probability", "prediction"))
    page = show(result)
    assert_drawn(page, "roc", "precision_recall")
    raised = [check for check in result.checks if check.status in ("blocking", "warning")]
    assert "worse-than-chance" in {check.code for check in raised}
    assert all(check.code in page.inner_text(".notices") for check in raised)
    assert all(check.message in page.inner_text("#checks") for check in raised)


def test_one_model_on_one_class_gets_a_report_that_says_what_is_missing(show, tmp_path):
    columns = {"y": [False] * 5, "p": [0.1, 0.2, 0.3, 0.6, 0.7]}
    config = 'target = "y"\n[models.only]\nprobability = "p"'
    page = show(reports.run(tmp_path, columns, config))
    assert_drawn(page, "calibration")
    text = page.inner_text("main")
    assert all(
        it in text for it in ("No verdict", "undefined", "no earlier run", "all of one class")
    )
