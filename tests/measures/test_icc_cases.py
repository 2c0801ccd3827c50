"""Files on which an intraclass correlation is easily wrong, and designs with sessions."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agreekit as ak

CASES = Path(__file__).resolve().parents[1] / "cases" / "numbers"


def icc_of(file, **options):
    return ak.icc(ak.read(CASES / file, **options))


def codes(fit):
    return [notice.code for notice in fit.notices]


def visits(subjects=30, raters=3, seed=0):
    rng = np.random.default_rng(seed)
    subject, rater, visit = np.indices((subjects, raters, 2)).reshape(3, -1)
    scores = 2 * rng.normal(size=subjects)[subject] + rng.normal(size=(subjects, 2))[subject, visit] + 0.5 * rater
    return pd.DataFrame({"s": subject, "r": rater, "t": visit, "y": scores + 0.6 * rng.normal(size=len(scores))})


def read(table, **options):
    return ak.read(table, subject="s", rater="r", session="t", rating="y", **options)


@pytest.mark.parametrize(
    ("file", "options", "between", "within"),
    [
        ("identical_raters.csv", {"only": "score", "scale": "measurement"}, 1, 0.741),
        ("scale.csv", {"session": "visit", "only": "total"}, 0.974, 0.825),
        ("icc_identical_sessions.csv", {}, 0.894, 1),
    ],
)
def test_a_change_between_sessions_is_no_disagreement_between_raters(file, options, between, within):
    fit = icc_of(file, **options)
    assert (float(fit), fit.estimate["between"], fit.estimate["within"]) == pytest.approx(
        (between, between, within), abs=5e-4
    )
    assert [row.estimate for row in ak.table(fit._given).rows[:2]] == pytest.approx([between, within], abs=5e-4)


def test_a_blank_cell_among_raters_who_differ_only_in_level():
    assert [float(icc_of(f"icc_offset_{name}.csv")) for name in ("full", "gap")] == pytest.approx([0.778] * 2, abs=5e-4)


@pytest.mark.parametrize("generalize", [False, True])
@pytest.mark.parametrize("method", [None, "published", "wald", "fisher"])
def test_a_blank_cell_hardly_moves_an_interval(method, generalize):
    full, gap = (
        icc_of(file).confint(method=method, generalize=generalize)["ICC(A,1)"]
        for file in ("offset_complete.csv", "offset_one_gap.csv")
    )
    assert gap == pytest.approx(tuple(full), abs=0.01)
    if method == "published" and not generalize:
        assert full == pytest.approx((-0.06, 0.94), abs=0.005)


def test_raters_who_run_against_each_other():
    fit = icc_of("opp_gap.csv")
    assert (float(fit), fit.f_tests["ICC(A,1)"].F) == pytest.approx((-0.98, 0.04), abs=0.005)
    assert "raters-opposed" in codes(fit)
    assert fit.confint()["ICC(A,1)"].upper < 0


def test_two_subjects_get_the_true_reason_and_no_certainty():
    fit = icc_of("icc_two_subjects.csv")
    assert "divide by zero or less" in " ".join(fit.notes)
    assert fit.confint()["ICC(C,1)"] == (-1, 1)


@pytest.mark.parametrize("analysis", [ak.icc, ak.bland_altman])
@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_scores_whose_squares_do_not_fit(analysis, unit):
    with pytest.raises(ak.AgreementError, match="another unit"):
        analysis(ak.Ratings.from_wide(unit * ak.simulate.latent_normal(20, 2), scale="measurement"))


def test_each_comparison_has_its_own_error():
    table = visits(4000)
    fit, grid = ak.icc(read(table)), table["y"].to_numpy().reshape(-1, 3, 2)
    assert fit.sem**2 == pytest.approx(grid.var(axis=1, ddof=1).mean(), rel=0.005)
    assert fit.sem_within**2 == pytest.approx(grid.var(axis=2, ddof=1).mean(), rel=0.005)
    assert (fit.mdc, fit.mdc_within) == pytest.approx((2.7719 * fit.sem, 2.7719 * fit.sem_within), rel=1e-4)
    assert math.isnan(ak.icc(grid[:, :, 0]).sem_within)


def test_a_raters_level_is_no_credit_within_raters():
    table = visits()
    moved = table.assign(y=table["y"] + 50 * table["r"])
    assert ak.icc(read(moved)).estimate["within"] == pytest.approx(ak.icc(read(table)).estimate["within"])


@given(seed=st.integers(0, 10**6), replicates=st.booleans())
def test_one_blank_cell_among_sessions_moves_little(seed, replicates):
    table = visits(60, seed=seed)
    full, gap = (ak.icc(read(one, replicates=replicates)) for one in (table, table[1:]))
    for name in ("between", "within"):
        for method in (None, "published"):
            assert gap.confint(method=method)[name] == pytest.approx(tuple(full.confint(method=method)[name]), abs=0.04)


def test_the_order_of_replicates_is_of_no_account():
    table = visits()
    swapped = table.assign(t=np.where((table["s"] + table["r"]) % 2, 1 - table["t"], table["t"]))
    assert ak.icc(read(swapped, replicates=True)).estimate == pytest.approx(
        ak.icc(read(table, replicates=True)).estimate
    )
    assert float(ak.icc(read(swapped))) < float(ak.icc(read(table))) - 0.05


def test_raters_who_never_share_a_session():
    table = visits()
    apart = table.assign(t=table["t"] + 2 * table["r"])
    between, within = ak.table(read(apart)).rows[:2]
    assert "same session" in between.problem
    assert 0.5 < within.estimate < 1
    assert "sessions-apart" in codes(ak.icc(read(apart)))
    assert ak.table(read(apart, replicates=True)).rows[0].subjects == 30
    expected = ak.icc(read(table, replicates=True)).estimate
    assert ak.icc(read(apart, replicates=True)).estimate == pytest.approx(expected, abs=1e-4)


def test_replicates_need_sessions():
    with pytest.raises(ak.AgreementError, match="without sessions"):
        ak.read(ak.EXAMPLE, replicates=True)


def test_subjects_who_each_came_to_one_session():
    table = visits()
    fit = ak.icc(read(table[table["t"] == table["s"] % 2]))
    assert "within" not in fit.coefficients
    assert 0.7 < float(fit) < 1


def test_a_difference_in_level_is_said_and_two_raters_get_no_general_interval():
    fit = icc_of("offset_complete.csv")
    assert "raters-differ" in codes(fit)
    assert fit.table().columns[-2:] == ["published_lower", "published_upper"]
    assert "raters-differ" not in codes(ak.table(fit._given, generalize=True))
    assert "raters-differ" not in codes(ak.icc(ak.simulate.latent_normal(100, 3)))


def test_one_shared_session_gives_no_certainty():
    table = visits(raters=2)
    rare = table.assign(t=np.where(table["s"] == 0, table["t"], table["t"] + 2 * table["r"]))
    assert np.ptp(ak.icc(read(rare)).confint()["between"]) > 0.5


def test_dates_are_each_subjects_own_sessions():
    table = visits(600)
    dated = read(table.assign(t=[f"day {day:04}" for day in table["s"] + 7 * table["t"]]))
    assert ak.icc(dated).estimator == "anova"
    assert ak.icc(dated).estimate == pytest.approx(ak.icc(read(table)).estimate, abs=0.002)
    assert [row.estimate for row in ak.table(dated).rows[2:]] == [
        row.estimate for row in ak.table(read(table)).rows[2:]
    ]


def test_raters_nested_in_subjects_with_sessions():
    table = visits(300)
    fit = ak.icc(read(table.assign(r=table["r"] + 3 * table["s"])))
    assert float(fit) == pytest.approx(float(ak.icc(read(table))), abs=0.005)


def test_a_retest_that_follows_skewed_scores_is_refused():
    table = visits(1500, raters=2)
    table["y"] = np.exp(table["y"] / 3)
    first = table.groupby("s")["y"].transform("first")
    with pytest.raises(ak.NotIdentifiedError, match="not normal"):
        ak.icc(read(table[(table["t"] == 0) | (first > first.quantile(0.7)) | (table["s"] % 7 == 0)]))
