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
