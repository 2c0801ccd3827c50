"""Every estimator that an error or a notice names gives a result on the same input."""

from itertools import product

import numpy as np
import pytest

import agreekit as ak
from agreekit.estimators import ESTIMATORS
from agreekit.measures.cronbach import CRONBACH_ESTIMATORS


def crowd(x):
    return np.where(np.random.default_rng(0).random(x.shape).argsort(axis=1) < 3, x, np.nan)


def teams(x):
    return np.where(np.arange(len(x))[:, None] % 2 == np.arange(x.shape[1]) % 2, x, np.nan)


def ring(x):
    return np.where((np.arange(len(x))[:, None] - np.arange(x.shape[1])) % x.shape[1] < 2, x, np.nan)


def reread(x):
    x[(x[:, 0] <= np.median(x[:, 0])) & (np.arange(len(x)) % 5 > 0), 1:] = np.nan
    return x


def labels(raters, categories=3):
    return ak.simulate.guess_or_know(120, raters, categories)


def scores(raters):
    return ak.simulate.latent_normal(120, raters)


gaps = ak.simulate.missing_completely_at_random
DESIGNS = {
    "complete": (labels(3), 2),
    "gaps": (gaps(labels(3)), 2),
    "crowd": (crowd(labels(25, 2)), 2),
    "teams": (teams(labels(4)), 2),
    "second reader": (reread(labels(2)), 2),
    "counts": (ak.Ratings.from_wide(gaps(labels(4))).to_counts(), 2),
    "measurements": (gaps(scores(3)), 2),
    "measurements in a crowd": (crowd(scores(25)), 2),
    "measurements in a ring": (ring(scores(5)), 2),
    "measurements reread": (reread(scores(2)), 2),
    "many categories": (gaps(labels(3, 40)), 2),
    "triples": (gaps(labels(4, 2)), 3),
    "triples in a crowd": (crowd(labels(12, 2)), 3),
}


def assert_remedies_work(analysis, ratings, options, worked):
    try:
        notices = analysis(ratings, **options).notices
    except ak.AgreementError as error:
        notices = [error.notice]
    for remedy in (remedy for notice in notices for remedy in notice.remedies if "estimator" in remedy.options):
        changed = options | dict(remedy.options)
        if (key := str(sorted(changed.items()))) not in worked:
            assert np.isfinite(float(analysis(ratings, **changed))), (options, remedy)
            worked.add(key)


@pytest.mark.parametrize("design", DESIGNS)
def test_kappa(design):
    (ratings, g), worked = DESIGNS[design], set()
    for estimator, weight in product(["auto", *ESTIMATORS], [None, "nominal", "linear", "quadratic"]):
        assert_remedies_work(ak.kappa, ratings, {"estimator": estimator, "weight": weight, "g": g}, worked)


@pytest.mark.parametrize("design", DESIGNS)
def test_cronbach(design):
    for estimator in CRONBACH_ESTIMATORS:
        assert_remedies_work(ak.cronbach_alpha, DESIGNS[design][0], {"estimator": estimator}, set())


@pytest.mark.parametrize("estimator", ["latent_class", "nt_fiml"])
def test_measurements_whose_raters_do_not_all_meet_are_sent_to_one_model(estimator):
    with pytest.raises(ak.AgreementError, match="nt_fiml_cs"):
        ak.kappa(ring(scores(5)), estimator=estimator, weight="quadratic")
