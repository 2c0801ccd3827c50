"""A choice holds for just what it was made for, also when files are corrected or a study file comes in."""

import json
import shlex

import numpy as np
import pytest
from driving import CASES

import agreekit as ak
from agreekit.results.numbers import interval

GRADES = ["none", "mild", "moderate", "severe"]
RATERS = ("Ann", "Bo", "Cy", "Di")


def long_file(raters=RATERS, header="q1,q2,size"):
    rng = np.random.default_rng(3)
    grades, sizes = rng.integers(1, 5, (40, 2)), rng.normal(50, 9, 40)
    rows = [
        "s{},{},{},{},{:.1f}".format(i, who, *(grades[i] + rng.integers(-1, 2, 2)).clip(1, 4), sizes[i] + rng.normal())
        for who in RATERS
        for i in range(40)
    ]
    return "\n".join([f"id,rater,{header}", *(row for row in rows if row.split(",")[1] in raters)])


def wide_file(odd="mild", raters=3):
    rng = np.random.default_rng(4)
    codes = (rng.integers(0, 4, (40, 1)) + rng.integers(-1, 2, (40, 4))).clip(0, 3)
    rows = [[f"s{i}", *(GRADES[code] for code in row[:raters])] for i, row in enumerate(codes)]
    rows[0][1] = odd
    return "\n".join(map(",".join, [["id", *(f"rater{one + 1}" for one in range(raters))], *rows]))


def table_of(visitor):
    visitor.go("table")
    return [cell for cell in visitor.html.xpath("//*[@id='result']//td/text()") if " to " in cell]


def expected(path, coefficient=None, **options):
    rows = ak.table(ak.read_study(path, **options), coefficient=coefficient).rows
    return [interval(row.estimate, row.lower, row.upper) for row in rows]


def warnings_on(visitor):
    return visitor.text("//div[@class='notice warning']")


def put_in_order(visitor, steps):
    visitor.choose("Scale of rating", "Ordered")
    for _ in range(steps):
        visitor.click("Move none up")


@pytest.mark.parametrize("page", ["judge", "plan"])
def test_a_remedy_changes_only_the_variable_that_is_open(visitor, write, page):
    visitor.upload(path := write(long_file()))
    visitor.choose("Scale of q2", "Ordered")
    visitor.go(page)
    if page == "judge":
        visitor.tick("Candidates", "Di")
    else:
        visitor.choose("Plan from", "My file")
        visitor.type("Width of the interval", "0.2")
    visitor.click("If they are codes")
    assert table_of(visitor) == expected(path, scale={"q1": "nominal", "q2": "ordinal"})


def test_a_missing_code_leaves_an_order_that_was_arranged_before(visitor, write):
    visitor.upload(path := write(wide_file("unclear")))
    put_in_order(visitor, 2)
    visitor.type("Missing codes of rating", "unclear")
    assert table_of(visitor) == expected(path, categories=GRADES, missing="unclear")


def test_the_library_warns_of_a_label_that_is_both_missing_and_on_the_scale(write):
    path = write(wide_file("unclear"))
    both = ak.read(path, categories=[*GRADES, "unclear"], missing=["unclear", "99"])
    assert [one.sentence.count("'") for one in both.notices if one.code == "gap-code-on-scale"] == [2]
    assert "gap-code-on-scale" not in [one.code for one in ak.read(path, categories=GRADES, missing="unclear").notices]


def test_a_corrected_typing_error_is_pointed_out_and_can_leave_the_order(visitor, write):
    visitor.upload(write(wide_file("mld")))
    put_in_order(visitor, 3)
    visitor.upload(path := write(wide_file()))
    table_of(visitor)
    assert "Nobody gave 'mld'" in warnings_on(visitor)
    visitor.click("Go to the Reading page")
    visitor.click("Remove mld")
    assert table_of(visitor) == expected(path, categories=GRADES)
    visitor.go("reading")
    visitor.type("Add a category to rating", "extreme")
    assert table_of(visitor) == expected(path, categories=[*GRADES, "extreme"])
    assert warnings_on(visitor) == ""


def test_choices_follow_a_header_into_another_letter_case(visitor, write):
    visitor.upload(write(long_file()))
    visitor.choose("Scale of q1", "Ordered")
    visitor.tick("Columns of ratings", "q2")
    visitor.go("variable")
    visitor.choose("Coefficient", "Gwet")
    visitor.upload(path := write(long_file(header="Q1,q2,size")))
    lead, rows = visitor.text("//p[@class='lead']/strong"), table_of(visitor)
    assert rows == expected(path, {"Q1": "Gwet"}, scale={"Q1": "ordinal"}, only=["Q1", "size"])
    assert (lead, warnings_on(visitor)) == (rows[0], "")


def test_a_new_rater_counts_and_an_unticked_one_stays_out(visitor, write):
    visitor.upload(write(long_file(RATERS[:3])))
    visitor.tick("Raters", "Cy")
    visitor.upload(path := write(long_file()))
    assert table_of(visitor) == expected(path, raters=["Ann", "Bo", "Di"])


