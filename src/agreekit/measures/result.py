"""The result that every coefficient returns."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Self, SupportsFloat, TypeVar

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats
from agreekit._util.text import count, unknown
from agreekit.data.ratings import Ratings
from agreekit.estimators import ESTIMATORS
from agreekit.inference import resampling
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import IN_WORDS, NORMAL, PUBLISHED, RULES, Interval, check_level, holds_for, hull
from agreekit.inference.p_values import AtLevel, one_sided, two_sided_level
from agreekit.inference.resampling import is_crowd
from agreekit.kernels.chance import CHANCE_MODELS, OTHER_NAMES, also_called
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError, LimitError, warn_of_doubts
from agreekit.messages.notices import Notice, note, sentences, warning
from agreekit.results.benchmark_words import benchmark_called, in_words
from agreekit.results.exports import Exportable
from agreekit.results.numbers import Named, confidence
from agreekit.results.pictures import Picture
from agreekit.results.preparation import filters_in_words
from agreekit.results.report import Report, Table

if TYPE_CHECKING:
    from agreekit.measures.base import Measure

INTERVALS = (*RULES, NORMAL, PUBLISHED, *resampling.METHODS)
RESAMPLES = 2000
_KEPT = "Subjects with missing ratings were kept"
_FACTS = (
    *("estimator", "weight", "g", "subjects", "compared_subjects", "raters", "ratings", "clusters", "scale"),
    *("observed_agreement", "exact_agreement", "headline"),
)

Value = TypeVar("Value")


class Frozen(dict[str, Value]):
    """A dict that cannot be changed."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A result cannot be changed.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __missing__(self, key: str) -> NoReturn:
        alias = OTHER_NAMES.get(str(key).casefold())
        raise KeyError(
            f"{key} is called {alias} here" if alias in self else f"{key}; there are {', '.join(self) or 'none'}"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),), vars(self)


class ConfidenceInterval(NamedTuple):
    lower: float
    upper: float


class Intervals(Frozen[ConfidenceInterval]):
    """(lower, upper) by coefficient. `undefined` counts the resamples in which a coefficient had no value."""

    method: str
    level: float
    alternative: str = "two-sided"
    generalize: bool = False
    undefined: Mapping[str, int] = Frozen()
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, found: Mapping[str, Interval]) -> "Intervals":
        return cls({name: ConfidenceInterval(*ends) for name, ends in found.items()})

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.notices)

    def describe(self, clusters: int | None = None) -> str:
        sides = "" if self.alternative == "two-sided" else "one-sided "
        over = f" over {count(clusters, 'cluster')}" if clusters else ""
        return f"{confidence(self.level)} {sides}{self.method}{over}, {holds_for(self.generalize)}"


