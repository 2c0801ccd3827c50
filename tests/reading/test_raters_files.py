"""A file for each rater, where the raters did not keep to one template."""

import numpy as np
import pandas as pd
import pytest
from test_hidden_keys import RATERS, grades, offers, truths

import agreekit as ak

GIVEN = {"tone": grades(truths(30)), "size": grades(truths(30, seed=2), seed=3)}
EXPECTED = pytest.approx({name: float(ak.kappa(own)) for name, own in GIVEN.items()})


def saved(folder, change, raters=RATERS):
    for place, rater in enumerate(raters):
        table = pd.DataFrame(
            {"patient": [f"S{one:03}" for one in range(30)], **{name: own[:, place] for name, own in GIVEN.items()}}
        )
        change(table.sample(frac=1, random_state=place), place).to_csv(folder / f"{rater}.csv", index=False)
    return folder


def kappas(study):
    return {name: float(ak.kappa(study[name])) for name in study}


def test_ids_match_though_each_rater_types_them_in_their_own_way(tmp_path):
    spellings = [str, str.lower, "{} ".format]
    folder = saved(tmp_path, lambda table, place: table.assign(patient=table.patient.map(spellings[place])), RATERS[:2])
    assert kappas(ak.read_study(folder)) == pytest.approx({one: float(ak.kappa(GIVEN[one][:, :2])) for one in GIVEN})


@pytest.mark.parametrize("names", [{"patient": "case_no"}, {"tone": "my_tone"}, {"patient": "Fall", "size": "mm"}])
def test_a_column_with_another_name_in_one_file_is_offered_as_the_same(names, tmp_path):
    folder = saved(tmp_path, lambda table, place: table.rename(columns=names) if place == 1 else table)
    assert kappas(ak.read_study(folder, **offers(folder)[0])) == EXPECTED


@pytest.mark.parametrize("seed", range(8))
def test_files_are_not_joined_on_a_counter_beside_rising_ids(seed, tmp_path):
    for rater, skipped in (("Ann", 3), ("Bo", 8)):
        ids = np.delete(np.arange(1, 13), skipped)
        scores = np.random.default_rng([seed, skipped]).integers(30, 34, 11)
        pd.DataFrame({"no": range(1, 12), "obiekt": ids, "score": scores}).to_csv(
            tmp_path / f"{rater}.csv", index=False
        )
    found = ak.inspect(tmp_path)
    assert "obiekt" in [one.options["subject"] for one in found.readings[: 1 if found.settled else 2]]


def test_renamed_columns_on_one_scale_are_paired_by_their_agreement(tmp_path):
    def swapped(table, place):
        return table[["patient", "size", "tone"]].set_axis(["patient", "Gross", "Ton"], axis=1) if place == 2 else table

    folder = saved(tmp_path, swapped)
    assert kappas(ak.read_study(folder, **offers(folder)[0])) == EXPECTED


def test_unrelated_columns_of_two_raters_are_not_one(tmp_path):
    ages = np.random.default_rng(0).integers(40, 70, (2, 30))
    folder = saved(tmp_path, lambda table, place: table.assign(**{["age", "weight"][place]: ages[place]}), RATERS[:2])
    assert ak.read_study(folder, **offers(folder)[0]).variables == ("tone", "size")
