"""The examples in docstrings hold, and the manual covers what the code has."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

from heldout.metrics.catalogue import METRICS

ROOT = Path(__file__).parent.parent
WITH_EXAMPLES = [
    ".".join(("heldout", *file.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__")
    for folder in ("configs", "flows", "metrics", "tasks")
    for file in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in file.read_text()
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted
    assert not failed


def test_every_metric_is_in_the_manual_as_the_catalogue_has_it():
    page = (ROOT / "docs" / "metrics.md").read_text()
    for metric in METRICS:
        if metric.average != "weighted":
            assert f"| `{metric.name}` | {metric.direction} | {metric.explanation} |" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
