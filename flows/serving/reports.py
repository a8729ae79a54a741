"""The reports over HTTP: the index, and each run's page and result. Nothing else."""

import hmac
from base64 import b64encode
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

SERVED = ("report.html", "result.json")
HEADERS = {
    "Cache-Control": "private, no-cache",
    # Pages show users' text and share the API's address, so they get no origin and no network.
    "Content-Security-Policy": (
        "sandbox allow-scripts allow-downloads allow-modals allow-popups; default-src 'none'; "
        "script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
    ),
}


def report_routes(out: Path, password: str | None) -> list[Route]:
    expected = password and b"Basic " + b64encode(password.encode())

    def respond(request: Request) -> Response:
        given = request.headers.get("authorization", "").encode()
        if expected and not hmac.compare_digest(given, expected):
            challenge = {"WWW-Authenticate": 'Basic realm="heldout", charset="UTF-8"'}
            return PlainTextResponse("The reports need a password.", 401, challenge)
        if file := served_file(out, request.path_params["path"] or "index.html"):
            return FileResponse(file, headers=HEADERS)
        return PlainTextResponse("No such report.", 404)

    to_index = RedirectResponse("/reports/")
    return [
        Route("/reports/{path:path}", respond),
        Route("/reports", to_index),
        Route("/", to_index),
    ]


def served_file(out: Path, path: str) -> Path | None:
    parts = path.split("/")
    is_of_run = len(parts) == 3 and parts[2] in SERVED
    is_hidden = any(not part or part.startswith(".") for part in parts)
    if is_hidden or not (is_of_run or path == "index.html"):
        return None
    file = out / path
    try:
        # A link could lead out of the folder, or to a model inside it.
        return file if file.resolve() == file and file.is_file() else None
    except (OSError, ValueError):
        return None
