"""Keeping other web sites away from the API and the reports."""

import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from heldout.flows.serving.process import Site

HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """Refuses requests that another origin made, or that came by a name that is not ours."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self.public = app, site.public
        self.url = urlsplit(site.url or "")
        self.names = {"localhost", self.url.hostname}
        if site.public:
            self.names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                del headers["Access-Control-Allow-Origin"]
                headers.update(HEADERS)
            await send(message)

        app = self.app
        if scope["type"] != "lifespan" and (refusal := self.refusal(scope)):
            is_http = scope["type"] == "http"
            app = PlainTextResponse(refusal, 403) if is_http else WebSocketClose(1008)
        await app(scope, receive, send_guarded)

    def refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return "This server does not go by that name. Start it with --url to add one."
        own = (f"http://{host}", f"https://{host}", f"{self.url.scheme}://{self.url.netloc}")
        # Browsers leave Origin out when a page embeds a script or an image, but say so here.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        followed_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
        if headers.get("origin", own[0]) not in own or (foreign and not followed_link):
            return "Requests from other web sites are refused."
        return None

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot own an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return "@" not in host and (
                name in self.names or ip_address(name).is_loopback or self.public
            )
        except ValueError:
            return False
