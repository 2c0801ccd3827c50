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
    assert first.sizes == second.sizes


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
    assert np.array(exact.sizes.rows) == pytest.approx(np.array(ak.plan(pilot, **options).sizes.rows))


def test_two_raters_need_what_bloch_and_kraemers_variance_says():
    kappa, share = 0.6, 0.2
    variance = (1 - kappa) * ((1 - kappa) * (1 - 2 * kappa) + kappa * (2 - kappa) / (2 * share * (1 - share)))
    # So narrow that the adjusted interval's pseudo-subject adds only 0.04%.
    needed = ak.plan(width=0.001, kappa=kappa, prevalences=[share, 1 - share]).subjects
    assert needed == pytest.approx(variance * (2 * 1.959964 / 0.001) ** 2, rel=1e-3)
