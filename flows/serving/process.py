"""The web server's process, as the command that owns it sees it."""

import socket
import subprocess
import sys
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from heldout.flows.errors import ServerError

READY = b"ready\n"
STOP_SECONDS = 15


class Site(BaseModel, frozen=True):
    """What the process serves."""

    prefect: Literal["embedded", "full"] | None
    """The API alone; the API, UI and scheduler; or none, beside an existing server."""
    out: Path | None = None
    url: str | None = None
    """Where people reach it."""
    public: bool = False
    """Whether it listens beyond loopback."""


class ServerProcess:
    """Serves on a socket that the owner keeps, so requests wait while it starts or restarts.

    It runs for as long as its line to the owner is open, so it cannot outlive the owner.
    """

    def __init__(self, listener: socket.socket, site: Site) -> None:
        self.listener, self.site = listener, site
        host, self.port = listener.getsockname()[:2]
        self.address = http_url({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), self.port)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        self._line, far_end = socket.socketpair()
        self._ready = False
        with far_end:
            descriptors = (self.listener.fileno(), far_end.fileno())
            # -P keeps the user's own modules in the working folder from hiding libraries.
            module = (sys.executable, "-P", "-m", "heldout.flows.serving.server")
            self._process = subprocess.Popen(
                [*module, self.site.model_dump_json(), *map(str, descriptors)],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=2,
            )

    def wait_until_ready(self) -> None:
        self._ready = self._ready or self._line.recv(len(READY)) == READY
        if not self._ready:
            raise ServerError("The server did not start. Its error is above.")

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._line.close()
        try:
            # One that nobody has used yet has nothing to save.
            self._process.wait(STOP_SECONDS if self._ready else 0)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
