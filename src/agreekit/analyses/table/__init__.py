"""The agreement table: a row for each variable of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from agreekit._util.progress import one_by_one
from agreekit._util.text import count
from agreekit.analyses.compare import Comparison
from agreekit.analyses.groups import gathered, group_notices
from agreekit.analyses.table import layout
from agreekit.analyses.table.rows import BETWEEN, Draft, Row
from agreekit.data.ratings import raters_in_words
from agreekit.data.study import group_columns
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.kernels.weights import Weight
from agreekit.measures.choice import chosen, refuse_unfollowed, scale_open
from agreekit.measures.result import Result, check_interval
from agreekit.messages.errors import refuse_unused
from agreekit.messages.notices import Notice, Remedy
from agreekit.reading.api import as_study
from agreekit.reading.layout import for_variable, for_variables
from agreekit.results.benchmark_words import benchmark_called
from agreekit.results.calls import public
from agreekit.results.exports import Exportable
from agreekit.results.numbers import confidence
from agreekit.results.report import Report, Table

_TESTED = ("variable", "condition", "comparison", "scale")
_DIFFERENCE, _OF_ROW = ("difference", "lower", "upper", "p_value"), ("group", "comparison", "scale", "coefficient")
_OUTCOME = ("coefficient", "statistic", "df", "p_value")


@dataclass(frozen=True, repr=False, eq=False)
class AgreementTable(Exportable):
    """`fits` has the result behind each of the `rows`, or None where it has a problem."""

    rows: tuple[Row, ...]
    fits: tuple[Result | None, ...]
    level: float
    notices: tuple[Notice, ...] = ()
    _sources: tuple[Path, ...] = ()
    # The columns that the groups come from.
    by: tuple[str, ...] = ()
    _tests: Sequence[tuple[Row, Comparison]] = ()
    generalize: bool = False
    benchmark: str | None = None
    # How many the study has. The labels of a set have rows of their own, and do not count.
    variables: int = 1
    design: str | None = None
    _differences: Sequence[tuple[Row, Row, Comparison]] = ()

    @property
    def tests(self) -> Table:
        """With `by`, the tests that the groups agree equally well."""
        rows = [(*attrgetter(*_TESTED)(row), *attrgetter(*_OUTCOME)(test)) for row, test in self._tests]
        return Table((*_TESTED, *_OUTCOME), rows)

    @property
    def differences(self) -> Table:
        """With conditions, the first one's coefficient minus the second's, for each pair."""
        rows = [
            (row.variable, row.condition, other.condition, *attrgetter(*_DIFFERENCE)(test), *attrgetter(*_OF_ROW)(row))
            for row, other, test in self._differences
        ]
        return Table(("variable", "first", "second", *_DIFFERENCE, *_OF_ROW), rows)

    @cached_property
    def means(self) -> Table:
        """For measurements, the mean and the standard deviation of each rater in each session."""
        first: dict[tuple[str, str | None], tuple[Result, bool]] = {}
        for row, fit in zip(self.rows, self.fits, strict=True):
            if fit is not None and row.group is None and row.scale == "measurement":
                first.setdefault((row.variable, row.condition), (fit, row.raters == 1 and not fit._given.sessions))
        found = [(dict(zip(_TESTED, key, strict=False)), fit._means(is_one)) for key, (fit, is_one) in first.items()]
        parts = [(front, means) for front, means in found if means is not None]
        return Table.stacked(parts).without_empty_columns() if parts else Table((), [])

    def to_report(self) -> Report:
        def listed(table: Table) -> Table:
            first = ("variable", "condition") if any(row.condition for row in self.rows) else ("variable",)
            return table.select((*first, *(one for one in table.columns[1:] if one != "condition")))

        rows = Table(tuple(field.name for field in fields(Row)), [tuple(vars(row).values()) for row in self.rows])
        # Only their names can show that a reference standard was taken for one of the raters.
        between = (fit for row, fit in zip(self.rows, self.fits, strict=True) if row.comparison == BETWEEN)
        names = {name for fit in between if fit is not None for name in fit._given.raters or ()}
        raters = f", {raters_in_words(names)}" if names else ""
        facts = {
            "Read": count(self.variables, "variable") + raters,
            "Interval": f"{confidence(self.level)}, {layout.intervals_hold_for(self)}",
        } | ({"Design": self.design} if self.design else {})
        return Report(
            facts,
            {"rows": listed(rows)}
            | ({"tests": listed(self.tests)} if self.by else {})
            | {name: one for name, one in (("differences", self.differences), ("means", self.means)) if one.rows},
            self.notices,
            layout.on_screen(self),
            sources=self._sources,
            layout=partial(layout.published, self),
            headlines=tuple(row.estimate for row in self.rows),
            picture=partial(layout.forest, self),
        )


@public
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
        by: One or more columns to give rows by. Add a period or cut points, as in "read_on:month" or "size:10,20".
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
        equally well, and `differences` compares the conditions.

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
    by_variable = {"coefficient": coefficient, "weight": weight, "estimator": estimator, "interval": method}
    asked: dict[str, Any] = {}
    with one_by_one("Variables", names) as variables:
        for name in variables:
            own = {option: for_variable(value, name, names) for option, value in by_variable.items()}
            check_interval(own["interval"], generalize)
            asked |= (choices := chosen(own | {"iou": iou}))
            draft.add_variable(name, study, parts, choices, per_label)
    if len(draft.errors) == len(draft.rows):
        raise draft.errors[0]
    if not draft.errors:
        refuse_unfollowed(asked, draft.analyses)
        refuse_unused("sets of labels, spans and boxes", per_label=per_label and not draft.has_labels)
    shared = (*study.notices, *(group_notices(parts, study) if parts else ()))
    own_notices = {name: [one for one in found if one not in shared] for name, found in draft.notices.items()}
    confine = partial(_confined, names)
    about = gathered(own_notices, confine) if len(own_notices) > 1 else dict.fromkeys(*own_notices.values())
    left_open = layout.on_two_scales(draft.rows)
    notices = (*shared, *about, *([scale_open(left_open)] if left_open else []))
    return AgreementTable(
        tuple(draft.rows),
        tuple(draft.fits),
        level,
        notices,
        draft.sources,
        columns,
        tuple(draft.tests),
        generalize,
        draft.benchmark,
        len(names),
        study.design,
        tuple(draft.differences),
    )


def _confined(variables: list[str], remedy: Remedy, about: list[str]) -> Remedy:
    own = [name for name in about if name in variables and len(variables) > 1]
    return for_variables(remedy, own, ("coefficient", "weight", "estimator"))
