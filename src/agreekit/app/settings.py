"""The options of the analyses: the label and help of each, and how its text is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agreekit._util.text import quote
from agreekit.app.choices import Choices
from agreekit.data.labels import as_number
from agreekit.estimators import ESTIMATORS
from agreekit.kernels.weights import WEIGHTS
from agreekit.measures.choice import coefficient_names
from agreekit.measures.result import INTERVALS
from agreekit.messages.errors import AgreementError
from agreekit.messages.syntax import split
from agreekit.results.benchmark_words import BENCHMARKS


def _number(text: str) -> float:
    if (number := as_number(text.strip())) is None:
        raise ValueError(text)
    return float(number)


@dataclass(frozen=True)
class Setting:
    """With `offers` it is a menu. `default` says in words what an empty field means."""

    label: str
    help: str
    default: str = ""
    offers: Mapping[str, str] | None = None
    parse: Callable[[str], Any] = str


def named(names: Any) -> dict[str, str]:
    return {name: name for name in names}


_BY_SCALE = "As suits the scale"
SETTINGS = {
    "by": Setting("Group by", "Adds a row for each group, such as each site.", "No groups", {}, lambda name: [name]),
    "level": Setting(
        "Confidence level", "A higher level gives wider intervals.", "95%", {"0.9": "90%", "0.99": "99%"}, _number
    ),
    "generalize": Setting(
        "The intervals hold for",
        "Choose other raters if yours stand for a larger group.",
        "These raters",
        {"True": "Other raters like these too"},
        bool,
    ),
    "benchmark": Setting("In words", "Describes each interval on a published scale.", "No words", named(BENCHMARKS)),
    "coefficient": Setting(
        "Coefficient", "Conger is Cohen's kappa for any number of raters.", _BY_SCALE, named(coefficient_names())
    ),
    "weight": Setting("Weights", "Linear and quadratic give credit for a near miss.", _BY_SCALE, named(WEIGHTS)),
    "estimator": Setting("Estimator", "How a kappa handles missing ratings.", "Automatic", named(ESTIMATORS)),
    "g": Setting("Raters at a time (g)", "How many a kappa compares at once. The Table page keeps 2.", "2", parse=int),
    "method": Setting("Interval", "How it is worked out.", _BY_SCALE, named(INTERVALS)),
    "iou": Setting("Overlap needed", "How far two spans or boxes must overlap, from 0 to 1.", parse=_number),
    "judge": Setting("Candidate", "The model or trainee to check.", "Choose one", {}, lambda name: [name]),
    "panel": Setting("Panel", "Raters' names, with commas between them.", "The other raters", parse=split),
    "margin": Setting("Margin", "How far below the panel's kappa is still good enough.", "0.1", parse=_number),
    "unanswered": Setting(
        "Unanswered subjects",
        "What to do where the candidate gave no answer.",
        "Stop if over a quarter",
        {"ignore": "Leave them out", "wrong": "Count them as wrong"},
    ),
    "test": Setting(
        "Check",
        "The second asks whether the candidate could replace a member.",
        "Kappa against the panel",
        {"alt_test": "Alternative annotator test"},
    ),
    "epsilon": Setting("Allowance (epsilon)", "How much more often a member may win.", "0.2", parse=_number),
    "score": Setting("Score", "How closeness to the panel is measured.", "Same label", {"rmse": "Distance (RMSE)"}),
    "gold": Setting("Known labels", "A rater whose labels are known to be right.", "None", {}),
    "basis": Setting("Plan from", "Your file can serve as a pilot study.", "A kappa that I expect", {}),
    "width": Setting("Width of the interval", "The distance between its limits, such as 0.2.", parse=_number),
    "null": Setting("Value to rule out", "For a test, such as 0.6. Give this, a width, or both.", parse=_number),
    "power": Setting("Power", "The chance that the test rules it out.", "0.8", parse=_number),
    "kappa": Setting("Expected kappa", "Such as 0.7.", parse=_number),
    "icc": Setting("Expected ICC", "Such as 0.8.", parse=_number),
    "prevalences": Setting(
        "Share of each category",
        "With commas between them, such as 0.8, 0.2.",
        parse=lambda text: [_number(item) for item in split(text) or ()],
    ),
    "raters": Setting("Raters", "How many will rate each subject.", "2", parse=int),
}


def values_of(choices: Choices, scope: str, *names: str) -> dict[str, Any]:
    """The options among these that the user set."""
    found = {}
    for name in names:
        if text := choices.settings.get((scope, name)):
            setting = SETTINGS[name]
            try:
                found[name] = setting.parse(text)
            except ValueError:
                kind = "a whole number" if setting.parse is int else "numbers only, written like 0.5"
                raise AgreementError(f"The field {quote(setting.label)} takes {kind}, not {quote(text)}.") from None
    return found
