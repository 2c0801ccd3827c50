"""How often `compare` rejects the true value of Conger's kappa at the 5% level.

python benchmarks/against_a_value.py [REPLICATIONS]
"""

import math
import sys
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

RATERS, KAPPAS, PREVALENCES, SUBJECTS = (2, 4), (0, 0.3, 0.6, 0.9), (0.03, 0.1, 0.5), (30, 100, 300)


def rejections(job):
    """For the default test and the Wald test, among the samples in which each is defined."""
    raters, kappa, prevalence, subjects, replications = job
    found = []
    for seed in range(replications):
        ratings = ak.simulate.guess_or_know(subjects, raters, [1 - prevalence, prevalence], skill=kappa**0.5, seed=seed)
        if math.isfinite(float(fit := ak.kappa(ratings, categories=[1, 2]))):
            found.append([ak.compare(fit, value=kappa, method=method).p_value for method in (None, "wald")])
    return [np.mean(p[np.isfinite(p)] < 0.05) for p in np.transpose(found)]


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    rates = np.array(list(in_parallel(rejections, product(RATERS, KAPPAS, PREVALENCES, SUBJECTS, [replications]))))
    print_header("Test", "Cells", "At 7.5% or less", "Mean", "Worst")
    for name, own in zip(("default", "wald"), rates.T, strict=True):
        print_row(name, len(own), *(f"{value:.1%}" for value in (np.mean(own <= 0.075), own.mean(), own.max())))
