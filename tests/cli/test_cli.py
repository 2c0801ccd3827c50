import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import agreekit as ak
from agreekit.messages.syntax import arguments


def test_the_example_through_a_pipe(tmp_path):
    command = [sys.executable, "-m", "agreekit"]
    example = subprocess.run([*command, "example"], capture_output=True, check=True, cwd=tmp_path).stdout
    ran = subprocess.run(
        [*command, "kappa", "-", "--json"], input=example, capture_output=True, check=True, cwd=tmp_path
    )
    assert json.loads(ran.stdout) == ak.kappa(ak.read(ak.EXAMPLE)).to_dict()
    assert b"simulated_scan_id" in ran.stderr


def test_everyday_use_imports_nothing_heavy():
    program = "import sys, agreekit as ak; ak.kappa([[1, 1], [2, 1]]).confint(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stdout.split()
    assert not {"pandas", "polars", "matplotlib", "scipy", "rich"} & set(loaded)


def test_scale_options(run, write):
    path = write("A,B\n-1,-1\n-1,0\n0,0\n0,3\n3,3\n3,0\n")
    matrix = write("0,1,16\n1,0,9\n16,9,0\n", "losses.csv")
    for options in (
        ["--weight", "quadratic"],
        ["--weight", matrix],
        ["--weight", "quadratic", "--categories", "-1,0,3", "--values", "-2,0,6"],
    ):
        assert json.loads(run("kappa", path, "--json", *options).out)["coefficients"]["Conger"][
            "estimate"
        ] == pytest.approx(40 / 97)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--weight", "linear"], "with --categories"),
        (["--g", "9"], "more than 5 ratings"),
        (["--g", "many"], "--g"),
        (["--bogus"], "Unknown option"),
        (["--values", "1,b"], "takes numbers"),
        (["--level", "95"], "--level 0.95"),
        (["--interval", "exact"], "no interval 'exact'"),
    ],
)
def test_errors_are_one_paragraph(run, options, message):
    ran = run("kappa", ak.EXAMPLE, *options)
    assert ran.status != 0
    assert (ran.out, ran.err.count("\n")) == ("", 1)
    assert message in ran.err


def test_familiar_names_are_understood_or_explained(run):
    assert "--metric" in run("krippendorff", ak.EXAMPLE, "--level", "ordinal").err
    assert "Conger's kappa is 0.4" in run("compare", ak.EXAMPLE, "--value", "0.4", "--coefficient", "cohen").out
    with pytest.raises(KeyError, match="Cohen is called Conger"):
        ak.kappa([[1, 1], [2, 1]]).estimate["Cohen"]


def test_judge_reads_only_the_raters_that_take_part(run, write):
    path = write("age,gpt,h1,h2,other\n30,1,1,1,refused\n40,2,2,1,2\n50,2,2,2,2\n")
    assert run("judge", path, "--judge", "gpt", "--panel", "h?").status == 0


def test_kendall_by_group_is_kendall_on_each_group(run):
    command = ["kendall", ak.EXAMPLE_STUDY, "--only", "size_mm", "--where", "session=1", "--json"]
    groups = json.loads(run(*command, "--by", "site").out)["groups"]
    for site in ("North", "South"):
        alone = json.loads(run(*command, "--where", f"site={site}").out)
        assert groups[site]["coefficients"]["W"] == pytest.approx(alone["coefficients"]["W"])


def test_objects_by_group(run, write):
    def task(site, place, ends):
        spans = [{"start": 0, "end": end, "labels": ["drug"]} for end in ends]
        results = [[{"from_name": "entity", "type": "labels", "value": span}] for span in spans]
        annotations = [{"completed_by": rater, "result": result} for rater, result in enumerate(results, 1)]
        return {"id": place, "data": {"text": f"aspirin daily {place}", "site": site}, "annotations": annotations}

    second_ends = [("North", 7)] * 3 + [("North", 5), ("South", 7)] + [("South", 5)] * 3
    tasks = [task(site, place, (7, end)) for place, (site, end) in enumerate(second_ends)]
    path = write(json.dumps(tasks), "export.json")
    for options, expected in ([], [0.75, 0.25]), (["--iou", "0.5"], [1, 1]):
        groups = json.loads(run("objects", path, "--by", "site", "--json", *options).out)["groups"]
        assert [groups[site]["coefficients"]["F1"]["estimate"] for site in ("North", "South")] == expected


