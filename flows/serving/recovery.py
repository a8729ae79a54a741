"""Putting Prefect's records right after a kill or an outage."""

import socket
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice, takewhile
from uuid import UUID

import psutil
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Cancelled, Crashed, Scheduled

from heldout.flows.job import Job, record_failure
from heldout.flows.recorded import FLOW_NAME, PROCESS_LABEL, report_failure
from heldout.tasks.store.roster import Served

UNDER_WAY = (StateType.PENDING, StateType.RUNNING, StateType.CANCELLING)
MOST_MISSED = 60


def settle_orphans(
    client: SyncPrefectClient, jobs: Mapping[UUID, Job], is_attended: Callable[[UUID], bool]
) -> None:
    """End the runs that are under way on record only.

    Those are runs of the served deployments that the runner is not attending, and runs of
    `heldout run` on this machine whose process is gone.
    """
    for run in _runs(client, UNDER_WAY):
        if run.deployment_id:
            job = jobs.get(run.deployment_id)
            is_orphan = job is not None and not is_attended(run.id)
        else:
            host, _, rest = str(run.labels.get(PROCESS_LABEL, "")).partition(" ")
            pid, _, name = rest.partition(" ")
            job = next((job for job in jobs.values() if job.name == name), None)
            is_orphan = host == socket.gethostname() and not _lives(int(pid), since=run.created)
        # It may have ended well in the moment since it was listed.
        if is_orphan and client.read_flow_run(run.id).state_id == run.state_id:
            _settle(client, run, job)


def skip_missed(client: SyncPrefectClient, served: Served, job: Job) -> datetime | None:
    """Leave one catch-up for the scheduled runs that are overdue, and return when a run is due."""
    now = datetime.now(UTC)
    scheduled = _runs(client, [StateType.SCHEDULED], deployment_id={"any_": [served.deployment]})
    planned = {
        run.id: run.expected_start_time or now
        for run in scheduled
        if run.auto_scheduled or "auto-scheduled" in run.tags
    }
    overdue = [run for run, time in planned.items() if time <= now]
    if len(overdue) > 1:
        # Prefect plans only three runs ahead; the schedule knows of the nights after those.
        newest = planned[overdue[-1]]
        unplanned = takewhile(lambda time: time > newest, served.schedule.before(now))
        nights = sorted([*(planned[run] for run in overdue), *islice(unplanned, MOST_MISSED)])
        message = "Missed while heldout was down or busy. A later run catches up."
        for run in overdue[:-1]:
            client.set_flow_run_state(run, Cancelled(name="Missed", message=message))
            del planned[run]
        record_failure(job, "missed", message, *nights[:-1])
    return min(planned.values(), default=None)


def _settle(client: SyncPrefectClient, run: FlowRun, job: Job | None) -> None:
    if run.state_type == StateType.PENDING:
        # It never began, so the trigger still stands.
        due = run.expected_start_time
        client.set_flow_run_state(run.id, Scheduled(scheduled_time=due), force=True)
        return
    cancelled = run.state_type == StateType.CANCELLING
    message = "Its process was killed before the run had finished."
    client.set_flow_run_state(
        run.id, Cancelled(message=message) if cancelled else Crashed(message=message), force=True
    )
    if job:
        report_failure(job, "cancelled" if cancelled else "crashed", message, run)


def _lives(pid: int, since: datetime | None) -> bool:
    try:
        process = psutil.Process(pid)
        # A process that is younger than the run has only come by the same id.
        is_younger = since is not None and process.create_time() > since.timestamp() + 60
        return process.status() != psutil.STATUS_ZOMBIE and not is_younger
    except psutil.NoSuchProcess:
        return False


def _runs(client: SyncPrefectClient, states: Sequence[StateType], **only: object) -> list[FlowRun]:
    """Earliest first."""
    wanted = {"state": {"type": {"any_": states}}, **only}
    return client.read_flow_runs(
        flow_filter=FlowFilter.model_validate({"name": {"any_": [FLOW_NAME]}}),
        flow_run_filter=FlowRunFilter.model_validate(wanted),
        sort=FlowRunSort.EXPECTED_START_TIME_ASC,
    )
