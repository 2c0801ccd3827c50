"""Inputs in memory, options, refusals, and the result."""

import dataclasses
import json
import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracle import random_ratings, subjects
from scipy import stats

import agreekit as ak

X = random_ratings(0, 30, 3, [1, 2, 3], 0.2)
ORDER = ["low", "mid", "high"]


def columns(convert):
    return {
        f"r{place}": [None if np.isnan(value) else convert(value) for value in column]
        for place, column in enumerate(X.T)
    }


NUMBERS, TEXT = columns(int), columns(lambda value: ORDER[int(value) - 1])
ORDERED = pd.DataFrame(TEXT).astype(pd.CategoricalDtype(ORDER, ordered=True))
CONTAINERS = {
    "lists": X.tolist(),
    "fortran": np.asfortranarray(X),
    "float32": X.astype(np.float32) / np.float32(2),
    "dict": NUMBERS,
    "records": pl.DataFrame(NUMBERS).to_dicts(),
    "decimals": columns(lambda value: Decimal(int(value)) / 2),
    "numbers as text": columns(lambda value: str(int(value) + 8)),
    "numbers beside their text": NUMBERS | {"r0": columns(str)["r0"]},
    "pandas": pd.DataFrame(X),
    "pandas nullable": pd.DataFrame(NUMBERS).astype("Int64"),
    "pandas arrow": pd.DataFrame(NUMBERS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas ordered": ORDERED,
    "pandas series": {name: ORDERED[name] for name in ORDERED},
    "series in another order": {
        name: ORDERED[name].dropna().iloc[:: -1 if name == "r1" else 1].map(ORDER.index) for name in ORDERED
    },
    "polars": pl.DataFrame(NUMBERS),
    "polars enum": pl.DataFrame(TEXT).cast(pl.Enum(ORDER)),
    "arrow": pa.table(NUMBERS),
    "arrow ordered": pa.Table.from_pandas(ORDERED),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_result(container):
    fit, expected = ak.kappa(CONTAINERS[container], weight="linear"), ak.kappa(X, weight="linear")
    assert fit.estimate == pytest.approx(expected.estimate)
    assert fit.se == pytest.approx(expected.se)


@pytest.mark.parametrize(
    "wrap", [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda text: pl.DataFrame(text).cast(pl.Categorical)]
)
def test_text_labels(wrap):
    assert ak.kappa(wrap(TEXT)).estimate == pytest.approx(ak.kappa(X).estimate)
    with pytest.raises(ak.AgreementError, match="needs the order"):
        ak.kappa(wrap(TEXT), weight="linear")


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, pl.DataFrame, lambda table: np.array(list(table.values())).T])
def test_booleans(wrap):
    assert ak.kappa(wrap({"A": [True, True, False, False], "B": [True, False, False, False]})).estimate["Conger"] == 0.5


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.float32, np.float16])
def test_narrow_types_do_not_overflow(dtype):
    x = random_ratings(1, 20, 2, [0, 100, 127] if dtype == np.uint8 else [-120, 0, 120])
    assert ak.kappa(x.astype(dtype), weight="linear").estimate == pytest.approx(ak.kappa(x, weight="linear").estimate)


def test_the_input_is_left_alone():
    x, frame = X.copy(), ORDERED.copy()
    ak.kappa(x, weight="quadratic", categories=[3, 2, 1])
    ak.kappa(frame)
    assert np.array_equal(x, X, equal_nan=True)
    assert frame.equals(ORDERED)


def test_ways_to_give_one_weight():
    expected = ak.kappa(X, weight="linear", values=[0, 1, 5]).estimate
    losses = np.abs(np.subtract.outer([0, 1, 5], [0, 1, 5]))
    score = dict(zip(ORDER, [0, 1, 5], strict=True))
    labelled = pd.DataFrame(losses, index=ORDER, columns=ORDER).sort_index().sort_index(axis=1, ascending=False)
    for data, options in [
        (X, {"weight": losses}),
        (X, {"weight": (1 - losses / 5).tolist()}),
        (X, {"weight": "linear", "categories": [2, 3, 1], "values": [1, 5, 0]}),
        (TEXT, {"weight": losses, "categories": ORDER}),
        (TEXT, {"weight": labelled}),
        (TEXT, {"weight": "linear", "values": score}),
        (TEXT, {"weight": lambda a, b: abs(score[a] - score[b])}),
    ]:
        assert ak.kappa(data, **options).estimate == pytest.approx(expected)


