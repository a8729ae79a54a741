"""Which Prefect server a command uses: the configured one, a running `serve`, or its own."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from prefect.settings import get_current_settings, temporary_settings
from pydantic import BaseModel, ValidationError

from heldout.configs.errors import InputError
from heldout.flows.errors import ServerError
from heldout.flows.serving.process import ServerProcess, Site
from heldout.tasks.secrets import mask_text
from heldout.tasks.store.files import replace_text


class Beacon(BaseModel, frozen=True):
    """How a running `heldout serve` is found by the commands that share its Prefect home."""

    pid: int
    port: int
    api_url: str
    ui_url: str | None
    reports_url: str
    out: Path

    def light(self) -> None:
        replace_text(home("beacons") / f"{self.port}.json", self.model_dump_json())


@dataclass(frozen=True)
class Connection:
    embedded: ServerProcess | None
    reports_url: str | None
    """Where a running `heldout serve` shows the reports folder."""

    def wait(self) -> None:
        if self.embedded:
            self.embedded.wait_until_ready()
        else:
            check_server()


@contextmanager
def connect(out: Path | None = None) -> Iterator[Connection]:
    """Point Prefect at a server. An embedded one goes on starting in the background."""
    configured = get_current_settings().api.url
    beacons = list(_live_beacons())
    serving_out = next((beacon for beacon in beacons if beacon.out == out), None)
    reports_url = serving_out.reports_url if serving_out else None
    with ExitStack() as stack:
        if configured:
            yield Connection(None, reports_url)
        elif beacons:
            beacon = serving_out or beacons[0]
            stack.enter_context(using_server(beacon.api_url, beacon.ui_url))
            yield Connection(None, reports_url)
        else:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = ServerProcess(listener, Site(prefect="embedded"))
            stack.enter_context(using_server(f"{server.address}/api", None))
            yield Connection(stack.enter_context(server), None)


@contextmanager
def using_server(api_url: str, ui_url: str | None) -> Iterator[None]:
    """Point this process, and those it starts, at a server of heldout's."""
    updates = {"PREFECT_API_URL": api_url}
    if ui_url:
        updates["PREFECT_UI_URL"] = ui_url
    if secret := password():
        updates["PREFECT_API_AUTH_STRING"] = updates["PREFECT_SERVER_API_AUTH_STRING"] = secret
    os.environ.update(updates)
    # A proxy for the outside world cannot reach this machine's loopback.
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, (bypassed, httpx.URL(api_url).host)))
    with temporary_settings(updates):  # type: ignore[arg-type]
        yield


def password() -> str | None:
    """Prefect's own `user:password` setting, which guards the reports too."""
    settings = get_current_settings()
    secret = settings.server.api.auth_string or settings.api.auth_string
    text = secret.get_secret_value() if secret else ""
    if not text.isascii():
        raise InputError("Prefect cannot check a password that is not ASCII. Choose another.")
    return text or None


def check_server() -> None:
    from prefect import get_client

    url = mask_text(str(get_current_settings().api.url))
    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPError as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 401:
            raise InputError(
                f"The Prefect server at {url} wants a password. "
                "Set PREFECT_API_AUTH_STRING to its user:password."
            ) from None
        raise ServerError(
            f"The Prefect server at {url} does not answer ({type(error).__name__}). "
            "Start it, or unset PREFECT_API_URL."
        ) from None


def home(*parts: str) -> Path:
    """A folder of heldout's in Prefect's home."""
    folder = get_current_settings().home.joinpath("heldout", *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _live_beacons() -> Iterator[Beacon]:
    for path in sorted(home("beacons").glob("*.json")):
        with suppress(OSError, ValidationError, psutil.Error):
            beacon = Beacon.model_validate_json(path.read_bytes())
            # After a kill, another process may come by the same id, but not by the port as well.
            sockets = psutil.Process(beacon.pid).net_connections()
            if any(each.laddr.port == beacon.port for each in sockets):
                yield beacon
