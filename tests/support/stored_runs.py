"""Real runs in this process, and a way to store altered copies of them."""

from datetime import UTC, datetime, timedelta

from heldout.configs.reading import read_config
from heldout.flows.form import Form
from heldout.flows.job import carry_out
from heldout.tasks.attempts import Attempts
from heldout.tasks.store.folder import write_result


def run_here(project, config, **form):
    now = datetime.now(UTC)
    return carry_out(read_config(config), Form(**form), now, project.out, Attempts())


def store_copy(result, out, days_ago, *, decision=None, **run):
    """Store the result as that of a run some days ago."""
    started = result.run.started - timedelta(days=days_ago)
    record = result.run.model_copy(update={"id": f"{started:%Y%m%d}", "started": started, **run})
    verdict = result.verdict.model_copy(update={"decision": decision or result.verdict.decision})
    folder = out / result.name / record.id
    folder.mkdir(parents=True)
    write_result(result.model_copy(update={"run": record, "verdict": verdict}), folder)
    return folder
