"""The commands, and how each way of failing ends."""

import sys
from collections.abc import Sequence
from functools import partial

from cyclopts import App, CycloptsError, Group, Parameter

import agreekit as ak
from agreekit._util.text import printable
from agreekit.cli import asking, coefficients, streams
from agreekit.cli.commands import Command
from agreekit.cli.options import Choices, choices
from agreekit.cli.printing import TYPED, BelowThresholdError, tell_error
from agreekit.measures.base import MEASURES
from agreekit.messages.errors import collected
from agreekit.messages.notices import Notice

_UNNAMED = ("counts", "feature")
_BY_SUBJECT = ("fail_under", "feature", "crosstab", "frequency", "cluster", "lazy")
_OF_KAPPA = ("weight", "values", "estimator", "g", "feature_weights")
_OF_TABLE = ("coefficient", "weight", "estimator", "interval", "per_label", "iou")


def commands() -> dict[str, Command]:
    """In the order of the help."""
    # The measures that the table picks come first.
    measures = sorted(MEASURES.values(), key=lambda family: (not family.default_for, -len(family.coefficients)))
    return {
        "table": Command("studies:table", partial(choices, *_OF_TABLE, by_variable=True)),
        "inspect": Command("studies:inspect", lacks=["fail_under"]),
        **{family.name: coefficients.command_for(family) for family in measures},
        "crosstab": Command(coefficients.crosstab, lacks=[*_UNNAMED, "separator", "fail_under"]),
        "compare": Command(
            "comparing:compare", partial(choices, "coefficient", *_OF_KAPPA, "metric", "iou"), ["fail_under"]
        ),
        "diagnose": Command("explaining:diagnose", _of_diagnose, ["fail_under", "feature"]),
        "conflicts": Command("explaining:conflicts", lacks=_BY_SUBJECT),
        "consensus": Command("explaining:consensus", lacks=_BY_SUBJECT),
        "judge": Command("judging:judge", partial(choices, "weight", "values", "iou"), _UNNAMED),
        "alt-test": Command("judging:alt_test", partial(choices, "values"), _UNNAMED),
        "rate": Command("judging:rate", partial(choices, "values"), [*_UNNAMED, "fail_under", "separator"]),
        "plan": Command("explaining:plan", partial(choices, "coefficient", *_OF_KAPPA), ["fail_under"]),
        "report": Command(
            "studies:report", partial(choices, *_OF_TABLE, "values", "g", "feature_weights", by_variable=True)
        ),
        "app": Command("serving:app"),
        "example": Command("studies:example", lacks=["fail_under"]),
    }


def _of_diagnose() -> type[Choices]:
    from agreekit.analyses.diagnose import DIAGNOSE_ESTIMATORS

    return choices("weight", "values", estimator=f"How gaps are handled: {', '.join(DIAGNOSE_ESTIMATORS)}.")


def _app(arguments: Sequence[str]) -> App:
    app = App(
        name="agreekit",
        help="Inter-rater agreement from the file you have. Try: agreekit example | agreekit table -",
        version=ak.__version__,
        default_parameter=Parameter(negative=()),
        group_parameters=Group("Options of this command", sort_key=0),
        help_format="plaintext",
        result_action="return_value",
    )
    known = commands()
    for place, (name, command) in enumerate(known.items()):
        if not arguments or arguments[0] == name or arguments[0] not in known:
            app.command(command.built(), name=name, sort_key=place)
    return app


def run(arguments: Sequence[str] | None) -> int:
    streams.prepare()
    try:
        _run(sys.argv[1:] if arguments is None else arguments)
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


def _run(arguments: Sequence[str]) -> None:
    TYPED.set(arguments)
    # The commands print the warnings themselves, among the notes.
    with collected():
        command = partial(_app(arguments), arguments, exit_on_error=False, print_error=False)
        if asking.can_ask():
            asking.with_questions(command)
        else:
            command()
    if sys.stdout is not None:
        sys.stdout.flush()
