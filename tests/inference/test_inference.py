"""Tests between fits, clusters, and resampling."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from oracle import random_ratings, subjects
from scipy import stats

import agreekit as ak

X = ak.simulate.missing_completely_at_random(ak.simulate.guess_or_know(60, 6, 3, difficulty=1), 0.05)
TABLE = pd.DataFrame(X, columns=["a1", "a2", "a3", "b1", "b2", "b3"])
FIRST, SECOND = ak.kappa(X[:, :3]), ak.kappa(X[:, 3:])
ANALYSES = {
    "ipw": ak.kappa,
    "fleiss_cuzick": lambda x, **options: ak.kappa(x, estimator="fleiss_cuzick", g=3, **options),
    "pairwise": lambda x, **options: ak.kappa(x, estimator="pairwise", **options),
    "cat_fiml": lambda x, **options: ak.kappa(x[:, :2], estimator="cat_fiml", **options),
    "nt_fiml": lambda x, **options: ak.kappa(x[:, :3], estimator="nt_fiml", **options),
    "latent_class": lambda x, **options: ak.kappa(x[:, :4], estimator=ak.LatentClass(tol=1e-4, starts=1), **options),
    "vector": lambda x, **options: ak.kappa(x.reshape(-1, 3, 2), **options),
    "krippendorff": lambda x, **options: ak.krippendorff_alpha(x, level="ordinal", **options),
    "cronbach": ak.cronbach_alpha,
}


def test_paired():
    test = ak.compare({"a": FIRST, "b": SECOND}, method="wald")
    difference = FIRST.estimate["Conger"] - SECOND.estimate["Conger"]
    se = np.linalg.norm(FIRST.influence[:, 0] - SECOND.influence[:, 0]) / 60
    assert (test.difference, test.statistic, test.df) == pytest.approx((difference, (difference / se) ** 2, 1))
    assert test.p_value == pytest.approx(2 * stats.norm.sf(abs(difference / se)))
    assert (test.lower, test.upper) == pytest.approx(stats.norm.interval(0.95, difference, se))
    assert "Conger's kappa is the same for 'a', 'b'" in str(test)


def test_paired_by_id_with_partial_overlap():
    first, second = ak.kappa(TABLE.iloc[5:50, :3]), ak.kappa(TABLE.iloc[:19:-1, 3:].rename(index=str))
    errors = np.zeros(60)
    errors[5:50] += first.influence[:, 1] / 45
    errors[:19:-1] -= second.influence[:, 1] / 40
    test = ak.compare([first, second], coefficient="Fleiss")
    assert test.differences[0].se == pytest.approx(np.linalg.norm(errors))
    assert test.design == "paired on 30 shared subjects"


def test_ids_that_a_fit_kept_apart_stay_apart():
    named = TABLE.set_axis([f"{'aA'[row % 2]}{row // 2}" for row in range(60)])
    assert ak.compare([ak.kappa(named.iloc[:, :3]), ak.kappa(named.iloc[:, 3:])]).statistic == pytest.approx(
        ak.compare([FIRST, SECOND]).statistic
    )
    fits = [ak.kappa(part, cluster=["NA", "EU", "AS", "na"] * 15) for part in (X[:, :3], X[:, 3:])]
    assert ak.compare(fits, method="wald").denominator_df == 3


def test_a_filtered_frame_pairs_with_the_whole_by_its_index():
    by_index = ak.compare([ak.kappa(TABLE), ak.kappa(TABLE.dropna())])
    by_id = ak.compare([ak.kappa(table) for table in (TABLE.rename(index=str), TABLE.dropna().rename(index=str))])
    assert by_index.statistic == pytest.approx(by_id.statistic)


def test_positions_survive_empty_rows():
    gappy = X.copy()
    gappy[3, :3] = gappy[40, 3:] = np.nan
    by_position = ak.compare([ak.kappa(gappy[:, :3]), ak.kappa(gappy[:, 3:])])
    named = pd.DataFrame(gappy, index=np.arange(60) + 100)
    assert by_position.statistic == pytest.approx(
        ak.compare([ak.kappa(named[[0, 1, 2]]), ak.kappa(named[[3, 4, 5]])]).statistic
    )


def test_three_independent_fits():
    fits = [ak.kappa(X[rows]) for rows in (slice(20), slice(20, 35), slice(35, 60))]
    estimates, weights = np.array([(fit.estimate["Conger"], fit.se["Conger"] ** -2) for fit in fits]).T
    heterogeneity = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
    test = ak.compare(fits, paired=False, method="wald")
    assert (test.statistic, test.df, test.p_value) == pytest.approx((heterogeneity, 2, stats.chi2.sf(heterogeneity, 2)))
    assert (test.difference, len(test.differences)) == (None, 3)


def test_against_a_value():
    test = ak.compare(FIRST, value=-0.9, method="wald")
    assert test.difference == pytest.approx(FIRST.estimate["Conger"] + 0.9)
    assert 0 < test.p_value == pytest.approx(2 * stats.norm.sf(test.difference / FIRST.se["Conger"]), rel=1e-6, abs=0)


@pytest.mark.parametrize("fit", [FIRST, ak.kappa(ak.Ratings.from_crosstab([[18, 2], [2, 18]]))])
def test_a_fit_against_itself(fit):
    test = ak.compare({"a": fit, "b": fit})
    assert (test.difference, test.p_value) == (0, 1)


def test_two_weights_on_one_cross_table():
    x = random_ratings(0, 80, 2, [1, 2, 3])
    table = ak.Ratings.from_crosstab(pd.crosstab(x[:, 0], x[:, 1]))
    tests = [ak.compare([ak.kappa(data), ak.kappa(data, weight="quadratic")]) for data in (x, table)]
    assert tests[0].statistic == pytest.approx(tests[1].statistic)


def test_perfect_agreement_gives_no_wald_test():
    with pytest.warns(ak.AgreementWarning, match="test is undefined"):
        assert math.isnan(ak.compare(ak.kappa(subjects("aa bb aa")), value=0.8, method="wald").p_value)


@pytest.mark.parametrize(
    ("fits", "options", "message"),
    [
        ([FIRST, ak.kappa(X[:50])], {}, "cannot be matched by position"),
        ([FIRST, ak.kappa(TABLE.iloc[::-1])], {}, "only some have subject ids"),
        ([ak.kappa(ak.Ratings.from_crosstab([[9, 1], [1, k]])) for k in (8, 9)], {}, "cannot be paired"),
        ([FIRST, ak.kappa(X, cluster=np.arange(60) // 2)], {}, "Give every fit its clusters"),
        ([FIRST], {}, "two or more fits"),
        ([FIRST, SECOND], {"value": 0}, "one fit and a number"),
        ([FIRST, X], {}, "takes fits"),
        ([FIRST, ak.krippendorff_alpha(X)], {}, "no coefficient in common"),
        ([FIRST, ak.kappa(X, estimator="fleiss_cuzick")], {"coefficient": "Conger"}, "choices are Fleiss"),
    ],
)
def test_what_cannot_be_compared(fits, options, message):
    with pytest.raises(ak.AgreementError, match=message):
        ak.compare(fits, **options)


def test_copies_are_not_evidence():
    x = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [18, 2, 2, 18], axis=0)
    assert ak.kappa(ak.Ratings.from_crosstab([[18, 2], [2, 18]])).se["Conger"] == pytest.approx(0.0949, abs=5e-5)
    assert ak.kappa(np.tile(x, (4, 1))).se["Conger"] == pytest.approx(0.0474, abs=5e-5)
    clustered = ak.kappa(np.tile(x, (4, 1)), cluster=np.tile(np.arange(40), 4))
    assert clustered.se["Conger"] == pytest.approx(0.0949 * math.sqrt(40 / 39), abs=5e-5)
    assert clustered.confint(method="wald")["Conger"] == pytest.approx(
        stats.t.interval(0.95, 39, 0.8, clustered.se["Conger"])
    )
    assert clustered.confint()["Conger"] == pytest.approx(ak.kappa(x).confint()["Conger"], abs=0.015)


@pytest.mark.parametrize("name", ANALYSES)
def test_clusters_for_every_coefficient(name):
    copies = np.tile(X, (2, 1))
    naive, twice = ANALYSES[name](copies), ANALYSES[name](copies, cluster=[*range(60)] * 2)
    assert twice.vcov * 59 / 60 == pytest.approx(2 * naive.vcov)
    assert twice.clusters == 60


def test_clustered_tests_use_clusters_as_units():
    fits = [ak.kappa(np.tile(part, (3, 1)), cluster=np.tile(np.arange(60), 3)) for part in (X[:, :3], X[:, 3:])]
    test, plain = ak.compare(fits, method="wald"), ak.compare([FIRST, SECOND], method="wald")
    assert (test.statistic, test.denominator_df) == pytest.approx((plain.statistic * 59 / 60, 59))
    assert test.p_value == pytest.approx(stats.f.sf(test.statistic, 1, 59))


def test_clusters_from_columns():
    table = TABLE.assign(patient=np.arange(60) // 3, lesion=np.arange(60) % 3)
    expected = ak.kappa(X, cluster=np.arange(60) // 3).se
    assert ak.kappa(table.drop(columns="lesion"), cluster="patient").se == pytest.approx(expected)
    assert ak.kappa(TABLE.sort_values("a1"), cluster=table["patient"]).se == pytest.approx(expected)
    options = {
        "table": table.melt(id_vars=["patient", "lesion"]),
        "rater": "variable",
        "rating": "value",
        "cluster": "patient",
    }
    assert ak.kappa(ak.Ratings.from_long(subject=["patient", "lesion"], **options)).se == pytest.approx(expected)
    with pytest.raises(ak.AgreementError, match="more than one cluster"):
        ak.Ratings.from_long(subject="lesion", **options | {"table": options["table"].iloc[[0, 63]]})
    for cluster, message in [
        ([1] * 60, "one cluster"),
        ([1, 2], "2 cluster labels for 60"),
        ([None, *range(59)], "missing for 1 subject"),
    ]:
        with pytest.raises(ak.AgreementError, match=message):
            ak.kappa(X, cluster=cluster)


@pytest.mark.parametrize("size", [1, 4])
def test_the_jackknife_equals_leaving_out_by_hand(size):
    clusters = np.arange(60) // size
    fit = ak.kappa(X[:, :3], cluster=clusters if size > 1 else None)
    left = np.array([ak.kappa(X[clusters != cluster, :3]).estimate["Conger"] for cluster in np.unique(clusters)])
    expected = stats.t.interval(0.95, len(left) - 1, fit.estimate["Conger"], left.std() * math.sqrt(len(left) - 1))
    assert fit.confint(method="jackknife")["Conger"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ANALYSES)
def test_resampling_for_every_coefficient(name):
    fit = ANALYSES[name](X)
    first = fit.coefficients[0]
    for intervals in (fit.confint(0.8, "jackknife"), fit.confint(0.8, "bootstrap", resamples=200)):
        assert intervals[first] == pytest.approx(fit.confint(0.8, "wald")[first], abs=0.5 * fit.se[first])


def test_the_bootstrap_is_seeded_and_resamples_clusters():
    def width(fit, **options):
        return np.ptp(fit.confint(method="bootstrap", resamples=300, **options)["Conger"])

    assert width(ak.kappa(X)) == width(ak.kappa(X[::-1])) != width(ak.kappa(X), seed=1)
    assert width(ak.kappa(np.tile(X, (4, 1)), cluster=np.tile(np.arange(60), 4))) == pytest.approx(
        width(ak.kappa(X)), rel=0.2
    )


def test_undefined_resamples_are_counted():
    fit = ak.kappa(subjects("aa " * 9 + "ab"), categories=["a", "b"])
    with pytest.warns(ak.AgreementWarning, match="undefined in 1 of 10 jackknife"):
        assert fit.confint(method="jackknife").undefined == {"Conger": 1, "Fleiss": 1, "Brennan-Prediger": 0, "Gwet": 0}
    lost = fit.to_dict(method="bootstrap", resamples=500)["coefficients"]["Conger"]["undefined_resamples"]
    assert lost == pytest.approx(500 * 0.9**10, rel=0.2)


def test_the_command_compares_sets_groups_and_files(run, write):
    def p_value(*arguments):
        return json.loads(run("compare", *arguments, "--json").out)["p_value"]

    path = write(TABLE.assign(arm=["x", "Y", "X", "y"] * 15).to_csv(index=False))
    paired = ak.compare([FIRST, SECOND]).p_value
    assert p_value(path, "--set", "a?", "--set", "b1,b2,b3") == pytest.approx(paired)
    assert p_value(path, "--by", "arm", "--coefficient", "krippendorff") == pytest.approx(
        ak.compare([ak.krippendorff_alpha(X[::2]), ak.krippendorff_alpha(X[1::2])], paired=False).p_value
    )
    assert p_value(path, "--raters", "a?", "--value", "0.5") == pytest.approx(ak.compare(FIRST, value=0.5).p_value)
    with_ids = [
        write(TABLE.iloc[::step, columns].to_csv(index_label="id"), f"{step}.csv")
        for step, columns in ((1, [0, 1, 2]), (-1, [3, 4, 5]))
    ]
    assert p_value(*with_ids) == pytest.approx(paired)
    bare = [write(TABLE.filter(like=letter).to_csv(index=False), f"{letter}.csv") for letter in "ab"]
    assert "--independent" in run("compare", *bare).err
    assert p_value(*bare, "--paired") == pytest.approx(paired)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("gwet2014.csv klein2018.csv --estimator ipw", {"statistic": "0.0019646", "p_value": "0.9646"}),
        (
            "bfi_neuroticism.csv --by gender --coefficient cronbach --estimator nt_fiml",
            {"statistic": "3.3766", "p_value": "0.06613"},
        ),
        ("lirads.csv --set LIRADSmc* --set LIKERT* --coefficient Fleiss", {"p_value": "0.0252"}),
    ],
)
def test_published_tests(run, data, monkeypatch, arguments, expected):
    monkeypatch.chdir(data)
    found = json.loads(run("compare", *arguments.split(), "--interval", "wald", "--json").out)
    assert {key: f"{found[key]:.{len(value) - 2}f}" for key, value in expected.items()} == expected
    if "gender" in arguments:
        assert list(found["estimates"].values()) == pytest.approx([0.7959317, 0.8209147], abs=1e-6)
