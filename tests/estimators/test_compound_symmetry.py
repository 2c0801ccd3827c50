"""The nt_fiml_cs estimator, against lme4, a direct maximisation and numerical derivatives."""

import numpy as np
import pytest
from classical import cases, close_to, ratings_of
from scipy import optimize, stats

import agreekit as ak


def fitted(ratings):
    return ak.kappa(ratings, estimator="nt_fiml_cs")


def with_gaps(correlation=0.6, subjects=40):
    scores = ak.simulate.latent_normal(subjects, 4, correlation=correlation, bias=[0, 0.5, 1, 0], seed=3)
    scores = ak.simulate.missing_completely_at_random(scores, 0.3, seed=3)
    return scores[np.isfinite(scores).any(axis=1)]


@pytest.mark.parametrize("case", cases("nt_fiml_cs"))
def test_lme4(case):
    assert float(fitted(ratings_of(case))) == close_to(case, case["expected"]["Conger"])


@pytest.mark.parametrize("negative", [False, True])
def test_it_maximises_the_likelihood(negative):
    scores = with_gaps(0.0 if negative else 0.6)
    scores = scores - 0.4 * negative * np.nanmean(scores, axis=1, keepdims=True)

    def deviance(point):
        means, covariance = point[:4], (np.exp(point[4]) - np.exp(point[5])) / 4 + np.exp(point[5]) * np.eye(4)
        parts = ((row[seen], means[seen], covariance[np.ix_(seen, seen)]) for row in scores for seen in [row == row])
        return -sum(stats.multivariate_normal.logpdf(*part) for part in parts)

    best = optimize.minimize(deviance, np.zeros(6)).x
    shared, error = (np.exp(best[4]) - np.exp(best[5])) / 4, np.exp(best[5])
    assert (shared < 0) == negative
    assert float(fitted(scores)) == pytest.approx(shared / (shared + error + best[:4].var(ddof=1)), abs=1e-4)


def test_influence_is_the_derivative_in_a_subjects_weight():
    evidence = fitted(with_gaps())._evidence
    (store,) = evidence.sample.stores
    for row in (0, 7, 20):
        step = 0.01 * (np.arange(store.rows) == row)
        above, below = (evidence.refit((store.reweighted(store.frequency + sign * step),)) for sign in (1, -1))
        slopes = [store.subjects * (above[name].statistic.value - below[name].statistic.value) / 0.02 for name in above]
        assert evidence.influence[:, row] == pytest.approx(slopes, abs=5e-3)


def test_on_complete_data_it_is_pairwise():
    scores = ak.simulate.latent_normal(30, 3, bias=[0, 1, 2])
    assert fitted(scores).estimate == pytest.approx(ak.kappa(scores, estimator="pairwise").estimate)


def test_raters_must_be_linked():
    scores = ak.simulate.latent_normal(60, 4)
    scores[:30, :2] = scores[30:, 2:] = np.nan
    with pytest.raises(ak.NotIdentifiedError, match="No chain of shared subjects"):
        fitted(scores)


def test_raters_who_agree_perfectly():
    scores = with_gaps()
    assert float(fitted(scores * 0 + np.arange(len(scores))[:, None] / 7)) == pytest.approx(1)
