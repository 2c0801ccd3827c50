"""Time and peak memory, at a usual size and at ten times it, beside other packages on the same data.

python benchmarks/speed.py [WORD]     # only the cases whose name has WORD

agreekit's times include standard errors; the other packages give none. Time is the best of a few runs. Memory is the
peak that tracemalloc sees in one more run, without the input.
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import krippendorff
import numpy as np
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from study import print_header, print_row

import agreekit as ak


class Case(NamedTuple):
    name: str
    # Subjects, raters, categories (None for measurements), and the share missing.
    shape: tuple
    ours: Callable
    coefficient: str = "Fleiss"
    peer_name: str = ""
    peer: Callable | None = None


def kappa(**options):
    return partial(ak.kappa, **options)


def alpha(level):
    return partial(ak.krippendorff_alpha, level=level)


def their_alpha(level):
    return lambda x: krippendorff.alpha(x.T, level_of_measurement=level)


def with_interval(x):
    fit = ak.kappa(x)
    fit.confint()
    return fit


def their_cohen(x):
    return cohen_kappa_score(x[:, 0], x[:, 1])


CASES = [
    Case("Cohen, with its interval", (50, 2, 5, 0), with_interval, "Conger", "scikit-learn", their_cohen),
    Case("Cohen", (100_000, 2, 5, 0), kappa(), "Conger", "scikit-learn", their_cohen),
    Case(
        "Fleiss", (100_000, 10, 5, 0), kappa(), "Fleiss", "statsmodels", lambda x: fleiss_kappa(aggregate_raters(x)[0])
    ),
    Case(
        "Krippendorff nominal", (100_000, 10, 5, 0.2), alpha("nominal"), "alpha", "krippendorff", their_alpha("nominal")
    ),
    Case(
        "Krippendorff ordinal", (100_000, 10, 5, 0.2), alpha("ordinal"), "alpha", "krippendorff", their_alpha("ordinal")
    ),
    Case("ipw", (100_000, 10, 5, 0.2), kappa()),
    Case("ipw, g = 3", (100_000, 10, 5, 0.2), kappa(g=3)),
    Case("fleiss_cuzick", (100_000, 10, 5, 0.2), kappa(estimator="fleiss_cuzick")),
    Case("pairwise", (100_000, 10, 5, 0.2), kappa(estimator="pairwise")),
    Case("cat_fiml", (2_000, 6, 5, 0.25), kappa(estimator="cat_fiml")),
    Case("nt_fiml", (50_000, 10, 5, 0.2), kappa(estimator="nt_fiml")),
    Case("latent_class", (10_000, 30, 5, 0.5), kappa(estimator="latent_class")),
    Case("nominal, g = 10", (10_000, 50, 5, 0), kappa(g=10)),
    Case("linear, g = 10", (10_000, 50, 5, 0), kappa(g=10, weight="linear")),
    Case("hubert, g = 10", (10_000, 50, 5, 0), kappa(g=10, weight="hubert")),
    Case("radical, g = 10", (10_000, 50, 5, 0), kappa(g=10, weight="radical")),
    Case("nominal, g = 3", (10_000, 50, 100, 0), kappa(g=3, weight="nominal")),
    Case("linear, g = 3", (20_000, 5, None, 0), kappa(g=3, weight="linear")),
    Case("quadratic", (100_000, 5, None, 0), kappa(weight="quadratic")),
    Case("Krippendorff interval", (100_000, 3, None, 0), alpha("interval"), "alpha"),
    Case("Krippendorff ordinal", (100_000, 3, None, 0), alpha("ordinal"), "alpha"),
    Case("Cronbach", (100_000, 10, 5, 0.2), ak.cronbach_alpha, "alpha"),
]


def ratings(subjects, raters, categories, missing):
    if categories is None:
        return ak.simulate.latent_normal(subjects, raters)
    x = ak.simulate.guess_or_know(subjects, raters, categories, skill=np.linspace(0.6, 0.9, raters))
    return ak.simulate.missing_completely_at_random(x, missing) if missing else x.astype(np.int64)


def measure(job, x):
    """The result, seconds and megabytes."""
    times = []
    while len(times) < 2 or (sum(times) < 2 and len(times) < 30):
        started = time.perf_counter()
        result = job(x)
        times.append(time.perf_counter() - started)
    tracemalloc.start()
    job(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, min(times), peak / 1e6


def in_words(seconds, megabytes):
    return f"{1000 * seconds:,.1f} ms, {megabytes:.0f} MB"


def describe(subjects, raters, categories, missing):
    return (
        f"{subjects:,} x {raters}, {f'{categories} categories' if categories else 'measurements'}"
        + f", {missing:.0%} missing" * bool(missing)
    )


def main(word):
    warnings.simplefilter("ignore", ak.AgreementWarning)
    beside_peers = []
    print_header("Analysis", "Usual size", "ms", "MB", "ms at 10 x", "MB at 10 x", "Growth in time", "In memory")
    for case in (case for case in CASES if word in case.name):
        found = []
        for factor in (1, 10):
            shape = (case.shape[0] * factor, *case.shape[1:])
            x = ratings(*shape)
            fit, seconds, megabytes = measure(case.ours, x)
            found += [seconds, megabytes]
            if case.peer:
                value, their_seconds, their_megabytes = measure(case.peer, x)
                np.testing.assert_allclose(fit.estimate[case.coefficient], value, atol=1e-10, rtol=0)
                cells = in_words(seconds, megabytes), in_words(their_seconds, their_megabytes)
                beside_peers.append(
                    (case.name, describe(*shape), case.peer_name, *cells, f"{their_seconds / seconds:.1f}")
                )
        figures = f"{1000 * found[0]:,.1f}", f"{found[1]:.0f}", f"{1000 * found[2]:,.1f}", f"{found[3]:.0f}"
        print_row(
            case.name, describe(*case.shape), *figures, f"{found[2] / found[0]:.1f}", f"{found[3] / found[1]:.1f}"
        )
    print()
    print_header("Analysis", "Size", "Peer", "agreekit", "The peer", "Times faster")
    for row in beside_peers:
        print_row(*row)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "")
