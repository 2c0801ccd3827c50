"""The default allows for gaps that follow a rater's ratings, and shows what it chose."""

import numpy as np
import pytest
from scipy import stats

import agreekit as ak
from agreekit.analyses.diagnose import diagnose_setting
from agreekit.estimators import selection
from agreekit.estimators.selection import find_selection
from agreekit.measures.kappa import Kappa
from agreekit.measures.run import prepare


def codes(result):
    return {notice.code for notice in result.notices}


def second_reader(subjects=5000, raters=2, share=0.1):
    x = ak.simulate.guess_or_know(subjects, raters, [0.8, 0.2], skill=0.6**0.5)
    negative = x[:, :1] == x.min()
    x[:, 1:][negative & (np.random.default_rng(1).random((subjects, raters - 1)) >= share)] = np.nan
    return x


def test_two_readers_get_the_factored_likelihood():
    x = second_reader()
    first, second = (x == np.nanmax(x)).T
    read, share = ~np.isnan(x[:, 1]), first.mean()
    hit, false = second[read & first].mean(), second[read & ~first].mean()
    other = share * hit + (1 - share) * false
    truth = 1 - (share * (1 - hit) + (1 - share) * false) / (share * (1 - other) + other * (1 - share))
    fit = ak.kappa(x)
    assert (fit.estimator, "gaps-modelled" in codes(fit)) == ("cat_fiml", True)
    assert float(fit) == pytest.approx(truth, abs=1e-5)


@pytest.mark.parametrize(("raters", "estimator"), [(3, "cat_fiml"), (8, "latent_class")])
def test_more_readers(raters, estimator):
    fit = ak.kappa(second_reader(1000, raters))
    assert (fit.estimator, float(fit)) == (estimator, pytest.approx(0.6, abs=0.06))


@pytest.mark.parametrize("skipped", [lambda z: z < 0.8, lambda z: abs(z) < 1.3], ids=["low", "middle"])
def test_measurements(skipped):
    generator = np.random.default_rng(0)
    x = generator.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 5000)
    x[skipped(x[:, 0]) & (generator.random(5000) > 0.1), 1] = np.nan
    fit = ak.kappa(x, weight="quadratic")
    assert (fit.estimator, float(fit)) == ("two_phase", pytest.approx(0.6, abs=0.04))
    assert ak.kappa(x, weight="linear").estimator == "two_phase"
    assert "gaps-follow-ratings" in codes(ak.krippendorff_alpha(x, level="interval"))


def test_the_statistic_is_the_analysis_of_variance():
    x = second_reader(500)
    groups = [~np.isnan(x[x[:, 0] == label, 1]) for label in np.unique(x[:, 0])]
    found = find_selection(selection.Subsample.of(ak.Ratings.from_wide(x).store, None), None)
    assert found.chi_square == pytest.approx(stats.f_oneway(*(group * 1.0 for group in groups)).statistic)


def test_what_cannot_allow_for_the_gaps_warns():
    x, as_given = second_reader(), Kappa(models_gaps=False)
    for result in (
        ak.kappa(x, estimator="ipw"),
        ak.kappa(x, estimator="fleiss_cuzick"),
        ak.krippendorff_alpha(x),
        ak.cronbach_alpha(x),
        diagnose_setting(as_given, prepare(as_given, ak.Ratings.from_wide(x)), 0.95, 5),
    ):
        assert "gaps-follow-ratings" in codes(result)


def test_a_label_that_nobody_checked_is_refused():
    x = second_reader(300, share=0)
    for estimator in ("auto", "cat_fiml"):
        with pytest.raises(ak.NotIdentifiedError, match=r"Nobody else rated any of the \d+ subjects that 'rater1'"):
            ak.kappa(x, estimator=estimator)
    assert "unchecked-label" in codes(ak.krippendorff_alpha(x))


def test_clusters_that_go_unrated_together_pass():
    cluster = np.arange(2000) // 50
    for seed in range(10):
        generator = np.random.default_rng(seed)
        x = (generator.random((2000, 2)) < generator.beta(1, 1, 40)[cluster, None]) * 1.0
        x[(generator.random(40) < 0.5)[cluster], 1] = np.nan
        assert ak.kappa(x, cluster=cluster).estimator == "ipw"


def weak_fourth_rater(subjects):
    x = ak.simulate.guess_or_know(1000, 4, 3, skill=[0.9, 0.9, 0.9, 0.2])
    x[subjects:, 3] = np.nan
    return x


@pytest.mark.parametrize("subjects", [29, 30])
def test_both_weightings_are_shown_where_they_differ(subjects):
    x = weak_fourth_rater(subjects)
    by_rater, by_rating = (ak.kappa(x, estimator=name).estimate["Fleiss"] for name in ("ipw", "fleiss_cuzick"))
    notes = " ".join(ak.kappa(x).notes)
    assert f"{by_rater:.4f} if every rater counts alike" in notes
    assert f"{by_rating:.4f} if every rating counts alike" in notes


def test_a_rater_of_three_subjects_does_not_get_a_full_share():
    x = ak.simulate.guess_or_know(30, 5, 4)
    x[3:, -1] = np.nan
    assert ak.kappa(x).estimator == "fleiss_cuzick"


def test_compare_uses_one_estimator(run, write):
    def file(name, x):
        rows = (",".join("" if np.isnan(cell) else "uvwx"[int(cell)] for cell in row) for row in x)
        return write("\n".join(["rater1,rater2,rater3,rater4", *rows]), name)

    ran = run("compare", file("a.csv", weak_fourth_rater(29)), file("b.csv", weak_fourth_rater(30)), "--paired")
    assert ran.status == 0
    assert "all use fleiss_cuzick" in " ".join((ran.out + ran.err).split())
