"""How often the 95% interval of a corrected rate covers the truth, and how wide it is, beside ppi_py's if installed.

python benchmarks/corrected_rate.py [REPLICATIONS]
"""

import sys
from itertools import product
from statistics import NormalDist

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

try:
    from ppi_py import ppi_mean_ci
except ImportError:
    ppi_mean_ci = None

SUBJECTS, CHECKS, CORRELATIONS = 2000, (30, 100, 300), (0.5, 0.9)
PEER_REPLICATIONS = 100
# For labels, the share that people pass. For scores, how skewed they are.
SHAPES = {"labels": (0.5, 0.92), "scores": (0.0, 0.5)}


def study(kind, shape, checkers, is_targeted, checks, correlation, generator):
    """The model's answers, the people's, and the truth. The model is stricter than the people."""
    quality = generator.normal(size=(SUBJECTS, 1))
    model = correlation * quality + (1 - correlation**2) ** 0.5 * generator.normal(size=(SUBJECTS, 1)) - 0.4
    people = 0.9 * quality + 0.19**0.5 * generator.normal(size=(SUBJECTS, checkers))
    if kind == "labels":
        model, people = ((one > NormalDist().inv_cdf(1 - shape)) * 1.0 for one in (model, people))
    elif shape:
        model, people = np.exp(shape * model), np.exp(shape * people)
    # Targeted checks take the model's failures, or its lowest third, four times as often.
    odds = 1 + 3.0 * is_targeted * (model[:, 0] < (0.5 if kind == "labels" else np.quantile(model, 1 / 3)))
    people[generator.random(SUBJECTS) > checks * odds / odds.sum()] = np.nan
    return model, people, shape if kind == "labels" else np.exp(shape**2 / 2) * bool(shape)


def coverage(job):
    *design, replications = job
    found = []
    for seed in range(replications):
        model, people, truth = study(*design, np.random.default_rng(seed))
        fit = ak.corrected_rate(np.hstack([model, people]), judge="rater1")
        both, checked = (
            [fit.confint()["1" if design[0] == "labels" else "mean"], (np.nan, np.nan)],
            np.isfinite(people[:, 0]),
        )
        # It takes much longer, so it gets fewer of the samples.
        if has_peer := ppi_mean_ci and seed < PEER_REPLICATIONS:
            both[1] = np.ravel(
                ppi_mean_ci(people[checked].mean(axis=1), model[checked, 0], model[~checked, 0], alpha=0.05)
            )
        found.append(
            [
                (lower <= truth <= upper if has_peer or at == 0 else np.nan, upper - lower)
                for at, (lower, upper) in enumerate(both)
            ]
        )
    return np.nanmean(found, axis=0).ravel()


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    print_header("Answers", "Checkers", "Checks", "Coverage", "Least", "Width", "ppi_py", "Least", "Width")
    every = []
    for kind, checkers, is_targeted in product(SHAPES, (1, 3), (False, True)):
        jobs = product([kind], SHAPES[kind], [checkers], [is_targeted], CHECKS, CORRELATIONS, [replications])
        every += (cells := list(in_parallel(coverage, jobs)))
        mean, least = np.mean(cells, axis=0), np.min(cells, axis=0)
        figures = mean[0], least[0], mean[1], mean[2], least[2], mean[3]
        print_row(kind, checkers, "targeted" if is_targeted else "random", *(f"{value:.3f}" for value in figures))
    ours, theirs = np.mean(np.array(every)[:, [0, 2]] >= 0.93, axis=0)
    print(f"\nOf {len(every)} designs, {ours:.0%} are covered at least 93% of the time, and by ppi_py {theirs:.0%}.")
