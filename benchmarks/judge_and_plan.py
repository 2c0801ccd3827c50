"""Coverage of the judge check's interval for the difference, the widths and power that plans deliver, and
the coverage of a cross table's intervals.

python benchmarks/judge_and_plan.py [REPLICATIONS] [power | crosstab]
"""

import sys
import warnings
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

SIZES = [20, 50, 200]
CANDIDATES = {"equal": 0.8, "weaker": 0.55, "stronger": 0.95}
DESIGNS = ["three members", "three of ten members", "clusters of five", "measurements"]
PLANS = [(0.4, (0.5, 0.5), 2), (0.8, (0.9, 0.1), 2), (0.6, (0.4, 0.3, 0.2, 0.1), 3), (0.7, (0.7, 0.2, 0.1), 8)]
POWERS = [
    ("kappa", 0.6, 2, (0.5, 0.5), 0.4, "two-sided"),
    ("kappa", 0.8, 2, (0.9, 0.1), 0.6, "greater"),
    ("kappa", 0.9, 2, (0.5, 0.5), 0.6, "two-sided"),
    ("kappa", 0.4, 2, (0.8, 0.2), 0.0, "two-sided"),
    ("kappa", 0.7, 5, (0.7, 0.2, 0.1), 0.5, "two-sided"),
    ("kappa", 0.5, 3, (0.6, 0.4), 0.7, "less"),
    ("kappa pilot", 0.8, 3, (0.8, 0.2), 0.6, "two-sided"),
    ("ICC", 0.8, 3, 0.0, 0.6, "two-sided"),
    ("ICC", 0.9, 2, 0.02, 0.75, "greater"),
    ("ICC", 0.7, 4, 0.1, 0.5, "two-sided"),
    ("ICC", 0.5, 2, 0.05, 0.7, "less"),
    ("ICC pilot with gaps", 0.8, 3, 0.03, 0.65, "two-sided"),
]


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


def measured(subjects, icc, raters, rater_share, seed, gaps=0.0):
    """The raters keep their levels from study to study."""
    generator, levels = np.random.default_rng(seed), np.arange(raters) - (raters - 1) / 2
    scores = icc**0.5 * generator.standard_normal((subjects, 1)) + rater_share**0.5 * levels / levels.std(ddof=1)
    scores += (1 - icc - rater_share) ** 0.5 * generator.standard_normal(scores.shape)
    return ak.simulate.missing_completely_at_random(scores, gaps, seed=seed)


def powered(job):
    (kind, truth, raters, design, null, alternative), replications = job

    def fit(subjects, seed):
        if kind.startswith("ICC"):
            return ak.icc(measured(subjects, truth, raters, design, seed, 0.2 * ("gaps" in kind)))
        return ak.kappa(ak.simulate.guess_or_know(subjects, raters, design, skill=truth**0.5, seed=seed))

    basis = {"icc": truth, "rater_share": design} if kind == "ICC" else {"kappa": truth, "prevalences": design}
    basis = {"data": fit(50_000, 10**6)} if "pilot" in kind else basis | {"raters": raters}
    plan = ak.plan(null=null, alternative=alternative, **basis)
    rejected = 0
    for seed in range(replications):
        # This is the test of `compare`, without the search for its p-value.
        lower, upper = fit(plan.subjects, seed).confint(alternative=alternative)[plan.coefficient]
        rejected += lower > null or upper < null
    return plan.subjects, f"{plan.sizes.rows[1][-1]:.3f}", f"{rejected / replications:.3f}"


def print_power(replications):
    print_header("Basis", "Value", "Raters", "Prevalences or rater share", "Null", "Test", "n", "Planned", "Simulated")
    for case in POWERS:
        print_row(*case, *powered((case, replications)))


def print_crosstab(replications):
    """The least coverage among the figures of a two by two table. A cluster's cell shares are Dirichlet."""
    print_header("Cells", "Clusters", "Size", "Least coverage")
    for cells, (clusters, size) in product(
        [(0.4, 0.15, 0.05, 0.4), (0.88, 0.02, 0.02, 0.08)], [(20, 1), (10, 8), (40, 5)]
    ):
        (a, b, c, d), generator, covered = cells, np.random.default_rng(0), []
        truth = {("accuracy", None): a + d, ("sensitivity", 1): d / (c + d), ("F1", 1): 2 * d / (2 * d + b + c)}
        truth |= {("specificity", 1): a / (a + b), ("prevalence index", 1): d - a, ("bias index", 1): c - b}
        for _ in range(replications):
            counts = generator.multinomial(size, generator.dirichlet(2 * np.array(cells), clusters))
            codes = np.repeat(np.tile(np.arange(4), clusters), counts.ravel())
            cluster = np.arange(len(codes)) // size if size > 1 else None
            ratings = ak.Ratings.from_wide(np.column_stack(divmod(codes, 2)), cluster=cluster)
            found = ak.crosstab(ratings, "rater1", categories=[0, 1])
            ends = np.array([found.figure(*key)[1:] for key in truth]).T
            values = np.array(list(truth.values()))
            covered.append(np.where(np.isnan(ends[0]), np.nan, (ends[0] <= values) & (values <= ends[1])))
        print_row(cells, clusters, size, f"{np.nanmean(covered, axis=0).min():.3f}")


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    if sys.argv[2:]:
        warnings.simplefilter("ignore", ak.AgreementWarning)
        {"power": print_power, "crosstab": print_crosstab}[sys.argv[2]](replications)
        sys.exit()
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
