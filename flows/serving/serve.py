"""`heldout serve`: the server, the reports and the runner, until it is told to stop."""

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from prefect.settings import get_current_settings

from heldout.configs.errors import InputError
from heldout.flows.connection import Beacon, check_server, home, password, using_server
from heldout.flows.errors import ServerError
from heldout.flows.job import SERVE_PID, end_children
from heldout.flows.recorded import flush_records
from heldout.flows.run import reports_folder
from heldout.flows.serving.deployments import survey
from heldout.flows.serving.keeper import Keeper
from heldout.flows.serving.process import ServerProcess, Site, http_url
from heldout.flows.serving.runner import run_until_stopped
from heldout.tasks.secrets import mask_text
from heldout.tasks.store.files import locked, state_folder
from heldout.tasks.store.roster import Roster, Served

DEFAULT_PORT = 4200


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
        stack.callback(flush_records)
        os.environ.update({"HELDOUT_OUT": str(out), SERVE_PID: str(os.getpid())})
        # Runs would otherwise import the user's modules in the working folder before libraries.
        os.environ["PYTHONSAFEPATH"] = "1"
        keeper = Keeper(sources, out, beacon.reports_url)
        keeper.make_round()
        asyncio.run(run_until_stopped(keeper, server, limit, lambda: _greet(beacon, keeper.roster)))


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


def _greet(beacon: Beacon, roster: Roster) -> None:
    ui_url = mask_text(beacon.ui_url or beacon.api_url)
    lines = [f"Prefect UI: {ui_url}", f"Reports:    {beacon.reports_url}", ""]
    for served in roster.served:
        link = f"{ui_url}/deployments/deployment/{served.deployment}"
        lines += [f"{served.name}: {_next_run(served)}", f"  {link}"]
    print(*lines, "", "Serving. Press Ctrl-C to stop.", sep="\n", flush=True)


def _next_run(served: Served) -> str:
    if served.due is None:
        return "schedule switched off"
    if served.due < datetime.now(UTC):
        return "catching up now"
    return f"next run {served.schedule.local(served.due):%Y-%m-%d %H:%M %Z}"
