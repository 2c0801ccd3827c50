"""The search for cliffs in `benchmarks` has a case for everything that is public. Nothing is timed here."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

import agreekit as ak
from agreekit.cli.app import commands


@pytest.fixture(scope="module")
def cases():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
        return importlib.import_module("cliffs_cases").CASES


def functions(module):
    """Those in its `__all__`, or else those that it defines."""
    own = [name for name, one in vars(module).items() if getattr(one, "__module__", None) == module.__name__]
    names = getattr(module, "__all__", own)
    return [name for name in names if inspect.isfunction(getattr(module, name)) and not name.startswith("_")]


def test_every_public_function_has_a_case(cases):
    public = {
        *functions(ak),
        *(f"plot.{name}" for name in functions(ak.plot)),
        *(f"simulate.{name}" for name in functions(ak.simulate)),
        *(f"Ratings.{name}" for name in vars(ak.Ratings) if name.startswith("from_")),
        *(name for name in dir(ak.Consensus) if re.fullmatch("to_(?!report).*|save|summary", name)),
        "confint",
    }
    assert {"kappa", "plot.forest", "simulate.latent_normal", "Ratings.from_long", "to_csv"} < public
    assert public - {name.partition(",")[0] for name in cases} == set()


def test_every_command_has_a_case(cases):
    assert commands().keys() - {name.split()[1] for name in cases if name.startswith("agreekit ")} == {"app"}
