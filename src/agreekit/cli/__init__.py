"""The `agreekit` command. This module imports nothing heavy, so that it is soon ready for Ctrl-C."""

import gc
import os
import signal
from collections.abc import Sequence

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    # A compiled module that is interrupted while it loads turns KeyboardInterrupt into an error of its own.
    guarded = arguments is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    try:
        if guarded:
            signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
            # Modules last as long as the process, so searching them for garbage only slows the start and the end.
            gc.disable()
        from agreekit.cli.app import run

        if guarded:
            gc.freeze()
            gc.enable()
            signal.signal(signal.SIGINT, signal.default_int_handler)
        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
