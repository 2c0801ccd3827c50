"""The fast code against enumeration, numerical derivatives, peers, and its own symmetries."""

from functools import partial
from math import comb

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

import agreekit as ak
from agreekit._util.arrays import distinct_values
from agreekit.data import sets, store
from agreekit.data.bundles import can_bundle
from agreekit.data.scale import Scale
from agreekit.estimators import ESTIMATORS
from agreekit.kernels.weights import WEIGHTS, make_kernel


def lopsided(a, b):
    return abs(a - b) * (a + b)


ALL_WEIGHTS = [*WEIGHTS, lopsided]
seeds = st.integers(0, 10**6)


def scale_for(weight, size):
    return [1.0, 2.0, 3.0, 4.0][:size] if weight == "circular" else [1.0, 2.0, 4.0, 7.0][:size]


def assert_same(fit, other, **tolerance):
    tolerance = tolerance or {"abs": 1e-10}
    for name in set(fit.coefficients) & set(other.coefficients):
        assert fit.estimate[name] == pytest.approx(other.estimate[name], **tolerance)
        assert fit.se[name] == pytest.approx(other.se[name], **tolerance)


@given(seeds, st.sampled_from(ALL_WEIGHTS), st.integers(2, 5), st.integers(2, 4), st.sampled_from([0, 0.3]), st.data())
@pytest.mark.parametrize("estimator", ["ipw", "fleiss_cuzick"])
def test_estimates_equal_enumeration(estimator, seed, weight, raters, size, missing, data):
    least = 3 if weight == "hubert" else 2
    raters = max(raters, least)
    g, scale = data.draw(st.integers(least, raters)), scale_for(weight, size)
    x = oracle.random_ratings(seed, 9, raters, scale, missing)
    fit = ak.kappa(x, estimator=estimator, weight=weight, g=g)
    # Quadratic coefficients are defined at g = 2; with gaps, other g would weigh the subjects differently.
    expected = getattr(oracle, estimator)(x, weight, 2 if weight == "quadratic" and missing else g, scale)
    assert {name: fit.estimate[name] for name in expected} == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("weight", "g"), [(weight, g) for weight in ALL_WEIGHTS for g in (2, 3, 4) if (weight, g) != ("hubert", 2)]
)
@pytest.mark.parametrize(("estimator", "missing"), [("ipw", 0), ("fleiss_cuzick", 0.25)])
def test_influence_equals_numerical_derivative(estimator, missing, weight, g):
    scale = scale_for(weight, 3)
    x = oracle.random_ratings(g, 7, 4, scale, 0 if weight == "quadratic" and g > 2 else missing)
    fit = ak.kappa(x, estimator=estimator, weight=weight, g=g)
    for name, influence in oracle.numerical_influence(
        lambda w: getattr(oracle, estimator)(x, weight, g, scale, w), len(x)
    ).items():
        assert fit.influence[:, fit.coefficients.index(name)] == pytest.approx(influence, abs=1e-6)
    assert fit.vcov == pytest.approx(fit.influence.T @ fit.influence / len(x) ** 2)


@pytest.mark.parametrize("rows", [8, 40], ids=["shares", "moments"])
def test_pairwise_on_measurements(rows):
    x = ak.simulate.missing_completely_at_random(ak.simulate.latent_normal(rows, 3, bias=[0, 1, 0]), [0, 0.3, 0.3])
    fit = ak.kappa(x, estimator="pairwise")
    assert fit.estimate == pytest.approx(oracle.pairwise(x))
    for name, influence in oracle.numerical_influence(lambda w: oracle.pairwise(x, w), rows).items():
        assert fit.influence[:, fit.coefficients.index(name)] == pytest.approx(influence, abs=1e-6)


@pytest.mark.parametrize(
    ("weight", "g"),
    [("nominal", 2), ("nominal", 3), ("linear", 2), ("linear", 3), ("hubert", 3), ("radical", 3), ("quadratic", 2)],
)
@pytest.mark.parametrize("estimator", ["ipw", "fleiss_cuzick"])
def test_more_categories_than_raters(estimator, weight, g):
    scale = [0.5 * place**1.5 for place in range(1, 11)]
    x = oracle.random_ratings(1, 25, 4, scale, 0.2 if estimator == "fleiss_cuzick" else 0)
    fit = ak.kappa(x, estimator=estimator, weight=weight, g=g)
    expected = getattr(oracle, estimator)(x, weight, g, scale)
    assert fit.estimate == pytest.approx({name: expected[name] for name in fit.coefficients})


