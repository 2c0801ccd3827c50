"""Replicates, repeatability, percentages, limits that follow the size, and the verdict."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import agreekit as ak

ROLES = {"subject": "item", "rater": "meth", "rating": "y"}
GENERATOR = np.random.default_rng(3)
TRUTH = GENERATOR.uniform(10, 100, 80)
GROWING = np.column_stack([TRUTH * np.exp(GENERATOR.normal(shift, 0.05, 80)) for shift in (0.2, 0)])


def replicated(seed=0):
    generator = np.random.default_rng(seed)
    patient = np.repeat(np.arange(14), generator.integers(1, 7, 14))
    truth = generator.normal(50, 10, 14)[patient] + generator.normal(0, 3, len(patient))
    apart = generator.normal(1, 2, 14)[patient] + generator.normal(0, 1, len(patient))
    return pd.DataFrame({"patient": patient, "a": truth + apart, "b": truth})


def test_cardiac(run, data):
    for roles in (["--subject", "item", "--session", "repl"], ["--subject", "item,repl"]):
        ran = run("bland-altman", data / "cardiac.csv", "--rater", "meth", "--rating", "y", *roles, "--json")
        found = [one["estimate"] for one in json.loads(ran.out)["coefficients"].values()]
        assert found[:3] == pytest.approx([0.6022, -1.3395, 2.5438], abs=1e-4)


def test_milk(data):
    bias, sd = ak.bland_altman(ak.read(data / "milk.csv"), regress=True).table("regression").to_dicts()
    assert [bias[key] for key in ("intercept", "slope", "residual_sd")] == pytest.approx(
        [0.0790, -0.0283, 0.0803], abs=5e-5
    )
    assert (sd["intercept"], sd["slope"]) == (bias["residual_sd"], 0)


def test_sbp(data):
    found = ak.bland_altman(ak.read(data / "sbp.csv", **ROLES, session="repl", raters=["J", "S"])).table(
        "repeatability"
    )
    assert found["within_variance"].to_list() == pytest.approx([37.41, 83.14], abs=0.005)
    assert found["repeatability"].to_list() == pytest.approx([16.95, 25.27], abs=0.005)
    assert found["cv"][0] == pytest.approx(100 * found["within_sd"][0] / found["mean"][0])


@pytest.mark.parametrize("seed", range(3))
def test_unequal_replicates_follow_the_analysis_of_variance(seed):
    frame = replicated(seed)
    by_patient = (frame.a - frame.b).groupby(frame.patient)
    m, bias = by_patient.size(), (frame.a - frame.b).mean()
    within = (by_patient.var().fillna(0) * (m - 1)).sum() / (m - 1).sum()
    between = (m * (by_patient.mean() - bias) ** 2).sum() / (len(m) - 1)
    divisor = (m.sum() ** 2 - (m**2).sum()) / ((len(m) - 1) * m.sum())
    fit = ak.bland_altman(frame[["a", "b"]], cluster=frame.patient.tolist())
    assert fit.estimate["bias"] == pytest.approx(bias)
    assert fit.estimate["upper_limit"] == pytest.approx(bias + 1.96 * np.sqrt((between - within) / divisor + within))
    variance = ((between - within) / divisor * (m**2).sum() + within * m.sum()) / m.sum() ** 2
    assert fit.upper - bias == pytest.approx(stats.t.ppf(0.975, 13) * np.sqrt(variance))


@pytest.mark.parametrize("options", [{}, {"percent": True}, {"percent": True, "true_value": "constant"}])
def test_sums_give_what_a_refit_gives(options, monkeypatch):
    frame = replicated()

    def limits():
        fit = ak.bland_altman(frame[["a", "b"]], cluster=frame.patient.tolist(), **options)
        return np.array(list(fit.confint(method="jackknife").values()))

    by_sums = limits()
    monkeypatch.setattr("agreekit.measures.bland_altman.model.MOST_TERMS", 0)
    assert by_sums == pytest.approx(limits())


def test_percentages():
    fit, apart = ak.bland_altman(GROWING, percent=True), -200 * np.diff(GROWING).ravel() / GROWING.sum(axis=1)
    assert fit.estimate["lower_limit"] == pytest.approx(apart.mean() - 1.96 * apart.std(ddof=1))
    assert fit.pairs["slope"][0] == pytest.approx(stats.linregress(GROWING.mean(axis=1), apart).slope)
    assert fit.confint()["CCC"] == pytest.approx(ak.bland_altman(GROWING, regress=True).confint()["CCC"])
    with pytest.raises(ak.AgreementError, match="positive"):
        ak.bland_altman(GROWING - 50, percent=True)


def test_a_scatter_that_grows_widens_the_limits():
    size, apart = GROWING.mean(axis=1), -np.diff(GROWING).ravel()
    line = np.polyfit(size, apart, 1)
    scatter = np.polyfit(size, np.abs(apart - np.polyval(line, size)), 1)
    found = ak.bland_altman(GROWING, regress=True).table("by_size")
    assert found["size"][[0, -1]].to_list() == pytest.approx([size.min(), size.max()])
    assert found["upper_limit"].to_numpy() == pytest.approx(
        np.polyval(line + 2.4565 * scatter, found["size"].to_numpy()), rel=1e-4
    )


@pytest.mark.parametrize("scores", [GROWING, GROWING + np.array([0, 40]), GROWING - 60])
def test_every_remedy_for_proportional_bias_ends_it(scores):
    (notice,) = (one for one in ak.bland_altman(scores).notices if one.code == "proportional-bias")
    assert notice.remedies
    for remedy in notice.remedies:
        assert "proportional-bias" not in [one.code for one in ak.bland_altman(scores, **remedy.options).notices]


def test_the_verdict():
    scores = ak.simulate.latent_normal(60, 2, correlation=0.9)
    lower, upper = (ak.bland_altman(scores).confint()[name] for name in ("lower_limit", "upper_limit"))
    outer, inner = max(-lower.lower, upper.upper), max(-lower.upper, upper.lower)
    verdicts = [
        ak.bland_altman(scores, acceptable=limit).verdict
        for limit in (outer + 1e-9, outer - 1e-9, inner + 1e-9, inner - 1e-9)
    ]
    assert verdicts == ["acceptable", "undecided", "undecided", "not acceptable"]
    assert [ak.bland_altman(GROWING, log=True, acceptable=limit).verdict for limit in (1.6, 1.2)] == [
        "acceptable",
        "not acceptable",
    ]
    assert ak.bland_altman(scores).verdict is None


def test_the_plot_tells_subjects_apart():
    frame = replicated()
    ax = ak.plot.bland_altman(
        ak.bland_altman(frame[["a", "b"]], cluster=frame.patient.tolist()), ax=Figure().subplots()
    )
    dots = [line for line in ax.lines if line.get_marker() != "None"]
    assert len({(line.get_color(), line.get_marker()) for line in dots}) == 14
    assert sorted(y for line in dots for y in line.get_ydata()) == pytest.approx(sorted(frame.a - frame.b))


@pytest.mark.parametrize("pair", [("rater1", "rater2"), ("rater2", "rater1")])
def test_the_plot_has_the_sloping_limits(pair):
    fit = ak.bland_altman(GROWING, regress=True)
    lines = {
        line.get_label(): line.get_ydata()
        for line in ak.plot.bland_altman(fit, pair=pair, ax=Figure().subplots()).lines
    }
    table = fit.table("by_size")
    assert lines["Upper limit"] == pytest.approx(
        table["upper_limit"].to_numpy() if pair[0] == "rater1" else -table["lower_limit"].to_numpy()
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_funnel_is_warned_of_and_followed(seed):
    rng = np.random.default_rng(seed)
    scores = 20 * rng.lognormal(0, 0.8, (100, 1)) * (1 + 0.1 * rng.normal(size=(100, 2)))
    assert "proportional-bias" in {notice.code for notice in ak.bland_altman(scores).notices}
    assert ak.bland_altman(scores, regress=True).table("regression")["slope"][1] > 0.05
