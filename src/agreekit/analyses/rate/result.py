"""The corrected rate beside the model's own, and the checks that would narrow it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from agreekit._util.arrays import ratio
from agreekit._util.text import count, joined, listing, quote
from agreekit.analyses.rate.model import MEAN, Rate, RateModel
from agreekit.inference.p_values import AtLevel
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.results.report import Report, Table

STRATIFIED = "stratified"
_ASSUMPTION = "among the subjects with one answer of the model, those that were checked are a random sample"


@dataclass(frozen=True, repr=False, eq=False)
class RateResult(Result):
    """A `Result` with a coefficient for each label, or `mean`. The table `checks` goes by the model's answer."""

    # The width that more checks are to give the interval.
    width: float | None = None
    _shows_differences = True

    @cached_property
    def _rates(self) -> dict[str, Rate]:
        return cast(RateModel, self._evidence.refit).rates(self._evidence.sample.store)

    @cached_property
    def _inflation(self) -> dict[str, float]:
        """How many times clusters enlarge each variance."""
        evidence = self._evidence
        found = ratio(evidence.vcov.diagonal(), evidence.sample.if_independent(evidence.influence).diagonal(), 1.0)
        return dict(zip(self.coefficients, np.maximum(found, 1.0).tolist(), strict=True))

    @property
    def subjects(self) -> int:
        return round(float(self._rates[self.headline].strata.subjects.sum()))

    @property
    def compared_subjects(self) -> int:
        """The subjects that people checked."""
        return round(float(self._rates[self.headline].strata.checked.sum()))

    @property
    def default_interval(self) -> str:
        return self._chosen_interval or STRATIFIED

    def _interval_rules(
        self, method: str | None, generalize: bool = False, resamples: int | None = None, seed: int | None = None
    ) -> tuple[str, dict[str, AtLevel], tuple[Notice, ...]]:
        if generalize or (method := method or self.default_interval) not in (STRATIFIED, "wald", "bootstrap"):
            raise AgreementError(
                f"A rate is that of these people, and its intervals are {STRATIFIED}, wald and bootstrap.",
                code="bad-option",
            )
        if method != STRATIFIED:
            return super()._interval_rules(method, generalize, resamples, seed)
        rates = self._rates.items()
        return method, {name: partial(one.strata.interval, inflation=self._inflation[name]) for name, one in rates}, ()

    def _rule_in_words(self, name: str, rule: str, generalize: bool) -> str:
        if rule != STRATIFIED:
            return super()._rule_in_words(name, rule, generalize)
        own = ["Student's"] * (MEAN in self._rates) + ["Wilson's"] * (self.coefficients != (MEAN,))
        return f"{joined(own)} limits within each answer of the model, added as squares"

    def _gaps_in_words(self) -> str:
        return f"It assumes that {_ASSUMPTION}"

    def _suits_benchmarks(self, name: str) -> bool:
        return False

    def _with_other_name(self, name: str) -> str:
        return name

    @property
    def _shows_other_raters(self) -> bool:
        return False

    def _checks(self, level: float) -> tuple[Table, str | None]:
        """For the mean, or else for every label at once."""
        names = [MEAN] if MEAN in self._rates else list(self._rates)
        first, plan = self._rates[names[0]], None
        counts = {"subjects": first.strata.subjects, "checked": first.strata.checked}
        if self.width is not None:
            needed = [self._rates[name].strata.checks_for(self.width, level, self._inflation[name]) for name in names]
            plan = f"a width of {self.width:g} takes more subjects, even if people check all of these"
            if len(known := [one for one in needed if one is not None]) == len(needed):
                counts["more_checks"] = more = np.max(known, axis=0) - first.strata.checked
                kinds = (f"{own:,.0f} of {quote(name)}" for name, own in zip(first.groups, more, strict=True) if own)
                total = f"about {count(round(more.sum()), 'more check')}, at random within the model's answers"
                plan = f"a width of {self.width:g} takes " + (
                    f"{total}: {listing(kinds, most=12)}" if more.any() else "no more checks"
                )
        rows = list(zip(first.groups, *(np.rint(own).astype(int).tolist() for own in counts.values()), strict=True))
        return Table(("answer", *counts), rows, caption="The checks, by the model's answer"), plan

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report, (checks, plan) = super().to_report(level, method, **options), self._checks(level)

        def beside(table: Table) -> Table:
            rows = [(*row, one.judge, one.people) for row, one in zip(table.rows, self._rates.values(), strict=True)]
            return replace(table, columns=(*table.columns, "judge", "people"), rows=rows)

        read = f"{count(self.subjects, 'subject')}, of which people checked {self.compared_subjects:,}"
        facts = {"Read": read, "Assumes": _ASSUMPTION} | ({"Next": plan} if plan else {})
        beside_words = "Judge, the model's own figure; People, that of the checked subjects alone."
        rates = beside(report.table())
        values = {"rates": rates.records(), "checks": checks.records()}
        return replace(
            report.adding(facts, values, coefficients=rates, checks=checks),
            overview=[beside(report.shown[0]), checks.head(12)],
            in_print={**report.in_print, "Assumes": beside_words},
            headlines=(),
        )