@given(seeds, st.sampled_from(["nominal", "linear", "hubert", "radical"]), st.integers(3, 5))
def test_chance_gradients_equal_numerical_ones(seed, weight, g):
    generator = np.random.default_rng(seed)
    kernel = make_kernel(weight, Scale(np.array([1.0, 2, 4, 7]), ordered=True), g)
    for function, shape in ((kernel.between_raters, (6, 4)), (kernel.from_pool, (4,))):
        margins = generator.dirichlet(np.ones(4), shape[:-1])
        direction = generator.normal(size=shape)
        direction -= direction.mean(axis=-1, keepdims=True)
        step = 1e-3 * margins.min()
        slope = (function(margins + step * direction)[0] - function(margins - step * direction)[0]) / (2 * step)
        assert np.vdot(function(margins)[1], direction) == pytest.approx(slope, abs=1e-6)


@given(seeds, st.sampled_from(["nominal", "linear", "quadratic", "hubert"]), st.sampled_from(["ipw", "fleiss_cuzick"]))
def test_order_of_subjects_and_raters_does_not_matter(seed, weight, estimator):
    x, generator = oracle.random_ratings(seed, 15, 5, [1, 2, 3], 0.2), np.random.default_rng(seed)
    shuffled = generator.permutation(generator.permutation(x), axis=1)
    options = {"weight": weight, "estimator": estimator, "g": 3 if weight == "hubert" else 2 + seed % 3}
    assert_same(ak.kappa(x, **options), ak.kappa(shuffled, **options))


@given(
    seeds,
    st.sampled_from(["nominal", "linear", "quadratic"]),
    st.sampled_from(["ipw", "fleiss_cuzick"]),
    st.integers(2, 3),
)
def test_sparse_layout_equals_the_grid(seed, weight, estimator, g):
    x = oracle.random_ratings(seed, 20, 5, [1, 2, 3], 0.4)
    rows, raters = np.nonzero(~np.isnan(x))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "_DENSE_CELLS_PER_RATING", 0)
        sparse = ak.Ratings.from_long(
            {"s": rows, "r": raters, "y": x[rows, raters]}, subject="s", rater="r", rating="y"
        )
    assert len(sparse.store.blocks) > 1
    fits = [ak.kappa(ratings, estimator=estimator, weight=weight, g=g) for ratings in (x, sparse)]
    assert fits[0].influence == pytest.approx(fits[1].influence)
    assert_same(*fits)


def test_merged_rows_keep_each_subjects_influence():
    x = oracle.random_ratings(0, 12, 2, [1, 2], 0.2)
    assert ak.kappa(np.tile(x, (10, 1))).influence == pytest.approx(np.tile(ak.kappa(x).influence, (10, 1)))


@given(seeds, st.sampled_from([None, "linear", "quadratic"]))
def test_two_raters_equal_scikit_learn_and_statsmodels(seed, weights):
    x = oracle.random_ratings(seed, 30, 2, [0, 1, 2, 3]).astype(int)
    fit = ak.kappa(x, weight=weights)
    table = np.zeros((4, 4))
    np.add.at(table, tuple(x.T), 1)
    assert fit.estimate["Conger"] == pytest.approx(cohen_kappa_score(*x.T, weights=weights))
    if weights is None:
        assert fit.se["Conger"] == pytest.approx(inter_rater.cohens_kappa(table).std_kappa)


@given(seeds)
def test_many_raters_equal_statsmodels(seed):
    x = oracle.random_ratings(seed, 30, 5, [0, 1, 2]).astype(int)
    counts = inter_rater.aggregate_raters(x)[0]
    for fit in (ak.kappa(x), ak.kappa(ak.Ratings.from_counts(counts))):
        assert fit.estimate["Fleiss"] == pytest.approx(inter_rater.fleiss_kappa(counts))
        assert fit.estimate["Brennan-Prediger"] == pytest.approx(inter_rater.fleiss_kappa(counts, method="randolph"))


def test_a_thousand_raters_fifty_at_a_time():
    counts = np.array([[990, 10], [20, 980], [1000, 0], [3, 997]])
    x = np.array([np.repeat([0, 1], row) for row in counts])
    unanimous = np.mean([sum(comb(int(size), 50) for size in row) / comb(1000, 50) for row in counts])
    by_chance = ((counts.sum(axis=0) / 4000) ** 50).sum()
    assert ak.kappa(x, weight="hubert", g=50).estimate["Fleiss"] == pytest.approx(1 - (1 - unanimous) / (1 - by_chance))
    # On two categories the nominal and linear kernels are the same, but they are computed in different ways.
    assert_same(ak.kappa(x, weight="nominal", g=50), ak.kappa(x, weight="linear", g=50), abs=1e-9)


