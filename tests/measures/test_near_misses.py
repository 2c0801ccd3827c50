import numpy as np
import pytest

import agreekit as ak
from agreekit.measures.near_misses import behave_as_codes, look_like_grades


def codes(generator, subjects, raters, size, confusion):
    """Codes in random order, with uneven shares. Mistakes go to any code, or always to the same partner."""
    truth = generator.choice(size, (subjects, 1), p=generator.dirichlet(np.ones(size)))
    mistakes = truth ^ 1 if confusion == "pairs" else generator.integers(size, size=(subjects, raters))
    given = np.where(generator.random((subjects, raters)) < 0.75, truth, mistakes)
    return ak.Ratings.from_wide(generator.permutation(size)[given])


@pytest.mark.parametrize("confusion", ["any", "pairs"])
def test_codes_in_random_order_rarely_stop(confusion):
    generator = np.random.default_rng(0)
    designs = [(n, raters, size) for n in (20, 100, 1500) for raters in (2, 5) for size in (12, 30, 100)]
    stops = [not behave_as_codes(codes(generator, *design, confusion)) for design in designs for _ in range(60)]
    assert np.mean(stops) < 0.01


@pytest.mark.parametrize("size", [12, 15, 19, 25, 60])
@pytest.mark.parametrize("shape", [lambda ratings: ratings, ak.Ratings.to_counts])
def test_codes_from_many_raters(size, shape):
    samples = (ak.simulate.guess_or_know(60, 40, size, seed=seed) for seed in range(10))
    assert all(behave_as_codes(shape(ak.Ratings.from_wide(sample))) for sample in samples)


def test_codes_on_a_short_scale_rarely_get_the_note():
    generator = np.random.default_rng(0)
    designs = [(n, raters, size) for n in (20, 100) for raters in (2, 5) for size in (3, 5, 11)]
    notes = [look_like_grades(codes(generator, *design, "any")) for design in designs for _ in range(60)]
    assert np.mean(notes) < 0.01


@pytest.mark.parametrize(("subjects", "raters"), [(3, 2), (10, 2), (30, 2), (30, 40), (5000, 3)])
@pytest.mark.parametrize("analysis", [ak.kappa, ak.krippendorff_alpha])
def test_measurements_stop(analysis, subjects, raters):
    scores = np.round(100 + 15 * ak.simulate.latent_normal(subjects, raters, correlation=0.9))
    with pytest.raises(ak.AgreementError) as caught:
        analysis(scores)
    assert caught.value.notice.code == "may-be-measurements"
    assert caught.value.notice.remedies[0].options in ({"weight": "quadratic"}, {"metric": "interval"})


@pytest.mark.parametrize(("subjects", "raters"), [(3, 2), (10, 2), (30, 2), (30, 40), (5000, 3)])
def test_diagnose_takes_them_as_measurements(subjects, raters):
    scores = np.round(100 + 15 * ak.simulate.latent_normal(subjects, raters, correlation=0.9))
    assert ak.diagnose(scores).overall.estimate == ak.icc(scores).estimate


def test_codes_on_a_long_grid_run_and_say_so():
    fit = ak.kappa(codes(np.random.default_rng(1), 200, 3, 40, "any"))
    assert (fit.weight, [notice.code for notice in fit.notices]) == ("nominal", ["taken-as-codes"])


@pytest.mark.parametrize("shape", [lambda ratings: ratings, ak.Ratings.to_counts])
def test_near_misses_on_a_short_scale_give_the_weighted_value(shape):
    grades = shape(ak.Ratings.from_wide(ak.simulate.latent_normal(100, 3, 5, correlation=0.8)))
    (notice,) = ak.kappa(grades).notices
    assert f"is {float(ak.kappa(grades, weight='linear')):.4f}" in notice.sentence
    assert notice.remedies[0].options == {"weight": "linear"}
    assert ak.kappa(grades, weight="nominal").notices == ()


@pytest.mark.parametrize("subjects", [15, 30, 200])
def test_unreliable_measurements_stop_or_warn(subjects):
    for seed in range(20):
        try:
            fit = ak.kappa(np.round(100 + 15 * ak.simulate.latent_normal(subjects, 2, correlation=0.2, seed=seed)))
        except ak.AgreementError:
            continue
        assert [(notice.code, notice.severity) for notice in fit.notices] == [("taken-as-codes", "warning")]
