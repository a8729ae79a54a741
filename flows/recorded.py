"""The Prefect flows. Deployments run `evaluation`; the command line calls the other two."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect import Flow, flow, get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.events.worker import EventsWorker
from prefect.exceptions import CancelledRun, FailedRun
from prefect.logging.handlers import APILogWorker
from prefect.states import Cancelled, Completed, Failed
from prefect.utilities.urls import url_for

from heldout.configs.errors import InputError
from heldout.configs.reading import read_config
from heldout.configs.schema import Config
from heldout.flows.errors import ServerError, TimeLimitError, best_effort, explain, trace
from heldout.flows.form import Form
from heldout.flows.job import Job, carry_out, record_failure
from heldout.flows.news import tell_failure, tell_result
from heldout.tasks.recorded import RecordedSteps
from heldout.tasks.secrets import mask_text
from heldout.tasks.store.failures import Kind
from heldout.tasks.store.roster import read_roster

if TYPE_CHECKING:
    from heldout.tasks.result import Result

FLOW_NAME = "evaluate"
PROCESS_LABEL = "heldout.process"
STEPS_BESIDE_MODELS = 10

Ending = tuple[State[Any], "Result | BaseException"]


def job_of(flow_run: FlowRun) -> Job:
    """What a deployment's run is to do. That comes from this machine, never from the run form."""
    out = Path(os.environ.get("HELDOUT_OUT", "reports")).expanduser().resolve()
    roster = read_roster(out)
    for served in roster.served:
        if served.deployment == flow_run.deployment_id:
            return Job(served.name, served.config, out, served.schedule, roster.reports_url)
    if "HELDOUT_CONFIG" not in os.environ:
        raise InputError("Set HELDOUT_CONFIG to the config's path in the run's environment.")
    config = read_config(Path(os.environ["HELDOUT_CONFIG"]))
    url = os.environ.get("HELDOUT_REPORTS_URL")
    return Job(config.name, config.source, out, config.schedule, url)


def report_failure(job: Job, kind: Kind, message: str, flow_run: FlowRun) -> None:
    record_failure(job, kind, message, flow_run.start_time or datetime.now(UTC))
    if kind != "cancelled":
        tell_failure(job, kind, message, url_for(flow_run) or job.link("index.html"))


