"""Work that may take minutes shows how far it has come."""

import io

import numpy as np
import pytest

import agreekit as ak
from agreekit._util import progress

GRADES = ak.simulate.missing_completely_at_random(ak.simulate.guess_or_know(60, 4), 0.1)
SCORES = ak.simulate.missing_completely_at_random(ak.simulate.latent_normal(60, 4), 0.1)
SETS = [[{row % 3, rater + 5} for rater in range(3)] for row in range(30)]
SITES = {"rater1": GRADES[:, 0], "rater2": GRADES[:, 1], "site": ["north", "south"] * 30}


@pytest.fixture
def terminal(monkeypatch):
    """Runs a job as if it were slow and on a terminal. Gives the last (done, total) of each display, by its title."""

    def run(job):
        shown, screen = {}, io.StringIO()
        monkeypatch.setattr(screen, "isatty", lambda: True)
        monkeypatch.setattr("sys.stderr", screen)
        monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
        monkeypatch.setattr(
            progress, "_show", lambda title, total, _: lambda done: shown.update({title: (done, total)})
        )
        job()
        return shown

    return run


@pytest.mark.parametrize(
    ("title", "job"),
    [
        ("Working out chance agreement", lambda: ak.kappa(GRADES, weight="linear", g=3)),
        ("Working out chance agreement", lambda: ak.kappa(SCORES, weight="radical")),
        ("Comparing ratings", lambda: ak.kappa(GRADES, weight="nominal", g=4, estimator="fleiss_cuzick")),
        ("Comparing ratings", lambda: ak.kappa(GRADES, weight=lambda a, b: abs(a - b))),
        ("Fitting latent_class", lambda: ak.kappa(GRADES, weight="nominal", estimator="latent_class")),
        ("Fitting the variances", lambda: ak.icc(SCORES)),
        ("Fitting the error rates", lambda: ak.consensus(GRADES)),
        ("Labels", lambda: ak.consensus(SETS)),
        ("Labels", lambda: ak.table(SETS, per_label=True)),
        ("Groups", lambda: ak.table(SITES, by="site")),
        ("Groups", lambda: ak.by_group(ak.krippendorff_alpha, SITES, "site")),
        ("Categories", lambda: ak.diagnose(GRADES, weight="nominal")),
        ("Variables", lambda: ak.table(ak.read_study(ak.EXAMPLE_STUDY))),
        ("Candidates", lambda: ak.judge(GRADES, judge=["rater1", "rater2"], weight="nominal")),
        (
            "Comparing sets of labels",
            lambda: ak.krippendorff_alpha([[set(np.arange(12) + a + b) for a in range(2)] for b in range(9)]),
        ),
    ],
)
def test_slow_work_has_a_display(terminal, title, job):
    done, total = terminal(job)[title]
    assert total is None or done == total


def test_an_inner_job_brings_up_the_outer_display_without_moving_it(terminal):
    def job():
        with progress.progress("Outer", 5), progress.progress("Inner", 9) as advance:
            advance(3)

    assert terminal(job) == {"Outer": (0, 5)}


def test_a_single_item_leaves_the_display_to_the_work_on_it(terminal):
    def job():
        with progress.one_by_one("Outer", [3]) as items, progress.progress("Inner", 9) as advance:
            advance(*items)

    assert terminal(job) == {"Inner": (3, 9)}
