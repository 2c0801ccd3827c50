"""Kappa on time and event F1, against frozen values and against a grid of milliseconds."""

import json
import pickle
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.stats import t

import agreekit as ak

FROZEN = Path(__file__).parents[1] / "frozen" / "timed"
CASES = [(name, case) for name, cases in json.loads((FROZEN / "values.json").read_text()).items() for case in cases]
CODES = "abc"
pytestmark = pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")


def codes_of(fit):
    return {notice.code for notice in fit.notices}


@pytest.mark.parametrize(("name", "case"), CASES)
def test_frozen_values(name, case):
    ratings = ak.read(FROZEN / name, raters=case["coders"])
    for tolerance, f1 in case["event_f1"].items():
        fit = ak.time_agreement(ratings, tolerance=float(tolerance))
        assert fit.estimate == pytest.approx({"kappa": case["kappa"], "event F1": f1}, abs=1e-9)
    assert fit.se["kappa"] == pytest.approx(case["se_clustered"], abs=1e-9)
    by_code = {row["code"]: row["kappa"] for row in fit.to_dict()["by_code"]}
    assert by_code == pytest.approx(case["kappa_by_code"], abs=1e-9)
    for recording, kappa in case.get("kappa_by_recording", {}).items():
        alone = ak.time_agreement(ak.read(FROZEN / name, raters=case["coders"], where={"recording": recording}))
        assert float(alone) == pytest.approx(kappa, abs=1e-9)
        assert alone.lower < kappa < alone.upper
        assert "one-recording" in codes_of(alone)


def random_study(random):
    """Rows of (recording, coder, start, stop, code, length) in milliseconds. Coders 0 and 1 code every recording."""
    rows = []
    for recording in range(random.integers(1, 5)):
        length = int(random.integers(20, 60))
        for coder in range(4):
            for _ in range(random.integers(coder < 2, 6)):
                start = int(random.integers(length))
                stop = min(start + int(random.integers(15)), length)
                rows.append((recording, coder, start, stop, CODES[random.integers(3)], length))
    return rows


def on_a_grid(rows, tolerance, copies=None):
    grids, onsets = {}, {}
    for recording, coder, start, stop, code, length in sorted(set(rows)):
        grid = grids.setdefault(recording, {}).setdefault(coder, np.zeros((4, length)))[CODES.index(code)]
        if not grid[start : start + 1].any():
            onsets.setdefault((recording, coder, code), []).append(start)
        grid[start:stop] = 1
    copies = np.ones(len(grids)) if copies is None else copies
    marked, seen = np.zeros((4, 4)), np.zeros(4)
    for recording, own in grids.items():
        for coder, grid in own.items():
            grid[3] = ~grid[:3].any(axis=0)
            marked[coder] += copies[recording] * grid.sum(axis=1)
            seen[coder] += copies[recording] * grid.shape[1]
    differ = by_chance = matched = events = 0
    for recording, own in grids.items():
        weight = copies[recording] / (len(own) - 1)
        for one, other in combinations(own, 2):
            p, q = marked[one] / seen[one], marked[other] / seen[other]
            differ += weight * (own[one] != own[other]).sum()
            by_chance += weight * own[one].shape[1] * (p * (1 - q) + q * (1 - p)).sum()
            for code in CODES:
                first, second = (np.array(onsets.get((recording, coder, code), [])) for coder in (one, other))
                close = abs(first[:, None] - second) <= tolerance
                matched += weight * 2 * close[linear_sum_assignment(close, maximize=True)].sum()
                events += weight * (len(first) + len(second))
    return np.array([1 - differ / by_chance, matched / events])


def fitted(rows, tolerance, names="wxyz"):
    table = [
        {"video": one, "coder": names[coder], "start": start / 1e3, "stop": stop / 1e3, "code": code, "end": end / 1e3}
        for one, coder, start, stop, code, end in rows
    ]
    options = {"subject": "video", "start": "start", "stop": "stop", "length": "end"}
    return ak.time_agreement(ak.read(table, **options), tolerance=tolerance / 1e3)