def test_counts_and_cross_tables_take_their_order_from_their_headers():
    x = random_ratings(2, 40, 2, [1, 2, 3])
    expected = ak.kappa(x, weight="linear").estimate
    counts = {label: (x == score).sum(axis=1) for score, label in enumerate(ORDER, 1)}
    assert ak.kappa(ak.Ratings.from_counts(counts), weight="linear").estimate["Fleiss"] == pytest.approx(
        expected["Fleiss"]
    )
    with pytest.raises(ak.AgreementError, match="needs the order"):
        ak.kappa(ak.Ratings.from_counts(dict(sorted(counts.items()))), weight="linear")
    table = pd.crosstab(x[:, 0], x[:, 1], margins=True)
    text = table.rename(index=dict(enumerate(ORDER, 1)), columns=dict(enumerate(ORDER, 1)))
    for cross in (table, text, text.iloc[[2, 0, 1], :3], text.iloc[:3, :3].reset_index(), table.to_numpy()[:3, :3]):
        assert ak.kappa(ak.Ratings.from_crosstab(cross), weight="linear").estimate == pytest.approx(expected)


def test_a_cross_table_in_which_each_rater_skipped_a_label():
    a, b = pd.Series([0, 0, 1, 1, 1, 0]), pd.Series([1, 2, 1, 1, 2, 1])
    assert ak.kappa(ak.Ratings.from_crosstab(pd.crosstab(a, b))).estimate == pytest.approx(
        ak.kappa({"A": a, "B": b}).estimate
    )


def test_a_rater_without_ratings_is_left_out():
    fit = ak.kappa(np.c_[X, np.full(len(X), np.nan)])
    assert fit.estimate == ak.kappa(X).estimate
    assert "'rater4', who gave no rating" in fit.notes[0]


def test_raters_who_never_meet():
    x = subjects("aa. bb. ab. .aa .bb .ba")
    with pytest.raises(ak.NotIdentifiedError, match=r"rater1-rater3.*fleiss_cuzick"):
        ak.kappa(x, estimator="ipw")
    assert ak.kappa(x).estimator == "fleiss_cuzick"


def test_a_crowd_is_settled_by_counting():
    generator = np.random.default_rng(0)
    table = {"s": np.arange(6000) // 6, "r": generator.permutation(6000) // 2, "y": generator.integers(3, size=6000)}
    fit = ak.kappa(ak.Ratings.from_long(table, subject="s", rater="r", rating="y", duplicates="first"), g=5)
    assert fit.estimator == "fleiss_cuzick"
    assert "share no subject (such as " in fit.notes[-1]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1], [2]], {}, "two or more raters"),
        ([1, 2, 3], {}, "one row per subject"),
        ([[1, 2], [1]], {}, "equal length"),
        ({"A": [1, 2], "B": [1]}, {}, "differ in length"),
        ([], {}, "no ratings"),
        ([[None, None]], {}, "no ratings"),
        (np.full((3, 2), np.nan), {}, "no ratings"),
        ({"A": [None], "B": [None]}, {}, "no ratings"),
        ([[1, None], [None, 2]], {}, "No subject has 2 or more"),
        ("ratings.csv", {}, "agreekit.read"),
        (object(), {}, "Cannot read ratings"),
        (X, {"g": 4}, "more than 3 ratings"),
        (X, {"g": 4, "weight": "quadratic"}, "more than 3 ratings"),
        (X, {"g": 1}, "whole number from 2"),
        (X, {"g": 2.5}, "whole number from 2"),
        (X, {"weight": "hubert"}, "three or more"),
        (X, {"weight": "quadric"}, "Did you mean 'quadratic'"),
        (X, {"estimator": "ipv"}, "Did you mean 'ipw'"),
        (X, {"categories": [1, 2]}, "hold '3'"),
        (X, {"categories": [1, 2, 3, 3]}, "twice"),
        (X, {"categories": "123"}, "takes a list"),
        (X, {"values": [1, 2, 3]}, "no effect on nominal"),
        (X, {"values": [1, 2], "weight": "linear"}, "2 numbers for 3 categories"),
        (X, {"values": [1, 2, math.inf], "weight": "linear"}, "finite"),
        (TEXT, {"values": [1, 2, 3], "weight": "linear"}, "needs the order"),
        (TEXT, {"weight": 1 - np.eye(3)}, "needs the order"),
        (TEXT, {"weight": "ordinal"}, "needs the order"),
        (X, {"weight": [[0, 1], [1, 0]]}, "shape"),
        (X, {"weight": [[0, 1, 2], [1, 0, 1], [3, 1, 0]]}, "symmetric"),
        (X, {"weight": [[0, 1, 2], [1, 1, 1], [2, 1, 0]]}, "diagonal"),
        (X, {"weight": lambda a, b: -abs(a - b)}, "none negative"),
        (X - 2, {"weight": "ratio"}, "zero or more"),
        (X**2, {"weight": "circular"}, "evenly spaced"),
        (X / 2, {}, "Say how to compare"),
        ([[1, math.inf], [2, 2]], {"weight": "linear"}, "infinite"),
        ({"A": [1, -math.inf], "B": [1, None]}, {"weight": "linear"}, "infinite"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ak.AgreementError, match=message):
        ak.kappa(data, **options)