def test_columns_that_come_and_go_under_a_stated_design_are_named(visitor, write):
    visitor.upload(write(wide_file()))
    visitor.tick("Columns of ratings", "rater1")
    visitor.upload(path := write(wide_file(raters=4)))
    assert table_of(visitor) == expected(path, raters=["rater2", "rater3"])
    assert "'rater4' is new" in warnings_on(visitor)
    visitor.go("reading")
    visitor.tick("Columns of ratings", "rater4")
    visitor.upload(path := write(wide_file()))
    assert table_of(visitor) == expected(path, raters=["rater2", "rater3"])
    assert "'rater4' is no longer" in warnings_on(visitor)
    visitor.click("That is as it should be")
    assert warnings_on(visitor) == ""


def test_a_corrected_file_replaces_its_namesake_in_a_folder_and_a_copy_gets_a_warning(visitor, write, tmp_path):
    def own(shift):
        return "id,label\n" + "".join(f"s{i},{GRADES[(i + (i % 7 == shift)) % 4]}\n" for i in range(30))

    for shift, name in enumerate(RATERS[:3]):
        write(own(shift), f"panel/{name}.csv")
    visitor.upload(tmp_path / "panel")
    visitor.upload(write(own(5), "Cy.csv"))
    write(own(5), "panel/Cy.csv")
    assert table_of(visitor) == expected(tmp_path / "panel")
    visitor.upload(write(own(5), "Cy (1).csv"))
    assert "count twice" in warnings_on(visitor)


def test_a_study_file_in_a_folder_is_used_and_can_be_taken_over_and_back(visitor, write, tmp_path):
    visitor.upload(path := write(long_file(), "study/long.csv"))
    visitor.tick("Raters", "Di")
    visitor.go("table")
    visitor.choose("Confidence level", "90%")
    visitor.download("Study file", path.parent)
    assert "cannot hold \u201cConfidence level" in warnings_on(visitor)
    visitor.upload(path.parent)
    assert "have taken the place of yours" in visitor.text()
    assert visitor.html.xpath("//input[@type='checkbox']") == []
    three = expected(path, raters=RATERS[:3])
    assert table_of(visitor) == three
    visitor.go("reading")
    visitor.click("Change the design")
    assert visitor.ticked("Raters") == ["Ann", "Bo", "Cy"]
    visitor.tick("Raters", "Cy")
    assert table_of(visitor) == expected(path, raters=RATERS[:2])
    visitor.click("Undo")
    visitor.click("Undo")
    assert table_of(visitor) == three


def test_the_study_file_has_a_choice_that_is_still_being_read(visitor, write, tmp_path):
    visitor.upload(write(long_file()))
    field, save = visitor.field("Missing codes of q1").get("id"), visitor.buttons()["Save the study file"]
    visitor.act(lambda: visitor.tab.act({"turn": 1, "id": save}), id=field, value="4")
    (key,) = visitor.tab.ready_downloads()
    assert b'missing = ["4"]' in visitor.tab.take_download(key)


def test_the_planner_and_the_judge_beside_krippendorffs_alpha(visitor, write):
    visitor.upload(path := write(long_file()))
    visitor.choose("Scale of q1", "Ordered")
    visitor.go("variable")
    visitor.choose("Coefficient", "Krippendorff")
    before = table_of(visitor)
    visitor.go("judge")
    visitor.tick("Candidates", "Di")
    visitor.choose("Weights", "Quadratic")
    assert "not on the coefficient that you chose" in visitor.text()
    assert table_of(visitor) == before
    visitor.go("plan")
    visitor.choose("Plan from", "My file")
    visitor.type("Width of the interval", "0.2")
    visitor.choose("Distance", "Nominal")
    pilot = ak.read(path, only="q1", scale="ordinal")
    assert f"need {ak.plan(pilot, width=0.2, coefficient='Krippendorff', weight='nominal').subjects} " in visitor.text()


def test_headers_whose_variable_is_spelled_in_two_ways_are_named(visitor):
    visitor.upload(CASES / "sheets/twovar_diff.xlsx")
    for name in ("Dr Smith Grade", "Dr Jones Grade"):
        visitor.tick("Columns of ratings", name)
    visitor.choose("Each header names", "Two things")
    visitor.choose("Role of The first part of the headers", "Rater")
    visitor.choose("Role of The second part of the headers", "Variable")
    assert table_of(visitor)[0].startswith("0.44 ")
    assert "Size (mm)" in visitor.text()


def test_names_that_differ_only_in_punctuation_have_choices_of_their_own(visitor, write):
    visitor.upload(path := write(long_file(header="Q1_1,Q11,size")))
    visitor.type("Missing codes of Q1_1", "4")
    assert visitor.field("Missing codes of Q11").get("value") == ""
    visitor.type("Missing codes of Q11", "1")
    assert table_of(visitor) == expected(path, missing={"Q1_1": 4, "Q11": 1})
    visitor.go("reading")
    visitor.type("Missing codes of Q11", "")
    visitor.tick("Columns of ratings", "Q1_1")
    assert table_of(visitor) == expected(path, rating=["Q11", "size"])


