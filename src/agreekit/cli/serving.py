"""The command that starts the browser app."""

from importlib.util import find_spec

from agreekit.cli import streams
from agreekit.messages.errors import AgreementError


def app(*, port: int = 0, no_browser: bool = False) -> None:
    """Open a page on this computer: drop a file, check how it is read, and take the table.

    Parameters
    ----------
    port
        The port on 127.0.0.1. With 0, any free one is taken.
    no_browser
        Only print the address.
    """
    if not all(map(find_spec, ("htmltools", "python_multipart", "starlette", "uvicorn", "websockets"))):
        raise AgreementError('The app needs more packages: pip install "agreekit[app]"', code="needs-extra")
    from agreekit.app.server import serve

    def announce(address: str) -> None:
        print(address, flush=True)
        streams.tell("The app runs at this address, on this computer only. Press Ctrl-C here to stop it.")

    serve(port, announce, opens_browser=not no_browser)
