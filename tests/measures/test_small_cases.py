"""Small inputs that other tools get wrong."""

import math

import numpy as np
import pandas as pd
import pytest
from oracle import subjects

import agreekit as ak

LOW_MID_HIGH = {"A": ["low", "low", "mid", "mid", "high", "high"], "B": ["low", "mid", "mid", "high", "high", "mid"]}
ORDER = ["low", "mid", "high"]


def conger(data, **options):
    return ak.kappa(data, **options).estimate["Conger"]


def test_decimals_are_not_truncated():
    assert conger({"A": [1.1, 1.9, 2.1, 2.9], "B": [1.9, 1.1, 2.9, 2.1]}, weight="quadratic") == pytest.approx(9 / 41)


@pytest.mark.parametrize("gap", [None, math.nan, pd.NA, np.ma.masked, ""])
def test_a_gap_is_not_a_label(gap):
    rows = [[1, 1, gap], [2, gap, 2], [gap, 1, 1], [2, 2, 2]]
    for table in (
        rows,
        pd.DataFrame(np.array(rows, dtype=object)),
        dict(zip("ABC", zip(*rows, strict=True), strict=True)),
    ):
        fit = ak.kappa(table)
        assert (fit.estimate["Conger"], fit.ratings) == (1, 9)


@pytest.mark.parametrize("labels", [[1, 2, 9], ["a", "b", "z"]])
def test_masked_cells_are_gaps(labels):
    values = np.array(labels)[np.array([[0, 0, 2], [1, 2, 1], [2, 0, 0], [1, 1, 1]])]
    assert conger(np.ma.masked_array(values, values == labels[2])) == 1


def test_empty_rows_change_nothing():
    clean, padded = ak.kappa(subjects("aa ab bb bb aa bb")), ak.kappa(subjects(".. aa ab bb .. bb aa bb .."))
    assert clean.estimate["Conger"] == pytest.approx(2 / 3)
    assert padded.to_dict() == clean.to_dict()


def test_text_has_no_alphabetical_order():
    with pytest.raises(ak.AgreementError, match="needs the order"):
        conger(LOW_MID_HIGH, weight="quadratic")
    ordered = pd.DataFrame(LOW_MID_HIGH).astype(pd.CategoricalDtype(ORDER, ordered=True))
    assert conger(LOW_MID_HIGH, weight="quadratic", categories=ORDER) == pytest.approx(4 / 7)
    assert conger(ordered, weight="quadratic") == pytest.approx(4 / 7)
    with pytest.raises(ak.AgreementError, match="needs the order"):
        conger(pd.DataFrame(LOW_MID_HIGH).astype("category"), weight="quadratic")


def test_a_typo_in_the_declared_scale():
    with pytest.raises(ak.AgreementError, match="hold 'high'"):
        conger(LOW_MID_HIGH, weight="quadratic", categories=["low", "mid", "hihg"])


def test_numbers_are_scores_not_ranks():
    assert conger({"A": [1, 1, 2, 2, 5, 5], "B": [1, 2, 2, 5, 5, 2]}, weight="quadratic") == pytest.approx(40 / 97)


def test_unused_categories_count():
    fit = ak.kappa(subjects("aa aa bb ab"))
    assert (fit.estimate["Fleiss"], fit.estimate["Brennan-Prediger"]) == pytest.approx((7 / 15, 1 / 2))
    assert ak.kappa(subjects("aa aa bb ab"), categories=list("abcd")).estimate["Brennan-Prediger"] == pytest.approx(
        2 / 3
    )


def test_one_label_throughout():
    with pytest.warns(ak.AgreementWarning, match="undefined: the ratings do not vary"):
        fit = ak.kappa(subjects("xx xx xx xx"))
    assert all(math.isnan(value) for value in (*fit.estimate.values(), *fit.se.values(), *fit.confint()["Conger"]))
    assert fit.observed_agreement == 1
    assert fit.to_dict()["coefficients"]["Fleiss"]["estimate"] is None
    declared = ak.kappa(subjects("xx xx xx xx"), categories=["x", "y"])
    assert declared.estimate["Brennan-Prediger"] == 1
    assert declared.se["Brennan-Prediger"] == 0


