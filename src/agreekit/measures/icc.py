"""Intraclass correlations."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from agreekit.arrays import Array, Floats
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.errors import NotIdentifiedError, warn_of_doubts
from agreekit.estimators.base import subjects_with, weighted_mean
from agreekit.estimators.crossed import Cells
from agreekit.estimators.nt_fiml_cs import NtFIMLCS
from agreekit.estimators.variances import Variances, anova_from_sums, by_anova, by_reml, degrees_of_freedom
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each
from agreekit.inference.from_sums import TRUSTED, FromSums
from agreekit.inference.mean_squares import ERROR, INTERACTION, RATER, SUBJECT
from agreekit.inference.sample import Sample
from agreekit.measures.base import Citation, Measure, Measured, Method, Model
from agreekit.measures.icc_result import FORMS, Form, IccResult, IccRules, which_form
from agreekit.measures.prepare import gap_notices
from agreekit.measures.run import run
from agreekit.measures.scores import NUMERIC_KINDS, Slots, listed, numeric_setting, scores_of
from agreekit.measures.setting import Setting
from agreekit.notices import Notice, note, warning
from agreekit.text import listing

# A crowd may have a few raters apart from the rest, as long as this share of the ratings hangs together.
_LINKED = 0.9


def icc(
    data: Any, *, categories: Iterable[Any] | None = None, values: Values | None = None, cluster: Any = None
) -> IccResult:
    """The intraclass correlations of measurements, with the variances behind them and the measurement error.

    Complete data get the analysis of variance. With gaps or sessions, REML uses every rating.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        categories: For grades that are written as text, all of them from lowest to highest.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        An `IccResult` with ICC(A,1), which is the headline, ICC(C,1), ICC(1,1) and their three forms for the mean of k
        raters. With sessions it has `between` and `within` in place of the one-way forms. It also has `variances`,
        `sem`, `mdc` and `f_tests`.

    References:
        Shrout and Fleiss (1979), Psychological Bulletin 86, 420-428. McGraw and Wong (1996), Psychological Methods 1,
        30-46.

    Example:
        >>> import agreekit as ak
        >>> fit = ak.icc({"Ann": [10.2, 14.1, 8.3, 20.5, 12.0], "Bo": [11.0, 14.9, 9.6, 21.0, 13.4]})
        >>> round(fit.estimate["ICC(A,1)"], 3), round(fit.estimate["ICC(C,1)"], 3)
        (0.976, 0.997)
    """
    fit = run(Icc(), data, categories, values, cluster)
    warn_of_doubts(fit.first_notices)
    return cast(IccResult, fit)


@dataclass(frozen=True)
class Icc(Measure):
    name = "icc"
    kinds = NUMERIC_KINDS
    result = IccResult
    citations = (
        Citation(
            "McGraw & Wong, 1996",
            "McGraw, K. O., & Wong, S. P. (1996). Forming inferences about some intraclass correlation coefficients. "
            "Psychological Methods, 1, 30-46.",
        ),
        Citation(
            "Shrout & Fleiss, 1979",
            "Shrout, P. E., & Fleiss, J. L. (1979). Intraclass correlations: Uses in assessing rater reliability. "
            "Psychological Bulletin, 86, 420-428.",
        ),
    )
    why_undefined = "the ratings do not vary"

    @property
    def takes_unsorted(self) -> bool:
        return True

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        return numeric_setting(ratings, "An intraclass correlation")

    def method(self, setting: Setting) -> Method:
        slots = Slots.of(setting.ratings)
        sample = Sample.of(slots.ratings)
        store, notices = sample.store, list[Notice]()
        subjects_with(store, 2)
        model = _IccModel(scores_of(setting), slots.raters, slots.sessions)
        if store.raters is not None and (slots.sessions > 1 or not store.complete):
            model, notices = _for_design(model, store)
        if not setting.ratings.store.complete:
            notices += gap_notices(Sample.of(setting.ratings), setting.kernel.loss, NtFIMLCS())
        estimator = "anova" if model.is_balanced(store) else "reml"
        title = f"{'two' if model.raters > 1 else 'one'}-way intraclass correlations, by {estimator.upper()}"
        return Method(title, estimator, "quadratic", sample, model, notices)


@dataclass(frozen=True)
class _IccModel(Model):
    """With one rater it is the one-way model alone."""

    scores: Floats
    raters: int
    sessions: int
    groups: int = 1
    is_linked: bool = True
    # The cells that were laid out to check the design. They are handed out once, so that a result does not hold them.
    checked: list[tuple[Store, Cells, float]] = field(default_factory=list)

    def is_balanced(self, store: Store) -> bool:
        return self.sessions == 1 and (store.complete or (self.raters == 1 and np.ptp(store.sizes) == 0))

    def cells(self, store: Store) -> tuple[Cells, float]:
        """Centred and in units of their range, which comes second."""
        if self.checked and self.checked[0][0] is store:
            return self.checked.pop()[1:]
        row, slot, code = listed(store)
        rater = np.zeros_like(slot) if self.raters == 1 else slot // self.sessions if self.sessions > 1 else slot
        cells = Cells.of(row, rater, self.scores[code], store.frequency, self.raters)
        cells = cells.with_repeats_merged() if self.sessions > 1 else cells
        if span := float(np.ptp(cells.mean)):
            cells = replace(cells, mean=(cells.mean - cells.mean.mean()) / span, within=cells.within / span**2)
        return cells, span

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store = stores[0]
        if store.subjects < 2:
            raise NotIdentifiedError(
                "An intraclass correlation compares the variation between subjects with that within them, so it needs "
                "two or more subjects."
            )
        two_way, one_way, unit, raters = self._variances(store)
        share = weighted_mean(store, 1 / raters) if np.ptp(raters) else Statistic(1 / float(raters[0]))
        informative, coefficients = subjects_with(store, 2), {}
        for name, form in FORMS.items():
            fitted = one_way if form.one_way else two_way
            if fitted is None or (form.needs_repeats and INTERACTION not in fitted.parts):
                continue
            statistic = _ratio(form, fitted, share) if self.is_linked or form.one_way else Statistic(math.nan)
            coefficients[name] = Coefficient(
                statistic,
                least=-math.inf if form.averaged else -1.0,
                informative=informative,
                ratings_each=1.0 if form.averaged else None,
            )
        main = two_way or one_way
        assert main is not None
        rules = IccRules(
            two_way.squares if two_way else None, one_way.squares if one_way else None, 1 / share.value, unit
        )
        why = None if self.is_linked else "the raters are not linked by shared subjects"
        notices = (*_at_zero(main), which_form(coefficients, rules.each))
        return Measured(coefficients, math.nan, notices, main.convergence, rules, why)

    def _variances(self, store: Store) -> tuple[Variances | None, Variances | None, float, Array]:
        """The two-way fit, the one-way fit, the unit of the scores behind them, and each row's number of raters."""
        one_way: Variances | None
        if self.is_balanced(store):
            grid, unit = self._standardised(store)
            two_way, one_way = by_anova(grid, store.frequency)
            return two_way if self.raters > 1 else None, one_way, unit, store.sizes
        cells, unit = self.cells(store)
        if not unit:
            raise NotIdentifiedError("The intraclass correlation is undefined, because the ratings do not vary.")
        pooled = replace(cells, rater=np.zeros_like(cells.rater), raters=1)
        # The one-way model would take a rater's own repeats for other raters.
        one_way = None if cells.has_repeats else by_reml(pooled, 1)
        return by_reml(cells, self.groups) if self.raters > 1 else None, one_way, unit, cells.raters_by_row

    def _standardised(self, store: Store) -> tuple[Floats, float]:
        """Balanced scores laid out raters x rows, and their unit."""
        if store.raters is not None and store.complete:
            grid = self.scores[store.grid()]
        else:
            row, _, code = listed(store)
            grid = self.scores[code[np.argsort(row, kind="stable")]].reshape(store.rows, -1).T
        grid -= grid[0, 0]
        grid /= (unit := float(np.abs(grid).max()) or 1.0)
        return grid, unit

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        if not self.is_balanced(store := stores[0]):
            return None
        grid = self._standardised(store)[0]

        def correlations(fits: tuple[dict[str, Floats], dict[str, Floats]]) -> dict[str, Floats]:
            found = {}
            for name, form in FORMS.items():
                signal, noise = _signal_and_noise(form, fits[form.one_way], np.zeros(1))
                noise = noise / (len(grid) if form.averaged else 1)
                found[name] = chance_corrected_each(noise, signal + noise, TRUSTED)[0]
            return found

        return anova_from_sums(grid, store.frequency).then(correlations)

    def without_each_rater(self, stores: tuple[Store, ...]) -> None:
        if self.sessions > 1:
            raise NotIdentifiedError("With sessions, only the normal interval can be made to hold for other raters.")


