"""The items behind Cronbach's alpha."""

import json
from pathlib import Path

import numpy as np
import pytest

import agreekit as ak

REVERSED = Path(__file__).parents[1] / "cases" / "numbers" / "rev3of10.csv"
X = ak.simulate.latent_normal(120, 6, 5, correlation=0.5)


def remedy(fit):
    return next((one.remedies[0].options for one in fit.notices if one.code == "opposed-items"), None)


def test_three_reversed_items_of_ten(run):
    ran = run("cronbach", REVERSED)
    assert "0.2624" in ran.out
    assert "--reverse item3,item7,item9" in ran.err
    found = json.loads(run("cronbach", REVERSED, "--reverse", "item3,item7,item9", "--json").out)
    assert (round(found["coefficients"]["alpha"]["estimate"], 4), found["notices"]) == (0.9333, [])


@pytest.mark.parametrize("estimator", ["pairwise", "nt_fiml"])
@pytest.mark.parametrize("flipped", [[5], [1, 4], [3, 4, 5]])
def test_the_remedy_restores_alpha(flipped, estimator):
    plain = ak.simulate.missing_completely_at_random(X, 0.1)
    given = np.where(np.isin(range(6), flipped), 6 - plain, plain)
    options = remedy(ak.cronbach_alpha(given, estimator=estimator))
    assert options == {"reverse": [f"rater{place + 1}" for place in flipped]}
    mended, expected = (
        ak.cronbach_alpha(given, estimator=estimator, **options),
        ak.cronbach_alpha(plain, estimator=estimator),
    )
    assert mended.confint()["alpha"] == pytest.approx(expected.confint()["alpha"])
    assert remedy(ak.cronbach_alpha(given, reverse=["rater1", *options["reverse"]])) == options


def test_an_item_of_noise_is_seldom_called_reversed():
    def is_called(seed):
        noise = np.random.default_rng(seed).integers(1, 6, (120, 1))
        return remedy(ak.cronbach_alpha(np.hstack([X, noise]))) is not None

    assert sum(map(is_called, range(100))) <= 3


def test_the_table_of_items():
    items = ak.cronbach_alpha(X).table("items")
    for place, row in enumerate(items.to_dicts()):
        rest = np.delete(X, place, axis=1)
        assert row["correlation_with_rest"] == pytest.approx(np.corrcoef(X[:, place], rest.sum(axis=1))[0, 1])
        assert row["alpha_without"] == pytest.approx(float(ak.cronbach_alpha(rest)))
        assert (row["mean"], row["sd"]) == pytest.approx((X[:, place].mean(), X[:, place].std(ddof=1)))