@pytest.mark.parametrize(
    ("weight", "g"),
    [
        ("linear", 2),
        ("linear", 3),
        ("quadratic", 2),
        ("nominal", 4),
        ("hubert", 3),
        ("ratio", 3),
        ("circular", 2),
        ("bipolar", 2),
    ],
)
def test_one_score_throughout_under_any_weight(weight, g):
    assert math.isnan(conger(np.full((5, 4), 3), weight=weight, g=g))
    assert math.isnan(conger(np.full((5, 4), 3), weight=weight, g=g, categories=[1, 2, 3, 4]))


def test_perfect_agreement_is_not_certainty():
    assert ak.kappa(subjects("aa bb " * 5)).confint()["Conger"] == pytest.approx((0.5611, 1), abs=5e-5)


def test_the_prevalence_paradox_is_explained():
    fit = ak.kappa(subjects("nn " * 18 + "ny yn"))
    assert fit.observed_agreement == pytest.approx(0.9)
    assert [fit.estimate[name] for name in ("Conger", "Brennan-Prediger", "Gwet")] == pytest.approx(
        [-1 / 19, 4 / 5, 161 / 181]
    )
    assert "95% of the ratings are 'n'" in fit.notes[0]


def test_the_se_is_not_the_null_se():
    fit = ak.kappa(ak.Ratings.from_crosstab([[2, 1], [1, 26]]))
    assert (fit.estimate["Conger"], fit.se["Conger"]) == pytest.approx((17 / 27, 0.240818), abs=1e-6)
    assert fit.influence.shape == (30, 4)


def test_many_raters():
    fit = ak.kappa(subjects("aaa aab abb bbb abb aaa"))
    assert list(fit.estimate.values())[:3] == pytest.approx([11 / 29, 13 / 40, 1 / 3])


def test_unequal_numbers_of_ratings():
    fit = ak.kappa(ak.Ratings.from_counts([[3, 0], [1, 1], [0, 4], [2, 1], [0, 2]]))
    assert fit.estimate["Fleiss"] == pytest.approx(305 / 648)
    assert "Conger" not in fit.coefficients


def test_repeated_records():
    rows = {"s": [1, 2, 3, 4] * 4, "r": list("AAAABBBB") * 2, "y": list("aabbabbb") * 2}
    fit = ak.kappa(ak.Ratings.from_long(rows, subject="s", rater="r", rating="y"))
    assert fit.estimate["Conger"] == pytest.approx(1 / 2)
    assert "8 repeated ratings" in fit.notes[0]
    rows["y"][-1] = "a"
    with pytest.raises(ak.AgreementError, match=r"rater 'B' rated subject '4' twice: 'b' in row 8 and 'a' in row 16"):
        ak.Ratings.from_long(rows, subject="s", rater="r", rating="y")


def test_weights_reach_the_chance_term():
    pairs = [(a, b) for a in (1, 2, 3) for b in (1, 2, 3)]
    assert ak.kappa(pairs, weight="linear").estimate["Fleiss"] == pytest.approx(0, abs=1e-12)


def test_few_measurements():
    assert conger({"A": [1, 2, 3, 4], "B": [1.5, 2.5, 2.5, 4.5]}, weight="quadratic") == pytest.approx(9 / 10)


def test_one_thin_rater():
    x = ak.simulate.guess_or_know(1000, 3, 3)
    x[2:, 2] = np.nan
    fit = ak.kappa(x)
    assert fit.estimator == "fleiss_cuzick"
    assert fit.estimate["Fleiss"] == pytest.approx(conger(x[:, :2]), abs=0.005)
    assert "rater1-rater3, rater2-rater3" in fit.notes[0]
    assert "For Conger's kappa" in fit.notes[0]


def test_a_sorted_cross_table():
    ratings = ak.Ratings.from_crosstab(pd.crosstab(pd.Series(LOW_MID_HIGH["A"]), pd.Series(LOW_MID_HIGH["B"])))
    with pytest.raises(ak.AgreementError, match="needs the order"):
        conger(ratings, weight="quadratic")
    assert conger(ratings, weight="quadratic", categories=ORDER) == pytest.approx(4 / 7)


def test_whole_number_measurements_ask_for_a_weight():
    scores = np.round(50 + 15 * ak.simulate.latent_normal(120, 4))
    with pytest.raises(ak.AgreementError, match="weight='quadratic'"):
        ak.kappa(scores)
    fit = ak.kappa(scores, weight="quadratic")
    assert (fit.coefficients, fit.confint().method) == (("Conger", "Fleiss"), "widened")
