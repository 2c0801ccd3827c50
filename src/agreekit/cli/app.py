"""The commands, and how each way of failing ends."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial

from cyclopts import App, CycloptsError, Parameter

import agreekit as ak
from agreekit._util.text import printable
from agreekit.cli import asking, coefficients, comparing, examples, explaining, judging, serving, streams, studies
from agreekit.cli.printing import BelowThresholdError, tell_error
from agreekit.messages.notices import Notice

app = App(
    name="agreekit",
    help="Inter-rater agreement from the file you have. Try: agreekit example | agreekit kappa -",
    version=ak.__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    result_action="return_value",
)
COMMANDS: list[Callable[..., None]] = [
    studies.table,
    studies.inspect,
    coefficients.kappa,
    coefficients.krippendorff,
    coefficients.icc,
    coefficients.bland_altman,
    coefficients.kendall,
    coefficients.cronbach,
    coefficients.objects,
    coefficients.crosstab,
    comparing.compare,
    explaining.diagnose,
    explaining.conflicts,
    explaining.consensus,
    judging.judge,
    judging.alt_test,
    explaining.plan,
    studies.report,
    serving.app,
    examples.example,
]
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


def run(arguments: Sequence[str] | None) -> int:
    streams.prepare()
    try:
        _run(arguments)
    except ak.AgreementError as error:
        tell_error(error.notice)
    except BelowThresholdError as error:
        streams.tell(f"Failed: {error}")
        return 3
    except CycloptsError as error:
        tell_error(Notice("usage", "error", str(error)))
        return 2
    except MemoryError:
        streams.tell("Error: This machine ran out of memory. Parquet files are read lazily and need less.")
    except OSError as error:
        streams.abandon(sys.stdout)
        # A reader such as `head` closes the pipe when it has seen enough, which is no fault.
        if not isinstance(error, BrokenPipeError):
            streams.tell(printable(f"Error: The command could not finish reading or writing: {error}."))
    else:
        return 0
    return 1


def _run(arguments: Sequence[str] | None) -> None:
    with warnings.catch_warnings():
        # The commands print these themselves, among the notes.
        warnings.simplefilter("ignore", ak.AgreementWarning)
        command = partial(app, arguments, exit_on_error=False, print_error=False)
        if asking.can_ask():
            asking.with_questions(command)
        else:
            command()
    if sys.stdout is not None:
        sys.stdout.flush()
