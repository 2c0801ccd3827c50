"""Tests agree with their intervals."""

import math

import numpy as np
import pytest
from classical import cases, ratings_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import agreekit as ak


@given(
    seed=st.integers(0, 1000),
    measured=st.booleans(),
    value=st.floats(-0.2, 0.95),
    level=st.sampled_from([0.8, 0.95, 0.99]),
    alternative=st.sampled_from(["two-sided", "greater", "less"]),
    options=st.sampled_from([{}, {"generalize": True}, {"method": "fisher"}, {"method": "jackknife"}]),
)
def test_a_value_is_rejected_just_when_it_is_outside_the_interval(seed, measured, value, level, alternative, options):
    ratings = ak.simulate.latent_normal(25, 3, None if measured else [0.8, 0.2], seed=seed)
    fit = ak.kappa(ratings, weight="quadratic")
    lower, upper = fit.confint(level, alternative=alternative, **options)["Conger"]
    test = ak.compare(fit, value=value, level=level, alternative=alternative, **options)
    assert (test.p_value < 1 - level) == (value < lower or value > upper)
    assert (test.lower, test.upper) == pytest.approx((lower - value, upper - value), nan_ok=True)


def test_a_rare_category_gives_no_false_certainty():
    fit = ak.kappa(ak.Ratings.from_crosstab([[90, 5], [5, 0]]))
    assert ak.compare(fit, value=0).p_value > 0.05
    assert ak.compare(fit, value=0, method="wald").p_value == pytest.approx(0.0015, abs=1e-4)


def test_one_positive():
    fit = ak.kappa([[1, 1, 0, 0]] + [[0, 0, 0, 0]] * 29)
    lower, upper = fit.confint()["Conger"]
    assert lower < 0.3 < upper
    assert ak.compare(fit, value=0.3).p_value > 0.05


def test_the_wald_test_is_the_textbook_one():
    fit = ak.kappa(ak.read(ak.EXAMPLE))
    z = (float(fit) - 0.4) / fit.se["Conger"]
    test = ak.compare(fit, value=0.4, method="wald", alternative="greater")
    assert (test.statistic, test.p_value) == pytest.approx((z**2, stats.norm.sf(z)))


def test_a_one_sided_limit_is_that_of_the_two_sided_interval_with_twice_the_tail():
    fit = ak.kappa(ak.read(ak.EXAMPLE))
    lower, upper = fit.confint(0.9)["Conger"]
    assert fit.confint(alternative="greater")["Conger"] == pytest.approx((lower, 1))
    assert fit.confint(alternative="less")["Conger"] == pytest.approx((-1, upper))


@pytest.mark.parametrize("case", cases("cohen_null_test", "fleiss_null_test"))
def test_the_null_z_test(case):
    name = "Conger" if case["kind"] == "cohen_null_test" else "Fleiss"
    test = ak.compare(ak.kappa(ratings_of(case), **case["options"]), value=0, coefficient=name)
    assert (test.null_z, test.null_p_value) == pytest.approx((case["expected"]["z"], case["expected"]["p"]), abs=1e-9)
    assert "Null z test" in test.summary()


def test_the_null_variance_of_several_raters_is_the_spread_under_independence():
    fits = (
        ak.kappa(ak.simulate.latent_normal(200, 4, 3, correlation=0, bias=[0, 0.5, 1, 0], seed=seed), weight="linear")
        for seed in range(300)
    )
    z = [
        float(fit) / math.sqrt(fit._evidence.refit(fit._evidence.sample.stores)["Conger"].null_variance())
        for fit in fits
    ]
    assert np.std(z) == pytest.approx(1, abs=0.1)


def test_two_small_fits_with_no_spread_claim_no_certainty():
    perfect, blind = [[0, 0], [1, 1]] * 2, [[0, 0], [0, 1]] * 2
    test = ak.compare([ak.kappa(perfect), ak.kappa(blind)], paired=False)
    assert test.p_value > 0.05
    assert test.lower < 1 < test.upper


@pytest.mark.parametrize("method", ["jackknife", "bootstrap"])
def test_resamples_with_no_spread_give_the_default_interval(method):
    fit = ak.kappa([[0, 0], [1, 1], [2, 2]] * 6)
    found = fit.confint(method=method)
    assert found["Conger"] == fit.confint()["Conger"]
    assert "no-spread" in [notice.code for notice in found.notices]


def test_the_interval_for_measurements_follows_its_formula():
    fit = ak.kappa(ak.simulate.latent_normal(30, 5, seed=2), weight="quadratic")
    k, se, psi = float(fit), fit.se["Conger"], fit.influence[:, 0]
    z = math.log((1 + 4 * k) / (1 - k)) / 2 + math.log(30 / 29)
    df = min(29, 60 / (np.mean(psi**4) / np.mean(psi**2) ** 2 - 1))
    margin = stats.t.ppf(0.975, df) * se * 5 / (2 * (1 + 4 * k) * (1 - k)) * 30 / 27
    ends = np.exp(2 * np.array([z - margin, z + margin]))
    assert fit.confint()["Conger"] == pytest.approx((ends - 1) / (ends + 4))


def test_lognormal_scores_get_a_warning():
    scores = ak.simulate.latent_normal(300, 3, seed=1)
    codes = [
        [notice.code for notice in ak.kappa(one, weight="quadratic").notices] for one in (np.exp(scores), scores + 9)
    ]
    assert codes == [["skewed-scores"], []]


def test_fits_with_unlike_estimators_get_a_warning():
    ratings = ak.read(ak.EXAMPLE)
    test = ak.compare([ak.kappa(ratings, estimator=name) for name in ("ipw", "fleiss_cuzick")])
    assert "unlike-estimators" in [notice.code for notice in test.notices]
