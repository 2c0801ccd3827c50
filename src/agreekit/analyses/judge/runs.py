"""How well a candidate agrees with itself when it is asked again."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agreekit._util.arrays import Bools
from agreekit._util.text import listing
from agreekit.analyses.judge.panel import repeated_runs
from agreekit.data.ratings import Ratings
from agreekit.measures.base import Measure
from agreekit.measures.run import fit_setting
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note


class Repeatability(NamedTuple):
    runs: str
    subjects: int
    kappa: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


def among_runs(
    measure: Measure, setting: Setting, candidates: Bools, level: float
) -> tuple[list[Repeatability], list[Notice]]:
    found, notices = [], []
    for name, ratings in _runs(setting.ratings, candidates):
        try:
            fit = fit_setting(measure, replace(setting, ratings=replace(ratings, notices=()), rivals=()))
        except AgreementError as error:
            notices.append(note("runs-not-compared", f"There is no kappa among {name}. {error.notice.sentence}"))
            continue
        found.append(Repeatability(name, fit.compared_subjects, float(fit), *fit.confint(level)[fit.headline]))
        notices += [one.about(name) for one in fit.notices if one.severity != "note"]
    return found, notices


def _runs(ratings: Ratings, candidates: Bools) -> Iterator[tuple[str, Ratings]]:
    names = ratings.store.names
    for runs in repeated_runs(names, candidates):
        yield listing(runs, most=6), ratings.with_raters(np.isin(names, runs))
    for name in ratings.repeating_raters():
        if candidates[names.index(name)]:
            yield f"the sessions of {name}", ratings.within_raters(name)
