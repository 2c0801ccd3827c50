"""Sums over pairs of raters, whichever way they are worked out, against a loop over the pairs."""

from itertools import combinations

import numpy as np
import pytest

import agreekit as ak
from agreekit.data import sets
from agreekit.data.store import Store
from agreekit.kernels.losses import Linear
from agreekit.kernels.weights import WEIGHTS


@pytest.mark.parametrize(("raters", "categories", "rows"), [(4, 3, 30), (30, 4, 700), (270, 3, 9), (30, 20, 40)])
def test_sums_over_pairs(raters, categories, rows):
    rng = np.random.default_rng(raters)
    grid = rng.integers(categories + 1, size=(raters, rows)).astype(np.uint8)
    frequency, loss = rng.integers(1, 4, rows).astype(float), Linear(np.sort(rng.random(categories)))
    store = Store.from_grid(grid, categories, tuple(map(str, range(raters))), frequency)
    first, second = np.array(sorted(combinations(range(raters), 2), key=lambda pair: pair[::-1])).T
    scores = np.append(loss.scores, np.nan)[grid]
    distances = np.abs(scores[first] - scores[second])
    weights = rng.random(len(first))
    np.testing.assert_allclose(sets.shared_subjects(store, 2), ~np.isnan(distances) @ frequency)
    np.testing.assert_allclose(sets.sum_over_rated_sets(store, 2, weights), weights @ ~np.isnan(distances))
    np.testing.assert_allclose(sets.sum_by_set(store, 2, loss.of), np.nan_to_num(distances) @ frequency)
    np.testing.assert_allclose(sets.sum_by_row(store, 2, loss.of, weights), weights @ np.nan_to_num(distances))


@pytest.mark.parametrize(
    "rescale",
    [
        lambda x: x,
        lambda x: x + 1e9,
        lambda x: np.exp(100 * x),
        lambda x: np.append(0, x),
        lambda x: np.append(0, x + 1e6),
    ],
)
def test_the_ratio_loss_equals_its_formula(rescale):
    rng = np.random.default_rng(1)
    scores = rescale(np.sort(rng.random(60)))
    total = scores[:, None] + scores
    matrix = ((scores[:, None] - scores) / np.where(total > 0, total, 1)) ** 2
    matrix /= matrix.max()
    margins, loss = rng.random((3, len(scores))) * (scores > 0), WEIGHTS["ratio"].loss(scores)
    np.testing.assert_allclose(loss.apply(margins), margins @ matrix, rtol=1e-10)
    np.testing.assert_allclose(loss.squared().apply(margins), margins @ matrix**2, rtol=1e-10)


def test_the_squared_quadratic_loss_within_subjects():
    rng = np.random.default_rng(2)
    loss = WEIGHTS["quadratic"].loss(np.sort(rng.random(9)))
    codes = rng.integers(9, size=(6, 20))
    wanted = np.mean([(loss.scores[a] - loss.scores[b]) ** 4 for a, b in combinations(codes, 2)], axis=0)
    np.testing.assert_allclose(loss.squared().within(codes, np.ones_like(codes)), wanted)


def test_mostly_empty_counts_give_fleiss_kappa():
    rng = np.random.default_rng(3)
    counts = np.array([np.bincount(rng.integers(198) + rng.integers(3, size=5), minlength=200) for _ in range(80)])
    observed, chance = (counts * (counts - 1)).sum() / (80 * 20), ((counts.sum(axis=0) / 400) ** 2).sum()
    fit = ak.kappa(ak.Ratings.from_counts(counts), weight="nominal")
    assert fit.estimate["Fleiss"] == pytest.approx((observed - chance) / (1 - chance))


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(("weight", "noise"), [("nominal", 0), ("linear", 0), ("quadratic", 0), ("quadratic", 1)])
def test_each_pair_in_the_diagnosis_is_that_pairs_own_fit(weight, noise, clustered):
    rng = np.random.default_rng(4)
    x = np.clip(rng.integers(4, size=(90, 1)) + rng.integers(-1, 2, size=(90, 4)), 0, 3) + noise * rng.random((90, 4))
    x[rng.random(x.shape) < 0.15] = np.nan
    cluster = np.arange(90) // 4 if clustered else None
    pairs = ak.diagnose(dict(zip("abcd", x.T, strict=True)), weight=weight, cluster=cluster).pairs
    assert len(pairs["kappa"]) == 6
    for first, second, *found in zip(
        *(pairs[name] for name in ("first", "second", "kappa", "lower", "upper")), strict=True
    ):
        two = x[:, ["abcd".index(first), "abcd".index(second)]]
        both = ~np.isnan(two).any(axis=1)
        fit = ak.kappa(two[both], weight=weight, cluster=cluster[both] if clustered else None)
        assert found == pytest.approx([float(fit), *fit.confint()["Conger"]])
