"""Who may talk to the server, and how much they may send."""

import secrets
from collections import Counter

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agreekit._util import limits

HOST = "127.0.0.1"
UPLOAD_LIMIT = f"{limits.UPLOAD_BYTES // 1_000_000} MB"
TOO_LARGE = f"The app takes {UPLOAD_LIMIT} at a time. Add the files in smaller lots, or save a large table as Parquet."


class _TooLargeError(Exception):
    pass


class Guard:
    """The token is the first part of every path. A cookie would also go to every other port of this computer."""

    def __init__(self, app: ASGIApp, port: int, upload_bytes: int = limits.UPLOAD_BYTES) -> None:
        self._app, self._upload_bytes = app, upload_bytes
        self._host, self._prefix = f"{HOST}:{port}", f"/{secrets.token_urlsafe(24)}/"
        # The files of one upload are all posted to the same path.
        self._received: Counter[str] = Counter()
        self.address = f"http://{self._host}{self._prefix}"
        self._headers = {
            "content-security-policy": (
                f"default-src 'none'; script-src 'self'; connect-src 'self' ws://{self._host}; font-src 'self'; "
                "style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
                "frame-ancestors 'none'"
            ),
            "referrer-policy": "no-referrer",
            "x-content-type-options": "nosniff",
            "cache-control": "no-store",
        }

    def _admits(self, scope: Scope) -> bool:
        headers, own = Headers(scope=scope), [f"http://{self._host}"]
        # A browser names the origin of every websocket, but not of a plain request for a page.
        origins = headers.getlist("origin") or (own if scope["type"] == "http" else [])
        token = scope["path"][: len(self._prefix)].encode(errors="replace")
        has_token = secrets.compare_digest(token, self._prefix.encode())
        return has_token and headers.getlist("host") == [self._host] and origins == own

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        async def receive_within_limit() -> Message:
            message = await receive()
            if size := len(message.get("body", b"")):
                self._received[scope["path"]] += size
                if self._received[scope["path"]] > self._upload_bytes:
                    raise _TooLargeError
            return message

        if not self._admits(scope):
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                refusal = PlainTextResponse("Open the whole address that agreekit app printed.", 403)
                await refusal(scope, receive, send_with_headers)
            return

        # Starlette answers any exception with a 500 before it passes it on, and that answer is held back here.
        async def send_unless_too_large(message: Message) -> None:
            if self._received[scope["path"]] <= self._upload_bytes:
                await send_with_headers(message)

        try:
            await self._app({**scope, "root_path": self._prefix[:-1]}, receive_within_limit, send_unless_too_large)
        except ClientDisconnect:
            return
        except _TooLargeError:
            await PlainTextResponse(TOO_LARGE, 413)(scope, receive, send_with_headers)
