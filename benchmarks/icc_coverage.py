"""How often the 95% intervals for intraclass correlations cover the truth when ratings have gaps.

python benchmarks/icc_coverage.py [REPLICATIONS]
"""

import sys
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

SUBJECTS = (20, 100, 500)
# Raters, and the mean number of them on a subject.
RATERS = ((2, 1.8), (3, 2.4), (10, 5), (50, 4))
# The subjects' and the raters' variance, where the error's is 1.
VARIANCES = ((0.5, 0.2), (4, 1))


def coverage(job):
    subjects, (raters, each), (signal, levels), replications = job
    covered = []
    for seed in range(replications):
        generator = np.random.default_rng([seed, subjects, raters])
        offsets = generator.normal(0, levels**0.5, raters)
        scores = generator.normal(0, signal**0.5, (subjects, 1)) + offsets + generator.normal(size=(subjects, raters))
        fit = ak.icc(ak.simulate.missing_completely_at_random(scores, 1 - each / raters, seed=generator))
        these, others = fit.confint(), fit.confint(generalize=True)
        targets = [
            (these["ICC(C,1)"], signal / (signal + 1)),
            (these["ICC(A,1)"], signal / (signal + offsets.var(ddof=1) + 1)),
            (others["ICC(A,1)"], signal / (signal + levels + 1)),
        ]
        covered.append([lower <= truth <= upper for (lower, upper), truth in targets])
    return np.mean(covered, axis=0)


if __name__ == "__main__":
    jobs = list(product(SUBJECTS, RATERS, VARIANCES, [int(sys.argv[1]) if sys.argv[1:] else 1000]))
    found = np.array(list(in_parallel(coverage, jobs)))
    print_header("Interval", "Cells", "Mean coverage", "Least", "Greatest")
    for name, own in zip(("ICC(C,1)", "ICC(A,1)", "ICC(A,1) with `generalize`"), found.T, strict=True):
        print_row(name, len(own), *(f"{value:.3f}" for value in (own.mean(), own.min(), own.max())))
