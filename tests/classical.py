"""Values frozen from the R packages psych, irr, lme4, DescTools and BlandAltmanLeh."""

import json
from pathlib import Path

import numpy as np
import pytest

import agreekit as ak

FOLDER = Path(__file__).resolve().parents[2] / "shared/reference/classical"


def cases(*kinds):
    try:
        found = json.loads((FOLDER / "cases.json").read_text())
    except OSError:
        return [pytest.param({}, marks=pytest.mark.skip("the reference data is not beside this checkout"))]
    return [pytest.param(case, id=case["id"]) for case in found if case["kind"] in kinds]


def ratings_of(case):
    data = case["data"]
    if data["layout"] == "table":
        return ak.Ratings.from_crosstab(data["rows"])
    if data["layout"] == "long":
        header = (FOLDER / data["file"]).read_text().split()[0].split(",")
        session = header[2] if len(header) == 4 else None
        return ak.read(FOLDER / data["file"], subject="subject", rater="rater", rating="rating", session=session)
    rows = np.loadtxt(FOLDER / data["file"], delimiter=",", skiprows=1) if "file" in data else np.array(data["rows"])
    return ak.Ratings.from_wide(rows[:, data.get("columns", slice(None))])


def close_to(case, expected):
    return pytest.approx(expected, rel=case["rtol"], abs=case["atol"])