@pytest.mark.parametrize("seed", range(40))
def test_equals_a_grid_of_milliseconds_in_any_order(seed):
    random = np.random.default_rng(seed)
    rows, tolerance = random_study(random), int(random.integers(8))
    fit = fitted(rows, tolerance)
    assert list(fit.estimate.values()) == pytest.approx(on_a_grid(rows, tolerance))
    other = fitted([rows[at] for at in random.permutation(len(rows))], tolerance, random.permutation(list("wxyz")))
    assert other.estimate == pytest.approx(fit.estimate)
    assert np.array(list(other.confint().values())) == pytest.approx(np.array(list(fit.confint().values())))
    if (size := rows[-1][0] + 1) > 1:
        slopes = np.array([on_a_grid(rows, tolerance, 1 + 1e-6 * step) for step in np.eye(size)])
        slopes = (slopes - on_a_grid(rows, tolerance)) / 1e-6
        expected = np.sqrt((slopes**2).sum(axis=0) * size / (size - 1))
        assert list(fit.se.values()) == pytest.approx(expected, abs=1e-5)


def test_exclusive_codes_give_congers_kappa_on_the_grid():
    grid = np.random.default_rng(0).integers(3, size=(30, 3))
    for order in permutations(range(3)):
        cells = [[[(at, at + 1, code) for at, code in enumerate(grid[:, coder].tolist())] for coder in order]]
        assert float(ak.time_agreement(cells)) == pytest.approx(ak.kappa(grid).estimate["Conger"])


def test_the_jackknife_refits_without_each_recording():
    rows = [row for row in random_study(np.random.default_rng(4)) if row[1] < 2]
    size = rows[-1][0] + 1
    without = np.array([on_a_grid(rows, 3, 1 - step)[0] for step in np.eye(size)])
    lower, upper = fitted(rows, 3).confint(0.2, "jackknife")["kappa"]
    assert size > 2
    assert (upper - lower) / 2 == pytest.approx(t.ppf(0.6, size - 1) * without.std() * np.sqrt(size - 1))


def test_events_with_no_duration_count_only_as_events():
    cells = [[[(0, 5, "play"), (2, 2, "bite")], [(0, 5, "play"), (8, 8, "bite")]]]
    fit = ak.time_agreement(cells, tolerance=1)
    assert fit.estimate == {"kappa": 1, "event F1": 0.5}
    assert {"point-events", "no-length"} <= codes_of(fit)


def test_clock_times_get_a_warning():
    assert "late-start" in codes_of(ak.time_agreement([[[(50400, 50410, "a")], [(50405, 50420, "a")]]]))


@pytest.mark.parametrize("segment", [(5, 2, "a"), (-1, 2, "a"), (0, np.nan, "a"), (0, 1, 2, 3, "a")])
def test_bad_segments_in_cells(segment):
    with pytest.raises(ak.AgreementError) as caught:
        ak.time_agreement([[[(0, 1, "a")], [(0, 1, "a"), segment]]])
    assert caught.value.notice.code == "bad-mark"


@pytest.mark.parametrize("tolerance", [-1, True, "1", np.inf, np.nan])
def test_bad_tolerance(tolerance):
    with pytest.raises(ak.AgreementError, match="tolerance"):
        ak.time_agreement(ak.read(FROZEN / "timed.csv"), tolerance=tolerance)


def test_table_compare_and_report(tmp_path):
    study = ak.read_study(FROZEN / "timed_overlap.csv")
    fit = ak.time_agreement(study)
    assert ak.table(study).rows[0].estimate == float(fit) == float(pickle.loads(pickle.dumps(fit)))
    pairs = [ak.time_agreement(ak.read(FROZEN / "timed.csv", raters=["ann", other])) for other in ("bo", "cy")]
    assert f"{abs(float(pairs[0]) - float(pairs[1])):.4f}" in str(ak.compare(dict(zip("ab", pairs, strict=True))))
    ak.report(study, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("What each coder marked", "its stated length", "Bakeman, R."))
    fit.save(tmp_path / "timelines.svg")
    assert "r1: ann" in (tmp_path / "timelines.svg").read_text(encoding="utf-8")
