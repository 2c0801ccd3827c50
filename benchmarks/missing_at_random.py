"""Bias and coverage of the estimators when the first rater's rating decides how often the others rate.

python benchmarks/missing_at_random.py [REPLICATIONS [ESTIMATOR ...]]
"""

import sys
from functools import partial
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak

PREVALENCES = [0.4, 0.3, 0.2, 0.1]
SIZES = [(100, 5), (500, 8)]


def guess_or_know(subjects, raters, seed, difficulty=0.0):
    skill = np.linspace(0.6, 0.85, raters)
    return ak.simulate.guess_or_know(subjects, raters, PREVALENCES, skill=skill, difficulty=difficulty, seed=seed)


def latent_normal(subjects, raters, seed):
    bias = np.linspace(-0.2, 0.2, raters)
    return ak.simulate.latent_normal(subjects, raters, PREVALENCES, correlation=0.8, bias=bias, seed=seed)


MODELS = {
    "guess or know": guess_or_know,
    "varying difficulty": partial(guess_or_know, difficulty=1.0),
    "latent normal": latent_normal,
}


def study(job):
    model, (subjects, raters), estimator, replications = job
    truth = ak.kappa(MODELS[model](2_000_000, raters, seed=10**6)).estimate["Conger"]
    found = []
    for seed in range(replications):
        ratings = ak.simulate.missing_at_random(MODELS[model](subjects, raters, seed=seed), 0.1, 0.7, seed=seed)
        try:
            fit = ak.kappa(ratings, estimator=estimator)
        except ak.AgreementError:
            continue
        found.append((fit.estimate["Conger"], fit.se["Conger"], *fit.confint()["Conger"]))
    estimate, se, lower, upper = np.array(found).T
    return (
        model,
        f"{subjects} x {raters}",
        estimator,
        f"{estimate.mean() - truth:+.4f}",
        f"{se.mean() / estimate.std(ddof=1):.2f}",
        f"{np.mean((lower <= truth) & (truth <= upper)):.3f}",
        replications - len(found),
    )


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 500
    estimators = sys.argv[2:] or ["ipw", "cat_fiml", "latent_class"]
    print_header("Ratings", "Subjects x raters", "Estimator", "Bias", "Mean se / spread", "Coverage", "Failed fits")
    for row in in_parallel(study, product(MODELS, SIZES, estimators, [replications])):
        print_row(*row)
