"""Headers whose parts could be raters, variables or sessions stop the run, and the right reading is offered."""

import numpy as np
import pytest

import agreekit as ak


def two_variables(names, per_variable=2, n=40):
    """The first names rate one thing, and the others another."""
    rng = np.random.default_rng(3)
    truths = rng.integers(0, 3, (2, n))
    cells = [
        np.where(rng.random(n) < 0.85, truths[place // per_variable], rng.integers(0, 3, n))
        for place in range(len(names))
    ]
    return {"id": [f"s{row}" for row in range(n)]} | {name: list(own) for name, own in zip(names, cells, strict=True)}


def offers(table):
    with pytest.raises(ak.AgreementError) as stop:
        ak.read_study(table)
    return [dict(remedy.options) for remedy in stop.value.notice.remedies]


@pytest.mark.parametrize(
    ("names", "right"),
    [
        ("ann_1 ann_2 bo_1 bo_2", {"pattern": "{rater}_{session}"}),
        ("pain_1 pain_2 swell_1 swell_2", {"pattern": "{variable}_{rater}"}),
        ("A1 A2 B1 B2", {"pattern": "{variable}{rater}"}),
        ("AMpain JKpain AMswell JKswell", {"raters": ["AMpain", "JKpain"]}),
        ("painam painjk swellam swelljk", {"raters": ["painam", "painjk"]}),
        ("甲水肿 乙水肿 甲囊肿 乙囊肿", {"raters": ["甲水肿", "乙水肿"]}),
        ("ann bo ann_retest", {"pattern": "{rater}_{session}"}),
        ("reader1_read1 reader1_read2 reader2_read1", {"pattern": "{rater}_{session}"}),
        ("Ann Bo Konsens", {"raters": ["Ann", "Bo"]}),
    ],
)
def test_the_right_reading_is_offered(names, right):
    assert right in offers(two_variables(names.split()))


def test_two_groups_of_raters_are_offered_together():
    names = ["north1", "north2", "south1", "south2"]
    assert {"raters": names} in offers(two_variables(names, per_variable=4))


def test_a_rater_may_miss_a_session():
    table = two_variables(["ann", "bo", "ann_retest"])
    rows = ak.table(ak.read_study(table, pattern="{rater}_{session}", scale="nominal")).to_dict()["rows"]
    between, within = (row["estimate"] for row in rows[:2])
    stacked = {"ann": table["ann"] + table["ann_retest"], "bo": table["bo"] + [None] * 40}
    assert between == pytest.approx(float(ak.kappa(stacked)))
    assert within == pytest.approx(float(ak.kappa({"a": table["ann"], "b": table["ann_retest"]})))


def test_raters_named_by_bare_numbers_are_offered_without_their_mean():
    rng = np.random.default_rng(5)
    scores = np.round(rng.uniform(0, 10, 60) + rng.normal(0, 1, (5, 60)))
    scores[1] += rng.integers(0, 4, 60) / 4
    words = {f"Word {place}": [f"w{code}" for code in rng.integers(0, 30, 60)] for place in (1, 2)}
    table = words | {"Human (mean)": list(scores.mean(axis=0))} | dict(zip("12345", scores.tolist(), strict=True))
    assert offers(table)[0] == {"raters": list("12345")}


def test_the_part_that_has_a_consensus_names_the_raters():
    names = [f"r{variable}_{rater}" for variable in (1, 2) for rater in ("c1", "c2", "final")]
    assert offers(two_variables(names, per_variable=3))[0] == {"pattern": "{variable}_{rater}"}


@pytest.mark.parametrize("names", ["expert1 expert2 novice1 novice2", "a1 a2 b1 b2"])
def test_two_kinds_of_rater_are_no_grid(names):
    assert ak.read(two_variables(names.split(), per_variable=4)).raters == tuple(names.split())


@pytest.mark.parametrize("how", ["sum", "mean", "agreement", "vote"])
def test_a_column_that_was_worked_out_from_the_raters_is_no_rater(how):
    cells = ak.simulate.guess_or_know(200, 3, 2 if how in ("agreement", "vote") else 5, skill=0.6, seed=1) - 1
    column = {
        "sum": cells.sum(axis=1),
        "mean": cells.mean(axis=1).round(2),
        "agreement": (np.ptp(cells, axis=1) == 0).astype(int),
        "vote": np.median(cells, axis=1),
    }[how]
    table = dict(zip(["Ann", "Bo", "Cy"], cells.T, strict=True)) | {"Di": column}
    assert offers(table)[0] == {"raters": ["Ann", "Bo", "Cy"]}


def test_a_column_with_the_stem_of_the_raters_names_is_asked_about():
    table = two_variables(["species", "ann_species", "bo_species"], per_variable=3)
    assert offers(table)[0] == {"raters": ["ann_species", "bo_species"]}
