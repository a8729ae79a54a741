"""One Prefect deployment for each config, kept in step with the files."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound

from heldout.configs.reading import read_config
from heldout.configs.schema import Config
from heldout.flows.errors import explain
from heldout.flows.form import form_schema
from heldout.flows.recorded import FLOW_NAME, evaluation
from heldout.tasks.store.roster import Served

SLUG = "nightly"
OTHER_TOOLS = ("pyproject.toml", "prefect.toml", "ruff.toml", "uv.toml")


@dataclass(frozen=True)
class Survey:
    configs: list[Config]
    broken: dict[Path, str]


def survey(sources: Sequence[Path], known: Sequence[Served] = ()) -> Survey:
    """Read every config in these files and folders, and the `known` ones even if they are gone."""
    paths = [served.config for served in known]
    for source in sources:
        found = sorted(source.glob("[!.]*.toml")) if source.is_dir() else [source]
        paths += [
            path.resolve() for path in found if path == source or path.name not in OTHER_TOOLS
        ]
    configs: dict[str, Config] = {}
    broken = {}
    for path in dict.fromkeys(paths):
        try:
            config = read_config(path)
        except Exception as error:
            broken[path] = explain(error)
            continue
        if (first := configs.setdefault(config.name, config)) is not config:
            broken[path] = f"{path}: name {config.name!r} is taken by {first.source}."
    return Survey(list(configs.values()), broken)


def deploy(client: SyncPrefectClient, config: Config, reports_url: str) -> Served:
    """Create or update the config's deployment, keeping what was switched off in the UI."""
    schedule, schema = config.schedule, form_schema(config)
    description = f"Compares this config's candidates with its baseline. [Reports]({reports_url})"
    settings = json.dumps([schedule.cron, schedule.timezone, schema, description])
    version = hashlib.sha256(settings.encode()).hexdigest()[:12]
    try:
        existing = client.read_deployment_by_name(f"{FLOW_NAME}/{config.name}")
    except ObjectNotFound:
        existing = None
    # An update makes Prefect drop and plan its runs anew, which could lose one that is about due.
    if existing and existing.version == version:
        deployment = existing.id
    else:
        switched_off = existing and any(not s.active for s in existing.schedules if s.slug == SLUG)
        cron = CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
        deployment = client.create_deployment(
            flow_id=client.create_flow_from_name(FLOW_NAME),
            name=config.name,
            version=version,
            description=description,
            entrypoint=f"{evaluation.fn.__module__}.{evaluation.fn.__name__}",
            schedules=[DeploymentScheduleCreate(schedule=cron, slug=SLUG, active=not switched_off)],
            paused=bool(existing and existing.paused),
            parameter_openapi_schema=schema,
            enforce_parameter_schema=True,
        )
    return Served(name=config.name, config=config.source, deployment=deployment, schedule=schedule)


def retire(client: SyncPrefectClient, deployment: UUID) -> None:
    """Stop planning runs that nothing would carry out. The deployment and its past runs stay."""
    with suppress(ObjectNotFound):
        for schedule in client.read_deployment_schedules(deployment):
            if schedule.active:
                client.delete_deployment_schedule(deployment, schedule.id)
                client.update_deployment(deployment, DeploymentUpdate(version="retired"))
