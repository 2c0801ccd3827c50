"""Differences between conditions, cut points, a truth column and the measurement table."""

import json

import numpy as np
import pandas as pd
import pytest
from classical import FROZEN

import agreekit as ak

MRMC = FROZEN.parent / "cases" / "designs" / "mrmc.csv"
ROLES = {"subject": ["patient", "lesion"], "rater": "reader", "condition": "condition"}
OPTIONS = [MRMC, "--subject", "patient,lesion", "--rater", "reader", "--condition", "condition"]


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(MRMC)


def grid(frame, variable, condition):
    return frame[frame.condition == condition].pivot(index=["patient", "lesion"], columns="reader", values=variable)


@pytest.mark.parametrize("method", [None, "wald"])
def test_the_difference_is_paired_and_clustered(frame, method):
    table = ak.table(ak.read_study(MRMC, **ROLES, scale={"pirads": "ordinal"}), method=method, level=0.9)
    assert [round(row.estimate, 2) for row in table.rows[:2]] == [0.42, 0.58]
    grids = {condition: grid(frame, "pirads", condition) for condition in ("unaided", "AI")}
    fits = {
        name: ak.kappa(one.to_numpy(), weight="linear", cluster=list(one.index.get_level_values(0)))
        for name, one in grids.items()
    }
    test, found = ak.compare(fits, method=method, level=0.9), table.differences.records()[0]
    assert (found["variable"], found["first"], found["second"]) == ("pirads", "unaided", "AI")
    for name in ("difference", "lower", "upper", "p_value"):
        assert found[name] == pytest.approx(getattr(test, name))


def test_every_output_has_the_differences(run, tmp_path):
    options = [*OPTIONS, "--scale", "pirads=ordinal"]
    assert "pirads    unaided - AI" in run("table", *options).out
    assert len(json.loads(run("table", *options, "--json").out)["differences"]) == 2
    assert run("table", *options, "--csv", "--table", "differences").out.startswith('"variable","first",')
    path = tmp_path / "a.html"
    assert run("report", *options, "-o", path).status == 0
    page = path.read_text("utf-8")
    assert page.count("differences between conditions were analysed as paired on the shared clusters") == 2


def test_three_conditions_give_each_pair(frame):
    third = frame[frame.condition == "AI"].assign(condition="again")
    table = ak.table(ak.read_study(pd.concat([frame, third]), **ROLES, only="diameter"))
    assert [row[1:3] for row in table.differences.rows] == [("unaided", "AI"), ("unaided", "again"), ("AI", "again")]
    assert table.differences.records()[2]["difference"] == pytest.approx(0, abs=1e-12)


def test_cut_points_give_the_groups_of_a_filter_in_order(run, frame):
    options = [*OPTIONS, "--only", "diameter", "--where", "condition=AI", "--json"]
    rows = json.loads(run("table", *options, "--by", "path_size:12.5,8").out)["rows"]
    assert [row["group"] for row in rows] == [None, "under 8", "8 to under 12.5", "12.5 or more"]
    middle = frame[(frame.path_size >= 8) & (frame.path_size < 12.5)]
    assert rows[2]["estimate"] == pytest.approx(float(ak.icc(grid(middle, "diameter", "AI").to_numpy())))


@pytest.mark.parametrize(
    ("by", "message"), [("diameter:10", "differs between the rows"), ("experience:1", "holds text")]
)
def test_cut_points_that_cannot_be_used(run, by, message):
    assert message in run("table", *OPTIONS, "--only", "pirads", "--by", by).err


def test_a_truth_column_is_the_reference_and_keeps_its_labels_when_grades_are_recoded(run, frame):
    options = [*OPTIONS, "--only", "pirads", "--recode", "1=0,2=0,3=1,4=1,5=1", "--reference", "malignant", "--json"]
    rows = json.loads(run("crosstab", *options).out)["rows"]
    found = {(row["group"], row["rater"], row["figure"], row["category"]): row["estimate"] for row in rows}
    own = frame[(frame.condition == "AI") & (frame.reader == "R2") & (frame.malignant == 1)]
    assert found["AI", "R2", "sensitivity", "1"] == pytest.approx((own.pirads >= 3).mean())


def test_a_truth_column_in_python():
    rows = [
        (case, rater, said, "ab"[case % 2]) for case in range(12) for rater, said in (("X", "a"), ("Y", "ab"[case % 2]))
    ]
    table = pd.DataFrame(rows, columns=["item", "rater", "label", "truth"])
    assert [pair.figures["accuracy", None].estimate for pair in ak.crosstab(table, "truth").pairs.values()] == [0.5, 1]
    with pytest.raises(ak.AgreementError, match="'truth' holds 'A1'"):
        ak.crosstab(table.assign(truth=table.truth.str.upper() + "1"), "truth")


def test_a_cross_table_of_one_raters_sessions():
    frame = pd.read_csv(ak.EXAMPLE_STUDY).query("reader == 'A'")
    both = frame.pivot(index="simulated_patient_id", columns="session", values="enhancing")
    found = ak.crosstab(ak.read(ak.EXAMPLE_STUDY, only="enhancing", raters=["A"]))
    assert np.array(found.counts).tolist() == pd.crosstab(both[1], both[2]).to_numpy().tolist()


def test_the_measurement_table():
    frame, table = pd.read_csv(ak.EXAMPLE_STUDY), ak.table(ak.read_study(ak.EXAMPLE_STUDY, only="size_mm"))
    expected = frame.groupby(["reader", "session"]).size_mm.agg(["count", "mean", "std"])
    assert np.array([row[3:] for row in table.means.rows]) == pytest.approx(expected.to_numpy())
    fit, (between, within, own, *_) = ak.icc(ak.read(ak.EXAMPLE_STUDY, only="size_mm")), table.rows
    assert (between.sem, between.mdc, within.sem) == pytest.approx((fit.sem, fit.mdc, fit.sem_within))
    assert between.cv == fit.cv == pytest.approx(100 * fit.sem / frame.size_mm.mean())
    apart = np.diff(frame.query("reader == 'A'").size_mm.to_numpy().reshape(-1, 2))
    assert own.sem == pytest.approx(np.sqrt(np.mean(apart**2) / 2))
    assert "Mean (SD)" in table.to_report().published[-1].columns


def test_scores_around_zero_have_no_coefficient_of_variation():
    (row,) = ak.table(np.random.default_rng(0).normal(size=(30, 2))).rows
    assert (row.sem > 0, row.cv) == (True, None)


def test_two_pairs_of_raters_with_labels_of_their_own_stop_the_run(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("r1,r2,r3,r4\n" + "yes,yes,1,1\nno,no,0,0\nyes,no,0,1\n" * 4)
    assert "--recode" in run("kappa", path, "--raters", "r1,r2,r3,r4").err


def test_a_truth_column_in_a_wide_table_keeps_its_labels_too(run, frame, tmp_path):
    wide = grid(frame, "pirads", "AI")[["R1", "R2"]].assign(malignant=grid(frame, "malignant", "AI").R1)
    wide.to_csv(tmp_path / "a.csv", index=False)
    options = ["--reference", "malignant", "--recode", "1=0,2=0,3=1,4=1,5=1", "--raters", "R1,R2,malignant", "--json"]
    first = json.loads(run("crosstab", tmp_path / "a.csv", *options).out)["figures"][0]
    assert first["estimate"] == pytest.approx(((wide.R1 >= 3) == wide.malignant).mean())
