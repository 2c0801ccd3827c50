"""The `agreekit` command."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextvars import copy_context

from cyclopts import App, CycloptsError, Parameter

import agreekit as ak
from agreekit.cli import coefficients, comparing, explaining
from agreekit.text import on_command_line, printable

app = App(
    name="agreekit",
    help="Inter-rater agreement from the file you have. Try: agreekit example | agreekit kappa -",
    version=ak.__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    result_action="return_value",
)
COMMANDS: list[Callable[..., None]] = [
    coefficients.kappa,
    coefficients.krippendorff,
    coefficients.cronbach,
    comparing.compare,
    explaining.diagnose,
    explaining.judge,
    explaining.plan,
    explaining.report,
    coefficients.example,
]
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        copy_context().run(_run, arguments)
    except (ak.AgreementError, CycloptsError) as error:
        print(f"Error: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 2 if isinstance(error, CycloptsError) else 1
    except MemoryError:
        print("Error: This machine ran out of memory. Parquet files are read lazily and need less.", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run(arguments: Sequence[str] | None) -> None:
    on_command_line.set(True)
    with warnings.catch_warnings():
        # The commands print these themselves, among the notes.
        warnings.simplefilter("ignore", ak.AgreementWarning)
        app(arguments, exit_on_error=False, print_error=False)
