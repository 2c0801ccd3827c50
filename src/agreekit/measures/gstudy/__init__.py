"""Generalizability: how much each facet adds to the error, and how many levels of each a score needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from types import MappingProxyType
from typing import Any, cast

from agreekit._util.text import quote
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.inference.sample import Sample
from agreekit.measures.base import Citation, Measure, Method, Section, option, register
from agreekit.measures.gstudy.layout import Facets, require_subject_variance
from agreekit.measures.gstudy.model import ABSOLUTE, GModel
from agreekit.measures.gstudy.result import FOOTNOTE, GStudyResult
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS, NUMERIC_KINDS, numeric_setting, scores_of
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note, warning
from agreekit.results.blocks import Grid, Text
from agreekit.results.calls import public

_MOST_LEVELS = 10_000
_IN_WORDS = {
    "G": "the generalizability coefficient G (Brennan, 2001), for ranking subjects",
    "Phi": "the dependability coefficient Phi (Brennan, 2001), for absolute scores",
}


@public
def gstudy(
    data: Any,
    *,
    levels: Mapping[str, int] | None = None,
    fixed: str | Sequence[str] = (),
    target: float | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> GStudyResult:
    """The variance from each facet of a study, and the reliability of a mean over their levels.

    The facets are the raters, the sessions and the columns that were read as `facet`. The data show which are nested.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        levels: By facet, the number of levels to give G and Phi for. By default those of the median subject. A nested
            facet counts within its parent.
        fixed: The facets whose levels are the only ones of interest.
        target: A value for G and Phi to reach. The table `target` has the smallest designs that do.
        categories: For grades that are written as text, all of them from lowest to highest.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `GStudyResult` with G, which is the headline, and Phi. It has the `variances`, and the tables `variances`,
        `decisions` and `target`.

    References:
        Brennan (2001), Generalizability Theory, Springer.

    Example:
        >>> import agreekit as ak
        >>> fit = ak.gstudy(ak.read(ak.EXAMPLE_STUDY, only="size_mm"), levels={"rater": 1, "session": 1})
        >>> list(fit.variances)[:3], fit.estimate["Phi"] < fit.estimate["G"]
        (['subject', 'rater', 'session'], True)
    """
    return cast(GStudyResult, run(GStudy(levels, fixed, target), data, categories, values, cluster))


@register
@dataclass(frozen=True)
class GStudy(Measure):
    """Variance from raters, tasks and sessions, G and Phi, and how many of each a score needs."""

    name, function, in_a_sentence = "gstudy", "gstudy", "a generalizability study"
    coefficients = MappingProxyType({name: name for name in ABSOLUTE})
    caption = "Generalizability of the mean score"
    meaning = "G is the reliability of the subjects' ranking, and Phi that of the scores themselves."
    tables = ("variances", "decisions", "target")
    lacks = (*FOR_LABELS, "generalize")
    kinds = NUMERIC_KINDS
    result = GStudyResult
    has_facets = True
    takes_unsorted = True
    why_undefined = "the subjects' scores do not vary"
    citations = (Citation("Brennan, 2001", "Brennan, R. L. (2001). Generalizability theory. Springer."),)

    levels: Mapping[str, int] | None = option(
        None,
        "The numbers of levels to give G and Phi for: rater=2,station=6.",
        label="Numbers of levels",
        form="amounts",
    )
    fixed: str | Sequence[str] = option(
        (), "The facets whose levels are the only ones of interest.", label="Fixed facets", form="labels"
    )
    target: float | None = option(None, "Find the smallest designs in which G and Phi reach this value.")

    def __post_init__(self) -> None:
        if self.target is not None and not (isinstance(self.target, Real) and 0 < self.target < 1):
            raise AgreementError("`target` lies between 0 and 1, such as 0.8.", code="bad-option")
        if self.levels is not None and not (
            isinstance(self.levels, Mapping)
            and all(isinstance(one, Real) and 1 <= one <= _MOST_LEVELS and not one % 1 for one in self.levels.values())
        ):
            raise AgreementError(
                f"`levels` takes a whole number from 1 to {_MOST_LEVELS:,} for each facet that it names.",
                Remedy("An example is", levels={"rater": 2}),
                code="bad-option",
            )

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        return f"{_IN_WORDS[name]} by the mean over {cast(GStudyResult, fit)._levels_in_words()}"

    @classmethod
    def method_sentences(cls, fits: Sequence[Result]) -> list[str]:
        return [
            "Variance components were estimated by restricted maximum likelihood, which on balanced data equals the "
            "analysis of variance, and any below zero were set to zero."
        ]

    @classmethod
    def section(cls, fit: Result, level: float, is_alone: bool) -> Section:
        report = fit.to_report(level)
        tables = [Grid.of(table, level, 16) for table in report.shown]
        return Section([*tables, Text(FOOTNOTE, True), cast(GStudyResult, fit)._picture()])

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        return numeric_setting(ratings, "A generalizability study")

    def method(self, setting: Setting) -> Method:
        facets, scores = Facets.of(setting.ratings), scores_of(setting)
        sample = Sample.of(facets.ratings)
        design = facets.design(sample.store, scores)[0]
        require_subject_variance(design.terms)
        observed, single, notices = facets.observed(design)
        factors, names = tuple(observed), [self.fixed] if isinstance(self.fixed, str) else self.fixed or ()
        levels = observed | {facets.named(name, factors): int(number) for name, number in (self.levels or {}).items()}
        fixed = tuple(facets.named(name, factors) for name in names)
        if {*fixed, *single} == set(factors):
            raise AgreementError("With every facet fixed there is no error left. Leave one out.", code="bad-option")
        for factor in single:
            sentence = (
                f"There is just one level of {quote(factor)} for a subject's task or session, so the study cannot show "
                "what more of them would add."
            )
            if levels[factor] > 1:
                raise AgreementError(f"{sentence} Leave it out of `levels`.", code="bad-option")
            notices.append(note("one-each", sentence))
        for factor in (factor for factor in fixed if levels[factor] != observed[factor]):
            sentence = (
                f"With {quote(factor)} fixed, the result is about a score on only those {levels[factor]:,} levels. It "
                f"does not say how well they stand for the {observed[factor]:,} in the study."
            )
            notices.append(warning("fixed-levels", sentence))
        model = GModel(facets, scores, observed, levels, fixed, single, self.target)
        notices += facets.if_crossed(design.terms)
        return Method(
            "generalizability study, by REML", "reml", "quadratic", sample, model, [*facets.notices, *notices]
        )