@pytest.mark.parametrize("cell", [-1, 0.5, "many"])
def test_bad_counts(cell):
    with pytest.raises(ak.AgreementError, match="whole numbers from 0 up"):
        ak.Ratings.from_counts([[2, 1], [cell, 2], [1, 1]])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (random_ratings(0, 50, 40, [1, 2], 0.01), {"g": 10, "estimator": "ipw"}),
        (random_ratings(0, 200, 12, list(range(100))), {"g": 8, "weight": "nominal"}),
        (np.arange(8000).reshape(-1, 2), {"weight": lambda a, b: abs(a - b)}),
        (np.broadcast_to(1.0, (10**9, 2)), {}),
    ],
)
def test_limits(data, options):
    with pytest.raises(ak.LimitError, match="the limit is"):
        ak.kappa(data, **options)


def test_interval_formulas():
    fit = ak.kappa(X)
    k, se, n = fit.estimate["Fleiss"], fit.se["Fleiss"], fit.subjects
    sides = np.array([-1, 1]) * stats.t.ppf(0.95, n - 1) * se * math.sqrt(n / (n - 1))
    assert fit.confint(0.9, "wald")["Fleiss"] == pytest.approx(stats.norm.interval(0.9, k, se))
    assert fit.confint(0.9, "fisher")["Fleiss"] == pytest.approx(np.tanh(np.arctanh(k) + sides / (1 - k * k)))
    assert fit.confint(0.9, "arcsine")["Fleiss"] == pytest.approx(np.sin(np.arcsin(k) + sides / math.sqrt(1 - k * k)))
    for options, message in [
        ({"level": 95}, "between 0 and 1"),
        ({"method": "walt"}, "'wald'"),
        ({"seed": 1}, "only to the bootstrap"),
    ]:
        with pytest.raises(ak.AgreementError, match=message):
            fit.confint(**options)


def test_adjusted_interval_under_weights():
    x = random_ratings(3, 25, 3, [1, 2, 4])
    fit = ak.kappa(x, weight="quadratic")
    losses = np.subtract.outer(x.ravel(), x.ravel()) ** 2
    m, k, se, z = (
        25 * losses.mean() ** 2 / (losses**2).mean(),
        fit.estimate["Fleiss"],
        fit.se["Fleiss"],
        stats.norm.ppf(0.975),
    )
    a, b = m * k / (m + 1), (m * k + 1) / (m + 1)
    expected = a - z * math.hypot(m * se, a) / (m + 1), b + z * math.hypot(m * se, 1 - b) / (m + 1)
    assert fit.confint()["Fleiss"] == pytest.approx(expected)


def test_one_subject_has_no_interval():
    fit = ak.kappa([[1, 2, 2]])
    assert math.isnan(fit.se["Fleiss"])
    assert math.isnan(fit.confint()["Fleiss"][0])


