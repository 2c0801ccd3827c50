"""cat_fiml, nt_fiml and latent_class against plain optimisers, numerical derivatives and the bootstrap."""

from dataclasses import replace
from itertools import product

import numpy as np
import oracle
import pytest
from scipy import optimize, sparse, stats

import agreekit as ak
from agreekit import simulate
from agreekit.estimators.simplex_em import Maximum

SCALE = [1.0, 2.0, 4.0]


def with_frequencies(x, frequency):
    ratings = ak.Ratings.from_wide(x)
    return replace(ratings, stores=(replace(ratings.store, frequency=frequency),))


def assert_influence_is_the_derivative(x, rows, tolerance, counts=False, analysis=ak.kappa, **options):
    def fit(frequency):
        ratings = with_frequencies(x, frequency)
        return analysis(ratings.to_counts() if counts else ratings, **options)

    centre = fit(np.ones(len(x)))
    for row in rows:
        # Weight moves from all subjects to this one, so that their total stays the same.
        nudge = 1e-3 * (np.eye(len(x))[row] - 1 / len(x))
        up, down = fit(1 + nudge).estimate, fit(1 - nudge).estimate
        slopes = [len(x) * (up[name] - down[name]) / 2e-3 for name in centre.coefficients]
        assert centre.influence[row] == pytest.approx(slopes, abs=tolerance)


@pytest.mark.parametrize(("weight", "g"), [("nominal", 2), ("linear", 3), ("hubert", 3), ("bipolar", 2)])
def test_cat_fiml_equals_plain_em(weight, g):
    x = oracle.random_ratings(1, 400, 3, SCALE, 0.25)
    patterns = np.array(list(product(SCALE, repeat=3)))
    fits = ((x[:, None] == patterns) | np.isnan(x[:, None])).all(axis=2)
    theta = np.full(len(patterns), 1 / len(patterns))
    for _ in range(3000):
        theta *= (fits / (fits @ theta)[:, None]).mean(axis=0)
    fit = ak.kappa(x, estimator="cat_fiml", weight=weight, g=g)
    assert fit.estimate == pytest.approx(oracle.ipw(patterns, weight, g, SCALE, theta), abs=1e-6)
    assert fit.convergence["log_likelihood"] == pytest.approx(np.log(fits @ theta).sum())
    assert fit.range == {}


@pytest.mark.parametrize("counts", [False, True])
def test_cat_fiml_influence(counts):
    x = oracle.random_ratings(2, 300, 3, SCALE, 0.25)
    assert_influence_is_the_derivative(
        x, range(0, 60, 6), 1e-4, counts, estimator=ak.CatFIML(tol=1e-11), weight="linear"
    )


def test_cat_fiml_on_counts_with_a_larger_panel():
    counts = ak.Ratings.from_wide(simulate.guess_or_know(500, 3, 2)).to_counts()
    # Pairwise agreement is a property of the three ratings seen, whatever a fourth rater would have said.
    larger = ak.kappa(counts, estimator=ak.CatFIML(panel_size=4))
    assert larger.estimate == pytest.approx(ak.kappa(counts).estimate, abs=1e-5)
    with pytest.raises(ak.AgreementError, match="at least their largest row total"):
        ak.kappa(counts, estimator=ak.CatFIML(panel_size=2))


def test_cat_fiml_where_the_maximiser_is_not_unique(data):
    with pytest.warns(ak.AgreementWarning) as caught:
        fit = ak.kappa(ak.read(data / "gwet2014.csv"), estimator="cat_fiml")
    assert (fit.estimate["Conger"], fit.se["Conger"]) == pytest.approx((0.3742, 0.078), abs=5e-4)
    assert fit.range["Conger"] == pytest.approx((0.30, 0.55), abs=0.01)
    lower, upper = fit.confint(method="wald")["Conger"]
    assert lower < 0.30 - fit.se["Conger"]
    assert upper > 0.55 + fit.se["Conger"]
    assert [
        phrase in str(warning.message)
        for phrase, warning in zip(["latent_class", "ranges from 0.30 to 0.55"], caught, strict=True)
    ] == [True, True]


def test_cat_fiml_se_is_not_inflated_by_dying_patterns(data):
    fit = ak.kappa(ak.read(data / "lirads.csv", raters="WASHOUT*"), estimator="cat_fiml")
    assert (fit.estimate["Conger"], fit.se["Conger"]) == pytest.approx((0.5031, 0.066), abs=5e-4)


def scores_with_gaps(subjects):
    return simulate.missing_at_random(np.exp(simulate.latent_normal(subjects, 3, bias=[0, 0.4, 0]) / 2), 0.1, 0.5)


