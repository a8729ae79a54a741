"""The rounds that `heldout serve` makes: configs, deployments, missed nights and the index."""

import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import ObjectNotFound

from heldout.flows.errors import best_effort, explain
from heldout.flows.job import Job
from heldout.flows.serving.deployments import deploy, retire, survey
from heldout.flows.serving.recovery import settle_orphans, skip_missed
from heldout.tasks.store.index import write_index
from heldout.tasks.store.roster import Roster, Served, read_roster, write_roster


class Keeper:
    def __init__(self, sources: Sequence[Path], out: Path, reports_url: str) -> None:
        self.sources, self.out, self.reports_url = sources, out, reports_url
        self.roster = read_roster(out)
        self._is_first_round = True

    def make_round(self, is_attended: Callable[[UUID], bool] = lambda run: False) -> None:
        """`is_attended` tells which flow runs the runner is carrying out."""
        before = self.roster
        # A file that vanishes may be a lost mount, so its nights fail aloud until a restart.
        found = survey(self.sources, [] if self._is_first_round else before.served)
        problems = dict(found.broken)
        with get_client(sync_client=True) as client:
            served = {}
            for config in found.configs:
                try:
                    served[config.name] = deploy(client, config, self.reports_url)
                except ValueError as error:
                    problems[config.source] = f"{config.source}: {explain(error)}"
            for old in before.served:
                if old.config in problems:
                    served.setdefault(old.name, old)
                elif old.name not in served:
                    retire(client, old.deployment)
            jobs = {each.deployment: self._job(each) for each in served.values()}
            settle_orphans(client, jobs, is_attended)
            self.roster = Roster(
                reports_url=self.reports_url,
                served=[self._with_due(client, each) for each in served.values()],
                problems=list(problems.values()),
            )
        for problem in self.roster.problems:
            if self._is_first_round or problem not in before.problems:
                print(f"error: {problem}", file=sys.stderr)
        if self._is_first_round or read_roster(self.out) != self.roster:
            with best_effort("rebuild the index"):
                write_roster(self.roster, self.out)
                write_index(self.out)
        self._is_first_round = False

    def _with_due(self, client: SyncPrefectClient, served: Served) -> Served:
        due = skip_missed(client, served, self._job(served))
        if due is None and _is_switched_on(client, served):
            # Prefect has yet to plan the runs of a new schedule.
            due = served.schedule.after(datetime.now(UTC))
        return served.model_copy(update={"due": due})

    def _job(self, served: Served) -> Job:
        return Job(served.name, served.config, self.out, served.schedule, self.reports_url)


def _is_switched_on(client: SyncPrefectClient, served: Served) -> bool:
    try:
        deployment = client.read_deployment(served.deployment)
    except ObjectNotFound:
        return False
    return not deployment.paused and any(schedule.active for schedule in deployment.schedules)
