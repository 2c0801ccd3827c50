"""How often the tests reject a true null at the 5% level, with 100 subjects in each fit.

python benchmarks/null_rejections.py [REPLICATIONS]
"""

import sys
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

SUBJECTS, CLUSTERS = 100, 25
ANALYSES = {"Conger": ak.kappa, "Krippendorff": ak.krippendorff_alpha, "Cronbach": ak.cronbach_alpha}


def two_panels(generator, clustered=False):
    """Two equally good panels of three on the same subjects. In clusters, subjects share how hard they are."""
    hardness = generator.uniform(0.2, 1.2, CLUSTERS if clustered else SUBJECTS).repeat(
        SUBJECTS // CLUSTERS if clustered else 1
    )
    scores = generator.standard_normal((SUBJECTS, 1)) + hardness[:, None] * generator.standard_normal((SUBJECTS, 6))
    ratings = ak.simulate.missing_completely_at_random(np.digitize(scores, [-0.8, 0, 0.8]), 0.1, seed=generator)
    return ratings[:, :3], ratings[:, 3:]


def paired(analysis, generator):
    return ak.compare([analysis(panel) for panel in two_panels(generator)])


def independent(analysis, generator):
    return ak.compare([analysis(two_panels(generator)[0]) for _ in range(2)], paired=False)


def clustered_paired(analysis, generator):
    cluster = np.arange(SUBJECTS) // (SUBJECTS // CLUSTERS)
    return ak.compare([analysis(panel, cluster=cluster) for panel in two_panels(generator, clustered=True)])


def clustered_independent(analysis, generator):
    cluster = np.arange(SUBJECTS) // (SUBJECTS // CLUSTERS)
    fits = [analysis(two_panels(generator, clustered=True)[0], cluster=cluster) for _ in range(2)]
    return ak.compare(fits, paired=False)


def rejections(job):
    test, name, replications = job
    return np.mean([test(ANALYSES[name], np.random.default_rng(seed)).p_value < 0.05 for seed in range(replications)])


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 4000
    print_header("Test", *ANALYSES)
    for test in (paired, independent, clustered_paired, clustered_independent):
        rates = in_parallel(rejections, product([test], ANALYSES, [replications]))
        print_row(test.__name__.replace("_", ", "), *(f"{rate:.1%}" for rate in rates))
