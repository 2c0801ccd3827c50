"""The checks fire where gaps follow disagreement, and stay quiet where they do not."""

import numpy as np
import pytest

import agreekit as ak

TRUTH = 0.5625


def tie_breaker(audited=0):
    x = ak.simulate.guess_or_know(2000, 3, 3, skill=0.75)
    x[np.flatnonzero(x[:, 0] == x[:, 1])[audited:], 2] = np.nan
    return x


def is_doubted(x, **options):
    return any("missing completely at random" in note or "tie-breaker" in note for note in ak.kappa(x, **options).notes)


@pytest.mark.parametrize("audited", [0, 3, 9])
@pytest.mark.parametrize("estimator", ["auto", "cat_fiml", "nt_fiml", "latent_class"])
def test_a_tie_breaker_is_refused(estimator, audited):
    with pytest.raises(
        ak.NotIdentifiedError, match=r"'rater3' looks like a tie-breaker.*raters=\['rater1', 'rater2'\]"
    ):
        ak.kappa(tie_breaker(audited), estimator=estimator)


def test_the_remedy_works():
    fit = ak.kappa(ak.Ratings.from_wide(tie_breaker(), raters=["rater1", "rater2"]))
    assert fit.estimate["Conger"] == pytest.approx(TRUTH, abs=0.03)


@pytest.mark.parametrize("estimator", ["ipw", "pairwise", "fleiss_cuzick"])
def test_a_named_moment_estimator_goes_on_with_a_warning(estimator):
    with pytest.warns(ak.AgreementWarning, match="biased.*tie-breaker"):
        ak.kappa(tie_breaker(), estimator=estimator)


def test_a_tie_breaker_with_an_audit_sample_needs_a_likelihood():
    x = tie_breaker(audited=150)
    for ratings in (x, ak.Ratings.from_wide(x).to_counts()):
        with pytest.raises(ak.NotIdentifiedError, match=r"called for by disagreement.*cat_fiml"):
            ak.kappa(ratings)
    for estimator in ("cat_fiml", "latent_class"):
        assert ak.kappa(x, estimator=estimator).estimate["Conger"] == pytest.approx(TRUTH, abs=0.04)


@pytest.mark.parametrize("raters", [5, 300, 5000])
def test_a_rotating_tie_breaker(raters):
    x, generator = tie_breaker(), np.random.default_rng(0)
    who = np.array([generator.choice(raters, 3, replace=False) for _ in x])
    table = {"s": np.arange(x.size) // 3, "r": who.ravel(), "y": x.ravel()}
    with pytest.raises(ak.NotIdentifiedError, match="called for by disagreement"):
        ak.kappa(ak.Ratings.from_long(table, subject="s", rater="r", rating="y"))


def test_a_tie_breaker_for_measurements():
    x = ak.simulate.latent_normal(1000, 3)
    x[np.abs(x[:, 0] - x[:, 1]) < 1, 2] = np.nan
    with pytest.raises(ak.NotIdentifiedError, match="nt_fiml"):
        ak.kappa(x, weight="quadratic")


def test_a_milder_dependence_is_a_warning():
    x = ak.simulate.guess_or_know(5000, 4, 3)
    x[(x[:, :1] == x[:, 1:2]) & (np.random.default_rng(1).random(x.shape) < [0, 0, 0.1, 0.1]),] = np.nan
    x = ak.simulate.missing_completely_at_random(x, 0.25)
    with pytest.warns(ak.AgreementWarning, match="disagree more.*latent_class"):
        ak.kappa(x)


def test_plans_that_give_weak_raters_more_company_pass():
    for seed in range(20):
        x = ak.simulate.guess_or_know(1000, 8, 4, skill=[0.2] * 6 + [0.95] * 2, seed=seed)
        calibration, teams = x.copy(), x.copy()
        calibration[60:, :6] = teams[60:, :6] = teams[3:60, 6:] = np.nan
        assert not is_doubted(calibration)
        assert not is_doubted(teams)


def test_rare_disagreement_passes():
    runs = (ak.simulate.guess_or_know(300, 5, 2, skill=0.98, seed=seed) for seed in range(100))
    assert not any(
        is_doubted(ak.simulate.missing_completely_at_random(x, 0.15, seed=seed)) for seed, x in enumerate(runs)
    )


def test_a_real_crowd_is_doubted_only_for_gaps_that_follow_a_workers_votes(data):
    fit = ak.kappa(ak.read(data / "trec_votes.tsv", subject="1", rater="2", rating="3", duplicates="first"))
    doubts = [notice.code for notice in fit.notices if notice.severity == "warning"]
    assert doubts == [
        "ids-missing",
        "gaps-follow-ratings",
    ]
    assert (fit.estimator, float(fit)) == ("fleiss_cuzick", pytest.approx(0.319291, abs=1e-6))


def test_a_crowds_one_adjudicator_is_named():
    x, generator = tie_breaker(), np.random.default_rng(0)
    who = np.array([[*generator.choice(300, 2, replace=False), 999] for _ in x])
    table = {"s": np.arange(x.size) // 3, "r": who.ravel(), "y": x.ravel()}
    with pytest.raises(ak.NotIdentifiedError, match="'999' looks like a tie-breaker"):
        ak.kappa(ak.Ratings.from_long(table, subject="s", rater="r", rating="y"))


def test_the_other_analyses_notice_a_tie_breaker():
    for analysis in (ak.krippendorff_alpha, ak.cronbach_alpha):
        with pytest.warns(ak.AgreementWarning, match="'rater3' looks like a tie-breaker"):
            analysis(tie_breaker())
    for analysis in (
        lambda x: ak.judge(x, judge="rater3"),
        lambda x: ak.cronbach_alpha(x, estimator="nt_fiml"),
        ak.diagnose,
    ):
        with pytest.raises(ak.NotIdentifiedError, match="'rater3' looks like a tie-breaker"):
            analysis(tie_breaker())


@pytest.mark.parametrize("estimator", ["ipw", "fleiss_cuzick"])
def test_the_sample_of_a_large_table_shows_a_mild_dependence_and_no_other(estimator):
    x = ak.simulate.guess_or_know(100_000, 10, 5)
    luck = np.random.default_rng(1).random(x.shape)
    # The first rater skips every fourth subject, which a sample at fixed steps would misjudge.
    x[::4, 0] = np.nan
    assert not is_doubted(np.where(luck < 0.2, np.nan, x), estimator=estimator)
    luck[:, 3:] += 0.06 * (x[:, 1:2] == x[:, 2:3])
    assert is_doubted(np.where(luck < 0.2, np.nan, x), estimator=estimator)
