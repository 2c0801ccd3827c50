"""The intraclass correlations of a store whose columns are raters, or raters in sessions.

Each is S / (S + N), a ratio of variance components (McGraw and Wong, 1996). docs/methods.md lists the signal S and the
noise N of each form, under Measurements.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from agreekit._util.arrays import Array, Floats, rank_within, renumber
from agreekit.data.store import Store
from agreekit.estimators.base import Observed, subjects_with, weighted_mean
from agreekit.estimators.two_phase import TwoPhase
from agreekit.estimators.variances.anova import anova_from_sums, by_anova, sums_of_squares
from agreekit.estimators.variances.design import Design, Variances, crossed_terms
from agreekit.estimators.variances.reml import by_reml
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each, weighted_sum
from agreekit.inference.from_sums import TRUSTED, FromSums
from agreekit.inference.mean_squares import RATER, REPEAT, SESSION, SUBJECT, Ratio, Term
from agreekit.kernels.losses import Quadratic
from agreekit.measures.base import Measured, Model
from agreekit.measures.icc.forms import FORMS, Form, IccRules
from agreekit.measures.icc.notices import notices_on, why_undefined
from agreekit.measures.scores import listed
from agreekit.messages.errors import NotIdentifiedError

_ONE_WAY = ((SUBJECT,), (SUBJECT, RATER))
_REPLICATED = ((RATER,), *_ONE_WAY, (SUBJECT, RATER, REPEAT))


class Compared(NamedTuple):
    """So many subjects have ratings to compare, and `each` is the mean number of these."""

    subjects: float
    each: float | None


@dataclass(frozen=True)
class IccModel(Model):
    """With one rater it is the one-way model alone."""

    scores: Floats
    raters: int
    sessions: int = 1
    replicates: bool = False
    is_linked: bool = True
    # Whether the subjects that were rated again stand for the rest.
    is_weighted: bool = False
    # Whether one rater's sessions stand in the place of raters.
    of_one_rater: bool = False
    # The facets whose levels are each subject's own.
    nested: Term = ()
    # With sessions, what the forms between raters rest on, and the form within raters if anybody repeated.
    between: Compared | None = None
    within: Compared | None = None

    def estimator(self, store: Store) -> str:
        if self.is_weighted:
            return TwoPhase.name
        return "anova" if store.complete or (self.raters == 1 and np.ptp(store.sizes) == 0) else "reml"

    @property
    def _forms(self) -> dict[str, Form]:
        has = {"between": self.sessions > 1, "within": self.within is not None}
        return {
            name: form
            for name, form in FORMS.items()
            if (self.sessions == 1 if form.one_way else self.raters > 1) and has.get(name, True)
        }

    @property
    def _facets(self) -> Term:
        if self.sessions == 1:
            return (RATER,)
        return RATER, REPEAT if self.replicates else SESSION

    @property
    def _models(self) -> dict[bool, tuple[Term, ...]]:
        """The terms of a complete grid, by whether the model is one-way."""
        crossed = _REPLICATED if REPEAT in self._facets else tuple(crossed_terms(self._facets, self.nested))
        return {form.one_way: _ONE_WAY if form.one_way else crossed for form in self._forms.values()}

    @property
    def _why_not_between(self) -> str | None:
        if self.between is not None and not self.between.subjects:
            return f"no two raters measured a subject{'' if self.replicates else ' in the same session'}"
        return None if self.is_linked else "the raters are not linked by shared subjects"

    def __call__(self, stores: tuple[Store, ...]) -> dict[str, Coefficient]:
        return self._fitted(stores[0])[0]

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        coefficients, rules = self._fitted(stores[0])
        why = self._why_not_between or why_undefined(rules)
        notices = notices_on(rules, about_raters=not (self._why_not_between or self.of_one_rater))
        return Measured(coefficients, math.nan, notices, rules.main.convergence, rules.without_influence(), why)

    def _fitted(self, store: Store) -> tuple[dict[str, Coefficient], IccRules]:
        if store.subjects < 2:
            raise NotIdentifiedError(
                "An intraclass correlation compares the variation between subjects with that within them, so it needs "
                "two or more subjects."
            )
        (fits, unit, informative), raters = self._variances(store), self._raters_by_row(store)
        share = weighted_mean(store, 1 / raters) if np.ptp(raters) else Statistic(1 / float(raters[0]))
        ratios = {name: fits[form.one_way].ratio(**form.choices) for name, form in self._forms.items()}
        coefficients = {}
        for name, form in self._forms.items():
            ratio = None if self._why_not_between and not form.one_way and name != "within" else ratios[name]
            compared = (self.within if name == "within" else self.between) or Compared(informative, None)
            coefficients[name] = Coefficient(
                _correlation(fits[form.one_way], ratio, share if form.averaged else None),
                least=-math.inf if form.averaged else -1.0,
                informative=compared.subjects,
                ratings_each=1.0 if form.averaged else compared.each,
            )
        # The variances and the error that are shown are those of the first fit.
        fits = fits if self.is_linked else dict(reversed(fits.items()))
        return coefficients, IccRules(fits, ratios, 1 / share.value, unit, not self.is_weighted)

    def _raters_by_row(self, store: Store) -> Array:
        if self.is_weighted:
            return np.array([self.raters])
        if self.sessions == 1:
            return store.sizes
        row, column, _ = store.entries()
        cells = renumber(row.astype(np.int64) * self.raters + column // self.sessions, store.rows * self.raters)[0]
        return np.bincount(cells // self.raters)

    def _variances(self, store: Store) -> tuple[dict[bool, Variances], float, float]:
        """The fits by whether they are one-way, the unit of the scores behind them, and the subjects compared."""
        compared = subjects_with(store, 2)
        if self.estimator(store) == "reml":
            design, unit = self._design(store)
            return {one: by_reml(replace(design, facets={}) if one else design) for one in self._models}, unit, compared
        if self.is_weighted:
            unit, levels = float(np.ptp(self.scores)), {RATER: self.raters}
            kernel = Quadratic((self.scores - self.scores[store.code_in_fullest_row()]) / unit, on_moments=True)
            observed = TwoPhase().fit(store, kernel)
            squares, compared = _sums_of_squares_from(observed), observed.informative
        else:
            grid, unit = self._grid(store)
            levels = dict(zip(self._facets, grid.shape, strict=False))
            squares = sums_of_squares(grid, self._facets, store.frequency)
        fits = {one: by_anova(squares, levels, store.subjects, terms) for one, terms in self._models.items()}
        return fits, unit, compared

    def _design(self, store: Store) -> tuple[Design, float]:
        row, column, code = listed(store)
        scores = self.scores[code] - self.scores[code[0]]
        if not (unit := float(scores.std())):
            raise NotIdentifiedError("The intraclass correlation is undefined, because the ratings do not vary.")
        if RATER in self.nested:
            column = rank_within(row, column // self.sessions) * self.sessions + column % self.sessions
        levels = np.divmod(np.arange(self.raters * self.sessions), self.sessions)
        facets = {name: level for name, level in zip(self._facets, levels, strict=False) if name != REPEAT}
        return Design(row, column, (scores - scores.mean()) / unit, store.frequency, facets, self.nested), unit

    def _grid(self, store: Store) -> tuple[Floats, float]:
        """Balanced scores with an axis for each facet and one for the rows, and their unit."""
        if store.raters is not None and store.complete:
            grid = self.scores[store.grid()]
        else:
            row, _, code = listed(store)
            grid = self.scores[code[np.argsort(row, kind="stable")]].reshape(store.rows, -1).T
        grid -= grid[0, 0]
        grid /= (unit := float(np.abs(grid).max()) or 1.0)
        return grid.reshape(self.raters, self.sessions, -1) if self.sessions > 1 else grid, unit

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        if self.estimator(store := stores[0]) != "anova":
            return None
        grid, models = self._grid(store)[0], self._models

        def correlations(variances: list[Floats]) -> dict[str, Floats]:
            found, fits = {}, dict(zip(models, variances, strict=True))
            for name, form in self._forms.items():
                signal, noise = np.array(Ratio.of(models[form.one_way], **form.choices)) @ fits[form.one_way]
                noise = noise / (len(grid) if form.averaged else 1)
                values = chance_corrected_each(noise, signal + noise, TRUSTED)[0]
                found[name] = values if form.averaged else np.maximum(values, -1)
            return found

        return anova_from_sums(grid, self._facets, store.frequency, list(models.values())).then(correlations)


def _sums_of_squares_from(observed: Observed) -> dict[Term, Statistic]:
    """The sums of squares per subject, from the R raters' moments and their mean squared difference D.

    Those of the raters and the error add up to (R - 1) D / 2, and those of subjects and error to the raters' variances.
    """
    spread, raters = observed.sums_of_squares()
    error = observed.disagreement * ((len(observed.margins) - 1) / 2) - raters
    return {(RATER,): raters, (SUBJECT,): spread - error, (SUBJECT, RATER): error}


def _correlation(fit: Variances, ratio: Ratio | None, share: Statistic | None) -> Statistic:
    """S / (S + N), written as 1 - N / (S + N). For the mean of k raters, N is multiplied by the `share` 1 / k."""
    if ratio is None:
        return Statistic(math.nan)
    signal, noise = (weighted_sum(fit.parts, weights) for weights in ratio)
    noise = noise if share is None else noise.times(share)
    found = chance_corrected(noise, signal + noise, resolution=1e-12 * abs(noise.value))
    return Statistic(-1.0, found.terms) if share is None and found.value < -1 else found
