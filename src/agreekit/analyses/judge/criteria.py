"""A check of candidates for each criterion apart: each variable of a study, and each label in sets of labels."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from agreekit._util.progress import one_by_one, progress
from agreekit._util.text import listing, show, unknown
from agreekit.analyses.groups import gathered, no_estimate
from agreekit.analyses.judge.panel import study_to_judge
from agreekit.analyses.per_label import label_by_label, labels_in_sets
from agreekit.data.marks import MARKS, refuse_marks
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.measures.result import Frozen
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy
from agreekit.reading.api import Expected, as_ratings
from agreekit.reading.layout import Layout, for_variables
from agreekit.results.exports import Exportable
from agreekit.results.report import Report, Table

Check = TypeVar("Check", bound=Exportable)


@dataclass(frozen=True, repr=False, eq=False)
class ByCriterion(Exportable):
    """`result[criterion]` is that criterion's own result. Those in `failed` have none, and a warning says why."""

    criteria: Mapping[str, Exportable]
    failed: tuple[str, ...]
    notices: tuple[Notice, ...]

    def __getitem__(self, criterion: str) -> Any:
        if criterion not in self.criteria:
            raise AgreementError(unknown("criterion", criterion, self.criteria))
        return self.criteria[criterion]

    def __bool__(self) -> bool:
        """Whether every candidate passed on every criterion."""
        return all(self.criteria.values()) and not self.failed

    def to_report(self) -> Report:
        reports = {name: result.to_report() for name, result in self.criteria.items()}
        facts: dict[str, dict[str, list[str]]] = {}
        whole: dict[str, list[tuple[str, Table]]] = {}
        shown: dict[tuple[str, ...], list[tuple[str, Table]]] = {}
        for name, report in reports.items():
            for heading, fact in report.facts.items():
                facts.setdefault(heading, {}).setdefault(fact, []).append(name)
            for key, table in report.tables.items():
                whole.setdefault(key, []).append((name, table))
            for table in report.shown:
                shown.setdefault((table.title, *table.columns), []).append((name, table))
        tables = {key: _stacked(parts) for key, parts in whole.items()}
        return Report(
            {"Criteria": f"{listing(reports, most=12)}, each apart"}
            | {heading: _merged(versions, len(reports)) for heading, versions in facts.items()},
            tables,
            self.notices,
            [_stacked(parts) for parts in shown.values()],
            lambda: {key: table.records() for key, table in tables.items()} | {"criteria": reports},
            next(iter(reports.values())).sources,
            # A criterion that could not be assessed must not clear a threshold.
            headlines=(
                *(one for report in reports.values() for one in report.headlines),
                *[math.nan] * len(self.failed),
            ),
        )


def _merged(versions: Mapping[str, list[str]], criteria: int) -> str:
    if len(next(iter(versions.values()))) == criteria:
        return next(iter(versions))
    return listing((f"[{listing(names)}] {fact}" for fact, names in versions.items()), most=4)


def _stacked(parts: list[tuple[str, Table]]) -> Table:
    return Table.stacked([({"criterion": name}, table) for name, table in parts])


def each_criterion(
    check: Callable[[Ratings], Check], data: Any, expected: Expected, cluster: Any, by_label: bool
) -> Check | ByCriterion:
    """The check's own result where there is one criterion."""
    try:
        data, cluster = (
            (data, cluster) if isinstance(data, Study) else (as_ratings(data, cluster, None, expected), None)
        )
    except AgreementError as error:
        column = cluster if isinstance(cluster, str | int) else None
        if error.notice.code in ("several-variables", "unclear-layout"):
            with suppress(AgreementError):
                data = study_to_judge(data, Layout().adding(cluster=column), (), expected)
        if not isinstance(data, Study):
            raise
        cluster = cluster if column is None else None
    study = data if isinstance(data, Study) else Study({"": lambda: data})
    results, errors = {}, {}
    with one_by_one("Criteria", study.variables) as variables:
        for variable in variables:
            try:
                ratings = as_ratings(study[variable], cluster)
                refuse_marks(ratings, allowed=MARKS)
                labels = labels_in_sets(ratings) if by_label and ratings.scale.kind in ("sets", "objects") else []
                if len(study) == 1 and not labels:
                    return check(ratings)
                with progress("Labels", len(labels)) as advance:
                    for name, part in _parts(ratings, labels, variable if len(study) > 1 else ""):
                        results[name] = check(part)
                        advance(1)
            except AgreementError as error:
                errors[variable] = error
    if errors and (not results or len(study) == 1):
        raise next(iter(errors.values()))
    shared = set.intersection(*(set(result.notices) for result in results.values()))
    own = {name: [one for one in result.notices if one not in shared] for name, result in results.items()}
    notices = (
        *(one for one in next(iter(results.values())).notices if one in shared),
        *gathered(own | {name: [no_estimate(error)] for name, error in errors.items()}, partial(_confined, study)),
    )
    return ByCriterion(Frozen(results), tuple(errors), notices)


def _confined(study: Study, remedy: Remedy, criteria: list[str]) -> Remedy:
    """Advice for some criteria must leave the others as they are."""
    if len(study) == 1:
        return remedy
    variables = [name for name in criteria if name in study.variables]
    if "score" in remedy.options and variables:
        return Remedy(remedy.lead, **remedy.options, only=variables)
    return for_variables(remedy, variables)


def _parts(ratings: Ratings, labels: list[object], variable: str) -> Iterator[tuple[str, Ratings]]:
    if not labels:
        yield variable, ratings
        return
    for label, part in zip(labels, label_by_label(ratings, labels), strict=True):
        yield f"{variable}: {show(label)}" if variable else show(label), part.noting(ratings.notices)
