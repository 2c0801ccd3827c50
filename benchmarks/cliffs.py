"""Looks for cliffs: every public function, way in and command, at a small, a usual and ten times the usual size.

python benchmarks/cliffs.py [PATTERN]     # only the cases whose name matches this regular expression

Each case grows along its subjects, raters and categories in turn. The cases whose time grows most come first. Time is
the processor's, and memory the peak that tracemalloc sees, which leaves out what Polars holds. It needs Linux or macOS.
"""

import math
import re
import signal
import sys
import time
import tracemalloc
import warnings

from cliffs_cases import CASES
from study import print_header, print_row

import agreekit as ak

SMALL = {"subjects": 50, "raters": 4, "categories": 4}
SUBJECTS = (500, 2_000, 5_000, 20_000, 50_000, 200_000)
# Beside the time for a small input, so much more is needed for growth to show. Beyond the second, it shows anyway.
TELLING_SECONDS, LONG_SECONDS = 0.02, 0.15
MOST_SECONDS = 10


class TooSlow(BaseException):
    """Nothing that is timed catches it, as the command would a TimeoutError."""


def give_up(*_):
    raise TooSlow


def seconds(make, job, size, runs=1):
    """The least of some runs. NaN if agreekit refuses the input, and infinite past `MOST_SECONDS`."""
    data, times = make(**size), []
    signal.signal(signal.SIGALRM, give_up)
    try:
        for _ in range(runs):
            signal.alarm(MOST_SECONDS)
            start = time.process_time()
            job(data)
            times.append(time.process_time() - start)
            if sum(times) > 3:
                break
    except ak.AgreementError:
        return math.nan
    except TooSlow:
        return math.inf
    finally:
        signal.alarm(0)
    return min(times)


def peak(make, job, size):
    data = make(**size)
    tracemalloc.start()
    job(data)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used


def usual_size(make, job, small):
    """The fewest subjects at which the fixed costs no longer hide the growth."""
    enough = small + min(max(TELLING_SECONDS, 2 * small), LONG_SECONDS)
    sizes = [SMALL | {"subjects": subjects} for subjects in SUBJECTS]
    return next((size for size in sizes if seconds(make, job, size) > enough), sizes[-1])


def measured(make, job):
    """The usual subjects, the seconds when small and when usual, and the growth in time by axis and in memory."""
    # The first run pays for the imports.
    seconds(make, job, SMALL)
    small = seconds(make, job, SMALL, runs=2)
    size = usual_size(make, job, small)
    usual, larger = seconds(make, job, size, runs=3), [size | {axis: 10 * size[axis]} for axis in size]
    growth = [seconds(make, job, one, runs=3 if one is larger[0] else 1) / usual for one in larger]
    memory = peak(make, job, larger[0]) / peak(make, job, size) if math.isfinite(growth[0]) else math.nan
    return size["subjects"], small, usual, *growth, memory


def in_words(figure, decimals=1):
    return (
        "stops" if math.isnan(figure) else f"over {MOST_SECONDS} s" if math.isinf(figure) else f"{figure:.{decimals}f}"
    )


def steepest(found):
    return max((growth for growth in found[3:] if not math.isnan(growth)), default=0)


def chosen(cases):
    return {name: case for name, case in cases.items() if re.search("".join(sys.argv[1:]), name)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = {name: measured(*case) for name, case in chosen(CASES).items()}
    axes = (f"10 x {axis}" for axis in SMALL)
    print_header("Case", "Usual subjects", "Small, ms", "Usual, ms", *axes, "Memory at 10 x subjects")
    for name in sorted(found, key=lambda name: -steepest(found[name])):
        subjects, small, usual, *growth = found[name]
        print_row(name, f"{subjects:,}", *map(in_words, (1000 * small, 1000 * usual, *growth)))
