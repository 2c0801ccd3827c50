import json
import subprocess
import sys

import pytest

import agreekit as ak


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
    assert "Conger is 0.4" in run("compare", ak.EXAMPLE, "--value", "0.4", "--coefficient", "cohen").out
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