def test_the_wrong_kind_of_ratings_names_a_command_that_takes_them(run):
    assert "agreekit table" in run("objects", ak.EXAMPLE).err
    assert run("table", ak.EXAMPLE).status == 0


@pytest.mark.parametrize(
    ("command", "tables"),
    [
        ("bland-altman --only size_mm --raters A,B", [None, "coefficients", "pairs"]),
        ("crosstab --only enhancing --raters A,B", [None, "figures", "counts", "tests"]),
        ("crosstab --only enhancing --reference A", [None, "tests"]),
        ("icc --only size_mm", ["error"]),
        ("judge --only grade --scale ordinal --judge A", [None, "candidates", "ranks"]),
    ],
)
def test_each_group_gets_what_it_would_get_alone(run, command, tables):
    def rows(table, *options):
        picked = ["--table", table] if table else []
        ran = run(*command.split(), ak.EXAMPLE_STUDY, "--where", "session=1", "--csv", *picked, *options)
        return pd.read_csv(io.StringIO(ran.out))

    for table in tables:
        grouped, alone = rows(table, "--by", "site"), rows(table, "--where", "site=South")
        assert len(alone)
        south = grouped[grouped["group"] == "South"].reset_index()[alone.columns]
        pd.testing.assert_frame_equal(south, alone, rtol=1e-9)


def test_cross_tables_by_group_show_their_figures_and_keep_a_label_called_group(run, write):
    path = write("site,A,B\n" + "N,group,solo\nN,solo,solo\nS,group,group\nS,solo,solo\n" * 3)
    assert "specific agreement" in run("crosstab", path, "--by", "site").out
    assert '"S","group",3,0,3' in run("crosstab", path, "--by", "site", "--table", "counts", "--csv").out


def test_compare_takes_the_coefficients_and_the_default_of_table(run):
    def tested(variable, *options):
        common = [ak.EXAMPLE_STUDY, "--only", variable, "--where", "session=1", "--by", "site", "--json", *options]
        return json.loads(run("compare", *common).out), json.loads(run("table", *common).out)["tests"][0]

    for choice in ["size_mm"], ["size_mm", "--coefficient", "Kendall"], ["enhancing", "--coefficient", "kappa"]:
        compared, in_table = tested(*choice)
        assert (compared["coefficient"], compared["p_value"]) == (in_table["coefficient"], in_table["p_value"])


def test_naming_the_panel_keeps_the_agreement_among_runs(run):
    x = ak.simulate.guess_or_know(80, 5, seed=3).astype(int)
    text = "h1,h2,h3,llm_run1,llm_run2\n" + "".join(",".join(map(str, row)) + "\n" for row in x)
    for judges in ("llm_run1", "llm*"):
        ran = run("judge", "-", "--judge", judges, "--panel", "h1,h2", "--table", "runs", "--json", stdin=text.encode())
        assert json.loads(ran.out)["runs"][0]["kappa"] == pytest.approx(float(ak.kappa(x[:, 3:])))


def test_each_method_is_offered_under_its_own_option(run):
    for command, method in ("consensus", "vote"), ("kappa", "bootstrap"):
        assert run(command, ak.EXAMPLE, *arguments({"method": method})).status == 0


def test_report_takes_the_choices_of_table(run, tmp_path):
    choices = "--where session=1 --weight grade=quadratic --weight enhancing=nominal --coefficient enhancing=Gwet"
    common = [ak.EXAMPLE_STUDY, *choices.split(), "--generalize", "--json"]
    assert json.loads(run("report", *common, "-o", tmp_path / "a.html").out) == json.loads(run("table", *common).out)
    one = [ak.EXAMPLE_STUDY, "--where", "session=1", "--only", "grade", "--json"]
    reported = run("report", *one, "--weight", "grade=linear", "-o", tmp_path / "a.html")
    assert reported.out == run("kappa", *one, "--weight", "linear").out


def test_plan_takes_the_names_of_table_for_the_icc(run):
    pilot = ["plan", ak.EXAMPLE_STUDY, "--only", "size_mm", "--where", "session=1", "--width", "0.1"]
    assert "for ICC(A,1)" in run(*pilot, "--coefficient", "ICC").out
    assert "for ICC(C,1)" in run(*pilot, "--coefficient", "icc(c,1)").out
