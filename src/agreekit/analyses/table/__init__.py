"""The agreement table: a row for each variable of a study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from agreekit._util.progress import one_by_one
from agreekit._util.text import count, listing, quote
from agreekit.analyses.groups import gathered, group_notices
from agreekit.analyses.table.layout import TableLayout, intervals_hold_for, on_two_scales
from agreekit.analyses.table.rows import Draft, Row
from agreekit.data.marks import MARKS
from agreekit.data.study import group_columns
from agreekit.estimators import named_estimator
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.kernels.chance import CHANCE_MODELS
from agreekit.kernels.weights import Weight
from agreekit.measures.choice import Choice
from agreekit.measures.result import Result, check_interval
from agreekit.messages.errors import refuse_unused, warn_of_doubts
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.api import as_study
from agreekit.reading.layout import for_variable, for_variables
from agreekit.results.benchmark_words import benchmark_called
from agreekit.results.exports import Exportable
from agreekit.results.numbers import confidence
from agreekit.results.report import Report, Table

_NO_TESTS = Table(("variable", "condition", "comparison", "scale", "coefficient", "statistic", "df", "p_value"), [])


@dataclass(frozen=True, repr=False, eq=False)
class AgreementTable(Exportable):
    rows: tuple[Row, ...]
    level: float
    notices: tuple[Notice, ...]
    sources: tuple[Path, ...]
    # The fit behind each row, or None where it has a problem.
    fits: tuple[Result | None, ...] = ()
    # The columns that the groups come from, and for each variable the test that its groups agree equally well.
    by: tuple[str, ...] = ()
    tests: Table = _NO_TESTS
    generalize: bool = False
    benchmark: str | None = None
    # How many the study has. The labels of a set have rows of their own, and do not count.
    variables: int = 1
    design: str | None = None

    def to_report(self) -> Report:
        def listed(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> Table:
            has_conditions = any(row.condition is not None for row in self.rows)
            names = ("variable", *["condition"] * has_conditions, *(one for one in columns[1:] if one != "condition"))
            return Table(names, [tuple(record[name] for name in names) for record in records])

        table = listed([field.name for field in fields(Row)], map(vars, self.rows))
        facts = {
            "Read": count(self.variables, "variable"),
            "Interval": f"{confidence(self.level)}, {intervals_hold_for(self.rows, self.generalize)}",
        } | ({"Design": self.design} if self.design else {})
        layout = TableLayout(self.rows, self.fits, self.level, self.by, self.tests, self.generalize, self.benchmark)
        tables = {"rows": table} | ({"tests": listed(self.tests.columns, self.tests.records())} if self.by else {})
        estimates = tuple(row.estimate for row in self.rows)
        return Report(facts, tables, self.notices, layout.on_screen(), None, self.sources, layout.published, estimates)


def table(
    study: Any,
    *,
    by: str | Sequence[str] | None = None,
    coefficient: str | Mapping[str, str] | None = None,
    weight: Weight | None = None,
    estimator: str | Estimator | Mapping[str, str] = "auto",
    per_label: bool = False,
    iou: float | None = None,
    benchmark: str | None = None,
    method: str | Mapping[str, str] | None = None,
    generalize: bool = False,
    level: float = 0.95,
) -> AgreementTable:
    """The agreement on each variable of a study, with a coefficient that suits its scale.

    Args:
        study: A `Study`, one variable's `Ratings`, or anything that `read_study` reads with no options.
        by: One or more columns to give rows by. For a column of dates, add its period: "read_on:month".
        coefficient: A coefficient in place of the scale's own, such as "Gwet", "Krippendorff" or "ICC(C,1)".
        weight: A weight as for `kappa`, or for Krippendorff's alpha its level.
        estimator: How the kappas handle gaps. This, `coefficient`, `weight` and `method` may be dicts by variable.
        per_label: Whether sets of labels also get a kappa for each label.
        iou: For spans and boxes, the overlap at which two objects match, as in `object_agreement`.
        benchmark: "Landis-Koch", "Cicchetti" or "Koo-Li", to put each interval into words.
        method: The interval, as in `confint`. "published" is the one that textbooks and other programs give.
        generalize: Whether the intervals should also hold for other raters like these.
        level: The confidence level.

    Returns:
        An `AgreementTable`. Each of its `rows` has a variable, a condition, a group, a comparison, a coefficient, its
        estimate and its interval, and `fits` has the result behind each. `tests` says whether the groups agree
        equally well.

    Example:
        >>> import agreekit as ak
        >>> sheet = {"cyst_rater1": [0, 1, 1, 0], "cyst_rater2": [0, 1, 0, 0]}
        >>> sheet |= {"edema_rater1": [1, 1, 0, 0], "edema_rater2": [1, 1, 0, 0]}
        >>> [(row.variable, row.estimate) for row in ak.table(sheet).rows]
        [('cyst', 0.5), ('edema', 1.0)]
    """
    check_level(level)
    study = as_study(study, group_columns(by))
    columns = study.grouping(by)
    parts, names = study.groups(columns) if columns else {}, list(study.variables)
    draft = Draft(level, generalize, None if benchmark is None else benchmark_called(benchmark))
    with one_by_one("Variables", names) as variables:
        for name in variables:
            own = [for_variable(option, name, names) for option in (coefficient, weight, estimator, method)]
            check_interval(own[3], generalize)
            choice = Choice(own[0], own[1], named_estimator(own[2] or "auto"), iou, own[3])
            draft.add_variable(name, study, parts, choice, per_label)
    if len(draft.errors) == len(draft.rows):
        raise draft.errors[0]
    if not draft.errors:
        _refuse_unused(draft, coefficient, weight, estimator, per_label, iou)
    shared = (*study.notices, *(group_notices(parts, study) if parts else ()))
    own_notices = {name: [one for one in found if one not in shared] for name, found in draft.notices.items()}
    confine = partial(_confined, names)
    about = gathered(own_notices, confine) if len(own_notices) > 1 else dict.fromkeys(*own_notices.values())
    notices = (*shared, *about, *_if_two_scales(draft.rows))
    warn_of_doubts(notices)
    tests = replace(_NO_TESTS, rows=draft.tests)
    return AgreementTable(
        tuple(draft.rows),
        level,
        notices,
        draft.sources,
        tuple(draft.fits),
        columns,
        tests,
        generalize,
        draft.benchmark,
        len(names),
        study.design,
    )


def _refuse_unused(draft: Draft, coefficient: Any, weight: Any, estimator: Any, per_label: bool, iou: Any) -> None:
    """An option for the whole study has to apply to at least one row."""
    if not any(row.scale in MARKS for row in draft.rows):
        refuse_unused("spans and boxes", iou=iou)
    if not any(row.coefficient in CHANCE_MODELS for row in draft.rows):
        named = estimator.values() if isinstance(estimator, Mapping) else [estimator]
        refuse_unused("the kappas", estimator=any(one not in (None, "auto", "two_phase") for one in named))
    if not draft.has_labels:
        refuse_unused("sets of labels, spans and boxes", per_label=per_label)
        if all(row.scale in MARKS for row in draft.rows):
            refuse_unused("labels and measurements", coefficient=coefficient, weight=weight)


def _confined(variables: list[str], remedy: Remedy, about: list[str]) -> Remedy:
    own = [name for name in about if name in variables and len(variables) > 1]
    return for_variables(remedy, own, ("coefficient", "weight", "estimator"))


def _if_two_scales(rows: list[Row]) -> list[Notice]:
    if not (names := on_two_scales(rows)):
        return []
    sentence = (
        f"The ratings of {listing(map(quote, names), most=12)} may be codes or may have an order, so there is a row "
        "for each case. Report the one that is true of the scale."
    )
    return [note("scale-open", sentence, Remedy("To get only that row, name the kind with", scale=...))]