@pytest.mark.parametrize("kind", ESTIMATORS.values(), ids=ESTIMATORS)
class TestEveryEstimator:
    """What each estimator must do, given what it declares."""

    def test_is_the_textbook_estimator_on_complete_data(self, kind):
        x = oracle.random_ratings(4, 40, 4, [1, 2, 4])
        for weight, g in (
            [("quadratic", 2)]
            if kind.only_weight
            else [("quadratic", 2), ("nominal", 3), ("radical", 2), ("hubert", 4)]
        ):
            assert_same(
                ak.kappa(x, estimator=kind(), weight=weight, g=g),
                ak.kappa(x, estimator="ipw", weight=weight, g=g),
                abs=1e-8,
            )

    @pytest.mark.parametrize("change", [lambda x: x * 1e-6, lambda x: x + 1e9], ids=["scale", "offset"])
    def test_ignores_scale_and_offset(self, kind, change):
        x = oracle.random_ratings(5, 150, 3, [1, 2, 4], 0.15)
        for weight in [kind.only_weight] if kind.only_weight else ["linear", "quadratic"]:
            assert_same(
                ak.kappa(x, estimator=kind(), weight=weight),
                ak.kappa(change(x), estimator=kind(), weight=weight),
                abs=1e-6,
            )

    def test_takes_counts_unless_it_needs_raters(self, kind):
        x = oracle.random_ratings(6, 30, 3, [1, 2, 3])
        counts = ak.Ratings.from_wide(x).to_counts()
        if kind.needs_raters:
            with pytest.raises(ak.AgreementError, match="who gave each rating"):
                ak.kappa(counts, estimator=kind())
        else:
            assert_same(ak.kappa(counts, estimator=kind()), ak.kappa(x), abs=1e-8)

    def test_refuses_a_weight_that_it_cannot_honour(self, kind):
        x = oracle.random_ratings(7, 60, 3, [1, 2, 3], 0.2)
        if kind.only_weight:
            with pytest.raises(ak.AgreementError, match="only quadratic"):
                ak.kappa(x, estimator=kind(), weight="linear")
        else:
            assert ak.kappa(x, estimator=kind(), weight="linear").weight == "linear"

    def test_finds_the_truth_when_ratings_are_missing_completely_at_random(self, kind):
        x = ak.simulate.missing_completely_at_random(ak.simulate.guess_or_know(3000, 4, 3, skill=0.8), 0.25)
        fit = ak.kappa(x, estimator=kind(), weight="linear" if kind.name == "two_phase" else None)
        assert abs(fit.estimate["Fleiss"] - 0.64) < 3 * fit.se["Fleiss"] < 0.05


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x, lambda x: x + 1e9, lambda x: np.exp(40 * x), lambda x: (1e17 * x).astype(np.int64) // 10, np.round],
)
def test_the_fast_unique_equals_numpys(spoil):
    values = spoil(np.random.default_rng(0).normal(size=100_000))
    for found, expected in zip(distinct_values(values), np.unique(values, return_inverse=True), strict=True):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize(
    "options", [{"weight": "quadratic"}, {"estimator": "nt_fiml"}, {"weight": "linear"}, {"weight": "nominal"}]
)
def test_unsorted_measurements_equal_sorted_ones(options):
    x = ak.simulate.missing_completely_at_random(np.round(ak.simulate.latent_normal(16_000, 3), 5), 0.1)
    for data in (x, dict(zip("ABC", x.T, strict=True))):
        unsorted = ak.Ratings.from_wide(data)
        assert unsorted.scale.unsorted
        for analysis in (
            partial(ak.kappa, **options),
            ak.cronbach_alpha,
            partial(ak.krippendorff_alpha, level="interval"),
        ):
            assert_same(analysis(unsorted), analysis(unsorted.with_sorted_scale()))
    assert np.array_equal(unsorted.with_sorted_scale().scale.labels, np.unique(x[np.isfinite(x)]))


@pytest.mark.parametrize("estimator", ["ipw", "pairwise", "fleiss_cuzick"])
def test_the_shortcuts_for_long_tables_change_nothing(estimator):
    x = oracle.random_ratings(0, 100, 11, [1, 2, 4], 0.2)
    long, short = (ak.kappa(table, estimator=estimator) for table in (np.tile(x, (400, 1)), x))
    assert all(can_bundle(long._evidence.sample.ratings.store, g) for g in (1, 2))
    assert long.estimate == pytest.approx(short.estimate)
    assert long.influence[-100:] == pytest.approx(short.influence)


@pytest.mark.parametrize(("raters", "labels", "g"), [(3, 2, 2), (7, 2, 3), (9, 3, 3), (11, 5, 2), (5, 8, 2)])
def test_sums_over_bundled_raters_equal_those_over_each_set(raters, labels, g):
    x = oracle.random_ratings(raters, 80, raters, list(range(labels)), 0.25)
    short, long = (ak.Ratings.from_wide(table).store for table in (x, np.tile(x, (500, 1))))
    assert can_bundle(long, g)
    assert not can_bundle(short, g)
    weights = np.random.default_rng(0).random(comb(raters, g))

    def spread(members):
        return np.ptp(members, axis=0)

    assert sets.sum_by_set(long, g, spread) == pytest.approx(500 * sets.sum_by_set(short, g, spread))
    by_row = sets.sum_by_row(long, g, spread, weights)
    assert by_row == pytest.approx(np.tile(sets.sum_by_row(short, g, spread, weights), 500))
