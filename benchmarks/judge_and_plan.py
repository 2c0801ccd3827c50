"""Coverage of the judge check's interval for the difference, and the widths that plans deliver.

python benchmarks/judge_and_plan.py [REPLICATIONS]
"""

import sys
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

SIZES = [20, 50, 200]
CANDIDATES = {"equal": 0.8, "weaker": 0.55, "stronger": 0.95}
DESIGNS = ["three members", "three of ten members", "clusters of five", "measurements"]
PLANS = [(0.4, (0.5, 0.5), 2), (0.8, (0.9, 0.1), 2), (0.6, (0.4, 0.3, 0.2, 0.1), 3), (0.7, (0.7, 0.2, 0.1), 8)]


def judged(design, subjects, skill, seed):
    generator, members = np.random.default_rng(seed), 10 if "ten" in design else 3
    if design == "measurements":
        noise = (1 - np.array([skill, *[0.8] * members])) ** 0.5 * generator.standard_normal((subjects, members + 1))
        scores = np.round(generator.standard_normal((subjects, 1)) + noise, 3)
        return ak.judge(scores, judge="rater1", weight="quadratic").difference
    size = 5 if "clusters" in design else 1
    cluster = np.arange(subjects) // size
    truth = generator.choice(3, subjects // size, p=[0.5, 0.3, 0.2])[cluster, None]
    ease = generator.uniform(0.7, 1.05, subjects // size)[cluster, None]
    knows = generator.random((subjects, members + 1)) < ease * [skill, *[0.8] * members]
    ratings = np.where(knows, truth, generator.choice(3, knows.shape, p=[0.5, 0.3, 0.2])).astype(float)
    ratings[:, 1:][generator.random((subjects, members)).argsort(axis=1) >= 3] = np.nan
    return ak.judge(ratings, judge="rater1", cluster=cluster if size > 1 else None).difference


def coverage(job):
    design, subjects, skill, replications = job
    truth = judged(design, 1_000_000, skill, 10**6).estimate
    found = (judged(design, subjects, skill, seed) for seed in range(replications))
    return np.mean([difference.lower <= truth <= difference.upper for difference in found])


def delivered(job):
    (kappa, prevalences, raters), width, replications = job
    subjects = ak.plan(width=width, kappa=kappa, prevalences=prevalences, raters=raters).subjects
    studies = (
        ak.simulate.guess_or_know(subjects, raters, prevalences, skill=kappa**0.5, seed=seed)
        for seed in range(replications)
    )
    return f"{subjects:,}: {np.nanmean([np.ptp(ak.kappa(study).confint()['Conger']) for study in studies]):.3f}"


def passes(job):
    """How often a constant or a die passes, against panels whose kappa is near the margin."""
    kappa, subjects, replications = job
    passed = 0
    for seed in range(replications):
        ratings = ak.simulate.guess_or_know(subjects, 5, 3, skill=[0, 0, *[kappa**0.5] * 3], seed=seed)
        ratings[:, 0] = 1
        found = ak.judge(ratings, judge=["rater1", "rater2"])
        passed += np.array([found["rater1"].passed, found["rater2"].passed])
    return " / ".join(f"{share:.3f}" for share in passed / replications)


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    print_header("Panel", "Candidate", *(f"n = {size}" for size in SIZES))
    shares = in_parallel(
        coverage,
        [(design, size, skill, replications) for design, skill, size in product(DESIGNS, CANDIDATES.values(), SIZES)],
    )
    for design, candidate in product(DESIGNS, CANDIDATES):
        print_row(design, candidate, *(f"{next(shares):.3f}" for _ in SIZES))
    shares.close()
    print()
    print_header("Panel's kappa", "n = 50", "n = 400")
    for kappa in (0.0, 0.1, 0.2):
        print_row(kappa, *in_parallel(passes, [(kappa, size, replications // 4) for size in (50, 400)]))
    print()
    widths = [0.4, 0.2, 0.1]
    print_header("Kappa", "Prevalences", "Raters", *(f"Width {width}" for width in widths))
    for assumed in PLANS:
        print_row(
            assumed[0],
            ", ".join(map(str, assumed[1])),
            assumed[2],
            *in_parallel(delivered, product([assumed], widths, [replications])),
        )
