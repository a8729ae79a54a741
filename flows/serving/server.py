"""The web server's process: Prefect's app and the reports, behind the guard."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.types import ASGIApp

from heldout.flows.serving.guard import Guard
from heldout.flows.serving.patience import Patience
from heldout.flows.serving.process import READY, STOP_SECONDS, Site
from heldout.flows.serving.reports import report_routes
from heldout.tasks.store.files import locked


def build_app(site: Site) -> ASGIApp:
    from heldout.flows.connection import password

    secret = password()
    routes = report_routes(site.out, secret) if site.out else []
    if site.prefect is None:
        return Guard(Starlette(routes=routes), site)
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=site.prefect == "embedded", final=True)
    app.router.routes[:0] = [route for route in routes if route.path != "/"]
    return Guard(Patience(app), site)


def main(site: Site, listener: socket.socket, line: socket.socket) -> None:
    # Ctrl-C reaches every process, and the owner needs this one until its runs have ended.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    from heldout.flows.connection import home

    config = uvicorn.Config(
        build_app(site),
        log_level="error",
        lifespan="on",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
    # Two servers must not create or migrate one database at once.
    with locked(home()):
        serving.start()
        while serving.is_alive() and not server.started:
            time.sleep(0.02)
    if server.started:
        with suppress(OSError):
            line.sendall(READY)
            line.recv(1)
        server.should_exit = True
        serving.join(STOP_SECONDS)
    os._exit(0 if server.started else 1)


if __name__ == "__main__":
    main(
        Site.model_validate_json(sys.argv[1]),
        *(socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[2:]),
    )
