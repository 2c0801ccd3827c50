"""Resamples that are worked out from sums equal those that are fitted one by one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest

import agreekit as ak
from agreekit.estimators import resamples
from agreekit.inference import resampling
from agreekit.measures.result import Result

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def grades(seed: int, subjects: int = 25, raters: int = 4, missing: float = 0.2) -> Any:
    rng = np.random.default_rng(seed)
    table = np.clip(rng.integers(1, 5, (subjects, 1)) + rng.integers(-1, 2, (subjects, raters)), 1, 5).astype(float)
    table[2:][rng.random((subjects - 2, raters)) < missing] = np.nan
    return table[~np.isnan(table).all(axis=1)]


def scores(seed: int, missing: float = 0.0) -> Any:
    table = grades(seed, 30, 3, missing)
    return 1000 + table + np.random.default_rng(seed).normal(size=table.shape)


def with_outlier(seed: int) -> Any:
    table = scores(seed)
    table[seed] += 1e7
    return table


def label_sets(seed: int) -> Any:
    return [[set(one) for one in row] for row in np.random.default_rng(seed).integers(5, size=(20, 3, 2)).tolist()]


def nearly_constant(seed: int) -> Any:
    return [[0.1, 0.1]] * (3 + seed) + [[0.1, 0.7], [0.7, 0.7]]


def counts(seed: int) -> Any:
    return ak.Ratings.from_counts(np.random.default_rng(seed).poisson(1.5, (20, 3)))


def vectors(seed: int) -> Any:
    table = np.stack([grades(seed + feature, 14, 3, 0) for feature in range(3)], axis=2)
    table[np.random.default_rng(seed).random(table.shape) < 0.2] = np.nan
    table[3, :, 1] = np.nan
    return table


def two_sessions(seed: int) -> Any:
    table = np.stack([scores(seed), scores(seed) + np.random.default_rng(9).normal(size=(30, 3))])
    given = np.random.default_rng(seed).random(table.shape) < 0.8
    columns = dict(zip(("session", "subject", "rater"), np.nonzero(given), strict=True)) | {"rating": table[given]}
    return ak.read(columns, **{name: name for name in columns})


def spans(seed: int, subjects: int = 15) -> Any:
    drawn = np.random.default_rng(seed).integers(3, size=(subjects, 3, 2, 2)).tolist()
    return [
        [[(20 * at + a, 20 * at + 5, "abc"[b]) for at, (a, b) in enumerate(cell) if a + b] for cell in row]
        for row in drawn
    ]


alpha = ak.krippendorff_alpha
CASES: dict[str, tuple[Callable[..., Result], Callable[[int], Any]]] = {
    "complete": (ak.kappa, partial(grades, missing=0)),
    "ipw": (partial(ak.kappa, estimator="ipw", weight="linear"), grades),
    "thin pairs": (partial(ak.kappa, estimator="ipw"), partial(grades, subjects=8, missing=0.5)),
    "crowd": (partial(ak.kappa, estimator="ipw"), partial(grades, subjects=60, raters=12, missing=0.88)),
    "fleiss_cuzick": (partial(ak.kappa, estimator="fleiss_cuzick"), partial(grades, subjects=8, missing=0.6)),
    "pairwise": (partial(ak.kappa, estimator="pairwise"), partial(grades, subjects=8, missing=0.5)),
    "counts": (ak.kappa, counts),
    "measurements": (partial(ak.kappa, estimator="ipw", weight="quadratic"), partial(scores, missing=0.1)),
    "linear, measurements": (partial(ak.kappa, estimator="ipw", weight="linear"), partial(scores, missing=0.1)),
    "ratio": (partial(ak.kappa, estimator="ipw", weight="ratio"), partial(grades, missing=0.1)),
    "outlier": (partial(ak.kappa, weight="quadratic"), with_outlier),
    "nearly constant": (partial(ak.kappa, weight="quadratic"), nearly_constant),
    "nominal alpha": (alpha, partial(grades, subjects=8, missing=0.6)),
    "ordinal alpha": (partial(alpha, level="ordinal"), partial(grades, subjects=8, missing=0.6)),
    "interval alpha": (partial(alpha, level="interval"), partial(scores, missing=0.2)),
    "ratio alpha": (partial(alpha, level="ratio"), grades),
    "masi": (partial(alpha, level="masi"), label_sets),
    "icc": (ak.icc, scores),
    "icc outlier": (ak.icc, with_outlier),
    "icc nearly constant": (ak.icc, nearly_constant),
    "gwet": (partial(ak.kappa, estimator="gwet", weight="linear"), grades),
    "gwet, counts": (partial(ak.kappa, estimator="gwet"), counts),
    "gwet, measurements": (partial(ak.kappa, estimator="gwet", weight="quadratic"), partial(scores, missing=0.2)),
    **{
        f"{weight}, g = {g}, {estimator}": (partial(ak.kappa, estimator=estimator, weight=weight, g=g), grades)
        for weight, g, estimator in [
            ("nominal", 3, "ipw"),
            ("nominal", 4, "gwet"),
            ("nominal", 3, "fleiss_cuzick"),
            ("linear", 3, "ipw"),
            ("hubert", 4, "ipw"),
            ("radical", 3, "gwet"),
        ]
    },
    "pairwise, g = 3": (partial(ak.kappa, estimator="pairwise", weight="linear", g=3), partial(grades, missing=0)),
    "likelihood without gaps": (partial(ak.kappa, estimator="nt_fiml"), partial(grades, missing=0)),
    "nt_fiml": (partial(ak.kappa, estimator="nt_fiml"), partial(grades, subjects=120)),
    "nt_fiml, measurements": (partial(ak.kappa, estimator="nt_fiml"), partial(scores, missing=0.1)),
    "cat_fiml": (partial(ak.kappa, estimator="cat_fiml", weight="linear"), partial(grades, subjects=40, raters=3)),
    "cat_fiml, few subjects": (partial(ak.kappa, estimator="cat_fiml"), partial(grades, subjects=8, raters=3)),
    "cat_fiml, counts": (partial(ak.kappa, estimator="cat_fiml"), lambda seed: ak.read(grades(seed)).to_counts()),
    "vectors": (partial(ak.kappa, weight="linear", estimator="ipw", feature_weights=[1, 2, 0]), vectors),
    "vectors, rms": (partial(ak.kappa, weight="rms", estimator="fleiss_cuzick"), vectors),
    "ordinal alpha, measurements": (partial(alpha, level="ordinal"), partial(scores, missing=0.3)),
    "ordinal alpha, counts": (partial(alpha, level="ordinal"), counts),
    "cronbach": (ak.cronbach_alpha, partial(grades, subjects=8, missing=0.3)),
    "cronbach, likelihood without gaps": (partial(ak.cronbach_alpha, estimator="cat_fiml"), partial(grades, missing=0)),
    "cronbach outlier": (ak.cronbach_alpha, with_outlier),
    "kendall": (ak.kendall_w, scores),
    "kendall, ties": (ak.kendall_w, partial(grades, missing=0)),
    "kendall nearly constant": (ak.kendall_w, nearly_constant),
    "bland_altman": (ak.bland_altman, partial(scores, missing=0.6)),
    "bland_altman, ratios": (partial(ak.bland_altman, log=True), scores),
    "bland_altman outlier": (ak.bland_altman, with_outlier),
    "bland_altman nearly constant": (ak.bland_altman, nearly_constant),
    "bland_altman, varying": (partial(ak.bland_altman, true_value="varying"), two_sessions),
    "bland_altman, constant": (partial(ak.bland_altman, true_value="constant"), two_sessions),
    "spans": (partial(ak.object_agreement, iou=0.5), spans),
    "few spans": (ak.object_agreement, partial(spans, subjects=3)),
}


def assert_same_as_refits(fit: Result, monkeypatch: pytest.MonkeyPatch) -> None:
    sample, model, estimate = fit._evidence.sample, fit._evidence.refit, dict(fit.estimate)

    def resampled() -> list[dict[str, resampling.Resampled]]:
        return [resampling.jackknife(sample, model, estimate), resampling.bootstrap(sample, model, estimate, 40, 1)]

    assert model.from_sums(sample.stores) is not None
    by_sums = resampled()
    monkeypatch.setattr(type(model), "from_sums", lambda self, stores: None)
    for found, expected in zip(by_sums, resampled(), strict=True):
        for name in estimate:
            np.testing.assert_allclose(found[name].values, expected[name].values, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", CASES)
def test_subjects(case: str, seed: int, monkeypatch: pytest.MonkeyPatch) -> None:
    function, build = CASES[case]
    assert_same_as_refits(function(build(seed)), monkeypatch)


@pytest.mark.parametrize("case", ["ipw", "thin pairs", "crowd", "measurements", "linear, g = 3, ipw", "vectors"])
@pytest.mark.parametrize("clusters", [None, 4])
def test_more_sets_of_raters_than_sums_can_hold(
    case: str, clusters: int | None, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(resamples, "MOST_TERMS", 0)
    function, build = CASES[case]
    table = build(0)
    fit = function(table, cluster=clusters and np.arange(len(table)) % clusters)
    assert not fit._evidence.refit.from_sums(fit._evidence.sample.stores).suits_any_resample
    assert_same_as_refits(fit, monkeypatch)


@pytest.mark.parametrize("case", ["ipw", "nt_fiml", "ordinal alpha", "icc", "kendall", "vectors", "spans"])
def test_clusters(case: str, monkeypatch: pytest.MonkeyPatch) -> None:
    function, build = CASES[case]
    table = build(3)
    assert_same_as_refits(function(table, cluster=np.arange(len(table)) % 4), monkeypatch)


@pytest.mark.parametrize(
    "case",
    [
        *("complete", "ipw", "interval alpha", "masi", "icc", "gwet", "linear, g = 3, ipw", "vectors, rms"),
        *(
            "kendall",
            "bland_altman, ratios",
            "spans",
            "nt_fiml",
            "cronbach, likelihood without gaps",
            "ordinal alpha, measurements",
        ),
    ],
)
def test_an_ordinary_study_takes_no_refit(case: str, monkeypatch: pytest.MonkeyPatch) -> None:
    function, build = CASES[case]
    fit = function(build(0))
    monkeypatch.setattr(type(fit._evidence.refit), "measure", lambda self, stores: pytest.fail("refitted"))
    lower, upper = fit.confint(method="bootstrap")[fit.headline]
    assert lower < float(fit) < upper
