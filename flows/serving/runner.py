"""Prefect's runner, kept going through outages until a signal stops it."""

import asyncio
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from prefect.runner import Runner

from heldout.flows.errors import best_effort, explain
from heldout.flows.serving.keeper import Keeper
from heldout.flows.serving.process import ServerProcess
from heldout.tasks.store.roster import Roster

POLL_SECONDS = 0.5
ROUND_SECONDS = 10


class _Runner(Runner):
    def attend(self, roster: Roster) -> None:
        """Poll for the runs of these deployments, which `add_deployment` would overwrite."""
        for served in roster.served:
            self._deployment_registry.register_deployment(served.deployment, served.name)

    def is_attending(self, flow_run: UUID) -> bool:
        return flow_run in self._scheduled_run_poller._submitting_flow_run_ids

    def handle_sigterm(self, *args: object, **kwargs: object) -> None:
        signal.raise_signal(signal.SIGINT)


async def run_until_stopped(
    keeper: Keeper, server: ServerProcess, limit: int, ready: Callable[[], None]
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    ready()
    watching = asyncio.create_task(_restart_when_dead(server))
    while not stop.is_set():
        runner = _Runner(
            name="heldout",
            query_seconds=POLL_SECONDS,
            prefetch_seconds=0,
            limit=limit,
            pause_on_shutdown=False,
        )
        runner.attend(keeper.roster)
        running = asyncio.create_task(runner.start())
        while not await _is_set_within(stop, ROUND_SECONDS) and not running.done():
            with best_effort("check the configs and schedules"):
                await asyncio.to_thread(keeper.make_round, runner.is_attending)
                runner.attend(keeper.roster)
        if runner.started:
            await runner.astop()
        else:
            running.cancel()
        # Prefect's runner gives up when its server has been away for some minutes.
        (ending,) = await asyncio.gather(running, return_exceptions=True)
        if isinstance(ending, Exception):
            print(f"warning: the runner stopped: {explain(ending)}", file=sys.stderr)
        while not await _is_set_within(stop, 1):
            with best_effort("reach the Prefect server"):
                await asyncio.to_thread(keeper.make_round)
                break
    watching.cancel()


async def _restart_when_dead(server: ServerProcess) -> None:
    while True:
        await asyncio.sleep(1)
        if not server.is_alive():
            print("warning: the web server died, and is being restarted", file=sys.stderr)
            server.stop()
            server.start()
            with best_effort("restart the web server"):
                await asyncio.to_thread(server.wait_until_ready)


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