def test_nt_fiml_equals_a_general_optimiser():
    x = scores_with_gaps(80)

    def unpack(parameters):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = parameters[3:]
        return parameters[:3], root @ root.T

    def deviance(parameters):
        mean, covariance = unpack(parameters)
        return -sum(
            stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
            .logpdf(x[(np.isfinite(x) == seen).all(axis=1)][:, seen])
            .sum()
            for seen in np.unique(np.isfinite(x), axis=0)
        )

    mean, covariance = unpack(optimize.minimize(deviance, [1, 1, 1, 1, 0, 1, 0, 0, 1]).x)
    total, trace, spread = covariance.sum(), covariance.trace(), 3 * mean.var()
    expected = {
        "Conger": (total - trace) / (2 * trace + 3 * spread),
        "Fleiss": (total - trace - spread) / (2 * (trace + spread)),
    }
    assert ak.kappa(x, estimator="nt_fiml").estimate == pytest.approx(expected, abs=1e-5)


def test_nt_fiml_influence():
    assert_influence_is_the_derivative(scores_with_gaps(60), range(10), 1e-4, estimator="nt_fiml")


@pytest.mark.parametrize("estimator", [ak.CatFIML(tol=1e-11), ak.NtFIML()], ids=["cat_fiml", "nt_fiml"])
def test_cronbach_influence(estimator):
    x = oracle.random_ratings(2, 300, 3, SCALE, 0.25)
    assert_influence_is_the_derivative(x, range(0, 60, 10), 1e-4, analysis=ak.cronbach_alpha, estimator=estimator)


def test_nt_fiml_refuses_a_singular_fit_only_with_gaps():
    x = simulate.latent_normal(50, 3)
    x[:, 2] = x[:, 1]
    assert ak.kappa(x, estimator="nt_fiml").se == pytest.approx(ak.kappa(x, estimator="pairwise").se)
    x[:5, 0] = np.nan
    for singular in (x, np.where([False, False, True], 1.0, x)):
        with pytest.raises(ak.ConvergenceError, match=r"singular.*pairwise.*ipw"):
            ak.kappa(singular, estimator="nt_fiml")


def test_nt_fiml_takes_items_in_different_units():
    x = simulate.missing_completely_at_random(simulate.latent_normal(2000, 3) * [1, 1, 300], 0.1)
    assert ak.cronbach_alpha(x, estimator="nt_fiml").estimate == pytest.approx(ak.cronbach_alpha(x).estimate, rel=0.05)


def test_nt_fiml_takes_items_at_far_apart_levels():
    x = simulate.missing_completely_at_random(simulate.latent_normal(200, 3), 0.2)
    near, far = (ak.cronbach_alpha(x + np.array([0, 0, shift]), estimator="nt_fiml") for shift in (0, 100_000))
    assert (float(far), far.se["alpha"]) == pytest.approx((float(near), near.se["alpha"]), rel=1e-5)


def test_nt_fiml_refuses_gwet(data):
    with pytest.raises(ak.ConvergenceError, match="singular"):
        ak.kappa(ak.read(data / "gwet2014.csv"), estimator="nt_fiml")


@pytest.mark.parametrize(("weight", "g"), [("nominal", 2), ("quadratic", 2), ("linear", 3)])
def test_latent_class_influence_includes_the_fit(weight, g):
    x = simulate.missing_at_random(simulate.latent_normal(150, 5, 3, correlation=0.8))
    assert_influence_is_the_derivative(x, range(5), 0.01, estimator=ak.LatentClass(tol=1e-11), weight=weight, g=g)


def test_latent_class_settles_where_em_circles():
    full = simulate.guess_or_know(100, 5, [0.4, 0.3, 0.2, 0.1], skill=np.linspace(0.6, 0.85, 5), difficulty=1, seed=773)
    fit = ak.kappa(simulate.missing_at_random(full, 0.1, 0.7, seed=773), estimator="latent_class")
    assert fit.convergence["residual"] < 1e-7
    assert fit.estimate["Conger"] == pytest.approx(ak.kappa(full).estimate["Conger"], abs=2 * fit.se["Conger"])


def test_latent_class_se_matches_the_bootstrap():
    fit = ak.kappa(
        simulate.missing_at_random(simulate.guess_or_know(200, 4, 3), 0.2, 0.7), estimator=ak.LatentClass(tol=1e-5)
    )
    lower, upper = fit.confint(0.6827, "bootstrap", resamples=300)["Conger"]
    assert fit.se["Conger"] == pytest.approx((upper - lower) / 2, rel=0.15)


