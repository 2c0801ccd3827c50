"""The figures of a cross table, against other software and exact coverage."""

import numpy as np
import pytest
from classical import cases, close_to, ratings_of
from scipy import stats

import agreekit as ak


@pytest.mark.parametrize("case", cases("stuart_maxwell", "mcnemar"))
def test_margins_agree_with_r(case):
    test = ak.crosstab(ratings_of(case)).test
    found = {"chi_square": test.chi_square, "df": test.df, "p": test.p_value, "p_exact": test.p_exact}
    assert {name: found[name] for name in case["expected"]} == close_to(case, case["expected"])


def test_accuracy_agrees_with_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    x = ak.simulate.guess_or_know(200, 3, 4, seed=1)
    result = ak.crosstab(x, reference="rater2")
    for name, own in (("rater1", x[:, 0]), ("rater3", x[:, 2])):
        assert np.array_equal(result.pairs[name].counts, metrics.confusion_matrix(x[:, 1], own))
        assert result.figure("accuracy", rater=name).estimate == pytest.approx(metrics.accuracy_score(x[:, 1], own))
        expected = [*metrics.precision_recall_fscore_support(x[:, 1], own)[:3]]
        expected.append([metrics.recall_score(x[:, 1] != label, own != label) for label in range(1, 5)])
        for figure, values in zip(("precision", "sensitivity", "F1", "specificity"), expected, strict=True):
            assert [result.figure(figure, label, rater=name).estimate for label in range(1, 5)] == pytest.approx(values)


def test_two_by_two_by_hand():
    table = ak.Ratings.from_crosstab([[20, 9], [2, 14]])
    result = ak.crosstab(table)
    assert result.figure("exact agreement") == pytest.approx((34 / 45, *stats.binomtest(34, 45).proportion_ci()))
    for name, value in {"specific agreement": 28 / 39, "prevalence index": -6 / 45, "bias index": -7 / 45}.items():
        assert result.figure(name, 2).estimate == pytest.approx(value)
    against = ak.crosstab(table, reference=table.raters[1])
    for name, value in {"sensitivity": 14 / 23, "specificity": 20 / 22, "precision": 14 / 16}.items():
        assert against.figure(name, 2).estimate == pytest.approx(value)


def test_perfect_clusters_count_once_each():
    x = np.repeat([[1, 1], [2, 2]], 25, axis=0)
    found = ak.crosstab(x, cluster=np.arange(50) // 5)
    assert found.figure("exact agreement") == pytest.approx((1, 0.025 ** (1 / 10), 1))
    assert found.figure("bias index", 2).upper > 0.2


def test_copies_in_a_cluster_leave_the_test_as_it_was():
    x = ak.simulate.guess_or_know(60, 2, 3, skill=0.5, seed=2)
    copied = ak.crosstab(np.repeat(x, 3, axis=0), cluster=np.arange(180) // 3)
    assert copied.test[1:4] == pytest.approx(ak.crosstab(x).test[1:4])


def test_an_unused_grade_is_still_a_step():
    x = np.array([[1, 2], [2, 4], [4, 4], [5, 4]])
    assert ak.crosstab(x).figure("within one step").estimate == 0.75


def test_more_raters_stop():
    with pytest.raises(ak.AgreementError, match="raters="):
        ak.crosstab(ak.read(ak.EXAMPLE))


def test_a_panel_of_one_is_a_reference():
    x = ak.simulate.guess_or_know(50, 2, 2, skill=1.0, seed=0)
    x[:5, 0] = np.nan
    result = ak.judge(x, judge="rater1")
    assert not result.passed
    assert result.to_dict()["figures"] == ak.crosstab(x, "rater2").to_dict()["figures"]
    assert any("Left out 5 subjects" in sentence for sentence in result.notes)
    assert ak.judge(x, judge="rater1", unanswered="wrong").against_reference.figure("accuracy").estimate == 0.9


def test_spans_are_refused_before_any_advice_on_raters():
    with pytest.raises(ak.AgreementError, match="object_agreement"):
        ak.crosstab({name: [[(0, 3, "A")], [(1, 4, "B")]] for name in ("Ann", "Bo", "Cy")})
