"""A run in a few lines, for the terminal and for the Prefect UI."""

import re
from typing import TextIO, TypeVar

from heldout.tasks.report.numbers import interval_text, value_text
from heldout.tasks.result import Estimate, Result

Row = TypeVar("Row", bound=Estimate)


def comparison_table(result: Result) -> list[list[str]]:
    """The gate metric of each model and its difference from the baseline, under a header row."""
    gate = result.gate
    values = _of_gate(result.metrics, gate.metric)
    differences = _of_gate(result.differences, gate.metric)
    interval = f"{100 * gate.confidence:g}% interval"
    table = [["Model", gate.metric, interval, "Difference", interval, "Outcome"]]
    for model in result.models:
        value, difference = values.get(model.name), differences.get(model.name)
        outcome = "baseline" if model.name == result.baseline else difference and difference.outcome
        table.append(
            [
                model.name,
                *((value_text(value), interval_text(value)) if value else ("", "")),
                *(
                    (value_text(difference, signed=True), interval_text(difference, signed=True))
                    if difference
                    else ("", "")
                ),
                "failed" if model.error else outcome or "",
            ]
        )
    return table if len(result.models) > 1 else [row[:3] for row in table]


def _of_gate(rows: list[Row], metric: str) -> dict[str, Row]:
    overall = (row for row in rows if row.label is row.slice_column is None)
    return {row.model: row for row in overall if row.metric == metric}


def remarks(result: Result) -> list[str]:
    """The verdict's reasons, and whatever else should not wait until the report is opened."""
    return [
        *(result.verdict.reasons if result.verdict else ()),
        *(result.history.alerts if result.history else ()),
        *(
            f"{check.status.capitalize()} ({check.code}): {check.message}"
            for check in result.checks
            if check.status in ("blocking", "warning")
        ),
    ]


def print_overview(result: Result, link: str, file: TextIO) -> None:
    from rich.console import Console
    from rich.table import Table

    console = Console(file=file, markup=False, emoji=False, highlight=False)
    header, *rows = comparison_table(result)
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print("", table, "")
    if verdict := result.verdict:
        console.print(verdict.summary, style="bold", soft_wrap=True)
    for remark in remarks(result):
        console.print(f"- {remark}", soft_wrap=True)
    console.print(f"\nReport: {result.report}", soft_wrap=True)
    if link != result.report:
        console.print(f"        {link}", soft_wrap=True)


def markdown_overview(result: Result, link: str) -> str:
    table = comparison_table(result)
    header, *rows = (f"| {' | '.join(map(_literal, row))} |" for row in table)
    rule = "|---" * len(table[0]) + "|"
    return "\n\n".join(
        [
            f"## {_literal(result.verdict.summary if result.verdict else result.name)}",
            f"[Open the report](<{link}>)" if link != result.report else _literal(link),
            "\n".join([header, rule, *rows]),
            "\n".join(f"- {_literal(remark)}" for remark in remarks(result)),
        ]
    )


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#!]", r"\\\g<0>", " ".join(text.split()))
