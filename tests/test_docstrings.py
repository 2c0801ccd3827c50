"""The public analyses say what they return, and their examples run."""

import doctest

import pytest

import agreekit as ak

PUBLIC = [
    *(ak.kappa, ak.krippendorff_alpha, ak.cronbach_alpha, ak.Result.confint),
    *(ak.compare, ak.diagnose, ak.judge, ak.plan, ak.report),
]


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_example(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Returns:" in function.__doc__
    (example,) = doctest.DocTestFinder().find(function, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)
