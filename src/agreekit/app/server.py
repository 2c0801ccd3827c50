"""Starts the server, joins each browser tab to its state, and leaves no file behind."""

import asyncio
import json
import secrets
import signal
import socket
import sys
import tempfile
import threading
import warnings
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from agreekit._util import limits
from agreekit.app.frame import page, view
from agreekit.app.guard import HOST, Guard
from agreekit.app.tab import EXPIRED, Tab
from agreekit.messages.errors import AgreementError, AgreementWarning

_SECONDS_TO_CLOSE = 2
# static/app.js knows this code, and does not then connect again by itself.
_TAKEN_OVER = 4000


def serve(port: int, announce: Callable[[str], None], opens_browser: bool) -> None:
    """Runs until it is interrupted. `announce` gets the address once the port takes connections."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError):
        raise AgreementError(f"Port {port} is in use or not allowed. Leave out `port` to get a free one.") from None
    # The page shows these among the notices.
    warnings.simplefilter("ignore", AgreementWarning)
    # By default these signals end the process at once, and the folder would stay.
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    with listener, tempfile.TemporaryDirectory(prefix="agreekit-", ignore_cleanup_errors=True) as folder:
        tabs = _Tabs(Path(folder))
        routes = [
            Route("/", lambda _: HTMLResponse(page())),
            WebSocketRoute("/websocket/", tabs.connect),
            Route("/upload/{tab}/{lot}", tabs.upload, methods=["POST"]),
            Route("/download/{tab}/{file}", tabs.download),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ]
        guard = Guard(Starlette(routes=routes), listener.getsockname()[1])
        config = uvicorn.Config(
            guard, lifespan="off", log_level="error", proxy_headers=False, timeout_graceful_shutdown=_SECONDS_TO_CLOSE
        )
        config.load()
        announce(guard.address)
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=[guard.address], daemon=True).start()
        uvicorn.Server(config).run([listener])


class _Tabs:
    """A tab outlives its connection for a while, so that a page that is loaded again finds its work."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._tabs = folder, dict[str, Tab]()
        self._sockets: dict[str, WebSocket] = {}
        self._expiries: dict[str, asyncio.TimerHandle] = {}

    async def connect(self, websocket: WebSocket) -> None:
        await websocket.accept()
        if (key := websocket.query_params.get("tab", "")) not in self._tabs:
            tab = Tab(Path(tempfile.mkdtemp(dir=self._folder)))
            tab.problem = EXPIRED if key else None
            self._tabs[key := secrets.token_urlsafe(24)] = tab
        tab, earlier, self._sockets[key] = self._tabs[key], self._sockets.get(key), websocket
        if key in self._expiries:
            self._expiries.pop(key).cancel()
        if earlier is not None:
            with suppress(WebSocketDisconnect, RuntimeError):
                await earlier.close(_TAKEN_OVER)
        drawing = asyncio.create_task(self._draw(websocket, key, tab))
        try:
            async for action in websocket.iter_json():
                tab.act(action)
        finally:
            drawing.cancel()
            if self._sockets.get(key) is websocket:
                del self._sockets[key]
                self._expiries[key] = asyncio.get_running_loop().call_later(limits.KEPT_SECONDS, self._close, key)

    async def _draw(self, websocket: WebSocket, key: str, tab: Tab) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            while await tab.changed.wait():
                tab.changed.clear()
                html = view(tab)
                state = {"tab": key, "turn": tab.turn, "page": tab.page, "downloads": tab.ready_downloads()}
                await websocket.send_json({"html": html, **state})

    def _close(self, key: str) -> None:
        del self._expiries[key]
        self._tabs.pop(key).close()

    async def upload(self, request: Request) -> Response:
        if (tab := self._tabs.get(request.path_params["tab"])) is None:
            return PlainTextResponse(EXPIRED.sentence, 404)
        async with request.form(max_files=limits.UPLOAD_FILES, max_part_size=limits.UPLOAD_BYTES) as form:
            # A browser alters quotes and line breaks in the name that goes with a file.
            names = json.loads(str(form["names"]))
            files = [one.file for one in form.getlist("file") if isinstance(one, UploadFile)]
            try:
                lot = await run_in_threadpool(tab.uploads.received, list(zip(names, files, strict=True)))
                tab.add_files(lot)
            except AgreementError as error:
                return PlainTextResponse(error.notice.sentence, 400)
        return Response()

    async def download(self, request: Request) -> Response:
        tab = self._tabs.get(request.path_params["tab"])
        content = tab and tab.take_download(request.path_params["file"])
        return Response(content, 404 if content is None else 200, media_type="application/octet-stream")
