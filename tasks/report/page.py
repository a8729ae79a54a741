"""`report.html`: one file, drawn from a stored result alone."""

import base64
import hashlib
import json
from importlib.metadata import version
from pathlib import Path

from jinja2 import BytecodeCache, Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from heldout.metrics.diagrams.multiclass import FEW_CLASSES
from heldout.metrics.sample import label_text
from heldout.tasks.report import cache, numbers
from heldout.tasks.report.assets import BUNDLE, SPECS, prepare_assets
from heldout.tasks.report.comparisons import Comparisons, Scale
from heldout.tasks.report.datasets import Datasets
from heldout.tasks.report.lineup import FEW_MODELS, Lineup
from heldout.tasks.result import Result

_TEMPLATES = Path(__file__).parent / "templates"
_FORMATS = (
    label_text,
    numbers.count,
    numbers.estimate_text,
    numbers.interval_text,
    numbers.moment,
    numbers.number,
    numbers.p_text,
    numbers.percent,
    numbers.value_text,
)


def write_report(result: Result, folder: Path) -> None:
    prepare_assets()
    template = _environment().get_template("report.html")
    tables = Comparisons(result)
    lineup = Lineup.of(result, tables)
    datasets = Datasets(result, lineup)
    scripts = (BUNDLE.read(), (_TEMPLATES / "report.js").read_text(encoding="utf-8"))
    drawing = {
        "specs": json.loads(SPECS.read()),
        "datasets": datasets.records,
        "parameters": datasets.parameters,
    }
    page = template.render(
        result=result,
        lineup=lineup,
        confidence=f"{result.gate.confidence * 100:g}%",
        tables=tables,
        drawn=set(datasets.records),
        drawing=_script_json(drawing),
        scripts=scripts,
        policy=_policy(scripts),
    )
    (folder / "report.html").write_text(page, encoding="utf-8", newline="\n")


class _CompiledTemplates(BytecodeCache):
    """Compiling the templates takes several times as long as filling them."""

    def __init__(self) -> None:
        # A bucket notices another template text or Python itself, but not another Jinja or options.
        self._inputs = version("jinja2").encode(), Path(__file__).read_bytes()

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(cache.load(self._entry(bucket)) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        cache.store(self._entry(bucket), bucket.bytecode_to_string())

    def _entry(self, bucket: Bucket) -> str:
        return cache.entry("template", bucket.key.encode(), *self._inputs)


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        bytecode_cache=_CompiledTemplates(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {function.__name__: function for function in _FORMATS}
    environment.filters["json"] = lambda value, indent=None: json.dumps(
        value, indent=indent, ensure_ascii=False
    )
    environment.globals |= {"Scale": Scale, "FEW_CLASSES": FEW_CLASSES, "FEW_MODELS": FEW_MODELS}
    return environment


def _script_json(value: object) -> str:
    """Strict JSON in which no text can end the script element, or open a comment in it."""
    return json.dumps(value, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _policy(scripts: tuple[str, ...]) -> str:
    """No requests, and no script but these. Vega needs eval for the specs' own expressions."""
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()) for text in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed} 'unsafe-eval'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