def _for_design(model: _IccModel, store: Store) -> tuple[_IccModel, list[Notice]]:
    cells, unit = model.cells(store)
    is_nested = cells.loads.max() == 1
    groups, largest = (len(cells.frequency), 0.0) if is_nested else cells.linked_raters()
    df = degrees_of_freedom(cells, groups)
    if df.get(INTERACTION, df[ERROR]) < 1:
        if INTERACTION in df:
            raise NotIdentifiedError(
                "Too few subjects were rated by two raters to tell raters from subjects. `table()` gives the agreement "
                "within raters."
            )
        sentence = (
            "The raters rated too few subjects each to tell their levels from error, so only the one-way forms exist."
        )
        return _IccModel(model.scores, 1, 1), [note("one-way-only", sentence)]
    found = _IccModel(model.scores, model.raters, model.sessions, groups, largest >= _LINKED, [(store, cells, unit)])
    if found.is_linked:
        return found, []
    sentence = (
        f"The raters fall into {groups:,} groups that share no subject, so a group's level cannot be told from that of "
        "its subjects. Use the one-way forms, or analyse each group apart with `by`."
    )
    return found, [warning("raters-not-linked", sentence)]


def _signal_and_noise(form: Form, parts: dict[str, Any], zero: Any) -> tuple[Any, ...]:
    return tuple(
        sum((part for name, part in parts.items() if name in names), zero) for names in (form.signal, form.noise)
    )


def _ratio(form: Form, fitted: Variances, share: Statistic) -> Statistic:
    signal, noise = _signal_and_noise(form, fitted.parts, Statistic(0.0))
    if form.averaged:
        noise = noise.times(share)
    return chance_corrected(noise, signal + noise, resolution=0.0)


def _at_zero(fitted: Variances) -> tuple[Notice, ...]:
    words = {SUBJECT: "subjects", RATER: "raters", INTERACTION: "the interaction", ERROR: "error"}
    zero = [words[name] for name, part in fitted.parts.items() if part.value <= 0]
    if not zero or len(zero) == len(fitted.parts):
        return ()
    sentence = f"The variance is estimated as zero for {listing(zero)}."
    if any(part.value < 0 for part in fitted.parts.values()):
        sentence += " The mean squares put it below zero, and the correlations use that value, as other software does."
    return (note("variance-at-zero", sentence),)
