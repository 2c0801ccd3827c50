"""Any analysis for each group of a study, with a test of whether the groups agree equally well."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from itertools import combinations
from typing import Any, cast

from agreekit._util import limits
from agreekit._util.progress import one_by_one
from agreekit._util.text import count, listing
from agreekit.analyses.compare import Comparison, compare
from agreekit.analyses.crosstab.truth import as_reference
from agreekit.data.study import Study, group_columns
from agreekit.inference.pairing import pair
from agreekit.measures.kappa.default_estimator import with_one_estimator
from agreekit.measures.result import Frozen, Result, axis_title
from agreekit.messages.errors import AgreementError, collected
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import as_study
from agreekit.results.calls import public
from agreekit.results.exports import Exportable
from agreekit.results.pictures import Picture
from agreekit.results.report import Report, Table

OVERALL = "all"
# These explain figures that only the full output of `icc` or `object_agreement` shows.
ABOUT_OTHER_FIGURES = ("which-form", "variance-at-zero", "exact-match", "tangled-objects")
_SMALL_GROUP = 20
_MOST_ALIKE, _SHOWN_PAIRS = 12, 30


@dataclass(frozen=True, repr=False, eq=False)
class Grouped(Exportable):
    """`groups` has each group's result. `test` asks whether their first coefficient is the same.

    Conditions are never pooled, so a study that has them has no `overall` result.
    """

    overall: Exportable | None
    groups: Mapping[str, Exportable]
    by: tuple[str, ...]
    test: Comparison | None
    notices: tuple[Notice, ...]
    # The groups that have no result.
    failed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        """For a check of candidates, whether they passed overall and in every group."""
        return not self.failed and all(one for one in (self.overall, *self.groups.values()) if one is not None)

    def _test_for(self, level: float = 0.95, method: str | None = None, **options: Any) -> Comparison | None:
        """The test that goes with the intervals shown."""
        interval = _for_a_test(options)
        if self.test is None or not (method or interval):
            return self.test
        fits = {name: cast(Result, self.groups[name]) for name in self.test.estimates}
        return equality_test(fits, self.test.coefficient, method=method, **interval)[0]

    def _differences(self, level: float = 0.95, method: str | None = None, **options: Any) -> Table:
        """Between each two groups. Of two labels the first only mirrors the second."""
        fits = {name: fit for name, fit in self.groups.items() if isinstance(fit, Result) and fit._shows_differences}
        names, rows = next((fit.coefficients for fit in fits.values()), ()), []
        for name in names[-1:] if len(names) == 2 else names[:1] if "mean" in names else names:
            if test := equality_test(fits, name, level=level, method=method, **_for_a_test(options))[0]:
                pairs = zip(combinations(test.estimates, 2), test.differences, strict=True)
                rows += [(name, *pair, one.estimate, one.lower, one.upper) for pair, one in pairs]
        return Table(("coefficient", "first", "second", "difference", "lower", "upper"), rows, caption="Differences")

    def to_report(self, *args: Any, **options: Any) -> Report:
        results = [] if self.overall is None else [(OVERALL, self.overall)]
        parts = [(name, one, one.to_report(*args, **options)) for name, one in (*results, *self.groups.items())]
        reports, (about, _, first) = {name: report for name, _, report in parts[len(results) :]}, parts[0]
        table = _stacked([(name, result, report.table()) for name, result, report in parts])
        shown = _stacked([(name, result, _shown_first(report)) for name, result, report in parts])
        tables = {
            key: _stacked([(name, None, report.tables[key]) for name, _, report in parts if key in report.tables])
            for key in first.tables
            if key != first.table_name()
        }
        about = "the whole study" if results else about
        facts = {**first.facts, "Groups": f"{len(reports):,} by {listing(self.by)}; the lines above are for {about}"}
        in_print = {**first.in_print, "Groups": f"The groups are by {listing(self.by)}. These notes are on {about}."}
        if test := self._test_for(*args, **options):
            facts["Test"] = f"{test._outcome()}, against the same {test.coefficient} in each group"
            called = next(iter(test._called.values()))
            in_print["Test"] = f"The test that {called} is equal in all groups gives {test._outcome(in_print=True)}."
        further = {"differences": found} if (found := self._differences(*args, **options)).rows else {}
        values = {name: one.records() for name, one in further.items()} | {
            "overall": first if results else None,
            "groups": reports,
            "test": test and test.to_report(),
        }
        headlines = tuple(value for _, _, report in parts for value in report.headlines)
        return Report(
            facts,
            {"rows": table, **tables, **further},
            self.notices,
            [
                replace(shown, caption=f"{shown.caption or 'Agreement'}, by {listing(self.by)}"),
                *(one.head(_SHOWN_PAIRS) for one in further.values()),
            ],
            values=lambda: {"rows": table.records(), **values},
            sources=first.sources,
            headlines=headlines,
            aliases={first.table_name(): "rows"},
            in_print=in_print,
            picture=partial(_forest, parts, *args, **options) if isinstance(parts[0][1], Result) else None,
        )


def _for_a_test(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("generalize", "resamples", "seed") if options.get(name)}


def _forest(parts: Sequence[tuple[str, Any, Report]], level: float = 0.95, *_: Any, **options: Any) -> Picture:
    """The first coefficient in each group."""
    lines: list[Any] = []
    for group, fit, report in parts:
        name, *figures = (report.table().records()[0][key] for key in ("coefficient", "estimate", "lower", "upper"))
        lines.append((f"{group} ({fit._family.called(fit, name)})", *figures))
    axis = axis_title(level, options.get("generalize", False), options.get("alternative", "two-sided"))
    return Picture.of_intervals(lines, axis, up_to_one=fit._bounds(name)[1] == 1)


def _shown_first(report: Report) -> Table:
    """The first table as it is shown. A cross table shows its counts above it."""
    return next((one for one in report.shown if set(one.columns) <= set(report.table().columns)), report.shown[0])


def _stacked(parts: Sequence[tuple[str, Exportable | None, Table]]) -> Table:
    # A cross table has a column for each label.
    group = "(group)" if any("group" in table.columns for *_, table in parts) else "group"
    return Table.stacked(
        [
            ({group: name} | ({"subjects": result.compared_subjects} if isinstance(result, Result) else {}), table)
            for name, result, table in parts
        ]
    )


@public
def by_group(analysis: Callable[..., Any], study: Any, by: str | Sequence[str], **options: Any) -> Grouped:
    """Run an analysis of one variable on the whole study and on each group.

    Args:
        analysis: A function such as `kappa`, `krippendorff_alpha`, `cronbach_alpha`, `icc` or `judge`.
        study: A `Study`, or anything that `read_study` reads with no options.
        by: One or more columns. For a column of dates, add its period: "read_on:month".
        **options: The options of the analysis.

    Returns:
        A `Grouped` with the `overall` result, each one in `groups`, and for coefficients the `test` of equality.

    Example:
        >>> import agreekit as ak
        >>> found = ak.by_group(ak.icc, ak.read_study(ak.EXAMPLE_STUDY, only="size_mm"), "site")
        >>> list(found.groups), found.test.df
        (['North', 'South'], 1)
    """
    study = as_study(study, group_columns(by))
    names = study.grouping(by)
    results, problems = {}, []
    whole = study.single()
    if "reference" in options:
        # The groups no longer have the table's other columns.
        options = options | {"reference": as_reference(study, options["reference"])}
    overall = None if study.conditions else analysis(whole, **options)
    parts = study.groups(names)
    if names and study.conditions:
        parts = {f"{one} / {name}": own for name, part in parts.items() for one, own in part.by_condition().items()}
    with one_by_one("Groups", parts.items()) as each:
        for name, part in each:
            try:
                results[name] = analysis(part.single(), **options)
            except AgreementError as error:
                problems.append(no_estimate(error).about(name))
                if overall is None and len(problems) == len(parts):
                    raise
    if options.get("estimator", _default_estimator(analysis)) == "auto":
        results = with_one_estimator(
            results,
            lambda name, estimator: analysis(parts[name].single(), **options | {"estimator": estimator}),
            overall,
        )
    fits = {name: result for name, result in results.items() if isinstance(result, Result)}
    first = next(iter(results.values())) if overall is None else overall
    if unlike := [name for name, fit in fits.items() if not set(fit.coefficients) & set(first.coefficients)]:
        found = "; ".join(f"{name}: {fits[name].title}" for name in unlike[:_MOST_ALIKE])
        sentence = (
            f"Some groups have other raters than the whole, so their figures are not tested for equality ({found})."
        )
        problems.append(warning("unlike-groups", sentence))
    test, cautions = equality_test({name: fit for name, fit in fits.items() if name not in unlike}, None)
    shared = whole.notices if overall is None else overall.notices
    own = of_groups({name: result._doubts for name, result in results.items()}, shared)
    notices = (*shared, *group_notices(parts, study), *problems, *own, *cautions)
    failed = tuple(name for name in parts if name not in results)
    return Grouped(overall, Frozen(results), (*study.conditions, *names), test, notices, failed)


def _default_estimator(analysis: Callable[..., Any]) -> Any:
    return getattr(signature(analysis).parameters.get("estimator"), "default", None)


def of_groups(by_group: Mapping[str, Sequence[Notice]], said: Sequence[Notice]) -> list[Notice]:
    """Without what was `said` of the whole, or only explains a result, which the overall one has done."""
    explaining = (*ABOUT_OTHER_FIGURES, "high-agreement-low-kappa", "raters-differ")
    return gathered(
        {name: [one for one in own if one.code not in explaining and one not in said] for name, own in by_group.items()}
    )


def group_notices(parts: Mapping[str, Study], study: Study) -> list[Notice]:
    return [notice for notice in next(iter(parts.values())).notices if notice not in study.notices]


def no_estimate(error: AgreementError) -> Notice:
    return warning(error.notice.code, f"There is no estimate. {error.notice.sentence}", *error.notice.remedies)


def equality_test(
    fits: Mapping[str, Result], coefficient: str | None, **interval: Any
) -> tuple[Comparison | None, list[Notice]]:
    """Among the groups that have a standard error. Groups of raters share subjects, and are paired on them."""
    usable = {
        name: fit for name, fit in fits.items() if math.isfinite(fit.se.get(coefficient or fit.headline, math.nan))
    }
    if len(usable) > limits.COMPARED_FITS:
        return None, [note("no-test", f"There is no test of equality across more than {limits.COMPARED_FITS} groups.")]
    if len(usable) < 2:
        return None, []
    paired = False
    with suppress(AgreementError):
        paired = pair([fit._evidence.sample for fit in usable.values()]).shared > 0
    try:
        with collected():
            test = compare(usable, paired=paired, coefficient=coefficient, **interval)
    except AgreementError as error:
        if error.notice.code != "unlike-designs":
            raise
        return None, [replace(error.notice, severity="warning")]
    notices = list(test.notices)
    if small := [name for name, fit in usable.items() if fit.compared_subjects < _SMALL_GROUP]:
        sentence = (
            f"The test of equality is rough, since under {_SMALL_GROUP} subjects were compared in {listing(small)}."
        )
        notices.append(note("small-groups", sentence))
    if len(usable) < len(fits):
        notices.append(note("untested", f"The test of equality leaves out {count(len(fits) - len(usable), 'group')}."))
    return replace(test, notices=()), notices


def gathered(
    by_name: Mapping[str, Sequence[Notice]], confine: Callable[[Remedy, list[str]], Remedy] | None = None
) -> list[Notice]:
    """Each notice once, under the names that it is about. Of one kind about many names, only the first few.

    `confine` keeps a remedy from changing the results under the other names.
    """
    about: dict[Notice, dict[str, None]] = {}
    for name, notices in by_name.items():
        for notice in notices:
            about.setdefault(notice, {})[name] = None
    by_code: dict[str, list[Notice]] = {}
    for notice in about:
        by_code.setdefault(notice.code, []).append(notice)
    found = []
    for alike in by_code.values():
        for notice in alike[:_MOST_ALIKE]:
            own = list(about[notice])
            remedies = tuple(confine(remedy, own) for remedy in notice.remedies) if confine else notice.remedies
            found.append(replace(notice, remedies=remedies).about(listing(own, most=12)))
        if rest := alike[_MOST_ALIKE:]:
            names = listing(dict.fromkeys(name for notice in rest for name in about[notice]), most=12)
            found.append(replace(rest[0], sentence=f"Something similar holds for {names}.", remedies=()))
    return found
