"""Kendall's coefficient of concordance."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from agreekit._util.arrays import Floats, Ints, renumber, sparse
from agreekit._util.text import count
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.estimators.likelihood import centred
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each
from agreekit.inference.from_sums import TRUSTED, FromSums, frequencies_of, side_by_side
from agreekit.inference.p_values import p_in_words
from agreekit.inference.sample import Sample
from agreekit.measures.base import Citation, Measure, Measured, Method, Model, register
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS, NUMERIC_KINDS, numeric_setting, require_named_raters
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.results.calls import public
from agreekit.results.numbers import alone, p_in_print
from agreekit.results.report import Report

# With this many ratings the intraclass transform is the logit, which suits a coefficient between 0 and 1.
_FOR_THE_LOGIT = 1e9


@public
def kendall_w(data: Any, *, categories: Iterable[Any] | None = None, cluster: Any = None) -> "KendallResult":
    """Kendall's W: how far raters put the subjects in the same order, corrected for ties.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater. Ranks and scores both do.
        categories: For grades that are written as text, all of them from lowest to highest.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `Result` with the coefficient "W", and Friedman's `chi_square`, `df` and `p_value` against no concordance.

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.kendall_w({"Ann": [1, 2, 3, 4], "Bo": [2, 1, 3, 4], "Cy": [1, 2, 4, 3]})), 3)
        0.822
    """
    return cast(KendallResult, run(Kendall(), data, categories, None, cluster))


@dataclass(frozen=True, repr=False, eq=False)
class KendallResult(Result):
    @property
    def df(self) -> int:
        return round(self._evidence.sample.subjects) - 1

    @property
    def chi_square(self) -> float:
        return math.nan if self.clusters else (self.raters or 0) * self.df * float(self)

    @property
    def p_value(self) -> float:
        from scipy.special import chdtrc

        return float(chdtrc(self.df, self.chi_square))

    def _suits_benchmarks(self, name: str) -> bool:
        return False

    def _rule_in_words(self, name: str, rule: str, generalize: bool) -> str:
        return (
            super()._rule_in_words(name, rule, generalize).replace("Fisher's intraclass transform", "the logit scale")
        )

    def _check_testable(self, value: float) -> None:
        if value <= 0 and self.raters:
            raise AgreementError(
                f"{count(self.raters, 'rater')} who rank at random have a W of about {1 / self.raters:.2g}, so a test "
                f"against {value:g} would always reject. The fit prints Friedman's test against no concordance.",
                Remedy("Or test against the W of random rankings with", value=1 / self.raters),
                code="bad-option",
            )

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report = super().to_report(level, method, **options)
        test = f"chi-square({self.df}) = {self.chi_square:.4f}, {p_in_words(self.p_value)}, against no concordance"
        facts = {"Test": test} if math.isfinite(self.chi_square) else {}
        sentence = (
            f"Friedman's test against no concordance: chi-square({self.df}) = {alone(self.chi_square)}, "
            f"{p_in_print(self.p_value)}."
        )
        return replace(report, in_print={**report.in_print, "Test": sentence}).adding(
            facts, {name: getattr(self, name) for name in ("chi_square", "df", "p_value")}
        )


@register
@dataclass(frozen=True)
class Kendall(Measure):
    """Kendall's W: how far raters put the subjects in the same order."""

    name, function, in_a_sentence = "kendall", "kendall_w", "Kendall's W"
    coefficients = MappingProxyType({"Kendall": None})
    caption = "Concordance between the raters' rankings"
    lacks = (*FOR_LABELS, "counts", "values", "benchmark")
    kinds = NUMERIC_KINDS
    result = KendallResult
    citations = (
        Citation(
            "Kendall & Babington Smith, 1939",
            "Kendall, M. G., & Babington Smith, B. (1939). The problem of m rankings. Annals of Mathematical "
            "Statistics, 10, 275-287.",
        ),
    )
    why_undefined = "no rater puts any subject above another"
    takes_gaps = False
    minds_skew = False

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        return cls.in_a_sentence

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        return "Kendall's W (Kendall & Babington Smith, 1939), the concordance between rankings, corrected for ties"

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        require_named_raters(ratings, "Kendall's W")
        setting, store = numeric_setting(ratings, "Kendall's W"), ratings.store
        if not store.complete:
            raise AgreementError(
                "Kendall's W needs every rater to rate every subject, but ratings are missing for "
                f"{count(store.total(store.sizes < store.full_size), 'subject')}. For scores or grades with gaps, "
                "`krippendorff_alpha()` with the ordinal distance uses every rating.",
                Remedy("Or pick the raters who rated everything with", raters=...),
                code="needs-complete",
            )
        return replace(setting, weight="ranks")

    def method(self, setting: Setting) -> Method:
        title = "Kendall's coefficient of concordance, corrected for ties"
        return Method(title, "kendall", setting.weight, Sample.of(setting.ratings), _KendallModel())


class _KendallModel(Model):
    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store = stores[0]
        codes = _levels(store)
        shares = store.frequency / store.subjects
        ranks = np.stack([0.5 - _above(own, shares) for own in codes])

        def variance(deviations: Floats, among: Ints) -> Statistic:
            """Of a sum of ranks. A subject also moves the ranks of all that it lies below."""

            def influence() -> Floats:
                moved = sum(_above(own, shares * deviations) for own in among)
                return centred(deviations**2 + 2 * moved, store.frequency)

            return Statistic.measured(float(shares @ deviations**2), influence)

        together = variance(ranks.sum(axis=0), codes)
        apart = sum((variance(own, codes[[place]]) for place, own in enumerate(ranks)), Statistic(0.0)) * len(codes)
        concordance = chance_corrected(apart - together, apart)
        return Measured({"W": Coefficient(concordance, least=0.0, ratings_each=_FOR_THE_LOGIT)})

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]]:
        """Each resample has its own ranks, so the sums are the copies of each row and of each rater's scores."""
        codes, rows = _levels(stores[0]), stores[0].rows
        raters, ends = len(codes), np.cumsum(codes.max(axis=1) + 1)
        places = (codes + np.append(0, ends[:-1])[:, None]).T.ravel()
        gave = sparse(np.arange(rows).repeat(raters), places, (rows, ends[-1]))

        def concordances(sums: Floats) -> dict[str, Floats]:
            copies, totals = np.split(sums.T / sums[:, :rows].sum(axis=1), [rows])
            # The shares of each rater add up to one, so one running sum serves them all.
            ranks = np.cumsum(totals, axis=0) - totals / 2
            ranks -= np.repeat(np.arange(raters) + 0.5, np.diff(ends, prepend=0))[:, None]
            apart = raters * np.einsum("ls,ls,ls->s", totals, ranks, ranks)
            together = np.einsum("is,is->s", copies, np.square(gave @ ranks))
            return {"W": chance_corrected_each(apart - together, apart, TRUSTED)[0]}

        return FromSums(side_by_side(frequencies_of(np.arange(rows)).terms, gave), concordances)


def _levels(store: Store) -> Ints:
    """Numbering each rater's own scores keeps the work for one rater from growing with the others' scores."""
    return np.stack([renumber(own, store.categories)[1] for own in store.grid()])


def _above(codes: Ints, amounts: Floats) -> Floats:
    """For each row, the sum of the amounts of the rows with a higher code, and half of those with the same."""
    totals = np.bincount(codes, amounts)
    return np.asarray((totals.sum() - np.cumsum(totals) + totals / 2)[codes])
