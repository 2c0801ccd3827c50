"""Bland and Altman's limits of agreement, with Lin's concordance correlation."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats
from agreekit._util.text import count, listing, quote, unknown
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.estimators.differences import MULTIPLIER, Spread, differences, differences_from_sums
from agreekit.estimators.selection import Subsample, find_selection
from agreekit.inference.delta import Coefficient
from agreekit.inference.from_sums import MOST_TERMS, FromSums, together
from agreekit.inference.intervals import NORMAL, Interval
from agreekit.inference.sample import Sample
from agreekit.measures.base import Citation, Measure, Measured, Method, Model, option, register
from agreekit.measures.bland_altman.plot import draw_differences
from agreekit.measures.result import Intervals, Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS, NUMERIC_KINDS, Slots, numeric_setting, require_named_raters, scores_of
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError, NotIdentifiedError, refuse_unused
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.results.calls import public
from agreekit.results.pictures import Picture
from agreekit.results.report import Report, Table

FIGURES = ("bias", "lower_limit", "upper_limit", "CCC")
TRUE_VALUES = ("varying", "constant")
# If fewer of the ratings than this have a partner in their own session, the sessions are not pairs.
_PAIRED = 0.9
_SIGNS = {"bias": 0, "lower_limit": -1, "upper_limit": 1}
_TERMS_PER_PAIR = 6
_CALLED = {
    "bias": "Bias",
    "lower_limit": "Lower limit of agreement",
    "upper_limit": "Upper limit of agreement",
    "CCC": "Concordance correlation",
}


@public
def bland_altman(
    data: Any,
    *,
    log: bool = False,
    true_value: str | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> "BlandAltmanResult":
    """The mean difference between two raters or methods, and the limits that hold 95% of their differences.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater. Differences are first minus second.
        log: Whether to work on logarithms, so that the bias and the limits are ratios.
        true_value: With sessions, "varying" compares the raters within each session, and "constant" compares their
            means. By default it is "varying" if nearly every rating has a partner in its session.
        categories: For grades that are written as text, all of them from lowest to highest.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `Result` with `bias`, `lower_limit`, `upper_limit` and `CCC`. With more than two raters each pair has these,
        under names such as "bias: Ann - Bo". `pairs` has a row for each pair, with its test for proportional bias.

    References:
        Bland and Altman (1986), Lancet 327, 307-310; (2007), Journal of Biopharmaceutical Statistics 17, 571-582.
        Lin (1989), Biometrics 45, 255-268.

    Example:
        >>> import agreekit as ak
        >>> fit = ak.bland_altman({"old": [10.2, 14.1, 8.3, 20.5, 12.0], "new": [11.0, 14.9, 9.6, 21.0, 13.4]})
        >>> [round(fit.estimate[name], 2) for name in ("bias", "lower_limit", "upper_limit")]
        [-0.96, -1.7, -0.22]
    """
    return cast(BlandAltmanResult, run(BlandAltman(log, true_value), data, categories, values, cluster))


@dataclass(frozen=True)
class PairRules:
    """The spreads are of scores, or of their logarithms, in units of `unit`."""

    spreads: Mapping[tuple[str, str], Spread]
    unit: float
    log: bool
    is_one_pair: bool
    # Whether each session is compared apart, as against the raters' means over the sessions.
    paired: bool
    has_normal_theory: bool = True

    def pair_name(self, pair: tuple[str, str]) -> str:
        return (" / " if self.log else " - ").join(pair)

    def name(self, figure: str, pair: tuple[str, str]) -> str:
        return figure if self.is_one_pair else f"{figure}: {self.pair_name(pair)}"

    def shown(self, value: float | Floats) -> Any:
        return np.exp(np.minimum(value * self.unit, 700)) if self.log else value * self.unit

    def interval(self, name: str, level: float, generalize: bool) -> Interval:
        if generalize:
            raise AgreementError(_THESE_RATERS, code="bad-option")
        figure = name.partition(":")[0]
        spread = next(spread for pair, spread in self.spreads.items() if self.name(figure, pair) == name)
        if figure == "CCC":
            return spread.of_concordance(level)
        lower, upper = (
            spread.of_bias(level) if figure == "bias" else spread.of_limit(1 if figure == "upper_limit" else -1, level)
        )
        return float(self.shown(lower)), float(self.shown(upper))

    def from_raters_alone(self, name: str, level: float) -> Interval | None:
        raise AgreementError(_THESE_RATERS, code="bad-option")


_THESE_RATERS = "Limits of agreement are about these two raters. For other raters, use the SEM and MDC of `icc()`."


@dataclass(frozen=True, repr=False, eq=False)
class BlandAltmanResult(Result):
    @property
    def _rules(self) -> PairRules:
        assert isinstance(self._evidence.rules, PairRules)
        return self._evidence.rules

    @property
    def pairs(self) -> Any:
        """A row for each pair of raters: its subjects, the standard deviation, and the test for proportional bias."""
        return self.table("pairs")

    @property
    def _shows_other_raters(self) -> bool:
        return False

    def _check_comparable(self, other: Result) -> None:
        if not isinstance(other, BlandAltmanResult):
            return
        if self._rules.log != other._rules.log:
            raise AgreementError(
                "One of these fits has ratios and another has differences. Give all the same `log`.", code="bad-option"
            )
        if self._rules.is_one_pair and [pair[::-1] for pair in self._rules.spreads] == list(other._rules.spreads):
            raise AgreementError(
                "These fits subtract the same two raters in opposite orders, which reverses the bias and the limits.",
                Remedy("Read them in one order with", raters=list(next(iter(self._rules.spreads)))),
                code="bad-option",
            )

    def _picture(self, intervals: Intervals) -> Picture:
        if not self._rules.is_one_pair:
            raise AgreementError(
                "The plot compares two raters.", Remedy("Pick two, as in", raters=list(next(iter(self._rules.spreads))))
            )
        return Picture(partial(draw_differences, self, next(iter(self._rules.spreads)), intervals), 3.6)

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        rules = self._rules
        rows = [
            (rules.pair_name(pair), round(one.subjects), one.sd * rules.unit, one.slope, one.slope_p_value)
            for pair, one in rules.spreads.items()
        ]
        table = Table(("pair", "subjects", "sd_of_logs" if rules.log else "sd", "slope", "slope_p_value"), rows)
        table = replace(table, caption="Differences between the raters").select(
            table.columns[: 4 if self.clusters else 5]
        )
        report = super().to_report(level, method, **options).adding({}, {"pairs": table.records()}, pairs=table)
        concordances = tuple(self.estimate[rules.name("CCC", pair)] for pair in rules.spreads)
        return replace(report, overview=[*report.shown[:1], table], headlines=concordances)


@register
@dataclass(frozen=True)
class BlandAltman(Measure):
    """The bias and the limits of agreement between two raters or methods, with Lin's concordance."""

    name, function, in_a_sentence = "bland-altman", "bland_altman", "limits of agreement"
    # Its figures are in the unit of the ratings, and would not go into a table of coefficients.
    coefficients = MappingProxyType({})
    caption = "Bias and limits of agreement"
    tables = ("pairs",)
    lacks = (*FOR_LABELS, "counts", "generalize", "benchmark")
    kinds = NUMERIC_KINDS
    result = BlandAltmanResult
    citations = (
        Citation(
            "Bland & Altman, 1986",
            "Bland, J. M., & Altman, D. G. (1986). Statistical methods for assessing agreement between two methods of "
            "clinical measurement. Lancet, 327, 307-310.",
        ),
        Citation(
            "Lin, 1989",
            "Lin, L. I. (1989). A concordance correlation coefficient to evaluate reproducibility. Biometrics, 45, "
            "255-268.",
        ),
    )
    why_undefined = "the ratings do not vary"
    is_symmetric = False

    log: bool = option(False, "Work on logarithms, so that the bias and the limits are ratios.")
    true_value: str | None = option(
        None, "With sessions: varying compares the raters within each session, and constant compares their means."
    )

    def __post_init__(self) -> None:
        if self.true_value not in (None, *TRUE_VALUES):
            raise AgreementError(unknown("kind of true value", self.true_value, TRUE_VALUES), code="bad-option")

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        figure, colon, pair = name.partition(":")
        return _CALLED[figure] + colon + pair

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        if name.startswith("CCC"):
            return "Lin's concordance correlation coefficient (Lin, 1989)"
        return f"the bias and the limits of agreement (Bland & Altman, 1986): {fit.title.removeprefix('Bland-Altman ')}"

    @property
    def takes_unsorted(self) -> bool:
        return True

    @property
    def minds_skew(self) -> bool:
        return not self.log

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        require_named_raters(ratings, "A Bland-Altman analysis")
        return numeric_setting(ratings, "A Bland-Altman analysis")

    def default_interval(self, setting: Setting) -> str:
        return NORMAL

    def method(self, setting: Setting) -> Method:
        if setting.ratings.sessions is None:
            refuse_unused("ratings in sessions", true_value=self.true_value)
        slots, raters, scores = Slots.of(setting.ratings), setting.ratings.store.names, scores_of(setting)
        pairs, remedy = math.comb(len(raters), 2), Remedy("Pick fewer with", raters=...)
        limits.require(pairs, limits.COMPARED_PAIRS, "pairs of raters", "`icc()` takes any number.", remedy)
        limits.require(16 * pairs * slots.ratings.store.rows, limits.CELLS, "cells in memory", "", remedy)
        if self.log:
            if scores.min() <= 0:
                raise AgreementError(
                    f"Ratios need positive ratings, but one is {scores.min():g}. Leave out `log`.", code="bad-option"
                )
            scores = np.log(scores)
        sample, unit = Sample.of(slots.ratings), float(np.ptp(scores)) or 1.0
        rated = (sample.store.grid() < sample.store.categories).reshape(len(raters), slots.sessions, -1)
        partnered = (rated * (rated.sum(axis=0) > 1)).sum() / (rated * (rated.any(axis=1).sum(axis=0) > 1)).sum().clip(
            1
        )
        are_pairs = partnered >= _PAIRED and not setting.ratings.replicates
        paired = are_pairs if self.true_value is None else self.true_value == "varying"
        title = f"Bland-Altman {'ratios' if self.log else 'differences'}, limits at {MULTIPLIER} standard deviations"
        if len(raters) == 2:
            title += f", {raters[0]} {'over' if self.log else 'minus'} {raters[1]}"
        if slots.sessions > 1:
            title += ", for single measurements " + ("in one session" if paired else "of a constant true value")
        model = _PairModel((scores - scores.min()) / unit, unit, self.log, raters, bool(paired))
        return Method(title, "bland_altman", "quadratic", sample, model, _if_selected(setting))