def test_one_variables_missing_code_leaves_the_other_variables_in(visitor, write):
    rng = np.random.default_rng(5)
    rows = [f"s{i},{who},{rng.integers(5)},{rng.integers(2)}" for i in range(30) for who in RATERS]
    visitor.upload(path := write("\n".join(["id,rater,pain,fracture", *rows])))
    visitor.type("Missing codes of pain", "0")
    assert table_of(visitor)[-1] == expected(path)[-1]
    assert ak.read_study(path, missing={"pain": 0}).variables == ("pain", "fracture")


def test_raters_in_folders_stay_unticked_and_reach_the_study_file(visitor, write, tmp_path):
    (tmp_path / "all").mkdir()
    for shift, name in enumerate(RATERS[:3]):
        rows = "".join(f"s{i},{GRADES[(i + (i % 7 <= shift)) % 4]}\n" for i in range(30))
        write(f"id,label\n{rows}", f"all/{name}/ratings.csv")
    folders = [tmp_path / "all" / name for name in RATERS[:3]]
    visitor.upload(*folders)
    visitor.tick("Raters", "Cy")
    visitor.upload(folders[1])
    assert table_of(visitor) == expected(folders[:2])
    visitor.download("Study file", tmp_path / "all")
    visitor.go("files")
    visitor.click("Start a new study")
    visitor.upload(tmp_path / "all")
    assert table_of(visitor) == expected(folders[:2])


def test_an_unticked_rater_is_followed_into_another_case_and_missed_otherwise(visitor, write):
    visitor.upload(path := write(long_file()))
    three = expected(path, raters=RATERS[:3])
    visitor.tick("Raters", "Di")
    assert "Without Di" in visitor.text()
    visitor.upload(write(long_file().replace("Di", "DI")))
    assert table_of(visitor) == three
    visitor.upload(path := write(long_file().replace("Di", "Diana")))
    assert (table_of(visitor), "You unticked 'DI'" in warnings_on(visitor)) == (expected(path), True)


def test_the_command_for_cronbachs_alpha_reads_the_table_as_the_page_does(visitor, run, monkeypatch):
    visitor.upload(path := CASES / "designs/raters_in_rows.csv")
    visitor.go("variable")
    visitor.choose("Analysis", "Internal")
    monkeypatch.chdir(path.parent)
    words = shlex.split(visitor.text("//*[@id='command']"))
    found = json.loads(run(*words[words.index("agreekit") + 1 :], "--json").out)["coefficients"]
    assert found == ak.cronbach_alpha(ak.read(path)).to_dict()["coefficients"]


def test_a_saved_weight_does_not_outlast_its_coefficient(visitor, write, tmp_path):
    visitor.upload(path := write(long_file()))
    visitor.choose("Scale of q1", "Ordered")
    visitor.go("variable")
    visitor.choose("Weights", "Linear")
    for _ in range(2):
        visitor.go("table")
        visitor.upload(visitor.download("Study file", tmp_path))
        visitor.go("variable")
        visitor.choose("Coefficient", "Krippendorff")
    visitor.go("reading")
    visitor.click("Change the design")
    assert table_of(visitor) == expected(path, {"q1": "Krippendorff"}, scale={"q1": "ordinal"})


def test_single_labels_that_are_called_sets_get_a_row_each(write):
    rows = ak.table(ak.read_study(write(long_file()), only="q1", scale="sets"), per_label=True).rows
    assert [row.variable for row in rows] == ["q1", *(f"q1: {label}" for label in (1, 2, 3, 4))]


def with_saved_groups(visitor, write, tmp_path, by):
    rows = "".join(f"{at},{at % 3},{at % 3 if at % 5 else 0},{'NS'[at % 2]},{at % 7}\n" for at in range(40))
    path = write(f"id,rater1,rater2,site,dose:10\n{rows}")
    study = ak.read_study(path, subject="id", raters=["rater1", "rater2"])
    study._choosing({}, by).save(tmp_path / "study.toml")
    visitor.upload(tmp_path / "study.toml", path)
    before = table_of(visitor)
    visitor.go("reading")
    visitor.click("Change the design")
    return before


@pytest.mark.parametrize("by", ["dose:10", "dose:10:2,4"])
def test_a_study_files_groups_outlast_it(visitor, write, tmp_path, by):
    assert with_saved_groups(visitor, write, tmp_path, [by]) == table_of(visitor)


def test_a_second_column_of_groups_does_not_go_in_silence(visitor, write, tmp_path):
    with_saved_groups(visitor, write, tmp_path, ["site", "dose:10"])
    assert visitor.tab.problem.code == "groups-merged"
