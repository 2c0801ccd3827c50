"""The public analyses say what they return, and their examples run."""

import doctest

import matplotlib
import pytest

import agreekit as ak

PUBLIC = [
    *(ak.kappa, ak.krippendorff_alpha, ak.cronbach_alpha, ak.Result.confint),
    *(ak.compare, ak.crosstab, ak.diagnose, ak.judge, ak.alt_test, ak.plan, ak.report, ak.conflicts),
    *(ak.plot.forest, ak.plot.bland_altman, ak.plot.scatter, ak.plot.rater_offsets),
    *(ak.plot.coefficients, ak.plot.agreement_by_g, ak.plot.rater_pairs, ak.plot.confusion, ak.plot.who_rated_what),
]


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_example(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    assert "Returns:" in function.__doc__
    (example,) = doctest.DocTestFinder().find(function, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)