def test_the_result():
    fit = ak.kappa(X, weight="radical")
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.g = 3
    with pytest.raises(TypeError):
        fit.estimate["Conger"] = 1
    with pytest.raises(ValueError, match="read-only"):
        fit.vcov[0, 0] = 1
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["ratings"] == np.isfinite(X).sum()
    assert fit.to_frame()["estimate"].to_list() == list(fit.estimate.values())
    assert list(fit.to_frame(backend="pandas").columns) == ["coefficient", "estimate", "se", "lower", "upper"]
    assert pickle.loads(pickle.dumps(fit)).to_dict() == fit.to_dict()
    read = f"30 subjects ({(np.isfinite(X).sum(axis=1) > 1).sum()} rated twice or more), 3 raters"
    for fact in (read, "3 categories (1, 2, 3)", "ipw estimator", "95% adjusted"):
        assert fact in str(fit)


def test_labels_stay_text_in_a_notebook_and_a_terminal():
    fit = ak.kappa([["<b>", "<b>"], ["\x1b[2J", "<b>"]])
    assert "<b>" not in fit._repr_html_()
    assert "\x1b" not in str(fit)


def test_simulation_is_seeded_and_has_the_stated_kappa():
    x = ak.simulate.latent_normal(20_000, 3, correlation=0.6, seed=1)
    assert np.array_equal(x, ak.simulate.latent_normal(20_000, 3, correlation=0.6, seed=1))
    assert ak.kappa(x, weight="quadratic").estimate["Conger"] == pytest.approx(0.6, abs=0.015)
    skewed = ak.simulate.guess_or_know(20_000, 3, [0.8, 0.2], skill=0.7)
    assert ak.kappa(skewed).estimate["Conger"] == pytest.approx(0.49, abs=0.015)
    gaps = np.isnan(ak.simulate.missing_at_random(skewed, 0.1, 0.6))
    assert [gaps[:, 0].mean(), gaps[skewed[:, 0] == 1, 1].mean(), gaps[skewed[:, 0] == 2, 1].mean()] == pytest.approx(
        [0, 0.1, 0.6], abs=0.02
    )


def test_measurements_get_the_widened_interval_at_every_size():
    fits = (ak.kappa(ak.simulate.latent_normal(size, 3), weight="quadratic") for size in (12, 1000))
    assert {fit.confint().method for fit in fits} == {"widened"}


def test_ipw_with_a_thin_rater_still_covers():
    def covers(seed):
        x = ak.simulate.guess_or_know(100, 5, [0.85, 0.1, 0.05], skill=0.3**0.5, seed=seed)
        x[3:, -1] = np.nan
        lower, upper = ak.kappa(x, estimator="ipw").confint()["Conger"]
        return lower <= 0.3 <= upper

    assert np.mean([covers(seed) for seed in range(300)]) >= 0.9


def test_scores_by_label_declare_the_scale():
    by_label = ak.kappa(X, weight="linear", values={1: 0, 2: 1, 3: 2, 4: 3})
    assert by_label.estimate == pytest.approx(ak.kappa(X, weight="linear", categories=[1, 2, 3, 4]).estimate)
    with pytest.raises(ak.AgreementError, match="more labels than the scale has"):
        ak.kappa(X, weight="linear", categories=[1, 2, 3], values={1: 0, 2: 1, 3: 2, 4: 3})


@pytest.mark.parametrize(
    "call",
    [
        lambda: ak.CatFIML(max_iter=1e4),
        lambda: ak.kappa(X).confint("wald"),
        lambda: ak.kappa(X).confint(method="bootstrap", seed=1.5),
        lambda: ak.kappa(X).to_frame(backend="excel"),
        lambda: ak.kappa(X[..., None], feature_weights=2),
        lambda: ak.kappa(X, categories=[[1], [2]]),
        lambda: ak.krippendorff_alpha(X, level=np.eye(3)),
        lambda: ak.compare(ak.kappa(X), value="0.5"),
    ],
)
def test_arguments_of_the_wrong_type(call):
    with pytest.raises(ak.AgreementError):
        call()
