"""Krippendorff's and Cronbach's alpha, and vector ratings."""

import json
import tracemalloc

import krippendorff
import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import subjects
from scipy import stats

import agreekit as ak

LEVELS = ["nominal", "ordinal", "interval", "ratio"]
SETS = [[{"x"}, {"x"}], [{"x", "y"}, {"x"}], [{"z"}, {"y", "z"}], [{"y"}, {"y"}]]


def alpha(data, **options):
    return ak.krippendorff_alpha(data, **options).estimate["alpha"]


@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([[0, 1], [1, 2, 4, 7], list(np.arange(70) / 3)]))
@pytest.mark.parametrize("level", LEVELS)
def test_equals_the_krippendorff_package(level, seed, raters, scale):
    x = oracle.random_ratings(seed, len(scale) + 25, raters, scale, 0.4)
    assert alpha(x, level=level) == pytest.approx(krippendorff.alpha(x.T, level_of_measurement=level), abs=1e-10)


@pytest.mark.parametrize("level", LEVELS)
def test_influence_equals_numerical_derivative(level):
    x = oracle.random_ratings(1, 15, 4, [1, 2, 4, 7], 0.45)
    pairable = np.isfinite(x)[np.isfinite(x).sum(axis=1) > 1].sum()
    expected = oracle.numerical_influence(
        lambda w: oracle.krippendorff(x, level.replace("interval", "quadratic"), w), len(x)
    )
    assert ak.krippendorff_alpha(x, level=level).influence[:, 0] == pytest.approx(
        expected["alpha"] * (1 - 1 / pairable), abs=1e-6
    )


@pytest.mark.parametrize("level", LEVELS)
def test_se_matches_a_bootstrap_of_the_package(level):
    x = ak.simulate.missing_completely_at_random(ak.simulate.latent_normal(200, 4, [0.4, 0.3, 0.2, 0.1]), 0.3)
    resamples = np.random.default_rng(0).integers(200, size=(1000, 200))
    spread = np.std([krippendorff.alpha(x[rows].T, level_of_measurement=level) for rows in resamples])
    assert ak.krippendorff_alpha(x, level=level).se["alpha"] == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize(
    ("data", "level", "expected"),
    [
        (subjects("nn " * 18 + "ny yn"), "nominal", -1 / 38),
        (subjects("aaa aab abb bbb abb aaa"), "nominal", 0.3625),
        (ak.Ratings.from_counts([[3, 0], [1, 1], [0, 4], [2, 1], [0, 2]]), "nominal", 11 / 24),
        ([(0, 0), (0, 1), (1, 1), (2, 2), (1, 2)], "ratio", 37 / 67),
        ({"A": [1, 2, 3, 4], "B": [1.5, 2.5, 2.5, 4.5]}, "interval", 72 / 79),
        ({"A": [1, 2, 3, 4], "B": [1.5, 2.5, 2.5, 4.5]}, lambda a, b: (a - b) ** 2, 72 / 79),
        (SETS, "jaccard", 38 / 59),
        (SETS, "nominal", 5 / 12),
        ([[sorted(cell) for cell in row] for row in SETS], "jaccard", 38 / 59),
        (pd.DataFrame(SETS).map(sorted), "jaccard", 38 / 59),
    ],
)
def test_small_cases(data, level, expected):
    assert alpha(data, level=level) == pytest.approx(expected)


def test_masi_with_empty_sets_and_many_labels():
    def masi(a, b):
        factor = 1 if a == b else 2 / 3 if a < b or b < a else 1 / 3
        return 1 - factor * (len(a & b) / len(a | b) if a | b else 1)

    generator = np.random.default_rng(0)
    rows = [
        [set((base + generator.choice(4, generator.integers(4))).tolist()) for _ in range(3)]
        for base in range(0, 100, 2)
    ]
    assert alpha(rows, level="masi") == pytest.approx(alpha(rows, level=masi))


