"""The result of a method comparison: limits of agreement, each method's repeatability, and a verdict."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from agreekit._util.arrays import Floats
from agreekit.estimators.differences import MULTIPLIER, Repeats
from agreekit.inference.intervals import Interval
from agreekit.measures.bland_altman.by_size import BySize
from agreekit.measures.bland_altman.model import FIGURES, Pair, PairModel, PairRules
from agreekit.measures.bland_altman.plot import draw_differences
from agreekit.measures.result import Intervals, Result
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.results.pictures import Picture
from agreekit.results.report import Report, Table

ACCEPTABLE, NOT_ACCEPTABLE, UNDECIDED = "acceptable", "not acceptable", "undecided"
_SIZES = 5


@dataclass(frozen=True, repr=False, eq=False)
class BlandAltmanResult(Result):
    """A `Result` with the further `tables` `pairs` and, where they apply, `repeatability`, `regression`, `by_size`."""

    _shows_other_raters = False

    @property
    def _rules(self) -> PairRules:
        return cast(PairRules, self._evidence.rules)

    @property
    def _model(self) -> PairModel:
        return cast(PairModel, self._evidence.refit)

    @property
    def pairs(self) -> Any:
        """A row for each pair of raters: its subjects, the standard deviation, and the test for proportional bias."""
        return self.table("pairs")

    @property
    def clusters(self) -> int | None:
        """Rows that were given as a cluster are fitted as one subject's replicates."""
        is_replicated = self._given.identity.clusters is not None and self._given.sessions is None
        return round(self._evidence.sample.units) if is_replicated else super().clusters

    @property
    def verdict(self) -> str | None:
        """With `acceptable`: "acceptable", "not acceptable" or "undecided", for the pair that does worst."""
        return cast(str | None, self.to_dict().get("verdict"))

    def _points(self, pair: Pair) -> tuple[Floats, Floats]:
        """The sizes and the differences (sessions, rows) on the scale of the analysis. Unpaired, those of the means."""
        model = self._model
        grid = model.grid(self._evidence.sample.store)
        first, second = model.on_its_scale(*(grid[model.raters.index(name)] for name in pair))
        if not model.paired:
            repeats = (Repeats.of(one, np.ones(one.shape[1])) for one in (first, second))
            first, second = (np.where(one.counts > 0, one.means, np.nan)[None] for one in repeats)
        return (first + second) / 2, first - second

    @cached_property
    def _by_size(self) -> dict[Pair, BySize]:
        pairs = self._rules.spreads if self._model.regress else ()
        return {pair: BySize.of(*self._points(pair), self._evidence.sample) for pair in pairs}

    def _limits_by_size(self, pair: Pair, level: float) -> Iterator[Floats]:
        """Rows from the least size to the greatest: the size, and the bias and each limit with its interval."""
        sizes = self._points(pair)[0]
        for size in np.linspace(np.nanmin(sizes), np.nanmax(sizes), _SIZES):
            row = np.concatenate([[size], *(self._by_size[pair].at(size, sign, level) for sign in (0, -1, 1))])
            yield np.exp(row) if self._model.log else row

    def _verdict(self, pair: Pair, intervals: Intervals) -> str:
        """It takes the outer confidence limits of both limits to pass, and one inner one to fail."""
        if intervals.alternative != "two-sided":
            raise AgreementError(
                "The verdict needs both ends of each interval. Leave out `alternative`.", code="bad-option"
            )
        most = cast(float, self._model.acceptable)
        least = 1 / most if self._model.log else -most
        ends: Iterable[Iterable[float]] = [
            [end for name in FIGURES[1:3] for end in intervals[self._rules.name(name, pair)]]
        ]
        if self._model.regress:
            ends = [row[[5, 6, 8, 9]] for row in self._limits_by_size(pair, intervals.level)]
        outer_low, inner_low, inner_high, outer_high = np.array(ends).T
        if (inner_low < least).any() or (inner_high > most).any():
            return NOT_ACCEPTABLE
        return ACCEPTABLE if (outer_low >= least).all() and (outer_high <= most).all() else UNDECIDED

    def _repeatability(self, level: float) -> Table:
        from scipy.special import chdtri

        store, rows = self._evidence.sample.store, []
        for name, scores in zip(self._model.raters, self._model.grid(store), strict=True):
            met = np.isfinite(scores).any(axis=0).astype(float)
            repeats = Repeats.of(scores, met)
            variance, df = repeats.variance(store.frequency, met)
            if df:
                sd, mean = (
                    math.sqrt(variance.value),
                    float(np.average(repeats.means, weights=store.frequency * repeats.counts)),
                )
                limit = MULTIPLIER * math.sqrt(2) * sd
                ends: Interval = (limit * np.sqrt(df / chdtri(df, [(1 - level) / 2, (1 + level) / 2]))).tolist()
                cv = 100 * sd / mean if np.nanmin(scores) > 0 else None
                rows.append((name, round(store.total(repeats.counts > 1)), mean, variance.value, sd, limit, *ends, cv))
        columns = ("rater", "subjects", "mean", "within_variance", "within_sd", "repeatability")
        return Table((*columns, "repeatability_lower", "repeatability_upper", "cv"), rows, caption="Repeatability")

    def _check_comparable(self, other: Result) -> None:
        if not isinstance(other, BlandAltmanResult):
            return
        if (self._model.log, self._model.percent) != (other._model.log, other._model.percent):
            raise AgreementError(
                "These fits do not all have differences, or ratios, or percentages. Give all the same `log` and "
                "`percent`.",
                code="bad-option",
            )
        if self._rules.is_one_pair and [pair[::-1] for pair in self._rules.spreads] == list(other._rules.spreads):
            raise AgreementError(
                "These fits subtract the same two raters in opposite orders, which reverses the bias and the limits.",
                Remedy("Read them in one order with", raters=list(next(iter(self._rules.spreads)))),
                code="bad-option",
            )

    def _picture(self, intervals: Intervals) -> Picture:
        pair = next(iter(self._rules.spreads))
        if not self._rules.is_one_pair:
            raise AgreementError("The plot compares two raters.", Remedy("Pick two, as in", raters=list(pair)))
        return Picture(partial(draw_differences, self, pair, intervals), 3.6)

    def _further_tables(self, intervals: Intervals) -> dict[str, Table]:
        rules, level = self._rules, intervals.level
        rows = [
            (rules.pair_name(pair), round(one.subjects), one.sd * rules.unit, one.slope, one.slope_p_value)
            for pair, one in rules.spreads.items()
        ]
        pairs = Table(("pair", "subjects", "sd_of_logs" if rules.log else "sd", "slope", "slope_p_value"), rows)
        pairs = pairs.select(pairs.columns[: 2 if self._model.regress else 4 if self._evidence.sample.clusters else 5])
        if self._model.acceptable is not None:
            verdicts = [
                (*row, self._verdict(pair, intervals)) for row, pair in zip(pairs.rows, rules.spreads, strict=True)
            ]
            pairs = Table((*pairs.columns, "verdict"), verdicts)
        lines = [
            (rules.pair_name(pair), line, *equation, p_value, one.residual_sd)
            for pair, one in self._by_size.items()
            for line, equation, p_value in zip(("bias", "SD"), one.equations().tolist(), one.p_values, strict=True)
        ]
        by_size = [
            (rules.pair_name(pair), *row.tolist())
            for pair in self._by_size
            for row in self._limits_by_size(pair, level)
        ]
        figures = (f"{name}{end}" for name in FIGURES[:3] for end in ("", "_lower", "_upper"))
        tables = {
            "regression": Table(
                ("pair", "line", "intercept", "slope", "slope_p_value", "residual_sd"),
                lines,
                caption="The bias and the standard deviation as lines in the size",
            ),
            "by_size": Table(("pair", "size", *figures), by_size, caption="Bias and limits of agreement, by size"),
            "pairs": replace(pairs, caption="Differences between the raters"),
        }
        # The rows of a cluster may be different lesions, whose spread says nothing about a method.
        tables |= {"repeatability": self._repeatability(level)} if self._given.sessions else {}
        return {name: table for name, table in tables.items() if table.rows}

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report, rules, model = super().to_report(level, method, **options), self._rules, self._model
        intervals = self.confint(level, method, **{name: one for name, one in options.items() if name != "benchmark"})
        tables, facts = self._further_tables(intervals), {}
        values: dict[str, Any] = {name: table.records() for name, table in tables.items()}
        if (most := model.acceptable) is not None:
            bounds = (
                f"{1 / most:.4g} and {most:g}" if model.log else f"-{most:g} and {most:g}{'%' if model.percent else ''}"
            )
            found = {row[-1] for row in tables["pairs"].rows}
            values["verdict"] = next(one for one in (NOT_ACCEPTABLE, UNDECIDED, ACCEPTABLE) if one in found)
            facts["Verdict"] = (
                f"{values['verdict']}; to pass, both limits must lie between {bounds}, with their intervals"
            )
        if "repeatability" in tables:
            facts["Repeats"] = "repeatability is 2.77 within-subject SDs, and includes any true change in a subject"
        (first,), concordances = report.shown, tuple(self.estimate[rules.name("CCC", pair)] for pair in rules.spreads)
        shown = dict(tables)
        if model.regress:
            # One bias and one pair of limits would contradict the tables below.
            first = replace(first, rows=[row for row in first.rows if row[0].startswith("CCC")], caption="Concordance")
            shown["by_size"] = replace(
                tables["by_size"].select(tables["by_size"].columns[rules.is_one_pair :]).for_print(level), title=""
            )
        return replace(
            report.adding(facts, values, **tables), overview=[first, *shown.values()], headlines=concordances
        )
