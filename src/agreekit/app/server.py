"""Starts the server, joins each browser tab to its state, and leaves no file behind."""

import signal
import socket
import sys
import tempfile
import threading
import warnings
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn
from shiny import App, Inputs, Outputs, Session, reactive

from agreekit.app.actions import act
from agreekit.app.frame import page, view
from agreekit.app.guard import HOST, Guard
from agreekit.app.tab import Tab
from agreekit.messages.errors import AgreementError, AgreementWarning

_SECONDS_TO_CLOSE = 2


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
        # Shiny has no option for where it keeps an upload that is under way.
        tempfile.tempdir = folder
        shiny = App(page(), _connect, static_assets={"/static": Path(__file__).parent / "static"}, test_mode=False)
        guard = Guard(shiny, listener.getsockname()[1])
        config = uvicorn.Config(
            guard, lifespan="off", log_level="error", proxy_headers=False, timeout_graceful_shutdown=_SECONDS_TO_CLOSE
        )
        config.load()
        announce(guard.address)
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=[guard.address], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _connect(input: Inputs, output: Outputs, session: Session) -> None:
    async def redraw() -> None:
        if tab.is_open:
            html, download = tab.for_display(str(view(tab))), tab.take_download()
            await session.send_custom_message("view", {"html": html, "turn": tab.turn, "download": download})

    tab = Tab(redraw)
    session.on_ended(tab.close)

    @reactive.effect
    @reactive.event(input.action)
    async def _on_action() -> None:
        action = input.action()
        tab.turn = action["turn"]
        act(tab, action)
        await redraw()

    @reactive.effect
    @reactive.event(input.upload)
    async def _on_upload() -> None:
        uploads = [(file["name"], Path(file["datapath"])) for file in input.upload()]
        tab.open_files(uploads)
        for _, path in uploads:
            path.unlink(missing_ok=True)
        await redraw()
