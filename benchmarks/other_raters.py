"""How often the 95% intervals cover the kappa of the pool that the raters were drawn from.

python benchmarks/other_raters.py [REPLICATIONS]
"""

import sys
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

# Raters, subjects, ratings per subject, and the power of its rank by which a rater's share of the work falls.
DESIGNS = {
    "5 raters, 50 subjects": (5, 50, 5, 0),
    "5 raters, 1,000 subjects": (5, 1000, 5, 0),
    "crowd of 100, even work": (100, 2000, 3, 0),
    "crowd of 100, uneven work": (100, 2000, 3, 1),
    "crowd of 100, very uneven work": (100, 2000, 3, 2),
}
POOLS = {"beta(6, 2)": (6, 2), "beta(2, 1)": (2, 1)}


def coverage(job):
    design, pool, replications = job
    (raters, subjects, each, power), (a, b) = DESIGNS[design], POOLS[pool]
    truth, found = (a / (a + b)) ** 2, []
    for seed in range(replications):
        generator = np.random.default_rng(seed)
        ratings = ak.simulate.guess_or_know(subjects, raters, 4, skill=generator.beta(a, b, raters), seed=generator)
        keys = generator.gumbel(size=ratings.shape) - power * np.log(np.arange(1, raters + 1))
        np.put_along_axis(ratings, np.argsort(-keys, axis=1)[:, each:], np.nan, axis=1)
        fit = ak.kappa(ratings)
        found.append([fit.confint(generalize=wide)[fit.headline] for wide in (False, True)])
    lower, upper = np.transpose(found)
    return ((lower <= truth) & (truth <= upper)).mean(axis=1), (upper - lower).mean(axis=1)


if __name__ == "__main__":
    jobs = list(product(DESIGNS, POOLS, [int(sys.argv[1]) if sys.argv[1:] else 1000]))
    print_header("Design", "Skills", "Default covers", "`generalize` covers", "Default width", "`generalize` width")
    for (design, pool, _), (covered, width) in zip(jobs, in_parallel(coverage, jobs), strict=True):
        print_row(design, pool, *(f"{value:.2f}" for value in (*covered, *width)))
