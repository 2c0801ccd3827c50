"""The public functions say what they return, and their examples run."""

import doctest
import inspect

import matplotlib
import pytest

import agreekit as ak

PUBLIC = [
    ak.Result.confint,
    *(one for name in ak.__all__ if inspect.isfunction(one := getattr(ak, name))),
    *(getattr(ak.plot, name) for name in ak.plot.__all__),
    *(
        one
        for name, one in inspect.getmembers(ak.simulate, inspect.isfunction)
        if one.__module__ == ak.simulate.__name__ and not name.startswith("_")
    ),
]


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_example(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    assert "Returns:" in function.__doc__
    (example,) = doctest.DocTestFinder().find(function, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)
