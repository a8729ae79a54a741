"""Telling people and automations how a run ended."""

import re
from typing import TYPE_CHECKING

from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.context import FlowRunContext
from prefect.events import emit_event
from prefect.logging import get_logger, get_run_logger
from pydantic import JsonValue

from heldout.flows.job import Job
from heldout.tasks.store.failures import Kind

if TYPE_CHECKING:
    from heldout.tasks.result import Result

LONGEST_CAUSE = 300


def tell_result(job: Job, result: "Result", link: str) -> None:
    verdict, history = result.verdict, result.history
    facts: dict[str, JsonValue] = {
        "run": result.run.id,
        "decision": verdict.decision if verdict else None,
        "model": verdict.model if verdict else None,
        "overridden": bool(result.run.overrides),
        "report": link,
    }
    _emit(job, "finished", facts)
    if verdict and history and history.newly_promoted:
        _emit(job, "promoted", facts)
        news = f"{job.name} has a new verdict."
        _notify(job, f"promote {verdict.model}", f"{news} {verdict.summary}", link)
    if history and history.drops:
        _emit(job, "dropped", {**facts, "drops": [*history.drops]})
        news = f"{job.name} shows a drop in {result.gate.metric}."
        _notify(job, f"{result.gate.metric} dropped", f"{news} {history.drops[0]}", link)


def tell_failure(job: Job, kind: Kind, message: str, link: str) -> None:
    _emit(job, kind, {"message": message, "link": link})
    cause = re.split(r"(?<=[.?])\s+(?=[A-Z])", " ".join(message.split()))[0][:LONGEST_CAUSE]
    _notify(job, f"run {kind}", f"A run of {job.name} {kind}. {cause.rstrip('.')}.", link)


def _emit(job: Job, happening: str, facts: dict[str, JsonValue]) -> None:
    resource = {
        "prefect.resource.id": f"heldout.evaluation.{job.name}",
        "prefect.resource.name": job.name,
    }
    emit_event(f"heldout.evaluation.{happening}", resource, payload=facts)


def _notify(job: Job, subject: str, sentences: str, link: str) -> None:
    for slug in job.schedule.notify:
        try:
            block = Block.load(slug, _sync=True)  # type: ignore[call-arg]
            if not isinstance(block, NotificationBlock):
                raise TypeError(slug)
            with block.raise_on_failure():
                block.notify(  # type: ignore[call-arg,unused-coroutine]
                    f"{sentences}\n{link}", subject=f"{job.name}: {subject}", _sync=True
                )
        except Exception as error:
            logger = get_run_logger() if FlowRunContext.get() else get_logger("heldout")
            # The error's text may hold the webhook's address, which is its secret.
            logger.warning(
                "Could not notify %s (%s). Check that it is a notification block that works.",
                slug,
                type(error).__name__,
            )
