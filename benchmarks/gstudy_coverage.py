"""How often the 95% intervals for G and Phi cover the truth, and how wide they are.

python benchmarks/gstudy_coverage.py [REPLICATIONS]
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
from study import SHAPES, in_parallel, print_header, print_row

import agreekit as ak
from agreekit.data.ratings import Subjects

SUBJECTS, GAPS, SIGNALS = (20, 60, 200), (0, 0.2), (0.3, 1.5)
RATERS, TASKS = 3, 5
# By the axes that an effect varies along: subjects, tasks and raters.
VARIANCES = {
    "crossed": {"r": 0.1, "t": 0.2, "rt": 0.05, "sr": 0.15, "st": 0.5, "srt": 0.6},
    "nested": {"t": 0.2, "rt": 0.15, "st": 0.5, "srt": 0.75},
}


def truth_of(variances, signal):
    shares = {term: variance / RATERS ** ("r" in term) / TASKS ** ("t" in term) for term, variance in variances.items()}
    relative = sum(share for term, share in shares.items() if "s" in term)
    return {"G": signal / (signal + relative), "Phi": signal / (signal + sum(shares.values()))}


def fitted(design, shape, subjects, gaps, signal, generator):
    """Every sample has new subjects, tasks and raters."""
    sizes = {"s": subjects, "t": TASKS, "r": RATERS}
    grid = sum(
        variance**0.5 * SHAPES[shape](generator, tuple(size if axis in term else 1 for axis, size in sizes.items()))
        for term, variance in (VARIANCES[design] | {"s": signal}).items()
    )
    grid[generator.random(grid.shape) < gaps] = np.nan
    if design == "nested":
        grid = np.where(np.eye(TASKS, dtype=bool)[:, :, None], grid[:, :, None], np.nan)
    ratings = ak.Ratings.from_wide(grid.reshape(subjects * TASKS, -1), scale="measurement")
    # Reading a long table would take most of the time.
    subject, task = (part.astype(str) for part in np.divmod(np.flatnonzero(ratings.identity.kept), TASKS))
    identity = Subjects(clusters=subject, facets=(("subject", subject), ("task", task)))
    return ak.gstudy(replace(ratings, identity=identity), levels={"rater": RATERS, "task": TASKS})


def coverage(job):
    """For G and for Phi: the coverage and the width of the default interval, then of the published one."""
    design, shape, gaps, subjects, signal, replications = job
    truth, found = truth_of(VARIANCES[design], signal), []
    for seed in range(replications):
        fit = fitted(design, shape, subjects, gaps, signal, np.random.default_rng([seed, subjects]))
        both = fit.confint(), fit.confint(method="published")
        found.append(
            [[(one[name][0] <= truth[name] <= one[name][1], np.ptp(one[name])) for one in both] for name in truth]
        )
    return np.mean(found, axis=0).reshape(-1, 4)


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    print_header("Scores", "Design", "Coefficient", "Coverage", "Least", "Width", "Published", "Least", "Width")
    for shape, design in product(("normal", "t(5)"), VARIANCES):
        jobs = product([design], [shape], GAPS, SUBJECTS, SIGNALS, [replications])
        cells = np.array(list(in_parallel(coverage, jobs)))
        for name, own in zip(("G", "Phi"), cells.swapaxes(0, 1), strict=True):
            mean, least = own.mean(axis=0), own.min(axis=0)
            figures = mean[0], least[0], mean[1], mean[2], least[2], mean[3]
            print_row(shape, design, name, *(f"{value:.3f}" for value in figures))
