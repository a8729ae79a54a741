"""Repeating a request that met SQLite's lock. The UI does not, and would lose the trigger."""

import asyncio
import time
from itertools import count

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECONDS = 60


class Patience:
    """Prefect answers 503 after rolling its transaction back, so a repeat makes no duplicate."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        deadline = time.monotonic() + SECONDS
        for tries in count():
            attempt = _Attempt(body, receive, send, last=time.monotonic() > deadline)
            try:
                await self.app(dict(scope), attempt.receive, attempt.send)
            except Exception:
                # The app raises the error again after it has answered with it.
                if not attempt.busy:
                    raise
            if not attempt.busy:
                return
            await asyncio.sleep(min(0.02 * 2**tries, 1))


class _Attempt:
    def __init__(self, body: bytes, receive: Receive, send: Send, *, last: bool) -> None:
        self._unread: list[Message] = [{"type": "http.request", "body": body}]
        self._receive, self._send, self._last = receive, send, last
        self.busy = False

    async def receive(self) -> Message:
        return self._unread.pop() if self._unread else await self._receive()

    async def send(self, message: Message) -> None:
        self.busy |= message.get("status") == 503 and not self._last
        if not self.busy:
            await self._send(message)
