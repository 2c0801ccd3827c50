"""Made-up studies with a third factor, and sheets with rows that are no ratings."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agreekit as ak

CASES = Path(__file__).parents[1] / "cases"


def arguments(text):
    files = {path.name: path for path in CASES.glob("*/*")}
    return [files.get(word, word) for word in shlex.split(text)]


def rows(run, text, *more):
    ran = run("table", *arguments(text), *more, "--json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)["rows"]


def estimates(run, text, *more):
    """The first for each variable and condition."""
    found = {}
    for row in rows(run, text, *more):
        found.setdefault(" ".join(filter(None, [row["variable"], row.get("condition")])), row["estimate"])
    return found


def close_to(expected, digits=4):
    return pytest.approx(expected, abs=0.51 * 10**-digits)


@pytest.mark.parametrize(
    ("text", "stated", "expected", "digits"),
    [
        ("criteria_pooled.csv --weight linear", "--variable item", [1, 0.4706, 0.7143], 4),
        ("conditions_pooled.csv --scale measurement", "--condition modalityID", [0.9782, 0.9453, 0.9012], 4),
        (
            "sheet_per_variable.xlsx --sheet '*' --weight linear",
            "--subject Prompt,Bot --variable sheet",
            [0.8942, 0.4904],
            4,
        ),
        (
            "subjects_in_columns.csv --weight linear --only 1,2",
            "--variable Item --rater Rater --raters-in-rows",
            [0.7326, 0.6026],
            4,
        ),
        ("retest.csv", "--pattern '{variable}_{session}'", [0.91, 0.93, 0.91], 2),
        (
            "unnamed_frequencies.csv --raters rater1,rater2 --coefficient Krippendorff",
            "--frequency 'määrä'",
            [0.2192],
            4,
        ),
        (
            "compound_key_first.csv compound_key_second.csv",
            "--subject paperID,effectID --rater file",
            [0.5537, 0.4194],
            4,
        ),
        ("presence_only.csv --absent-as 0", "--subject Unit --variable Code", [0.1429, 0, -0.25], 4),
        ("rankings_in_rows.csv --coefficient Kendall", "--raters-in-rows", [0.3609], 4),
        ("mrmc.csv --only pirads --weight linear", "--subject patient,lesion --condition condition", [0.42, 0.58], 2),
        ("joints_A.xlsx joints_B.xlsx --sheet '*'", "--variable sheet", [0.44, 0.32], 2),
        ("twovar_diff.xlsx", "--raters 'Dr Smith Grade,Dr Jones Grade'", [0.4393], 4),
    ],
)
def test_an_open_design_stops_with_the_right_offer(run, text, stated, expected, digits):
    stopped = run("table", *arguments(text))
    assert (stopped.status, stopped.out) == (1, "")
    offer = next(line for line in stopped.err.splitlines()[1:4] if stated in line)
    options = shlex.split(offer[offer.index(" --") :])
    assert sorted(estimates(run, text, *options).values()) == close_to(sorted(expected), digits)


@pytest.mark.parametrize(
    ("text", "expected", "digits"),
    [
        ("comment_in_block.csv", {"Is het veilig?": 0.9315, "Is het juist?": 0.6696}, 4),
        ("raters_in_rows.csv --rater rater", {"rating": 0.78}, 2),
        ("w_ties.csv --coefficient Kendall", {"rating": 0.1819}, 4),
        ("device_by_condition.csv --subject PId,Condition --rater System", {"Pulse": 0.7868, "Sweat": 0.2011}, 4),
        ("repeats_as_raters.csv --raters Obs1_SetA,Obs2_SetA", {"rating": 0.8599}, 4),
        ("signed.xlsx --only Grade", {"Grade": 0.4393}, 4),
        ("units.xlsx --only Grade", {"Grade": 0.4393}, 4),
        ("excluded.xlsx --only Grade", {"Grade": 0.4897}, 4),
        ("rephead.xlsx --only Grade", {"Grade": 0.4393}, 4),
        ("clinic.xlsx --only Grade", {"Grade": 0.2474}, 4),
        ("clinic.xlsx --only Grade --header-rows 2", {"Grade": 0.2474}, 4),
        ("yn_some.xlsx --only Effusion", {"Effusion": 0.43}, 2),
        ("x_array.ods", {"rating": 0.75}, 2),
        ("x_blank_formula.ods", {"rating": 0.73}, 2),
    ],
)
def test_read_at_once(run, text, expected, digits):
    assert estimates(run, text) == close_to(expected, digits)


def test_a_legend_is_left_out_of_the_offered_sheets():
    path = CASES / "sheets/sheets_legend.xlsx"
    options = ak.inspect(path).readings[0].options
    grades = {
        name: sheet["Grade"] for name, sheet in pd.read_excel(path, ["Smith", "Jones"], engine="openpyxl").items()
    }
    assert float(ak.kappa(ak.read(path, only="Grade", **options))) == pytest.approx(float(ak.kappa(grades)))


def test_fifty_questions_are_fifty_variables(run):
    found = estimates(run, "fifty_questions.csv")
    assert (len(found), sum(found.values()) / 50) == (50, close_to(0.27, 2))


def test_questions_in_an_unknown_language_are_asked_about():
    found = ak.inspect(CASES / "designs/questions_in_finnish.csv", raters="arvioija*")
    assert not found.settled
    assert found.readings[0].options["variable"] == "kysymys"


def test_a_gap_code_hides_no_reading(run):
    assert ak.inspect(CASES / "designs/code_99_hides_reading.csv").readings[0].options == {
        "pattern": "{variable}_{rater}"
    }
    found = estimates(run, "code_99_hides_reading.csv --pattern {variable}_{rater} --scale nominal --only song,singer")
    assert found == close_to({"song": 0.2637, "singer": 0.3468})


def test_repeats_of_one_rater_are_sessions(run):
    assert ak.inspect(CASES / "designs/repeats_as_raters.csv").readings[0].options == {"pattern": "{rater}_{session}"}
    found = {
        row["comparison"]: row["estimate"] for row in rows(run, "repeats_as_raters.csv --pattern {rater}_{session}")
    }
    assert found["within Obs1"] == close_to(0.9845)


def test_repeated_patients_are_clusters():
    ratings = ak.read(CASES / "designs/repeated_patients.csv", raters=["device_a", "device_b"])
    fit = ak.bland_altman(ratings)
    assert fit.clusters == 12
    assert fit.confint()["bias"] == pytest.approx((-1.27, 0.34), abs=0.15)


def test_subjects_that_were_rated_once(run):
    assert "No subject has 2 or more ratings" in run("icc", CASES / "designs/once.csv").err
    assert ak.inspect(CASES / "designs/once.csv").design


def test_stations_are_pooled_with_the_candidate_as_the_cluster():
    ratings = ak.read(CASES / "designs/osce.csv", facet="station", nested={"rater": "station"})
    assert (ratings.subject_count, len(ratings.raters), len(set(ratings.identity.clusters))) == (400, 16, 50)


def test_two_ways_to_write_the_same_label(run):
    assert "60  0.6348" in run("judge", CASES / "sheets/j_bool3.csv", "--judge", "judge").out


def test_two_vocabularies_are_asked_about(run):
    stopped = run("judge", CASES / "sheets/j_vocab.csv", "--judge", "judge")
    assert stopped.status == 1
    assert "--recode fail=incorrect --recode pass=correct" in stopped.err
    recoded = ("--recode", "fail=incorrect", "--recode", "pass=correct")
    assert run("judge", CASES / "sheets/j_vocab.csv", "--judge", "judge", *recoded).status == 0


def test_groups_are_spelled_as_labels_are(run):
    assert [row["group"] for row in rows(run, "group_full_stop.csv --by site")] == [None, "North", "South"]


def test_a_subject_after_an_empty_row_is_kept_with_any_label(write):
    lines = "".join(f"P{number},{'ab'[number % 2]},{'ab'[number % 3 > 0]}\n" for number in range(20))
    assert ak.read(write(f"id,Ann,Bo\n{lines},,\nP20,c,c\n")).subject_count == 21


MRMC = pd.read_csv(CASES / "designs/mrmc.csv")
DESIGN = {"subject": ["patient", "lesion"], "rater": "reader", "rating": "pirads"}


def test_each_condition_has_the_figures_of_its_own_rows():
    study = ak.read_study(MRMC, condition="condition", **DESIGN)
    assert study.design == "118 patient / lesion in 60 patient (cluster) x 2 conditions x 6 reader (rater)"
    grouped = ak.by_group(ak.kappa, study, "condition", weight="linear")
    assert grouped.overall is None
    for row in ak.table(study, weight="linear").rows:
        alone = ak.kappa(
            ak.read(MRMC[MRMC["condition"] == row.condition], cluster="patient", **DESIGN), weight="linear"
        )
        assert (row.estimate, row.se) == pytest.approx((float(alone), alone.se["Conger"]))
        assert float(grouped.groups[row.condition]) == pytest.approx(row.estimate)


def test_groups_within_conditions():
    table = ak.table(ak.read_study(MRMC, condition="condition", **DESIGN), by="malignant", weight="linear")
    assert [(row.condition, row.group) for row in table.rows] == [
        (condition, group) for condition in ("unaided", "AI") for group in (None, "0", "1")
    ]
    own = MRMC[(MRMC["condition"] == "AI") & (MRMC["malignant"] == 1)]
    assert table.rows[-1].estimate == pytest.approx(float(ak.kappa(ak.read(own, **DESIGN), weight="linear")))
    assert [test["condition"] for test in table.tests.records()] == ["unaided", "AI"]


@pytest.mark.parametrize("analysis", [ak.kappa, ak.icc, ak.diagnose, ak.consensus])
def test_conditions_are_never_pooled(analysis):
    with pytest.raises(ak.AgreementError) as caught:
        analysis(ak.read(MRMC, condition="condition", **DESIGN))
    assert caught.value.notice.code == "several-conditions"


def test_groups_that_tell_ratings_apart_are_conditions(run):
    ran = run("kappa", *arguments("mrmc.csv --subject patient,lesion --only pirads --weight linear --by condition"))
    assert "unaided       118  Conger              0.4171" in ran.out


def test_inspect_lists_the_factors(run):
    design = json.loads(run("inspect", CASES / "designs/conditions_pooled.csv", "--json").out)["design"]
    assert [
        (one["name"], one["source"], one["levels"], one["settled"]) for one in design if one["role"] != "rater"
    ] == [
        ("fieldID", "column", 12, True),
        ("modalityID", "column", 3, False),
    ]


@pytest.mark.parametrize(("condition", "query"), [("path_size<10", "<"), ("path_size>=10", ">=")])
def test_comparisons_in_where(condition, query):
    kept = MRMC.query(f"condition == 'AI' and path_size {query} 10")
    assert ak.read(MRMC, where=["condition=AI", condition], **DESIGN).rating_count == len(kept) > 0


def test_a_rater_with_long_lists_of_tags_stays(write):
    tags = ["billing problem", "login failure", "shipping delay", "security worry", "pricing question"]
    lines = [
        f"{n},{tags[n % 5]},{tags[n % 4]},{';'.join(tags[(n + k) % 5] for k in range(2 + n % 3))};t{n}"
        for n in range(30)
    ]
    path = write("\n".join(["id,rater1,rater2,rater3", *lines]))
    assert ak.read(path, separator=";").raters == ("rater1", "rater2", "rater3")


def test_a_consensus_in_a_stated_grid_is_asked_about():
    table = pd.DataFrame(ak.simulate.guess_or_know(40, 6, 4, skill=0.8, seed=1))
    table.columns = [f"{name}{rater}" for name in ("scale", "ray") for rater in "12C"]
    found = ak.inspect(table, pattern="{variable}{rater}")
    assert not found.settled
    assert found.readings[0].options == {"raters": ["1", "2"]}


def test_items_packed_into_a_row_are_subjects():
    cells = ak.simulate.guess_or_know(40, 3, 3, skill=0.8, seed=1)
    rows = [(hit, who, *cells[4 * hit : 4 * hit + 4, who]) for hit in range(10) for who in range(3)]
    table = pd.DataFrame(rows, columns=["hit", "worker", *(f"entity_{place}" for place in range(4))])
    packed = ak.read(table, subject="hit", rater="worker", pattern="entity_{subject}")
    assert float(ak.kappa(packed)) == pytest.approx(float(ak.kappa(cells)))


BLOCK = "".join(f"s{number},{'ab'[number % 2]},{'ab'[number % 3 > 0]}\n" for number in range(12))


@pytest.mark.parametrize(
    "text",
    [
        f"id,Ann,Bo\n{BLOCK},,\nphantom,unsure,unsure\n",
        f"id,Ann,Bo\nStudy number,a or b,a or b\n{BLOCK}",
    ],
)
def test_a_row_that_is_unlike_the_block_is_asked_about(write, text):
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(write(text))
    leave, keep = caught.value.notice.remedies
    assert ak.read(write(text), **leave.options).subject_count == 12
    assert ak.read(write(text), **keep.options).subject_count == 13


@pytest.mark.parametrize("second", ["id,Bo,Ann", "id,Cy,Di"])
def test_a_second_header_with_other_raters_stops(write, second):
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(write(f"id,Ann,Bo\n{BLOCK}{second}\n{BLOCK.replace('s', 't')}"))
    assert caught.value.notice.code == "second-header"


def test_files_as_sessions_are_joined_on_their_ids(write):
    lines = BLOCK.splitlines(keepends=True)
    files = [write("id,Ann,Bo\n" + "".join(own), name) for name, own in (("a.csv", lines), ("b.csv", lines[::-1]))]
    offers = [reading.options for reading in ak.inspect(files, session="file").readings]
    assert not any("join" in options for options in offers)
    options = next(options for options in offers if "raters" in options)
    assert float(ak.kappa(ak.read(files, session="file", **options).within_raters())) == 1


@pytest.mark.parametrize("variables", [2, 6])
@pytest.mark.parametrize("word", ["consensus", "final", "gold"])
def test_a_consensus_in_a_grid_is_no_rater(word, variables):
    table = {
        f"{name}_{rater}": column
        for seed, name in enumerate(["edema", "grade", "cyst", "tear", "bone", "fluid"][:variables])
        for rater, column in zip(
            ("Ann", "Bo", word), ak.simulate.guess_or_know(40, 3, 2 + 3 * (seed % 2), seed=seed).T, strict=True
        )
    }
    found = ak.inspect(table)
    assert ak.read_study(table, **({} if found.settled else found.readings[0].options))["edema"].raters == ("Ann", "Bo")


def test_rows_that_are_left_out_do_not_come_back_as_absent():
    options = {"subject": "Unit", "variable": "Code", "rater": "Coder", "rating": "Present", "absent_as": 0}
    path = CASES / "designs/presence_only.csv"
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(path, where="Code=cost", **options)
    assert caught.value.notice.code == "absent-or-left-out"
    first = pd.read_csv(path)["Unit"][0]
    whole, fewer = (ak.read(path, only="cost", where=where, **options) for where in ([], [f"Unit!={first}"]))
    assert fewer.subject_count == whole.subject_count - 1


def test_conditions_are_spelled_as_labels_are(write):
    text = (CASES / "designs/conditions_pooled.csv").read_text().replace("glass", "Glass.", 1)
    assert len(ak.read(write(text), condition="modalityID").conditions) == 3


def test_a_long_thin_table_is_not_offered_as_raters_in_rows():
    table = pd.DataFrame(
        ak.simulate.latent_normal(48_000, 3, correlation=0.1) + np.array([0, 20, 40]), columns=["p", "q", "r"]
    )
    assert not any(reading.options.get("raters_in_rows") for reading in ak.inspect(table).readings)


def test_what_follows_the_worker_is_no_variable():
    cells, draw = ak.simulate.guess_or_know(60, 5, 3, seed=1), np.random.default_rng(0)
    rows = [
        (unit, 100 + who, 0.7 + 0.05 * who + 0.001 * draw.integers(2), "abcde"[who], label)
        for (unit, who), label in np.ndenumerate(cells)
    ]
    table = pd.DataFrame(rows, columns=["_unit_id", "_worker_id", "_trust", "_channel", "sentiment"])
    assert ak.read_study(table).variables == ("sentiment",)


@pytest.mark.parametrize("mark", [", ", ";"])
def test_lists_of_ratings_need_no_brackets(write, mark):
    cells = ak.simulate.guess_or_know(30, 4, 3, seed=1).astype(int)
    path = write("id,given\n" + "".join(f'{at},"{mark.join(map(str, row))}"\n' for at, row in enumerate(cells)))
    found = ak.kappa(ak.read(path, subject="id", rating="given", explode="given"))
    assert found.estimate["Fleiss"] == pytest.approx(ak.kappa(cells).estimate["Fleiss"])


def retested(name, levels, subjects=30):
    """Three raters, of whom only the first rated some subjects again and has a session."""
    cells = ak.simulate.guess_or_know(30, 4, 3, skill=0.6, seed=1).astype(int)
    who, when = ["Ann", "Ann", "Bo", "Cy"], [*levels, None, None]
    rows = [(f"s{at}", who[k], when[k], label) for (at, k), label in np.ndenumerate(cells) if k != 1 or at < subjects]
    table = pd.DataFrame(rows, columns=["image", "rater", name, "rating"])
    return table.sample(frac=1, random_state=0, ignore_index=True), cells


@pytest.mark.parametrize(
    ("name", "levels", "subjects"),
    [("Session", ["First", "Second"], 30), ("kerta", ["a", "b"], 12), ("round", [None, "again"], 8)],
)
def test_one_raters_sessions_are_not_offered_as_duplicates(name, levels, subjects):
    table, cells = retested(name, levels, subjects)
    offers = [reading.options for reading in ak.inspect(table).readings]
    assert not any("duplicates" in options for options in offers)
    found = [float(ak.kappa(ak.read(table, **options))) for options in offers]
    assert pytest.approx(float(ak.kappa(cells[:, [0, 2, 3]]))) in found


def test_one_raters_sessions_are_not_filled_down():
    table, cells = retested("Session", ["First", "Second"])
    table = table.sort_values(["rater", "Session"], ignore_index=True)
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(table, subject="image", rater="rater", rating="rating", session="Session")
    (remedy,) = caught.value.notice.remedies
    alone = ak.read(table, subject="image", rater="rater", rating="rating", session="Session", **remedy.options)
    assert float(ak.kappa(alone.within_raters())) == pytest.approx(float(ak.kappa(cells[:, :2])))


def test_one_rater_who_repeats_everything_gets_no_offer_to_drop_repeats():
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(retested("Session", [1, 2])[0].drop(columns="Session"), subject="image", rater="rater", rating="rating")
    assert [remedy.options for remedy in caught.value.notice.remedies] == [{"duplicates": ...}]


def test_shuffled_rows_keep_their_ids(data, write):
    table = pd.read_csv(data / "lirads.csv", dtype=str).dropna(subset="OBSERV").sample(frac=1, random_state=0)
    ids = ak.read(write(table.to_csv(index=False)), only="LIKERT").identity.ids
    assert list(map(int, ids)) == list(map(int, table["OBSERV"]))


@pytest.mark.parametrize("numbers", [np.arange(1, 41), np.arange(1, 121, 3)])
def test_numbers_beside_known_raters_name_the_subjects(numbers):
    draw = np.random.default_rng(0)
    table = {"nro": draw.permutation(numbers), "Ann": draw.integers(120, size=40), "Bo": draw.integers(120, size=40)}
    assert ak.read(table, raters=["Ann", "Bo"]).identity.ids.tolist() == table["nro"].tolist()
