"""`heldout serve`: the server, the reports and the runner, until it is told to stop."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from prefect.runner import Runner
from prefect.settings import get_current_settings

from heldout.configs.errors import InputError
from heldout.flows.connection import Beacon, check_server, home, password, using_server
from heldout.flows.errors import ServerError, best_effort, explain
from heldout.flows.job import SERVE_PID, end_children
from heldout.flows.run import reports_folder
from heldout.flows.serving.deployments import survey
from heldout.flows.serving.keeper import Keeper
from heldout.flows.serving.process import ServerProcess, Site, http_url
from heldout.tasks.secrets import mask_text
from heldout.tasks.store.files import locked, state_folder
from heldout.tasks.store.roster import Roster

DEFAULT_PORT = 4200
POLL_SECONDS = 0.5
ROUND_SECONDS = 10


def serve(
    sources: Sequence[Path], out: Path, host: str, port: int | None, url: str | None, limit: int
) -> None:
    sources = [source.expanduser().resolve() for source in sources]
    if not (found := survey(sources)).configs:
        nothing = f"No config (*.toml) is in {', '.join(map(str, sources))}."
        raise InputError("\n".join(found.broken.values()) or nothing)
    out = reports_folder(out)
    joined = get_current_settings().api.url
    if port is None:
        port = DEFAULT_PORT + (joined is not None and urlsplit(joined).port == DEFAULT_PORT)
    with ExitStack() as stack:
        stack.callback(end_children, set())
        _claim(stack, state_folder(out, "serve"), f"is writing to {out}", "--out")
        if not joined:
            database = f"is using the database in {get_current_settings().home}"
            _claim(stack, home("serve"), database, "PREFECT_HOME")
        listener, public = _listen(host, port)
        url = _public_url(url, host, stack.enter_context(listener))
        site = Site(prefect=None if joined else "full", out=out, url=url, public=public)
        server = ServerProcess(listener, site)
        if joined:
            check_server()
        else:
            stack.enter_context(using_server(f"{server.address}/api", url))
            # The UI then calls the API by whatever name the page itself was reached.
            os.environ["PREFECT_SERVER_UI_API_URL"] = "/api"
            os.environ.setdefault("PREFECT_SERVER_UI_STATIC_DIRECTORY", str(home("ui")))
        settings = get_current_settings()
        beacon = Beacon(
            pid=os.getpid(),
            port=server.port,
            api_url=str(settings.api.url),
            ui_url=settings.ui_url,
            reports_url=f"{url}/reports/",
            out=out,
        )
        beacon.light()
        stack.enter_context(server).wait_until_ready()
        os.environ.update({"HELDOUT_OUT": str(out), SERVE_PID: str(os.getpid())})
        # Runs would otherwise import the user's modules in the working folder before libraries.
        os.environ["PYTHONSAFEPATH"] = "1"
        keeper = Keeper(sources, out, beacon.reports_url)
        keeper.recover()
        asyncio.run(_run_until_stopped(keeper, server, beacon, limit))


def _claim(stack: ExitStack, folder: Path, doing: str, setting: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        stack.enter_context(locked(folder, wait=False))
    except BlockingIOError:
        raise ServerError(
            f"Another heldout serve is already running, and {doing}. "
            f"Stop it, or give this one its own {setting}."
        ) from None


def _listen(host: str, port: int) -> tuple[socket.socket, bool]:
    """A bound socket, and whether other machines can reach it."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except socket.gaierror:
        raise InputError(f"--host: {host!r} is not an address of this machine.") from None
    public = not ip_address(address[0]).is_loopback
    if public and not all((password() or "").partition(":")):
        raise InputError(
            f"--host {host} lets other machines in, so it needs a password. "
            "Set PREFECT_SERVER_API_AUTH_STRING to user:password."
        )
    try:
        return socket.create_server(address, family=family, backlog=1024), public
    except OSError as error:
        raise ServerError(
            f"Cannot listen on port {port} of {host}: {os.strerror(error.errno or 0).lower()}. "
            "Stop what is using it, or choose another --port."
        ) from None


def _public_url(url: str | None, host: str, listener: socket.socket) -> str:
    if url is None:
        address, port = listener.getsockname()[:2]
        return http_url(socket.gethostname() if ip_address(address).is_unspecified else host, port)
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise InputError(f"--url: {url!r} is not an address such as https://evals.example.com.")
    return url.rstrip("/")


class _Runner(Runner):
    def attend(self, roster: Roster) -> None:
        """Poll for the runs of these deployments, which `add_deployment` would overwrite."""
        for served in roster.served:
            self._deployment_registry.register_deployment(served.deployment, served.name)

    def handle_sigterm(self, *args: object, **kwargs: object) -> None:
        signal.raise_signal(signal.SIGINT)


async def _run_until_stopped(
    keeper: Keeper, server: ServerProcess, beacon: Beacon, limit: int
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    _greet(beacon, keeper.roster)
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
                await asyncio.to_thread(keeper.make_round)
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
                await asyncio.to_thread(keeper.recover)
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


def _greet(beacon: Beacon, roster: Roster) -> None:
    ui_url = mask_text(beacon.ui_url or beacon.api_url)
    lines = [f"Prefect UI: {ui_url}", f"Reports:    {beacon.reports_url}", ""]
    for served in roster.served:
        due = served.due and f"next run {served.schedule.local(served.due):%Y-%m-%d %H:%M %Z}"
        lines += [
            f"{served.name}: {due or 'schedule switched off'}",
            f"  {ui_url}/deployments/deployment/{served.deployment}",
        ]
    print(*lines, "", "Serving. Press Ctrl-C to stop.", sep="\n", flush=True)
