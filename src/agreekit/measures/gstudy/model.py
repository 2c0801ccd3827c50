"""G and Phi as ratios of variance components (Brennan, 2001). docs/methods.md has the rules, under Generalizability."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import listing
from agreekit.data.store import Store
from agreekit.estimators.variances.design import Variances
from agreekit.estimators.variances.reml import by_reml
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, weighted_sum
from agreekit.inference.intervals import Interval
from agreekit.inference.mean_squares import SUBJECT, Ratio, Term
from agreekit.measures.base import Measured, Model
from agreekit.measures.gstudy.layout import Facets
from agreekit.messages.notices import Notice, note, warning

# Whether each counts the effects that are the same for all subjects as error.
ABSOLUTE = {"G": False, "Phi": True}


@dataclass(frozen=True)
class GModel(Model):
    """The coefficients are for a mean over so many `levels` of each facet, where the study had the `observed` ones."""

    facets: Facets
    scores: Floats
    observed: Mapping[str, int]
    levels: Mapping[str, float]
    fixed: Term
    # The facets of which a score never has two levels, so that the residual holds their interactions with the subject.
    single: Term
    target: float | None

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        design, unit = self.facets.design(stores[0], self.scores)
        fit = by_reml(design)
        # A variance below zero counts as zero. It keeps its influence, since it is no more certain for that.
        parts = [Statistic(max(part.value, 0.0), part.terms) for part in fit.parts]
        rules = GRules(replace(fit, parts=[]), np.array([part.value for part in parts]), unit, self)
        coefficients = {name: self._coefficient(rules, parts, name) for name in ABSOLUTE}
        lost = listing(map(self.term_name, fit.aliases))
        why = f"this design cannot tell the variance of {lost} from the others" if lost else None
        return Measured(coefficients, math.nan, tuple(self._notices(fit)), fit.convergence, rules, why)

    def _coefficient(self, rules: "GRules", parts: list[Statistic], name: str) -> Coefficient:
        if (ratio := rules.ratio(name)) is None:
            return Coefficient(Statistic(math.nan))
        signal, noise = (weighted_sum(parts, weights) for weights in ratio)
        # The intraclass transform goes by how many scores of this kind the study itself gives a subject.
        own = float(Ratio.of(rules.terms, self.fixed, ABSOLUTE[name], self.observed).noise @ rules.variances)
        each = max(noise.value / own, 1.0) if own > 0 else 1.0
        return Coefficient(chance_corrected(noise, signal + noise), least=0.0, ratings_each=each)

    def term_name(self, term: Term) -> str:
        is_residual = len(term) > len(self.observed)
        return "residual" if is_residual else ":".join(map(self.facets.called, term))

    def _notices(self, fit: Variances) -> list[Notice]:
        found, terms = [], fit.squares.terms
        if below := [self.term_name(term) for term, part in zip(terms, fit.parts, strict=True) if part.value < 0]:
            sentence = f"The variance of {listing(below, most=15)} came out below zero, and was set to zero."
            found.append(note("variance-at-zero", sentence))
        if fit.aliases:
            lost = listing(map(self.term_name, fit.aliases), most=15)
            found.append(warning("confounded", f"This design cannot tell {lost} apart, so other variances hold it."))
        return found


@dataclass(frozen=True)
class GRules:
    """The `variances` are of scores divided by `unit`, and none is below zero."""

    fit: Variances
    variances: Floats
    unit: float
    model: GModel
    has_normal_theory = True

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.fit.squares.terms

    @property
    def random(self) -> Term:
        return tuple(factor for factor in self.model.levels if factor not in self.model.fixed)

    @property
    def free(self) -> Term:
        """The facets whose number of levels a decision study can change."""
        return tuple(factor for factor in self.random if factor not in self.model.single)

    def ratio(self, name: str, levels: Mapping[str, Any] | None = None) -> Ratio | None:
        return self.fit.ratio(fixed=self.model.fixed, absolute=ABSOLUTE[name], levels=levels or self.model.levels)

    def interval(self, name: str, level: float, generalize: bool) -> Interval:
        if generalize:
            return self._pivot(name, level, SUBJECT, *self.random)
        return self._in_range(name, self.fit.squares.published(self._ratio(name), level))

    def from_raters_alone(self, name: str, level: float) -> Interval | None:
        return self._pivot(name, level, *self.random) if ABSOLUTE[name] else None

    def _pivot(self, name: str, level: float, *others: str) -> Interval:
        return self._in_range(name, self.fit.squares.pivot(self._ratio(name), level, others))

    def _ratio(self, name: str) -> Ratio:
        ratio = self.ratio(name)
        assert ratio is not None
        return ratio

    def _in_range(self, name: str, ends: Interval) -> Interval:
        """The limits rest on the variances as they came out, so they need not hold an estimate with some at zero."""
        signal, noise = (np.array(self._ratio(name)) @ self.variances).tolist()
        estimate = signal / (signal + noise)
        return min(max(ends[0], 0.0), estimate), max(min(ends[1], 1.0), estimate)
