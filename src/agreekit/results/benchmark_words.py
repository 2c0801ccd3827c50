"""Published words for the size of a coefficient. They are conventions, so they are given only on request."""

import math
import re
from bisect import bisect_right

from agreekit._util.text import unknown
from agreekit.messages.errors import AgreementError

# The words, and the least value to two decimals of each after the first.
BENCHMARKS = {
    "Landis-Koch": (
        ("poor", "slight", "fair", "moderate", "substantial", "almost perfect"),
        (0, 0.21, 0.41, 0.61, 0.81),
    ),
    "Cicchetti": (("poor", "fair", "good", "excellent"), (0.4, 0.6, 0.75)),
    "Koo-Li": (("poor", "moderate", "good", "excellent"), (0.5, 0.75, 0.91)),
}


def benchmark_called(name: str) -> str:
    letters = {re.sub(r"\W", "", known.lower()): known for known in BENCHMARKS}
    if (found := letters.get(re.sub(r"[\W_]", "", str(name).lower()))) is None:
        raise AgreementError(unknown("benchmark", name, BENCHMARKS), code="bad-option")
    return found


def in_words(benchmark: str, lower: float, upper: float) -> str | None:
    """For the whole interval, since the estimate alone would claim more than is known."""
    words, starts = BENCHMARKS[benchmark_called(benchmark)]
    if math.isnan(lower) or math.isnan(upper):
        return None
    return " to ".join(dict.fromkeys(words[bisect_right(starts, round(end, 2))] for end in (lower, upper)))