def _if_selected(setting: Setting) -> list[Notice]:
    store = setting.ratings.store
    found = not store.complete and find_selection(
        Subsample.of(store, Sample.of(setting.ratings).cluster_codes), scores_of(setting)
    )
    if not found:
        return []
    sentence = (
        f"Whether others measured a subject depends on the value that {quote(found.rater)} got. Only subjects that "
        "both raters measured are used, so regression to the mean may distort the bias, the limits and the CCC. "
        "`icc()` uses every rating and allows for this."
    )
    return [warning("gaps-follow-ratings", sentence)]


@dataclass(frozen=True)
class _PairModel(Model):
    scores: Floats
    unit: float
    log: bool
    raters: tuple[str, ...]
    paired: bool

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, coefficients, apart = stores[0], {}, []
        spreads: dict[tuple[str, str], Spread] = {}
        rules = PairRules(spreads, self.unit, self.log, len(self.raters) == 2, self.paired)
        for pair, scores in self._pairs(store).items():
            try:
                found = differences(*scores, store.frequency, self.paired)
            except NotIdentifiedError:
                apart.append(rules.pair_name(pair))
                if len(apart) == math.comb(len(self.raters), 2):
                    raise
                continue
            spreads[pair] = found.spread
            for figure, sign in _SIGNS.items():
                limit = found.bias + found.sd * (sign * MULTIPLIER)
                value = float(rules.shown(limit.value))
                statistic = limit.through(value, self.unit * (value if self.log else 1))
                least = 0.0 if self.log else -math.inf
                coefficients[rules.name(figure, pair)] = Coefficient(statistic, least=least, most=math.inf)
            coefficients[rules.name("CCC", pair)] = Coefficient(found.concordance)
        return Measured(coefficients, notices=_notices(rules, apart, store), rules=rules)

    def _pairs(self, store: Store) -> dict[tuple[str, str], tuple[Floats, Floats]]:
        """The scores of each two raters, laid out sessions x rows."""
        grid = np.concatenate([self.scores, [np.nan]])[store.grid()].reshape(len(self.raters), -1, store.rows)
        return dict(zip(combinations(self.raters, 2), combinations(grid, 2), strict=True))

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        pairs, rules = self._pairs(stores[0]), PairRules({}, self.unit, self.log, len(self.raters) == 2, self.paired)
        if _TERMS_PER_PAIR * len(pairs) * stores[0].rows > MOST_TERMS:
            return None

        def named(figures: list[tuple[Floats, Floats, Floats]]) -> dict[str, Floats]:
            found = {}
            for pair, (bias, sd, concordance) in zip(pairs, figures, strict=True):
                for figure, sign in _SIGNS.items():
                    found[rules.name(figure, pair)] = rules.shown(bias + sd * (sign * MULTIPLIER))
                found[rules.name("CCC", pair)] = concordance
            return found

        each = (differences_from_sums(*scores, stores[0].frequency, self.paired) for scores in pairs.values())
        return together(*each).then(named)

    def without_each_rater(self, stores: tuple[Store, ...]) -> None:
        raise AgreementError(_THESE_RATERS, code="bad-option")


def _notices(rules: PairRules, apart: list[str], store: Store) -> tuple[Notice, ...]:
    notices = []
    if apart:
        notices.append(note("pairs-apart", f"Left out {listing(apart)}, who share fewer than three subjects."))
    if rules.is_one_pair and (alone := store.subjects - next(iter(rules.spreads.values())).subjects):
        notices.append(note("rated-once", f"Left out {count(alone, 'subject')} that only one rater measured."))
    cutoff = 0.05 / len(rules.spreads)
    if sloped := [rules.pair_name(pair) for pair, one in rules.spreads.items() if one.slope_p_value < cutoff]:
        sentence = (
            f"The difference changes with the size of the measurement for {listing(sloped)}, so one bias and one pair "
            "of limits may not suit the whole range."
        )
        notices.append(
            warning("proportional-bias", sentence, *(() if rules.log else [Remedy("For ratios, use", log=True)]))
        )
    return tuple(notices)
