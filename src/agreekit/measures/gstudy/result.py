"""The result of a generalizability study, with its variances and its decision study."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from agreekit._util.text import capital, count, joined
from agreekit.inference import resampling
from agreekit.inference.intervals import NORMAL
from agreekit.inference.mean_squares import SUBJECT, central
from agreekit.inference.p_values import AtLevel
from agreekit.measures.gstudy.decisions import decision_table, draw_decisions, most_levels, smallest_designs
from agreekit.measures.gstudy.layout import parents_of
from agreekit.measures.gstudy.model import ABSOLUTE, GRules
from agreekit.measures.result import Frozen, Intervals, Result
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.results.numbers import Named
from agreekit.results.pictures import Picture
from agreekit.results.report import Report, Table

FOOTNOTE = "SEM, standard error of measurement of the mean score. The intervals of the variances assume normal scores."
_SHOWN_DESIGNS, _SHOWN_DECISIONS = 5, 36


@dataclass(frozen=True, repr=False, eq=False)
class GStudyResult(Result):
    """A `Result` with the `variances`, the `levels` that G and Phi are for, and the decision study among its tables."""

    @property
    def _rules(self) -> GRules:
        assert isinstance(self._evidence.rules, GRules)
        return self._evidence.rules

    @property
    def subjects(self) -> int:
        return self._evidence.sample.ratings.subject_count

    @property
    def compared_subjects(self) -> int:
        return self._evidence.sample.ratings.compared_count

    @property
    def variances(self) -> Mapping[str, float]:
        """By term, such as "subject:task", in the square of the unit. The subjects' comes first."""
        rules = self._rules
        found = dict(
            zip(map(rules.model.term_name, rules.terms), (rules.variances * rules.unit**2).tolist(), strict=True)
        )
        return Frozen({SUBJECT: found[SUBJECT]} | found)

    @property
    def levels(self) -> Mapping[str, float]:
        """By facet, the number of levels that a subject's score is the mean over."""
        model = self._rules.model
        return Frozen({model.facets.called(factor): number for factor, number in model.levels.items()})

    @property
    def sem(self) -> float:
        """The standard error of measurement of such a mean, for absolute decisions."""
        ratio = self._rules.ratio("Phi")
        return math.nan if ratio is None else math.sqrt(ratio.noise @ self._rules.variances) * self._rules.unit

    def _levels_in_words(self, levels: Mapping[str, float] | None = None) -> str:
        rules, parts = self._rules, []
        for factor, number in (levels or rules.model.levels).items():
            called = rules.model.facets.called
            parents = [called(one) for one in parents_of(factor, rules.terms) if one not in rules.model.single]
            within = f" within each {joined(parents)}" if parents else ""
            parts.append(f"{number:g} {called(factor)}{within}{' (fixed)' if factor in rules.model.fixed else ''}")
        return " \u00d7 ".join(parts)

    def _interval_rules(
        self, method: str | None, generalize: bool = False, resamples: int | None = None, seed: int | None = None
    ) -> tuple[str, dict[str, AtLevel], tuple[Notice, ...]]:
        """Phi is about other levels of the facets, so its interval is too, unless subjects alone are resampled."""
        method, rules, notices = super()._interval_rules(method, generalize, resamples, seed)
        if method not in resampling.METHODS:
            rules["Phi"] = partial(self._evidence.interval, "Phi", method, generalize=True)
        return method, rules, notices

    def confint(self, level: float = 0.95, method: str | None = None, **options: Any) -> Intervals:
        """As `Result.confint`. Unless they come from resampling, the intervals hold for other levels of the facets."""
        intervals = super().confint(level, method, **options)
        intervals.generalize = intervals.method not in resampling.METHODS
        return intervals

    def _interval_in_words(self, name: str, generalize: bool = False, of_clusters: bool = True) -> str:
        words, pivot = super()._interval_in_words(name, False, of_clusters), "generalized pivotal quantities"
        if self.default_interval in resampling.METHODS:
            return words
        if self._evidence.rule_called(self.default_interval) == NORMAL:
            return f"{words} for G, and {pivot} for normal scores for Phi"
        return f"{words}, and for Phi also {pivot} for the variation between the levels of the facets"

    def _rule_in_words(self, name: str, rule: str, generalize: bool) -> str:
        return "the F distribution" if rule == NORMAL else super()._rule_in_words(name, rule, generalize)

    def _gaps_in_words(self) -> str | None:
        sizes = self._evidence.sample.store.sizes
        is_balanced = (sizes == math.prod(self._rules.model.observed.values())).all()
        return None if is_balanced else "Subjects with missing ratings were kept, which assumes that gaps are at random"

    def _read_in_words(self) -> str:
        return f"{count(self.subjects, 'subject')}, {count(self.ratings, 'rating')}"

    def _naming(self) -> Table:
        """Groups may differ in it, so it stands in each row."""
        return Table(("coefficient", "mean_over"), [(name, self._levels_in_words()) for name in self.coefficients])

    def _check_comparable(self, other: Result) -> None:
        if isinstance(other, GStudyResult) and other.levels != self.levels:
            raise AgreementError(
                f"One result is for the mean over {self._levels_in_words()} and another over "
                f"{other._levels_in_words()}, so they are not compared. Give `gstudy()` the same `levels` for both.",
                code="unlike-designs",
            )

    def _for_other_raters(self, level: float = 0.95, alternative: str = "two-sided") -> None:
        return None

    def _picture(self, intervals: Intervals | None = None) -> Picture:
        caption = "The decision study: G (solid) and Phi (dashed) for other numbers of levels."
        return Picture(partial(draw_decisions, self._rules), 3.2, caption, 6.4)

    def _variance_table(self, level: float) -> Table:
        rules, total = self._rules, sum(self.variances.values())
        draws = dict(
            zip(
                map(rules.model.term_name, rules.terms),
                rules.fit.squares.drawn((SUBJECT, *rules.model.levels)),
                strict=True,
            )
        )
        rows = []
        for name, variance in self.variances.items():
            ends = central(draws[name], level) if self._evidence.has_normal_theory else (math.nan, math.nan)
            term = Named(name, capital(name.replace(":", " \u00d7 ")))
            rows.append((term, variance, *(np.maximum(ends, 0) * rules.unit**2).tolist(), 100 * variance / total))
        return Table(("term", "estimate", "lower", "upper", "percent"), rows, caption="Variance components")

    @cached_property
    def _smallest(self) -> dict[str, Table]:
        target = self._rules.model.target
        return {} if target is None else {name: smallest_designs(self._rules, name, target) for name in ABSOLUTE}

    def _target_in_words(self) -> str:
        model, found = self._rules.model, []
        for name, designs in self._smallest.items():
            if designs.rows:
                levels = self._levels_in_words(dict(zip(model.levels, designs.rows[0], strict=False)))
                found.append(f"{name} reaches {model.target:g} with {levels}")
            else:
                found.append(f"{name} stays below {model.target:g} with up to {most_levels(self._rules)} of each facet")
        return "; ".join(found)

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report = super().to_report(level, method, **options)
        tables = {"variances": self._variance_table(level), "decisions": decision_table(self._rules)}
        facts = {"Read": self._read_in_words()}
        shown = [*report.shown, tables["variances"], tables["decisions"].head(_SHOWN_DECISIONS)]
        in_print = {"Method": f"{report.in_print['Method']} {FOOTNOTE}"}
        if self._smallest:
            facts["Target"] = self._target_in_words()
            in_print["Target"] = f"{facts['Target']}. This goes by the estimates, and not by their intervals."
            tables["target"] = Table.stacked([({"coefficient": name}, one) for name, one in self._smallest.items()])
            few = [({"coefficient": name}, one.head(_SHOWN_DESIGNS)) for name, one in self._smallest.items()]
            shown[-1:] = [Table.stacked(few)] if tables["target"].rows else shown[-1:]
        values = {"variances": self.variances, "levels": self.levels, "sem": self.sem}
        values |= {name: one.records() for name, one in tables.items() if name != "variances"}
        return replace(report.adding(facts, values, **tables), overview=shown, in_print={**report.in_print, **in_print})