@dataclass(frozen=True, repr=False, eq=False)
class Result(Exportable):
    """Estimates with their uncertainty. Print it for a table. Its exports take the options of `confint`."""

    title: str
    estimator: str
    weight: str
    g: int
    _family: "type[Measure]"
    _setting: Setting
    observed_agreement: float
    _evidence: Evidence
    # Every warning is among these. The later notices and the exact agreement may take a fit, so they wait until asked.
    _first_notices: tuple[Notice, ...]
    _find_later_notices: Callable[[], tuple[Notice, ...]]
    _find_exact_agreement: Callable[[], float]
    convergence: Mapping[str, Any] | None = None
    # Where the default estimator allowed for gaps that follow the ratings, the p-value of the test that found them.
    _gaps_p_value: float = math.nan
    # The method that takes the default's place: see `with_interval`.
    _chosen_interval: str | None = None
    # Whether a result by group lists the difference between each two groups.
    _shows_differences: ClassVar[bool] = False
    _resampled: dict[tuple[Any, ...], dict[str, resampling.Resampled]] = field(default_factory=dict)

    @cached_property
    def scale(self) -> str:
        return self._setting.describe_scale()

    @property
    def _given(self) -> Ratings:
        """The ratings as they were given, which a model may have laid out anew."""
        return self._setting.ratings

    def _read_in_words(self) -> str:
        return self._given.describe()

    def _compared_for(self, name: str) -> int:
        """The subjects that one coefficient rests on."""
        return self.compared_subjects

    @property
    def coefficients(self) -> tuple[str, ...]:
        return tuple(self._evidence.points)

    @property
    def headline(self) -> str:
        """The name of the first coefficient, whose estimate is `float(fit)`."""
        return self.coefficients[0]

    def __float__(self) -> float:
        return float(self.estimate[self.headline])

    @property
    def lower(self) -> float:
        """The lower limit of the headline's 95% interval."""
        return self.confint()[self.headline].lower

    @property
    def upper(self) -> float:
        """The upper limit of the headline's 95% interval."""
        return self.confint()[self.headline].upper

    def __lt__(self, other: SupportsFloat) -> bool:
        return float(self) < float(other)

    def __le__(self, other: SupportsFloat) -> bool:
        return float(self) <= float(other)

    def __gt__(self, other: SupportsFloat) -> bool:
        return float(self) > float(other)

    def __ge__(self, other: SupportsFloat) -> bool:
        return float(self) >= float(other)

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    @property
    def _doubts(self) -> tuple[Notice, ...]:
        return self._first_notices

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return (*self._first_notices, *self._find_later_notices())

    @cached_property
    def exact_agreement(self) -> float:
        """The share of pairs of ratings that are the same, with no weights. NaN on measurements."""
        return self._find_exact_agreement()

    @property
    def default_interval(self) -> str:
        return self._chosen_interval or self._evidence.default_interval

    def with_interval(self, method: str | None) -> Self:
        """The same fit, whose tables, plots and tests use this interval unless they are given another."""
        if not method:
            return self
        fit = replace(self, _chosen_interval=method)
        vars(fit)["_call"] = self._call and self._call.followed_by(f".with_interval({method!r})")
        return fit

    def _interval_in_words(self, name: str, generalize: bool = False, of_clusters: bool = True) -> str:
        """It completes "Confidence intervals use ..."."""
        rule = self._evidence.rule_called(self.default_interval)
        words = self._rule_in_words(name, rule, generalize)
        if self.clusters and of_clusters:
            words += ", allowing for clusters of subjects"
        if not generalize or rule == NORMAL:
            return words
        way = "the delete-one-rater jackknife" if self._evidence.rules is None else "a generalized pivot"
        return f"{words}, with the variation between raters added by {way}"

    def _gaps_in_words(self) -> str | None:
        """A sentence with no full stop, or None if no rating is missing."""
        if all(store.complete for store in self._given.stores):
            return None
        if estimator := ESTIMATORS.get(self.estimator):
            cited = " (Fleiss & Cuzick, 1979)" if self.estimator == "fleiss_cuzick" else ""
            return f"{_KEPT}, by {estimator.in_words}{cited}, which assumes {estimator.assumption}"
        return f"{_KEPT}, by restricted maximum likelihood" if self.estimator == "reml" else _KEPT

    def _rule_in_words(self, name: str, rule: str, generalize: bool) -> str:
        if rule == "wald" and name in CHANCE_MODELS and self.g == 2 and self._given.stores[0].complete:
            is_cohens = (name, self.raters) == ("Conger", 2)
            return f"{IN_WORDS[rule]} ({'Fleiss, Cohen & Everitt, 1969' if is_cohens else 'Gwet, 2008'})"
        return IN_WORDS[rule]

    @property
    def estimate(self) -> Mapping[str, float]:
        return Frozen({name: points[0].estimate for name, points in self._evidence.points.items()})

    @property
    def se(self) -> Mapping[str, float]:
        return Frozen({name: points[0].se for name, points in self._evidence.points.items()})

    @property
    def range(self) -> Mapping[str, Interval]:
        """The least and greatest value over equally likely fits, for the coefficients where they differ."""
        values = {name: [point.estimate for point in points] for name, points in self._evidence.points.items()}
        return Frozen({name: (min(found), max(found)) for name, found in values.items() if len(found) > 1})

    @property
    def vcov(self) -> Floats:
        return self._evidence.vcov

    @cached_property
    def influence(self) -> Floats:
        """Subjects x coefficients, in the input's order without the subjects that have no rating."""
        sample = self._evidence.sample
        limits.require(self.subjects * len(self.coefficients), limits.CELLS, "influence values", "Use vcov instead.")
        copies = sample.ratings.stores[0].frequency.astype(np.int64)
        values = np.repeat(self._evidence.influence[:, sample.merged_row].T, copies, axis=0)
        values.flags.writeable = False
        return values

    @property
    def subjects(self) -> int:
        return self._given.subject_count

    @property
    def compared_subjects(self) -> int:
        """The subjects that were rated twice or more."""
        return self._given.compared_count

    @property
    def raters(self) -> int | None:
        """None for counts, which do not say who rated."""
        return len(self._given.raters or self._given.pooled_raters) or None

    @property
    def ratings(self) -> int:
        return self._given.rating_count

    @property
    def clusters(self) -> int | None:
        return self._evidence.sample.clusters

    def confint(
        self,
        level: float = 0.95,
        method: str | None = None,
        *,
        generalize: bool = False,
        alternative: str = "two-sided",
        resamples: int | None = None,
        seed: int | None = None,
    ) -> Intervals:
        """Confidence intervals for the coefficients.

        Args:
            level: The confidence level.
            method: The rule or resampling scheme. The default suits the scale.
            generalize: Whether the intervals should also hold for other raters like these. Without it, they hold for
                other subjects with these raters.
            alternative: "greater" for a lower limit alone, or "less" for an upper one.
            resamples: For the bootstrap, how many resamples (2,000).
            seed: For the bootstrap, the seed (0).

        Returns:
            A mapping from each coefficient's name to a named tuple (lower, upper).

        Example:
            >>> import agreekit as ak
            >>> interval = ak.kappa(ak.read(ak.EXAMPLE)).confint()["Conger"]
            >>> round(interval.lower, 2), round(interval.upper, 2)
            (0.39, 0.54)
        """
        check_level(level)
        both_sides = two_sided_level(level, alternative)
        method, at_level, notices = self._interval_rules(method, generalize, resamples, seed)
        intervals = Intervals.of(
            {name: one_sided(rule(both_sides), alternative, *self._bounds(name)) for name, rule in at_level.items()}
        )
        intervals.method, intervals.level, intervals.notices = method, level, notices
        intervals.alternative, intervals.generalize = alternative, generalize
        if method in resampling.METHODS:
            found = self._resampled_by(method, resamples, seed)
            intervals.undefined = Frozen({name: one.undefined for name, one in found.items()})
        warn_of_doubts(notices)
        return intervals

    def _error_beside(self, name: str) -> dict[str, Any]:
        """For a coefficient on measurements, the `sem`, `mdc` and `cv` that journals print beside it."""
        return {}

    def _means(self, of_one_rater: bool = False) -> Table | None:
        """For measurements, each rater's mean and SD in each session. `of_one_rater`, the raters are sessions."""
        return None

    def _bounds(self, name: str) -> Interval:
        """The least and the greatest value that a coefficient can have."""
        point = self._evidence.points[name][0]
        return point.least, point.most

    def _suits_benchmarks(self, name: str) -> bool:
        """The published words are for coefficients that are 0 at chance and 1 at best."""
        return self._bounds(name)[1] == 1

    def _check_testable(self, value: float) -> None:
        """Refuse a value against which a test would mislead."""

    def _check_comparable(self, other: "Result") -> None:
        """Refuse another fit whose coefficients have the same names but mean something else."""

    def _interval_rules(
        self, method: str | None, generalize: bool = False, resamples: int | None = None, seed: int | None = None
    ) -> tuple[str, dict[str, AtLevel], tuple[Notice, ...]]:
        """The method's name, each coefficient's interval as a function of the level, and what there is to say."""
        method = self.default_interval if method is None else method
        check_interval(method, generalize, resamples, seed)
        rule = self._evidence.default_interval if method in resampling.METHODS else method
        rules: dict[str, AtLevel] = {
            name: partial(self._evidence.interval, name, rule, generalize=generalize) for name in self.coefficients
        }
        if method == PUBLISHED and self._evidence.rules is not None and not self._evidence.has_normal_theory:
            sentence = "Normal theory does not hold with clusters or weighting, so the published interval is Wald's."
            return method, rules, (note("published-is-wald", sentence),)
        if method == rule:
            return method, rules, self._if_one_rater_decides() if generalize and self._evidence.rules is None else ()
        notices: list[Notice] = []
        for name, found in self._resampled_by(method, resamples, seed).items():
            if found.has_no_spread:
                sentence = f"{name} is the same in every {method} resample, so its interval is the {rule} one."
                notices.append(note("no-spread", sentence))
            else:
                rules[name] = partial(_covering, found.interval, self.range.get(name), self._bounds(name)[1])
            notices += resampling.undefined_resamples(name, method, found.undefined, found.resamples)
        return method, rules, tuple(notices)

    def _if_one_rater_decides(self) -> tuple[Notice, ...]:
        if math.isnan(float(self)) or not math.isnan(self._evidence.rater_spread.variance(self.headline)):
            return ()
        sentence = f"Without one of the raters {self.headline} is undefined, so it has no interval for other raters."
        return (warning("one-rater-decides", sentence),)

    def _resampled_by(self, method: str, resamples: int | None, seed: int | None) -> dict[str, resampling.Resampled]:
        key = (method, RESAMPLES if resamples is None else resamples, seed or 0)
        given = (self._evidence.sample, self._evidence.refit, dict(self.estimate))
        if key not in self._resampled:
            self._resampled[key] = (
                resampling.jackknife(*given) if method == "jackknife" else resampling.bootstrap(*given, *key[1:])
            )
        return self._resampled[key]

    def _for_other_raters(self, level: float = 0.95, alternative: str = "two-sided") -> Intervals | None:
        """The intervals for other raters where they are worth showing unasked: those that take no long wait."""
        if len(self._evidence.sample.ratings.raters or ()) < 3 or self.g > 2 or self.convergence is not None:
            return None
        with suppress(LimitError):
            if math.isfinite(self._evidence.rater_spread.variance(self.headline)):
                return self._generalized(level, alternative)
        return None

    def _generalized(self, level: float, alternative: str) -> Intervals:
        method = self._evidence.default_interval if self.default_interval in resampling.METHODS else None
        return self.confint(level, method, generalize=True, alternative=alternative)

    @property
    def _shows_other_raters(self) -> bool:
        return is_crowd(self._evidence.sample)

    def _beside(self, intervals: Intervals) -> dict[str, Intervals]:
        """Further intervals to print, by their title."""
        is_open = not intervals.generalize and self._shows_other_raters
        wider = is_open and self._for_other_raters(intervals.level, intervals.alternative)
        return {"General": wider} if wider else {}

    def to_report(
        self, level: float = 0.95, method: str | None = None, *, benchmark: str | None = None, **options: Any
    ) -> Report:
        intervals, ratings = self.confint(level, method, **options), self._given
        facts = ratings.facts(Scale=self.scale, Method=self.title, Interval=intervals.describe(self.clusters))
        naming = self._naming()
        columns = (*naming.columns, "estimate", "se", "lower", "upper")
        rows = [(*row, self.estimate[row[0]], self.se[row[0]], *intervals[row[0]]) for row in naming.rows]
        table = Table(columns, rows)
        for title, other in self._beside(intervals).items():
            facts[title] = other.describe(self.clusters)
            table = Table(
                (*table.columns, f"{title.lower()}_lower", f"{title.lower()}_upper"),
                [(*row, *ends) for row, ends in zip(table.rows, other.values(), strict=True)],
            )
        if benchmark is not None:
            facts["Benchmark"] = f"{benchmark_called(benchmark)}, for the whole interval"
            words = [
                in_words(benchmark, *intervals[name]) if self._suits_benchmarks(name) else None for name in intervals
            ]
            table = Table(
                (*table.columns, "benchmark"), [(*row, own) for row, own in zip(table.rows, words, strict=True)]
            )
        if math.isfinite(self.observed_agreement):
            facts["Observed"] = self._observed()
        named = [
            (Named(self._with_other_name(name), self._family.called(self, name)), *rest) for name, *rest in table.rows
        ]
        return Report(
            facts,
            {"coefficients": table},
            (*self.notices, *intervals.notices),
            [replace(table, rows=named, caption=self._family.caption)],
            lambda: self._values(table, intervals),
            ratings.sources,
            headlines=(float(self),),
            in_print=self._in_print(intervals),
            picture=partial(self._picture, intervals),
        )

    def _with_breakdown(
        self, report: Report, tables: dict[str, Table], most: int, facts: dict[str, str], **values: Any
    ) -> Report:
        """With tables that go by the things in their names, of which a person is shown the first `most` rows."""
        repeats = ("raters", "pairs") if self.raters == 2 else ()
        shown = [table.head(most) for name, table in tables.items() if name not in repeats and len(table.rows) > 1]
        earlier = report.values or report.records

        def with_records() -> dict[str, Any]:
            return {**earlier(), **values, **{f"by_{name[:-1]}": one.records() for name, one in tables.items()}}

        return replace(report.adding(facts, {}, **tables), overview=[*report.shown, *shown], values=with_records)

    def _in_print(self, intervals: Intervals) -> dict[str, str]:
        defined = dict.fromkeys(self._family.footnote(self, name) for name in self.coefficients)
        rule = self.with_interval(intervals.method)._interval_in_words(self.headline, intervals.generalize)
        sides = "" if intervals.alternative == "two-sided" else "one-sided "
        return {
            "Scale": " ".join([f"The scale has {self.scale}.", *filters_in_words([self._given])]),
            "Method": ". ".join(filter(None, [*defined, self._gaps_in_words()])) + ".",
            "Interval": (
                f"CI, {sides}confidence interval, which holds {holds_for(intervals.generalize)}. It uses {rule}."
            ),
            "General": f"The interval for other raters holds {holds_for(True)}.",
        }

    def _picture(self, intervals: Intervals) -> Picture:
        lines = [(self._family.called(self, name), self.estimate[name], *ends) for name, ends in intervals.items()]
        return Picture.of_intervals(
            lines,
            axis_title(intervals.level, intervals.generalize, intervals.alternative),
            up_to_one=self._bounds(self.headline)[1] == 1,
        )

    def _with_other_name(self, name: str) -> str:
        other = also_called(name, self.raters, self._given.scale.size, self.weight, self.g)
        return name if other is None else f"{name} ({other})"

    def _naming(self) -> Table:
        """The first columns of the table of coefficients."""
        return Table(("coefficient",), [(name,) for name in self.coefficients])

    def _observed(self) -> str:
        exact = f"{self.exact_agreement:.1%} exact agreement"
        if (self.weight, self.g) == ("nominal", 2):
            return exact
        among = f" among {self.g} raters at a time" if self.g > 2 else ""
        weighted = f"{self.observed_agreement:.1%} weighted agreement{among}"
        return f"{exact}{' of pairs' if among else ''}, {weighted}" if math.isfinite(self.exact_agreement) else weighted

    def _values(self, table: Table, intervals: Intervals) -> dict[str, Any]:
        coefficients = {row.pop("coefficient"): row for row in table.records()}
        for name, ends in self.range.items():
            coefficients[name]["range"] = ends
        for name, lost in intervals.undefined.items():
            coefficients[name]["undefined_resamples"] = lost
        return {name: getattr(self, name) for name in _FACTS} | {
            "interval": intervals.method,
            "level": intervals.level,
            "alternative": intervals.alternative,
            "holds_for": holds_for(intervals.generalize).removeprefix("for "),
            "coefficients": coefficients,
            "convergence": self.convergence,
        }


def axis_title(level: float, generalize: bool = False, alternative: str = "two-sided") -> str:
    sides = "" if alternative == "two-sided" else "one-sided "
    return f"Estimate and {sides}{confidence(level)} interval,\n{holds_for(generalize)}"


def check_interval(method: str | None, generalize: bool, resamples: int | None = None, seed: int | None = None) -> None:
    if method not in (None, *INTERVALS):
        raise AgreementError(unknown("interval", method, INTERVALS))
    if (resamples is not None or seed is not None) and method != "bootstrap":
        raise AgreementError("The number of resamples and the seed apply only to the bootstrap interval.")
    if generalize and method in resampling.METHODS:
        raise AgreementError(
            f"The {method} resamples subjects, so its interval holds only for these raters. For other raters, use the "
            "default interval. For these raters, leave out `generalize`.",
            code="bad-option",
        )


def _covering(interval: AtLevel, ends: Interval | None, most: float, level: float) -> Interval:
    lower, upper = interval(level) if ends is None else hull([interval(level), ends])
    return lower, min(upper, most)
