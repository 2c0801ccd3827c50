"""A measure that is defined and registered here gets every door, with no other edit."""

import html
import json
from dataclasses import dataclass

import numpy as np
import pytest

import agreekit as ak
from agreekit.estimators.base import weighted_mean
from agreekit.inference.delta import Coefficient
from agreekit.inference.sample import Sample
from agreekit.measures import base
from agreekit.measures.base import Citation, Measure, Measured, Method, Model, Section, option
from agreekit.measures.setting import setting_for
from agreekit.results.blocks import Text


@dataclass(frozen=True)
class NearModel(Model):
    steps: int

    def measure(self, stores):
        (store,) = stores
        is_near = np.ptp(store.grid().astype(int), axis=0) <= self.steps
        return Measured({"near": Coefficient(weighted_mean(store, is_near.astype(float)), least=0.0)})


@dataclass(frozen=True)
class Near(Measure):
    """The share of subjects whose ratings all lie within a few steps."""

    name = function = "near"
    in_a_sentence = "the near share"
    coefficients = {"Near": None}  # noqa: RUF012
    kinds = ("ordinal",)
    citations = (Citation("Toy, 2000", "Toy, A. (2000). A reference that is made up for this test."),)

    steps: int = option(1, "How many steps apart the ratings may be.")

    def setting(self, ratings, has_values):
        return setting_for(ratings, "linear")

    def default_interval(self, setting):
        return "wald"

    def method(self, setting):
        return Method("the near share", "near", "linear", Sample.of(setting.ratings), NearModel(self.steps))

    @classmethod
    def called(cls, fit, name):
        return "Near share"

    @classmethod
    def in_words(cls, fit, name):
        return "the share of near misses (Toy, 2000)"

    @classmethod
    def section(cls, fit, level, is_alone):
        return Section([Text(f"A toy section on {fit.subjects} subjects.")])


@pytest.fixture(autouse=True)
def registered():
    base.register(Near)
    yield
    del base.MEASURES[Near.name]


X = ak.simulate.latent_normal(80, 3, 5).astype(int)
SHARE = np.mean(np.ptp(X, axis=1) <= 1)


@pytest.fixture
def path(write):
    rows = (f"{place},{'NS'[place % 2]},{a},{b},{c}\n" for place, (a, b, c) in enumerate(X))
    return write("id,site,rater1,rater2,rater3\n" + "".join(rows))


def test_its_command(run, path):
    assert "within a few steps" in run("near", "--help").out
    for steps in (0, 1):
        found = json.loads(run("near", path, "--steps", steps, "--json").out)
        assert found["coefficients"]["near"]["estimate"] == pytest.approx(np.mean(np.ptp(X, axis=1) <= steps))


def test_its_row_in_the_table(run, path):
    (row,) = ak.table(ak.read_study(path), coefficient="near").rows
    assert row.estimate == pytest.approx(SHARE)
    assert "Near share" in run("table", path, "--coefficient", "Near").out


def test_its_comparison(run, path):
    found = json.loads(run("compare", path, "--by", "site", "--coefficient", "Near", "--json").out)
    near = np.ptp(X, axis=1) <= 1
    assert found["difference"] == pytest.approx(near[::2].mean() - near[1::2].mean())


def test_its_sentence_and_its_section(path, tmp_path):
    ak.report(ak.read_study(path), tmp_path / "page.html", coefficient="Near")
    page = html.unescape((tmp_path / "page.html").read_text(encoding="utf-8"))
    phrases = ["using the share of near misses (Toy, 2000).", "Toy, A. (2000)", "A toy section on 80 subjects."]
    assert [phrase for phrase in phrases if phrase not in page] == []