def test_sets_in_a_file(run, write):
    path = write("A,B\nx,X\nx|y,x\nz,z | y\ny,y\n")
    ran = run("krippendorff", path, "--metric", "jaccard", "--separator", "|", "--json")
    assert json.loads(ran.out)["coefficients"]["alpha"]["estimate"] == pytest.approx(38 / 59)
    assert "--separator" in run("krippendorff", path, "--metric", "masi").err


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_memory_is_linear_in_the_ratings(level):
    x = ak.simulate.latent_normal(20_000, 3)
    tracemalloc.start()
    ak.krippendorff_alpha(x, level=level)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * x.size


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("trec_votes.tsv", {"subject": "1", "rater": "2", "rating": "3", "duplicates": "first"}, 0.319822),
        ("cifar10h-counts.npy", {"counts": True}, 0.915055),
    ],
)
def test_public_data(data, file, options, expected):
    assert alpha(ak.read(data / file, **options)) == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize(
    ("analysis", "data", "options", "message"),
    [
        (ak.krippendorff_alpha, subjects("ab bc ca"), {"level": "ordinal"}, "needs the order"),
        (ak.krippendorff_alpha, [[1.5, 2], [2, 2]], {}, "level='interval'"),
        (ak.krippendorff_alpha, [[1, 2], [2, 2]], {"level": "intervall"}, "Did you mean 'interval'"),
        (ak.krippendorff_alpha, [[1, 2], [2, 2]], {"level": "ordinal", "values": [0, 1]}, "applies only"),
        (ak.krippendorff_alpha, np.ones((3, 2, 2)), {}, "one rating per subject and rater"),
        (ak.cronbach_alpha, subjects("ab bc ca"), {}, "Cronbach's alpha needs the order"),
        (ak.cronbach_alpha, [[1, 2], [2, 2]], {"estimator": "ipw"}, "pairwise, cat_fiml, nt_fiml"),
        (ak.cronbach_alpha, ak.Ratings.from_counts([[1, 2], [2, 1]]), {}, "counts do not say"),
        (ak.cronbach_alpha, [[1, 2, None], [2, 2, None], [None, 1, 1], [None, 2, 3]], {}, "'rater1' and 'rater3'"),
        (ak.kappa, [[1, 2], [2, 2]], {"weight": "rms"}, "apply to vector ratings"),
        (ak.kappa, np.ones((3, 3, 2)), {"g": 3}, "in pairs"),
        (ak.kappa, np.ones((3, 3, 2)), {"estimator": "cat_fiml"}, "in pairs"),
        (ak.kappa, np.ones((3, 3, 2)), {"feature_weights": [1, -1]}, "for each feature"),
    ],
)
def test_bad_input(analysis, data, options, message):
    with pytest.raises(ak.AgreementError, match=message):
        analysis(data, **options)


def test_cronbach_pairwise():
    x = oracle.random_ratings(0, 25, 4, [1, 2, 3, 4, 5], 0.2)
    fit = ak.cronbach_alpha(x)
    assert fit.estimate == pytest.approx(oracle.cronbach(x, np.ones(25)))
    assert fit.influence[:, 0] == pytest.approx(
        oracle.numerical_influence(lambda w: oracle.cronbach(x, w), 25)["alpha"], abs=1e-6
    )
    gap = 1 - fit.estimate["alpha"]
    margin = stats.t.ppf(0.975, 24) * fit.se["alpha"] * np.sqrt(25 / 24) / gap
    assert fit.confint()["alpha"] == pytest.approx(1 - gap * np.exp([margin, -margin]))
    with pytest.raises(ak.AgreementError, match="adjusted interval"):
        fit.confint(method="adjusted")


