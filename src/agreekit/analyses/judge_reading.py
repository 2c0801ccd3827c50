"""Reading a table in which a candidate's repeated runs could pass for a rater's sessions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agreekit.analyses.judge_panel import NAME_THE_PANEL, repeated_runs
from agreekit.data.study import Study
from agreekit.errors import AgreementError
from agreekit.reading.api import Expected, as_ratings, grouped_study, source_of
from agreekit.reading.layout import Layout
from agreekit.reading.table import chosen


def study_to_judge(data: Any, layout: Layout, by: Sequence[str], expected: Expected) -> Study:
    """`expected` names the candidates."""
    try:
        return grouped_study(data, layout, by, expected)
    except AgreementError as error:
        if error.notice.code == "unclear-layout" and any("raters" in one.options for one in error.notice.remedies):
            with suppress(AgreementError):
                if raters := _raters_beside_runs(data, layout, by, expected):
                    return grouped_study(data, layout.adding(raters=raters), by, expected)
            # A guess at the raters may list a candidate's other runs, and naming the panel settles them as well.
            kept = (one for one in error.notice.remedies if not {"raters", "pattern"} & set(one.options))
            error.notice = replace(error.notice, remedies=(NAME_THE_PANEL, *kept))
        raise


def _raters_beside_runs(data: Any, layout: Layout, by: Sequence[str], expected: Expected) -> list[str]:
    """The table must be plain with one run of each model. Any other doubt about it still stops the reading."""
    names = tuple(source_of(data, layout).sheet(layout).table.names)
    models = repeated_runs(names, chosen(expected.raters, names, "rater"))
    if not (later := [name for runs in models for name in runs[1:]]):
        return []
    first = tuple(runs[0] for runs in models)
    kept = (*first, *(name for name in expected.raters if name in names and name not in later))
    raters = as_ratings(grouped_study(data, layout.adding(ignore=later), by, Expected(raters=kept))).raters or ()
    return [name for name in names if name in (*raters, *later)] if set(first) <= set(raters) <= set(names) else []
