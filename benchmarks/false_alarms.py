"""How often the missingness checks fire when ratings are missing completely at random, by chance or by plan.

python benchmarks/false_alarms.py [REPLICATIONS]
"""

import sys
from itertools import product

import numpy as np
from study import in_parallel, print_header, print_row

import agreekit as ak


def by_chance(subjects, generator):
    return generator.random((subjects, 5)) < 0.65


def calibration_round(subjects, generator):
    """Eight raters share a tenth of the subjects; two of them rate the rest."""
    return (np.arange(subjects)[:, None] < subjects // 10) | (np.arange(8) >= 6)


def two_teams(subjects, generator):
    """The three weakest raters take one half and the two best the other, with a few subjects in common."""
    first_half = np.arange(subjects)[:, None] < subjects // 2
    return (first_half == (np.arange(5) < 3)) | (np.arange(subjects)[:, None] < 3)


def audit(subjects, generator):
    """A third rater checks a random 5%."""
    return np.c_[generator.random(subjects) < 0.05, np.ones((subjects, 2), dtype=bool)]


def crowd(subjects, generator):
    """Two to five of sixty raters."""
    return generator.random((subjects, 60)).argsort(axis=1) < generator.integers(2, 6, (subjects, 1))


DESIGNS = [by_chance, calibration_round, two_teams, audit, crowd]
SKILLS = [(0.3, 0.9), (0.95, 0.99)]


def fires(ratings):
    try:
        notes = " ".join(ak.kappa(ratings).notes)
    except ak.NotIdentifiedError:
        return True
    return "not missing completely at random" in notes or "maximum likelihood" in notes


def alarms(job):
    design, subjects, skills, replications = job
    fired = 0
    for seed in range(replications):
        generator = np.random.default_rng(seed)
        rated = design(subjects, generator)
        skill = np.linspace(*skills, rated.shape[1])
        ratings = ak.simulate.guess_or_know(*rated.shape, [0.6, 0.3, 0.1], skill=skill, difficulty=0.5, seed=generator)
        fired += fires(np.where(rated, ratings, np.nan))
    return fired / replications


if __name__ == "__main__":
    replications = int(sys.argv[1]) if sys.argv[1:] else 1000
    cells = list(product([50, 300, 2000], SKILLS))
    print_header("Design", "Mean share of runs", "Worst cell")
    for design in DESIGNS:
        rates = list(in_parallel(alarms, [(design, *cell, replications) for cell in cells]))
        print_row(design.__name__.replace("_", " "), f"{np.mean(rates):.2%}", f"{max(rates):.2%}")
