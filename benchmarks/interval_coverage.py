"""How often the default 95% interval covers the truth, over a grid of designs.

python benchmarks/interval_coverage.py [CELLS.csv] [SCALE]     # the file gets every cell; SCALE picks by first letters

Each cell starts with 250 samples, and gets 1,250 if its coverage is then below 0.96, where chance could decide it.
"""

import csv
import sys
import zlib
from collections import defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

SUBJECTS = [10, 30, 100, 1000]
KAPPAS = [0, 0.3, 0.6, 0.9]
GAPS = ["complete", "missing", "thin rater"]
PAIRS = [(2, 2), (5, 2), (20, 2)]
GROUPS = [*PAIRS, (5, 3), (5, 5), (20, 3)]
# Each scale's prevalences (None for measurements), weight, and (raters, g).
SCALES = {
    "even": ([0.25] * 4, "nominal", GROUPS),
    "skewed": ([0.85, 0.1, 0.05], "nominal", GROUPS),
    "ordinal": ([0.1, 0.2, 0.4, 0.2, 0.1], "quadratic", PAIRS),
    "measurements, quadratic": (None, "quadratic", PAIRS),
    "measurements, linear": (None, "linear", [(2, 2), (5, 3)]),
    "skewed scores": (None, "quadratic", PAIRS),
    "heavy-tailed scores": (None, "quadratic", PAIRS),
    "lognormal scores": (None, "quadratic", PAIRS),
}
# The subject's part of a score and the rater's error are both drawn from these, so kappa is the subject's share.
SHAPES = {
    "skewed scores": lambda generator, size: generator.gamma(2, size=size),
    "heavy-tailed scores": lambda generator, size: generator.standard_t(5, size),
    "lognormal scores": lambda generator, size: generator.lognormal(size=size),
}
FIRST, MOST, TARGET = 250, 1250, 0.93


class Design(NamedTuple):
    scale: str
    raters: int
    g: int
    kappa: float
    subjects: int
    gaps: str


def full_ratings(design, subjects, seed):
    """`kappa` is the pairwise kappa of nominal ratings, and the correlation of the scores behind the others."""
    prevalences, weight, _ = SCALES[design.scale]
    if draw := SHAPES.get(design.scale):
        own, errors = draw(seed, (subjects, 1)), draw(seed, (subjects, design.raters))
        return design.kappa**0.5 * own + (1 - design.kappa) ** 0.5 * errors
    if weight == "nominal":
        return ak.simulate.guess_or_know(subjects, design.raters, prevalences, skill=design.kappa**0.5, seed=seed)
    return ak.simulate.latent_normal(subjects, design.raters, prevalences, correlation=design.kappa, seed=seed)


@cache
def truth(design):
    if design.kappa == 0 or (design.g == 2 and design.scale in ("even", "skewed", "measurements, quadratic", *SHAPES)):
        return design.kappa
    # Raters are exchangeable, so g of them have the same coefficient as all.
    ratings = full_ratings(design._replace(raters=design.g), 1_000_000, 10**7)
    return ak.kappa(ratings, estimator="fleiss_cuzick", weight=SCALES[design.scale][1], g=design.g).estimate["Fleiss"]


def sample(design, seed):
    generator = np.random.default_rng([seed, zlib.crc32(repr(design).encode())])
    ratings = full_ratings(design, design.subjects, generator)
    if design.gaps == "missing":
        return ak.simulate.missing_completely_at_random(ratings, 0.2, seed=generator)
    if design.gaps == "thin rater":
        ratings[max(3, design.subjects // 100) :, -1] = np.nan
    return ratings


def fit(design, ratings, estimator):
    prevalences, weight, _ = SCALES[design.scale]
    categories = prevalences and range(1, len(prevalences) + 1)
    try:
        return ak.kappa(ratings, estimator=estimator, weight=weight, g=design.g, categories=categories)
    except ak.AgreementError:
        return None


def cells(design):
    """By estimator: coverage for its first coefficient, mean width, and the share of samples with an interval."""
    value = truth(design._replace(raters=design.g, subjects=0, gaps=""))
    found = {name: [] for name in (["auto"] if design.gaps == "complete" else ["auto", "ipw", "fleiss_cuzick"])}
    going = list(found)
    for seed in range(MOST):
        if seed == FIRST:
            going = [name for name in found if summary(found[name], value)[0] < 0.96]
        ratings, fits = sample(design, seed), {}
        for name in going:
            # `auto` has just run one of the other two.
            result = fits.get(name) or fit(design, ratings, name)
            fits[result and result.estimator] = result
            found[name].append(next(iter(result.confint().values())) if result else (np.nan, np.nan))
    return [(*design, name, *summary(limits, value)) for name, limits in found.items()]


def summary(limits, value):
    lower, upper = np.array(limits)[np.isfinite(limits).all(axis=1)].T
    covered = (lower <= value + 1e-12) & (value <= upper)
    return (covered.mean(), np.mean(upper - lower), len(lower) / len(limits)) if len(lower) else (np.nan, np.nan, 0.0)


def designs():
    return [
        Design(scale, raters, g, kappa, subjects, gaps)
        for scale, (_, _, groups) in SCALES.items()
        for (raters, g), kappa, subjects, gaps in product(groups, KAPPAS, SUBJECTS, GAPS)
        if not (gaps == "thin rater" and raters == 2) and (gaps == "complete" or scale not in SHAPES)
    ]


def report(rows):
    groups = defaultdict(list)
    for row in rows:
        kind = "measurements" if row[0].startswith("measurements") else row[0] if row[0] in SHAPES else "categories"
        for part in ["all"] if kind in SHAPES else ["all", row[6], f"n = {row[4]}"]:
            groups[kind, part].append(row[7:9])
    print_header("Scale", "Cells", "Number", f"At {TARGET:.0%} or more", "Mean coverage", "Least", "Mean width")
    for (kind, part), values in sorted(
        groups.items(), key=lambda item: (item[0][0], item[0][1] != "all", "=" in item[0][1], len(item[0][1]))
    ):
        coverage, width = np.array(values).T
        print_row(
            kind,
            part,
            len(values),
            f"{np.mean(coverage >= TARGET):.1%}",
            *(f"{value:.3f}" for value in (coverage.mean(), coverage.min(), width.mean())),
        )


if __name__ == "__main__":
    chosen = [design for design in designs() if design.scale.startswith("".join(sys.argv[2:]))]
    rows = [row for found in in_parallel(cells, chosen) for row in found]
    if sys.argv[1:]:
        with open(sys.argv[1], "w", newline="") as file:
            csv.writer(file).writerows(
                [(*Design._fields, "estimator", "coverage", "width", "share_with_interval"), *rows]
            )
    report(rows)
