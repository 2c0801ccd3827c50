"""Intraclass correlations, against psych, lme4, pingouin and numerical derivatives."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from classical import cases, close_to, ratings_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import agreekit as ak

COMPLETE = ak.simulate.latent_normal(40, 4, bias=[0, 0.5, 1, 0], seed=3)
GAPS = ak.simulate.missing_completely_at_random(COMPLETE, 0.2, seed=3)


def in_sessions(subjects=25, raters=3, gaps=0.15, replicates=False):
    rng = np.random.default_rng(1)
    subject, rater, session = np.indices((subjects, raters, 2)).reshape(3, -1)
    scores = (
        rng.normal(size=subjects)[subject] + 0.4 * rater + 0.5 * rng.normal(size=(subjects, raters))[subject, rater]
    )
    table = pd.DataFrame({"s": subject, "r": rater, "t": session, "y": scores + 0.4 * rng.normal(size=len(scores))})
    return ak.read(
        table[rng.random(len(table)) >= gaps], subject="s", rater="r", session="t", rating="y", replicates=replicates
    )


def codes(fit):
    return [notice.code for notice in fit.notices]


@pytest.mark.parametrize("case", cases("icc_anova"))
def test_psych(case):
    fit = ak.icc(ratings_of(case))
    intervals = fit.confint(case["options"]["level"], "published")
    for name in fit.coefficients:
        found = (fit.estimate[name], *fit.f_tests[name], *intervals[name])
        expected = [case["expected"][name][key] for key in ("estimate", "F", "df1", "df2", "p", "lower", "upper")]
        assert found == close_to(case, expected), name


@pytest.mark.parametrize("case", cases("icc_reml"))
def test_lme4(case):
    fit, expected = ak.icc(ratings_of(case)), case["expected"]
    variances = {name.replace("subject:rater", "interaction"): value for name, value in expected["variances"].items()}
    assert ("variance-at-zero" in codes(fit)) == expected["singular"]
    assert ("ICC(A,1)" in fit.coefficients) == ("rater" in variances)
    assert fit.k == close_to(case, expected.get("khat", fit.k))
    if expected["singular"]:
        # There the fit steps past lme4's bound. test_variances.py checks the fit before that step.
        return
    assert fit.variances == close_to(case, variances)
    ours, values = {"inter_agreement": "between", "inter_consistency": "ICC(C,1)"}, dict(expected["icc"])
    if values.pop("intra", None):
        # The frozen value counts the raters' levels as signal.
        signal = variances["subject"] + variances["interaction"]
        values["within"] = signal / (signal + variances["error"])
    for name, value in values.items():
        assert fit.estimate[ours.get(name, name.replace("khat", "k"))] == close_to(case, value)


def test_pingouin():
    pingouin = pytest.importorskip("pingouin")
    long = pd.DataFrame(COMPLETE).reset_index().melt("index")
    theirs = pingouin.intraclass_corr(long, targets="index", raters="variable", ratings="value")
    fit, order = ak.icc(COMPLETE), [f"ICC({model},{unit})" for unit in "1k" for model in "1AC"]
    assert [fit.estimate[name] for name in order] == pytest.approx(theirs["ICC"].tolist())
    assert [fit.f_tests[name].F for name in order] == pytest.approx(theirs["F"].tolist())


@pytest.mark.parametrize(
    ("data", "tolerance"),
    [(COMPLETE, 0.1), (GAPS, 0.05), (in_sessions(replicates=True), 0.05), (in_sessions(80), 0.05)],
)
def test_influence_is_close_to_the_derivative_in_a_subjects_weight(data, tolerance):
    """It leaves out what a subject does to the degrees of freedom."""
    evidence = ak.icc(data)._evidence
    (store,) = evidence.sample.stores
    slopes = []
    for row in range(0, store.rows, 4):
        step = 0.02 * (np.arange(store.rows) == row) - 0.02 / store.rows
        above, below = (evidence.refit((store.reweighted(store.frequency + sign * step),)) for sign in (1, -1))
        slopes.append(
            [store.subjects * (above[name].statistic.value - below[name].statistic.value) / 0.04 for name in above]
        )
    errors = np.abs(evidence.influence[:, ::4] - np.transpose(slopes)).max(axis=1)
    assert (errors < tolerance * evidence.influence.std(axis=1)).all()


@given(unit=st.sampled_from([1e-9, 0.3, 1e12]), offset=st.sampled_from([0, -7, 1e5]), has_gaps=st.booleans())
def test_unit_and_offset_do_not_matter(unit, offset, has_gaps):
    scores = GAPS if has_gaps else COMPLETE
    plain, moved = ak.icc(scores), ak.icc((scores + offset) * unit)
    assert moved.estimate == pytest.approx(plain.estimate)
    assert moved.confint(generalize=True)["ICC(A,1)"] == pytest.approx(plain.confint(generalize=True)["ICC(A,1)"])
    assert (moved.sem, moved.mdc) == pytest.approx((unit * plain.sem, unit * plain.sem * 1.96 * math.sqrt(2)))


def test_the_pivot_equals_one_made_from_random_draws():
    fit, rng = ak.icc(COMPLETE), np.random.default_rng(0)
    error = fit.variances["error"]
    squares = (error + 4 * fit.variances["subject"], error + 40 * fit.variances["rater"], error)
    rows, columns, error = (one * df / rng.chisquare(df, 10**6) for one, df in zip(squares, (39, 3, 117), strict=True))
    drawn = (rows - error) / (rows + 3 * error + (columns - error) / 10)
    found = fit.confint(method="normal", generalize=True)["ICC(A,1)"]
    assert found == pytest.approx(tuple(np.quantile(drawn, [0.025, 0.975])), abs=0.003)
    errors = {row[0]: row[2:] for row in fit._error_table().rows}
    assert errors["error variance"] == pytest.approx(117 * squares[2] / stats.chi2.isf([0.025, 0.975], 117), rel=1e-3)


def test_the_test_against_zero_is_the_f_test():
    fit = ak.icc(ak.simulate.latent_normal(15, 3, correlation=0.3, seed=1))
    test = ak.compare(fit, value=0, coefficient="ICC(C,1)", alternative="greater", method="published")
    assert test.p_value == pytest.approx(fit.f_tests["ICC(C,1)"].p_value)


def test_copies_within_clusters_add_no_certainty():
    copied = ak.icc(np.tile(COMPLETE, (3, 1)), cluster=np.tile(np.arange(40), 3))
    assert copied.se["ICC(C,1)"] == pytest.approx(ak.icc(COMPLETE).se["ICC(C,1)"], rel=0.03)
    assert copied.confint().method == "widened"


@pytest.mark.parametrize("data", [COMPLETE, GAPS, in_sessions(80)])
def test_the_jackknife_is_near_the_wald_interval(data):
    fit = ak.icc(data)
    assert fit.confint(method="jackknife")["ICC(C,1)"] == pytest.approx(
        tuple(fit.confint(method="wald")["ICC(C,1)"]), abs=0.03
    )


def test_two_fits_are_paired():
    test = ak.compare([ak.icc(COMPLETE[:, :2]), ak.icc(COMPLETE[:, 2:])])
    assert (test.coefficient, test.design) == ("ICC(A,1)", "paired on 40 shared subjects")


def test_every_shape_gives_the_same():
    grades = ak.simulate.latent_normal(80, 2, 4, seed=2)
    expected = ak.icc(grades).estimate
    assert ak.icc(ak.Ratings.from_crosstab(pd.crosstab(*grades.T))).estimate == pytest.approx(expected)
    one_way = {name: expected[name] for name in ("ICC(1,1)", "ICC(1,k)")}
    assert ak.icc(ak.Ratings.from_wide(grades).to_counts()).estimate == pytest.approx(one_way)
    counts = (grades[:, :, None] == np.arange(1, 5)).sum(axis=1)
    assert ak.icc(ak.Ratings.from_counts(counts)).estimate == pytest.approx(one_way)


def test_one_raters_sessions_are_compared():
    table = {"id": list(range(40)) * 2, "who": ["a"] * 80, "t": [1] * 40 + [2] * 40, "y": COMPLETE[:, :2].T.ravel()}
    fit = ak.icc(ak.read(table, subject="id", rater="who", session="t", rating="y"))
    assert fit.confint()["ICC(A,1)"] == pytest.approx(tuple(ak.icc(COMPLETE[:, :2]).confint()["ICC(A,1)"]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([["low", "high"], ["low", "low"]], "needs numbers"),
        ([[1.5, 2.5, 3.1]], "two or more subjects"),
        ([[1.5, None], [None, 2.5]], "No subject has 2"),
        ([[2, 2, None], [2, None, 2], [2, 2, 2], [2, 2, 2]], "do not vary"),
    ],
)
def test_clear_errors(data, cause):
    with pytest.raises(ak.AgreementError, match=cause):
        ak.icc(data)


def test_no_variance_is_undefined():
    fit = ak.icc(np.full((5, 3), 2.5))
    assert math.isnan(float(fit))
    assert "do not vary" in " ".join(fit.notes)
    assert fit.to_dict()["sem"] == 0


@pytest.mark.parametrize("scores", [COMPLETE, GAPS])
def test_raters_who_differ_only_in_level(scores):
    fit = ak.icc(scores * 0 + COMPLETE[:, :1] + [0, 1, 2, 0])
    assert (fit.estimate["ICC(C,1)"], fit.variances["error"]) == (1, 0)
    lower, upper = fit.confint()["ICC(A,1)"]
    assert 0 < lower < float(fit) < upper < 1
    assert float(ak.icc(scores * 0 + COMPLETE[:, :1])) == pytest.approx(1)


def test_raters_who_are_not_linked():
    scores = COMPLETE.copy()
    scores[:20, :2] = scores[20:, 2:] = np.nan
    fit = ak.icc(scores)
    assert math.isnan(float(fit))
    assert "raters-not-linked" in codes(fit)
    assert fit.estimate["ICC(1,1)"] == pytest.approx(
        ak.icc(ak.Ratings.from_wide(scores).to_counts()).estimate["ICC(1,1)"]
    )


def test_the_limit_on_raters(monkeypatch):
    monkeypatch.setattr("agreekit._util.limits.CROSSED_RATERS", 3)
    with pytest.raises(ak.LimitError, match="4 raters"):
        ak.icc(GAPS)


def test_a_fit_that_does_not_converge(monkeypatch):
    monkeypatch.setattr("agreekit.estimators.variances.reml._ITERATIONS", 1)
    with pytest.raises(ak.ConvergenceError):
        ak.icc(GAPS)


def test_the_command(run, write):
    file = write(pd.DataFrame(GAPS, columns=["r1", "r2", "r3", "r4"]).to_csv(index=False))
    found = json.loads(run("icc", file, "--json").out)
    assert found["coefficients"]["ICC(A,1)"]["estimate"] == pytest.approx(float(ak.icc(GAPS)))
    assert found["coefficients"]["ICC(C,k)"]["shrout_fleiss"] == "ICC(3,k)"
    assert "usually the one to report" in run("icc", file).err


@pytest.mark.parametrize(
    ("first", "second", "name", "generalize"),
    [
        ([30.16, 30.66, 30.22], [30.26, 29.86, 30.18], "ICC(A,1)", False),
        ([22.98, 22.08, 21.74, 23.52], [30.21, 30.64, 29.72, 30.93], "ICC(1,1)", True),
    ],
)
def test_a_negative_estimate_lies_in_its_interval(first, second, name, generalize):
    fit = ak.icc({"a": first, "b": second})
    lower, upper = fit.confint(generalize=generalize)[name]
    assert -1 <= lower <= fit.estimate[name] < upper


def test_one_gap_hardly_moves_the_interval_for_two_raters():
    scores = ak.simulate.latent_normal(500, 2, correlation=0.8, bias=[0, 0.05])
    complete = ak.icc(scores).confint()["ICC(A,1)"]
    scores[0, 0] = np.nan
    assert ak.icc(scores).confint()["ICC(A,1)"] == pytest.approx(tuple(complete), abs=0.005)


def test_two_clusters_may_leave_the_mean_of_the_raters_unbounded():
    scores = np.full((5, 8), np.nan)
    for subject, (first, own) in enumerate([(0, [4, 0, 3, 4]), (1, [2, 4, 4]), (2, [0, 0, 0]), (4, [1, 0, 2])]):
        scores[subject, first : first + len(own)] = own
    scores[4, [4, 6, 7]] = 4, 1, 4
    lower, upper = ak.icc(scores, cluster=[0, 0, 0, 1, 1]).confint()["ICC(C,k)"]
    assert lower < -1e16
    assert upper == pytest.approx(1)