@pytest.mark.parametrize(("estimator", "categories"), [("cat_fiml", 4), ("nt_fiml", 4), ("nt_fiml", None)])
def test_cronbach_estimators_agree_on_complete_data(estimator, categories):
    x = ak.simulate.latent_normal(60, 4, categories, bias=[0, 0.5, 0, -0.5])
    fit, expected = ak.cronbach_alpha(x, estimator=estimator), ak.cronbach_alpha(x)
    assert fit.estimate == pytest.approx(expected.estimate)
    assert fit.influence == pytest.approx(expected.influence)


def vector_by_definition(x, loss, shares, root, w):
    observed = conger = 0
    for share, feature in zip(shares, np.moveaxis(x, 2, 0), strict=True):
        for a, b in [(feature[:, 0], feature[:, 1]), (feature[:, 0], feature[:, 2]), (feature[:, 1], feature[:, 2])]:
            losses = loss(np.nan_to_num(a[:, None] - b))
            weights = np.outer(w * np.isfinite(a), w * np.isfinite(b))
            observed += share * np.average(losses.diagonal(), weights=w * np.isfinite(a + b))
            conger += share * np.average(losses, weights=weights)
    return {"Conger": 1 - (observed / conger) ** root}


@pytest.mark.parametrize(
    ("weight", "loss", "root"),
    [("nominal", lambda gap: gap != 0, 1), ("linear", np.abs, 1), ("quadratic", np.square, 1), ("rms", np.square, 0.5)],
)
def test_vector_ratings(weight, loss, root):
    x = np.stack([oracle.random_ratings(seed, 20, 3, scale) for seed, scale in enumerate([[0, 1], [1, 2, 9]])], axis=2)
    options = {"weight": weight, "feature_weights": [3, 1], "estimator": "ipw"}
    # Whole subjects are missing from a feature, so the influence values are exact derivatives.
    x[15:, :, 0] = np.nan
    fit = ak.kappa(x, **options)
    expected = oracle.numerical_influence(lambda w: vector_by_definition(x, loss, [3, 1], root, w), 20)
    assert fit.influence[:, 0] == pytest.approx(expected["Conger"], abs=1e-6)
    x[5:8, 1, 1] = np.nan
    assert ak.kappa(x, **options).estimate["Conger"] == pytest.approx(
        vector_by_definition(x, loss, [3, 1], root, np.ones(20))["Conger"]
    )


def test_ratings_that_span_a_tiny_part_of_the_scale():
    x = ak.simulate.latent_normal(50, 3).round(2)
    vectors = np.stack([x, x[::-1]], axis=2)
    assert ak.kappa(vectors + np.array([0, 1e8]), weight="quadratic").estimate == pytest.approx(
        ak.kappa(vectors, weight="quadratic").estimate
    )
    assert alpha(np.vstack([x, [1e8, np.nan, np.nan]]), level="interval") == pytest.approx(alpha(x, level="interval"))


def test_one_feature_is_ordinary_kappa():
    x = oracle.random_ratings(0, 30, 3, [1, 2, 3], 0.2)
    vector, plain = ak.kappa(np.stack([x, x[::-1]], axis=2), feature_weights=[1, 0]), ak.kappa(x)
    assert vector.confint() == {name: pytest.approx(plain.confint()[name]) for name in ("Conger", "Fleiss")}


def test_vector_ratings_from_a_long_file(run, write):
    x = np.stack([oracle.random_ratings(seed, 20, 3, [0, 1], 0.1) for seed in range(2)], axis=2)
    rows = "".join(f"{i},r{r},{['left', 'right'][f]},{value}\n" for (i, r, f), value in np.ndenumerate(x))
    options = "--subject item --rater rater --feature side --rating y --feature-weights right=1,left=2 --json"
    found = json.loads(run("kappa", write("item,rater,side,y\n" + rows), *options.split()).out)
    assert found["coefficients"]["Fleiss"] == pytest.approx(
        ak.kappa(x, feature_weights=[2, 1]).to_dict()["coefficients"]["Fleiss"]
    )
