"""One true option, given alone, does not hide the rest of a table's structure."""

import numpy as np
import pandas as pd
import pytest

import agreekit as ak

RATERS = ["Ann", "Bo", "Cy"]
WORDS = np.array(["no", "maybe", "yes"])
GRIDS = {
    "edema": WORDS[ak.simulate.guess_or_know(40, 3, 3, skill=0.85, seed=1).astype(int) - 1],
    "shape": WORDS[ak.simulate.guess_or_know(40, 3, 3, skill=0.55, seed=2).astype(int) - 1],
}
LONG = pd.DataFrame(
    [
        (f"s{item:02}", RATERS[rater], question, label)
        for question, grid in GRIDS.items()
        for (item, rater), label in np.ndenumerate(grid)
    ],
    columns=["item", "rater", "question", "label"],
)
EDEMA = LONG[LONG["question"] == "edema"].drop(columns="question")


def fleiss(ratings):
    return pytest.approx(ak.kappa(ratings).estimate["Fleiss"])


def by_variable(table, **options):
    study = ak.read_study(table, **options)
    return {name: ak.kappa(study[name]).estimate["Fleiss"] for name in study}


def truth(raters=slice(None)):
    return {name: fleiss(grid[:, raters]) for name, grid in GRIDS.items()}


def offers(table, **options):
    with pytest.raises(ak.AgreementError) as caught:
        ak.read_study(table, **options)
    return [dict(remedy.options) for remedy in caught.value.notice.remedies]


@pytest.mark.parametrize("raters", [["2", "3"], [2, 3]])
def test_numbers_name_the_raters_of_a_long_table(raters):
    table = EDEMA.assign(rater=EDEMA["rater"].map(RATERS.index) + 1, site="A")
    assert by_variable(table, raters=raters) == {"label": fleiss(GRIDS["edema"][:, 1:])}


def test_a_number_that_no_rater_has_picks_no_key():
    with pytest.raises(ak.AgreementError, match="There is no rater '1'"):
        ak.read(EDEMA.assign(rater=EDEMA["rater"].map(RATERS.index) + 2), raters=["1", "2"])


def test_a_glob_names_the_raters_of_a_long_table():
    table = EDEMA.assign(rater="annotator" + EDEMA["rater"])
    table.columns = ["item", "annotator_id", "annotator_label"]
    assert by_variable(table, raters="annotator*") == {"annotator_label": fleiss(GRIDS["edema"])}


def test_numbers_still_pick_the_columns_of_a_wide_table():
    table = pd.DataFrame(GRIDS["edema"], columns=RATERS)
    assert ak.read(table, raters=["2", "3"]).raters == ("Bo", "Cy")


def test_globs_do_not_pool_the_variables_of_a_grid():
    table = pd.DataFrame({f"{name}_r{at + 1}": grid[:, at] for name, grid in GRIDS.items() for at in range(3)})
    assert by_variable(table, raters=["*r1", "*r2"]) == truth(slice(2))
    assert by_variable(table, **offers(table, raters=["*_r1", "*_r2"])[0]) == truth(slice(2))
    assert by_variable(table, raters="edema*") == {"rating": fleiss(GRIDS["edema"])}
