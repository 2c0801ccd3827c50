"""Plans from assumptions are exact."""

from itertools import product

import numpy as np
import pytest

import agreekit as ak


@pytest.mark.parametrize("weight", ["nominal", "linear", "quadratic"])
@pytest.mark.parametrize("shares", [[0.97, 0.03], [0.7, 0.25, 0.05], [0.6, 0.0, 0.4]])
def test_reversed_prevalences_give_the_same_plan(shares, weight):
    first, second = (
        ak.plan(width=0.1, kappa=0.8, prevalences=one, raters=3, weight=weight) for one in (shares, shares[::-1])
    )
    assert first._sizes == second._sizes


@pytest.mark.parametrize("coefficient", ["Conger", "Fleiss", "Brennan-Prediger", "Gwet"])
@pytest.mark.parametrize(("raters", "weight"), [(2, "nominal"), (3, "quadratic"), (5, "linear")])
def test_assumptions_equal_a_pilot_that_holds_every_pattern(coefficient, raters, weight):
    shares, patterns = np.array([0.6, 0.3, 0.1]), np.array(list(product(range(3), repeat=raters)))
    chances = sum(
        share * np.prod(0.8 * (patterns == truth) + 0.2 * shares[patterns], axis=1)
        for truth, share in enumerate(shares)
    )
    pilot = ak.Ratings.from_wide(patterns + 1.0).with_frequencies(np.round(1e12 * chances))
    options = {"width": 0.1, "coefficient": coefficient, "weight": weight}
    exact = ak.plan(kappa=0.64, prevalences=shares, raters=raters, **options)
    assert np.array(exact.options.rows()) == pytest.approx(np.array(ak.plan(pilot, **options).options.rows()))


def test_two_raters_need_what_bloch_and_kraemers_variance_says():
    kappa, share = 0.6, 0.2
    variance = (1 - kappa) * ((1 - kappa) * (1 - 2 * kappa) + kappa * (2 - kappa) / (2 * share * (1 - share)))
    # So narrow that the adjusted interval's pseudo-subject adds only 0.04%.
    needed = ak.plan(width=0.001, kappa=kappa, prevalences=[share, 1 - share]).subjects
    assert needed == pytest.approx(variance * (2 * 1.959964 / 0.001) ** 2, rel=1e-3)


@pytest.mark.parametrize("name", ["ICC(A,1)", "ICC(C,k)", "ICC(1,1)"])
@pytest.mark.parametrize("gaps", [0.0, 0.2])
def test_a_pilot_of_measurements_needs_its_own_size_for_its_own_width(name, gaps):
    generator = np.random.default_rng(0)
    scores = 2 * generator.standard_normal((60, 1)) + generator.standard_normal((60, 3)) + [0, 0.5, 1]
    scores[:, 1:][generator.random((60, 2)) < gaps] = np.nan
    ends = ak.icc(scores).confint()[name]
    plan = ak.plan(scores, width=np.ptp(ends) + 1e-4, coefficient=name)
    assert plan.subjects == 60
    assert plan.options.rows()[1][2:] == pytest.approx(ends, abs=1e-4)
    assert ak.plan(scores, width=0.3).coefficient == "ICC(A,1)"


@pytest.mark.parametrize("name", ["ICC(A,1)", "ICC(C,1)", "ICC(A,k)"])
def test_an_assumed_icc_is_a_pilot_without_end(name):
    generator = np.random.default_rng(0)
    scores = 0.8**0.5 * generator.standard_normal((400_000, 1)) + 0.15**0.5 * generator.standard_normal((400_000, 3))
    piloted = ak.plan(scores + 0.05**0.5 * np.array([-1, 0, 1]), width=0.05, coefficient=name)
    assumed = ak.plan(icc=0.8, rater_share=0.05, raters=3, width=0.05, coefficient=name)
    assert assumed.subjects == pytest.approx(piloted.subjects, rel=0.02)


def test_planned_power_is_that_of_compare():
    subjects = ak.plan(kappa=0.64, prevalences=[0.7, 0.3], null=0.4).subjects
    studies = (ak.simulate.guess_or_know(subjects, 2, [0.7, 0.3], skill=0.8, seed=seed) for seed in range(300))
    assert np.mean([ak.compare(ak.kappa(x), value=0.4).p_value < 0.05 for x in studies]) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "nothing to aim at"),
        ({"power": 0.9}, "null"),
        ({"null": 0.9, "alternative": "greater"}, "no study"),
        ({"width": 0.01, "rater_share": 0.3}, "rest of the variance"),
    ],
)
def test_aims_that_cannot_be_met(options, words):
    with pytest.raises(ak.AgreementError, match=words):
        ak.plan(icc=0.8, **options)


def test_copies_in_a_cluster_add_no_power():
    x = ak.simulate.guess_or_know(400, 2, 2, skill=0.8, seed=0)
    copied = ak.kappa(np.repeat(x, 3, axis=0), cluster=np.arange(1200) // 3)
    assert ak.plan(copied, null=0.45).clusters == pytest.approx(ak.plan(x, null=0.45).subjects, rel=0.05)


def test_a_pilot_of_many_numeric_codes_is_planned_for_kappa():
    pilot = ak.simulate.guess_or_know(200, 2, 25)
    assert ak.plan(pilot, width=0.2).subjects == ak.plan(pilot, width=0.2, weight="nominal").subjects


def test_kappa_names_the_first_kappa_that_applies():
    pilot = ak.Ratings.from_wide(ak.simulate.guess_or_know(100, 3, 3))
    for ratings, name in ((pilot, "Conger"), (pilot.to_counts(), "Fleiss")):
        assert ak.plan(ratings, width=0.2, coefficient="kappa").coefficient == name
    with pytest.raises(ak.AgreementError, match="no coefficient 'kappa'"):
        ak.plan(ak.icc(ak.simulate.latent_normal(50, 3)), width=0.2, coefficient="kappa")