def test_latent_class_groups_of_three_under_linear_weights_equal_pairs():
    # The mean distance of three scores from their median is half their mean distance from each other.
    x = simulate.missing_at_random(simulate.latent_normal(80, 4, 3))
    pairs, triples = (ak.kappa(x, estimator="latent_class", weight="linear", g=g) for g in (2, 3))
    assert triples.estimate["Conger"] == pytest.approx(pairs.estimate["Conger"])
    assert triples.se["Conger"] == pytest.approx(pairs.se["Conger"], rel=1e-4)


@pytest.mark.parametrize("estimator", ["cat_fiml", "nt_fiml", "latent_class"])
class TestEachLikelihood:
    def test_removes_the_bias_of_gaps_that_depend_on_a_rating(self, estimator):
        full = simulate.latent_normal(20_000, 3, None if estimator == "nt_fiml" else 3)
        extreme = np.abs(full[:, :1] - full.mean()) > 0.6
        x = np.where(extreme & (np.random.default_rng(1).random(full.shape) < [0, 0.85, 0.85]), np.nan, full)
        truth = ak.kappa(full, weight="quadratic").estimate["Conger"]
        assert ak.kappa(x, estimator=estimator, weight="quadratic").estimate["Conger"] == pytest.approx(
            truth, abs=0.015
        )
        assert abs(ak.kappa(x, estimator="ipw", weight="quadratic").estimate["Conger"] - truth) > 0.05

    def test_does_not_depend_on_the_order_or_the_run(self, estimator):
        x = simulate.missing_at_random(simulate.latent_normal(200, 4, 3))
        fit = ak.kappa(x, estimator=estimator)
        assert ak.kappa(x, estimator=estimator).to_dict() == fit.to_dict()
        assert ak.kappa(x[::-1, ::-1], estimator=estimator).estimate == pytest.approx(fit.estimate, abs=1e-5)
        assert fit.convergence["converged"]

    def test_never_returns_an_unconverged_number(self, estimator):
        impatient = {"cat_fiml": ak.CatFIML, "nt_fiml": ak.NtFIML, "latent_class": ak.LatentClass}[estimator](
            max_iter=1
        )
        with pytest.raises(ak.ConvergenceError, match=r"did not converge.*Use estimator="):
            ak.kappa(simulate.missing_at_random(simulate.latent_normal(200, 4, 3)), estimator=impatient)


def test_only_latent_class_takes_raters_who_never_meet():
    x = simulate.guess_or_know(3000, 6, 3, skill=0.8)
    x[(np.arange(6) - np.arange(3000)[:, None] % 4) // 3 != 0] = np.nan
    for estimator in ("cat_fiml", "nt_fiml"):
        with pytest.raises(ak.NotIdentifiedError, match="latent_class"):
            ak.kappa(x, estimator=estimator)
    with pytest.warns(ak.AgreementWarning, match="leans on it"):
        fit = ak.kappa(x, estimator="latent_class")
    assert abs(fit.estimate["Conger"] - 0.64) < 3 * fit.se["Conger"] < 0.06
    with pytest.raises(ak.NotIdentifiedError, match="No chain of shared subjects"):
        ak.kappa(x[(np.arange(3000) % 4) % 3 == 0], estimator="latent_class")


@pytest.mark.parametrize(
    ("shape", "options", "other"),
    [
        ((500, 30, 5), {"estimator": "cat_fiml"}, "latent_class"),
        ((500, 4, None), {"estimator": "cat_fiml", "weight": "linear"}, "nt_fiml"),
        ((500, 4, None), {"estimator": "latent_class", "weight": "linear"}, "nt_fiml"),
        ((2000, 30, 8), {"estimator": "latent_class", "g": 8}, "auto"),
        ((300, 101, None), {"estimator": "nt_fiml"}, "pairwise"),
    ],
)
def test_limits_name_an_estimator_that_works(shape, options, other):
    x = simulate.missing_completely_at_random(simulate.latent_normal(*shape), 0.5)
    with pytest.raises(ak.LimitError, match=other):
        ak.kappa(x, **options)


@pytest.mark.parametrize("seed", range(30))
def test_a_maximum_is_plainly_unique_only_with_independent_patterns(seed):
    rng = np.random.default_rng(seed)
    fits = rng.random((12, rng.integers(6, 15))) < 0.25
    ones = np.ones(fits.shape[1])
    maximum = Maximum(sparse.csc_array(fits), np.full(12, 1 / 12), ones / len(ones), ones, 1)
    assert maximum.is_plainly_unique() == (np.linalg.matrix_rank(fits) == len(ones))