def report_ending(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """The hook for endings that the run itself cannot report."""
    kind: Kind = "crashed" if state.is_crashed() else "cancelled"
    report_failure(job_of(flow_run), kind, mask_text(state.message or ""), flow_run)


@flow(
    name=FLOW_NAME,
    persist_result=False,
    on_crashed=[report_ending],
    on_cancellation=[report_ending],
)
def evaluation(
    candidates: list[str] | None = None,
    threshold: float | None = None,
    seed: int | None = None,
    note: str | None = None,
) -> State[Any]:
    """Should a candidate replace the baseline, and what changed since the last run?

    Args:
        candidates: The candidates to compare with the baseline. Empty means all.
        threshold: For two classes: the score from which every model says positive.
        seed: Seeds the models. Empty keeps the config's seed.
        note: Why you are making this run. Shown in the report and the index.
    """
    flow_run, finished = _flow_run(), False
    form = Form(tuple(candidates or ()), threshold, seed, note or "")
    try:
        job = job_of(flow_run)
        state, _ = _record(job, partial(read_config, job.config), form, _scheduled(flow_run, job))
        finished = state.is_completed()
        return state
    finally:
        if not finished and flow_run.deployment_id:
            logging.getLogger("prefect.flow_runs").addFilter(_is_no_echo)
            # Python would wait at exit for a step that may never return. This hook runs first.
            threading._register_atexit(_leave)  # type: ignore[attr-defined]


def run_evaluation(
    job: Job,
    config: Config,
    scheduled: datetime,
    announce: Callable[[str], None],
    ahead: Mapping[str, tuple[object, float]],
) -> "Result":
    """Evaluate as a flow run in this process."""
    endings: list[Ending] = []

    @flow(name=FLOW_NAME, persist_result=False)
    def evaluate_here() -> State[Any]:
        # By this label, `heldout serve` notices when this process has been killed.
        with get_client(sync_client=True) as client:
            label = f"{socket.gethostname()} {os.getpid()} {job.name}"
            client.update_flow_run_labels(_flow_run().id, {PROCESS_LABEL: label})
        endings.append(_record(job, lambda: config, Form(), scheduled, announce, ahead))
        return endings[0][0]

    try:
        state = evaluate_here(return_state=True)
    finally:
        flush_records()
    if not endings:
        raise ServerError(f"Prefect could not begin the run. {state.message}")
    _, outcome = endings[0]
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def run_prediction(run_dir: Path, data: str, out: Path, model: str | None) -> None:
    """Predict as a flow run in this process."""
    from heldout.flows.predict import predict

    @flow(name="predict", flow_run_name=lambda: out.name, persist_result=False)
    def predict_here() -> None:
        steps = RecordedSteps(lambda name: None, expected=1)
        steps.run("predict", partial(predict, run_dir, data, out, model))
        steps.show_progress(100)

    try:
        predict_here()
    finally:
        flush_records()


def flush_records() -> None:
    """Send the logs and task states that Prefect still holds."""
    _send_log()
    EventsWorker.drain_all(timeout=10)


def _record(
    job: Job,
    read: Callable[[], Config],
    form: Form,
    scheduled: datetime,
    announce: Callable[[str], None] = lambda name: None,
    ahead: Mapping[str, tuple[object, float]] = {},
) -> Ending:
    flow_run, logger = _flow_run(), get_run_logger()
    with get_client(sync_client=True) as client:
        moment = job.schedule.local(scheduled)
        client.set_flow_run_name(flow_run.id, f"{job.name} {moment:%Y-%m-%d %H:%M}")
    try:
        config = read()
        job = replace(job, name=config.name, schedule=config.schedule)
        steps = RecordedSteps(announce, STEPS_BESIDE_MODELS + 2 * len(config.models))
        steps.ahead = ahead
        result = carry_out(config, form, scheduled, job.out, steps, partial(_promise, job))
    except KeyboardInterrupt as error:
        report_failure(job, "cancelled", "The run was interrupted.", flow_run)
        return Cancelled(message="The run was interrupted."), error
    except Exception as error:
        timed_out = isinstance(error, TimeLimitError)
        logger.error("%s", trace(error) or explain(error))
        report_failure(job, "failed", explain(error), flow_run)
        _send_log()
        return Failed(name="TimedOut" if timed_out else "Failed", message=explain(error)), error
    _publish(job, result, steps)
    _send_log()
    if verdict := result.verdict:
        return Completed(name=verdict.decision, message=verdict.summary), result
    return Completed(name="evaluated", message=f"{result.baseline} was evaluated alone."), result


def _promise(job: Job, run_id: str) -> None:
    """A page that is open as the run ends misses the log's last lines, so the link comes early."""
    get_run_logger().info("When this run ends, see %s", job.link(job.name, run_id, "report.html"))


def _publish(job: Job, result: "Result", steps: RecordedSteps) -> None:
    from heldout.flows.overview import markdown_overview

    link = job.link(result.name, result.run.id, "report.html")
    get_run_logger().info("Report: %s", link)
    with best_effort("add the summary to the flow run"):
        steps.show_progress(100)
        create_markdown_artifact(markdown_overview(result, link), description="Summary")
    with best_effort("send the news"):
        tell_result(job, result, link)


def _send_log() -> None:
    """So that the log is whole by the time the run shows as ended."""
    APILogWorker.drain_all(timeout=10)


def _flow_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context is not None
    assert context.flow_run is not None
    return context.flow_run


def _scheduled(flow_run: FlowRun, job: Job) -> datetime:
    now = datetime.now(UTC)
    expected = flow_run.expected_start_time or now
    if flow_run.auto_scheduled and flow_run.run_count <= 1:
        # Prefect plans only three runs ahead, so after a longer outage the catch-up is stale.
        return max(expected, next(job.schedule.before(now), expected))
    return expected


def _is_no_echo(record: logging.LogRecord) -> bool:
    """Prefect logs a failed state once more, as an unexpected error of its own."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun | CancelledRun))


def _leave() -> None:
    flush_records()
    sys.stdout.flush()
    os._exit(1)
