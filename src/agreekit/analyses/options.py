"""The options of the analyses, as the command and the app both describe them and read them from text."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from agreekit._util.text import quote
from agreekit.data.labels import as_number
from agreekit.measures.base import MEASURES, Measure
from agreekit.measures.choice import coefficient_names
from agreekit.measures.kappa import Kappa
from agreekit.measures.result import INTERVALS
from agreekit.messages.errors import AgreementError
from agreekit.messages.options import BY_SCALE, Option
from agreekit.messages.syntax import split
from agreekit.results.benchmark_words import BENCHMARKS

_SIDES = {"two-sided": "Both sides", "greater": "Greater, with a lower limit", "less": "Less, with an upper limit"}
ANALYSIS_OPTIONS = {
    "by": Option(
        "Group by",
        "The columns that sort the subjects into groups, such as the site.",
        "names",
        typed="Add a period or cut points: read_on:month, size:10,20.",
    ),
    "coefficient": Option("Coefficient", "The measure of agreement. The default suits the scale.", unset=BY_SCALE),
    "values": Option("Scores", "One score per category: 0,1,5.", "reals"),
    "per_label": Option("A row for each label", "For sets of labels, also give a kappa for each label.", "flag"),
    "interval": Option("Interval", "How it is worked out. The default suits the scale.", "text", INTERVALS, BY_SCALE),
    "level": Option("Confidence level", "A higher confidence level gives wider intervals.", "real", unset="0.95"),
    "generalize": Option("For other raters too", "Give intervals that also hold for other raters like these.", "flag"),
    "alternative": Option("Sides", "Whether an interval or a test has two sides, or which one.", "text", _SIDES),
    "resamples": Option("Resamples", "How many resamples the bootstrap takes (2,000).", "number", unset="2000"),
    "seed": Option("Seed", "The seed of the bootstrap (0).", "number", unset="0"),
    "benchmark": Option("In words", "Put each interval into words.", choices=tuple(BENCHMARKS), unset="No words"),
    "reference": Option(
        "Reference", "The rater or column that is taken to be right. Each of the others is set against it.", "rater"
    ),
    "columns": Option(
        "Columns to show", "Columns of the input to show in the conflict list, such as a title.", "names"
    ),
    "judge": Option("Candidates", "The models or trainees to check.", "raters"),
    "panel": Option(
        "Panel",
        "The people to check against. By default every other rater, except a candidate's other runs and the raters "
        "from its own file. A single member is taken as the reference.",
        "raters",
    ),
    "margin": Option(
        "Margin", "How far below the panel's kappa a candidate may be and still count as good.", "real", unset="0.1"
    ),
    "unanswered": Option(
        "Unanswered subjects",
        "What to do where a candidate gave no answer. Otherwise it must answer three quarters.",
        choices={"ignore": "Leave them out", "wrong": "Count them as wrong"},
        unset="Stop if over a quarter",
    ),
    "swapped": Option(
        "Swapped run",
        "For preferences between two answers, the candidate's run with the answers in the other order. With several "
        "candidates: gpt=gpt2,llama=llama2.",
        "runs",
    ),
    "positions": Option(
        "Order of the preferences",
        'With a swapped run, the labels from "the first is best" to "the second is best", where that is not plain.',
        "labels",
    ),
    "epsilon": Option(
        "Allowance", "How much more often than the candidate a member may win, as a share.", "real", unset="0.2"
    ),
    "score": Option(
        "Closeness",
        "How closeness to the panel is measured.",
        choices={"accuracy": "By the same label", "rmse": "By the distance between scores"},
    ),
    "gold": Option(
        "Known labels", "The column or rater with labels that are known to be right. It may have gaps.", "rater"
    ),
    "method": Option(
        "Say of the raters",
        "Whether the raters are weighed by their errors, or each has one vote.",
        choices={"auto": "By their errors", "vote": "One vote each"},
    ),
    "top": Option(
        "Subjects to list",
        "How many doubtful subjects to list.",
        "number",
        typed="The default is 50, or all if --table asks for that list.",
    ),
    "width": Option("Width of the interval", "The wanted distance between the interval's limits, such as 0.2.", "real"),
    "null": Option("Value to rule out", "The value that a test should reject, such as 0.6.", "real"),
    "power": Option("Power", "The chance that the test rejects it (0.8).", "real", unset="0.8"),
    "kappa": Option("Expected kappa", "The kappa that you expect, such as 0.7.", "real"),
    "prevalences": Option("Share of each category", "The shares that you expect: 0.8,0.2.", "reals"),
    "icc": Option("Expected ICC", "The ICC(A,1) that you expect, such as 0.8.", "real"),
    "rater_share": Option(
        "Raters' share", "The share of all variance from differences in the raters' levels (0).", "real", unset="0"
    ),
}


def described(name: str, family: type[Measure] | None = None) -> Option:
    """An option of this family, or else of any analysis. A kappa's comes before another measure's of that name."""
    families: list[type[Measure]] = [family or Kappa, Kappa, *MEASURES.values()]
    if (owner := next((one for one in families if name in one.options()), None)) is not None:
        return owner.described(name)
    option = ANALYSIS_OPTIONS[name]
    return replace(option, choices=tuple(coefficient_names())) if name == "coefficient" else option


def as_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The functions call the interval `method`."""
    return {"method" if name == "interval" else name: value for name, value in options.items()}


def from_text(name: str, text: str, option: Option | None = None) -> Any:
    read = _READERS.get((option or described(name)).form)
    return text if read is None else read(name, text)


def _numbers(name: str, text: str) -> list[float]:
    found = [as_number(item) for item in split(text) or []]
    if None in found or not found:
        raise AgreementError(f"`{name}` takes numbers with commas between them, not {quote(text)}.")
    return [number for number in found if number is not None]


def _real(name: str, text: str) -> float:
    if (number := as_number(text.strip())) is None:
        raise AgreementError(f"`{name}` takes one number, written like 0.5, not {quote(text)}.")
    return float(number)


def _whole(name: str, text: str) -> int:
    if not text.strip().isdecimal():
        raise AgreementError(f"`{name}` takes a whole number, not {quote(text)}.")
    return int(text)


def _amounts(name: str, text: str) -> dict[str, float] | list[float]:
    named = [item.rpartition("=") for item in split(text) or []]
    amounts = _numbers(name, ",".join(amount for _, _, amount in named))
    return {key: amount for (key, _, _), amount in zip(named, amounts, strict=False) if key} or amounts


def _runs(name: str, text: str) -> str | dict[str, str]:
    if "=" not in text:
        return text
    pairs = [item.partition("=") for item in split(text) or []]
    runs = {own.strip(): other.strip() for own, _, other in pairs}
    if len(runs) < len(pairs) or not all([*runs, *runs.values()]):
        raise AgreementError(f"`{name}` takes one run for each candidate: gpt=gpt2,llama=llama2.")
    return runs


_READERS: dict[str, Callable[[str, str], Any]] = {
    **dict.fromkeys(("names", "raters", "labels"), lambda _, text: split(text)),
    "real": _real,
    "number": _whole,
    "reals": _numbers,
    "amounts": _amounts,
    "runs": _runs,
}
