"""A column of frequencies keeps its meaning, whatever the other options do to the table."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import agreekit as ak


def tally(labels, raters=("r1", "r2"), sites=None, seed=0):
    rng = np.random.default_rng(seed)
    rows = [
        (*site, *pattern, rng.integers(12, 40) if len(set(pattern)) == 1 else rng.integers(1, 7))
        for site in ([()] if sites is None else zip(sites))
        for pattern in product(labels, repeat=len(raters))
    ]
    return pd.DataFrame(rows, columns=[*["site"] * (sites is not None), *raters, "n"])


def spelled_out(table):
    return table.loc[table.index.repeat(table["n"])].drop(columns="n").reset_index(drop=True)


def offers(table, **options):
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(table, **options)
    return [dict(remedy.options) for remedy in caught.value.notice.remedies]


def same_fit(first, second):
    first, second = ak.kappa(first), ak.kappa(second)
    return first.subjects == second.subjects and dict(first.estimate) == pytest.approx(dict(second.estimate))


@pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")
@pytest.mark.parametrize("labels", [[1, 2, 3], ["x", "y", "z"]])
@pytest.mark.parametrize("raters", [("r1", "r2", "r3"), ("Ann", "Bo", "Cy")])
@pytest.mark.parametrize("option", ["raters", "ignore", "recode", "missing", "where"])
def test_other_options_keep_the_frequencies(labels, raters, option):
    value = {
        "raters": raters[:2],
        "ignore": raters[0],
        "recode": {labels[2]: labels[1]},
        "missing": [labels[2]],
        "where": f"{raters[0]}!={labels[2]}",
    }[option]
    table = tally(labels, raters)
    kept = [name for name in raters if name != value]
    expected = ak.read(spelled_out(table), **{"raters": kept, option: value})
    assert same_fit(ak.read(table, **{option: value}), expected)


@pytest.mark.parametrize("sites", [2, 40])
@pytest.mark.parametrize("options", [{"ignore": "site"}, {"frequency": "n"}])
def test_strata_can_be_pooled(sites, options):
    table = tally("xyz", sites=[f"s{place}" for place in range(sites)])
    assert same_fit(ak.read(table, **options), spelled_out(table)[["r1", "r2"]])


def test_each_stratum_has_its_own_subjects():
    table = tally("xyz", sites="NS")
    whole = spelled_out(table)
    groups, variables = ak.by_group(ak.kappa, table, by="site"), ak.read_study(table, variable="site")
    for site in "NS":
        own = whole[whole["site"] == site][["r1", "r2"]]
        assert same_fit(variables[site], own)
        assert float(groups.groups[site]) == pytest.approx(float(ak.kappa(own)))


@pytest.mark.parametrize("options", [{"cluster": "site"}, {"session": "site"}])
def test_roles_that_frequencies_rule_out(options):
    with pytest.raises(ak.AgreementError, match="column of frequencies"):
        ak.read(tally("xyz", sites="NS"), **options)


def test_a_named_panel_keeps_the_frequencies(run, write):
    table = tally([1, 2, 3], ("r1", "r2", "r3"))
    ran = run("judge", write(table.to_csv(index=False)), "--judge", "r1", "--panel", "r2,r3")
    assert f"{table['n'].sum()} subjects" in ran.out


DOUBTFUL = {
    "strata": tally("xyz", sites="NS"),
    "stacked": pd.concat([tally("xyz"), tally("xyz", seed=1)], ignore_index=True),
    "numbered": tally("xyz").assign(id=list("abcdefghi")),
}


@pytest.mark.parametrize("options", [{}, {"raters": ["r1", "r2"]}])
@pytest.mark.parametrize("name", DOUBTFUL)
def test_each_offer_gives_what_it_says(name, options):
    table = DOUBTFUL[name]
    found = offers(table, **options)
    counted, once = found[0], next(one for one in found if "n" in one.get("ignore", ()))
    assert same_fit(ak.read(table, **options, **counted), spelled_out(table)[["r1", "r2"]])
    assert same_fit(ak.read(table, **options, **once), table[["r1", "r2"]])


def test_frequencies_of_many_raters():
    rng = np.random.default_rng(0)
    knows = rng.random((400, 14)) < 0.9
    subjects = pd.DataFrame(np.where(knows, rng.integers(2, size=(400, 1)), rng.integers(2, size=knows.shape)))
    subjects = subjects.add_prefix("reader")
    assert same_fit(ak.read(subjects.value_counts().reset_index()), subjects)


@pytest.mark.parametrize("options", [{}, {"raters": ["rater1", "rater2"]}])
def test_numbers_that_count_no_subjects(options):
    rng = np.random.default_rng(0)
    pressure = rng.permutation(np.arange(110, 170, 3))
    measured = pd.DataFrame({"rater1": pressure, "rater2": pressure + rng.integers(-3, 4, 20)})
    graded = pd.DataFrame(rng.integers(3, size=(30, 2)), columns=["rater1", "rater2"])
    tables = [
        measured.assign(weight=rng.integers(55, 100, 20)),
        graded.assign(n=12),
        graded.assign(id=np.arange(30), count=rng.integers(1, 30, 30)),
    ]
    for table in tables:
        assert ak.krippendorff_alpha(ak.read(table, **options), level="nominal").subjects == len(table)


@pytest.mark.parametrize("name", ["total", "Number", "n_cases", "patients"])
@pytest.mark.parametrize("options", [{"raters": ["r1", "r2"]}, {"ignore": "site"}])
def test_counts_under_other_names_stop(name, options):
    table = tally("xy", sites="NS").rename(columns={"n": name})
    assert offers(table, **options)[0]["frequency"] == name


def test_percentages_beside_the_counts_are_no_rater():
    table = tally([1, 2, 3, 4])
    table["percent"] = (100 * table["n"] / table["n"].sum()).round(1)
    assert offers(table)[0] == {"frequency": "n", "raters": ["r1", "r2"]}


def test_a_sparse_tally_stops():
    subjects = pd.DataFrame(ak.simulate.guess_or_know(30, 4, 5, skill=0.7, seed=3), dtype=int).add_prefix("r")
    table = subjects.assign(site=list("NS") * 15).value_counts().reset_index().sample(frac=1, random_state=0)
    assert offers(table.reset_index(drop=True), raters=list(subjects))[0] == {"frequency": "count"}


DOGS = pd.DataFrame({"Ann": [1, 2, 3, 1, 2, 3], "Bo": [1, 2, 3, 2, 3, 1], "weight": [4, 12, 30, 9, 22, 41]})


def test_weights_beside_named_raters_are_never_taken_on_trust():
    assert {"ignore": ["weight"]} in offers(DOGS, raters=["Ann", "Bo"])


@pytest.mark.parametrize("table", [DOGS.assign(id=list("uvwxyz")), DOGS.set_axis(pd.Index(list("uvwxyz"), name="dog"))])
def test_ids_settle_that_rows_are_subjects(table):
    assert same_fit(ak.read(table, raters=["Ann", "Bo"]), DOGS[["Ann", "Bo"]])


@pytest.mark.parametrize("raters", [["R1", "R2"], "r*", ["2", "3"]])
def test_raters_may_be_picked_in_any_way(raters):
    assert offers(tally("xyz", sites="NS"), raters=raters) == [{"frequency": "n"}, {"ignore": ["n"]}]


@pytest.mark.parametrize("options", [{}, {"raters": ["r1", "r2"]}])
@pytest.mark.parametrize("cell", ["#REF!", "about 4", "inf", "2.5", "-1"])
def test_a_bad_frequency_gets_an_error(cell, options, write):
    table = tally("xyz").astype(str)
    table.loc[1, "n"] = cell
    with pytest.raises(ak.AgreementError, match="Counts are whole numbers"):
        ak.read(write(table.to_csv(index=False)), **options)


def test_a_separator_at_the_end_of_each_row(write):
    table = tally("xyz")
    path = write(table.to_csv(index=False, lineterminator=",\n"))
    assert same_fit(ak.read(path), spelled_out(table))
