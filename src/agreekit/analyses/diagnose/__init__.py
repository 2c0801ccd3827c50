"""Where the disagreement comes from: which raters, pairs, categories and subjects."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from agreekit.analyses.diagnose.headline import Headline
from agreekit.analyses.diagnose.labels import (
    CATEGORY_COLUMNS,
    CONFUSION_COLUMNS,
    MOST_CATEGORIES,
    category_tables,
    subject_table,
)
from agreekit.analyses.diagnose.measurements import limits_table, offset_table, pair_limits, spread_table
from agreekit.analyses.diagnose.pairs import MOST_PAIRED_RATERS, lights_kappa, pair_table, unpaired
from agreekit.analyses.diagnose.raters import MOST_SHARES, rater_table
from agreekit.analyses.per_label import labels_held, pooled_over_labels
from agreekit.data.marks import refuse_marks
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.estimators import named_estimator
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.kernels.label_sets import PER_LABEL, SET_LEVELS, membership
from agreekit.kernels.weights import Weight
from agreekit.measures.bland_altman.result import BlandAltmanResult
from agreekit.measures.choice import analysis_of, kappa_of
from agreekit.measures.icc import Icc
from agreekit.measures.icc.result import IccResult
from agreekit.measures.kappa import Kappa
from agreekit.measures.lists import settle_lists
from agreekit.measures.result import Result
from agreekit.measures.run import fit_setting, prepare
from agreekit.measures.setting import Setting
from agreekit.messages.errors import require_whole
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.api import as_ratings
from agreekit.results.calls import public
from agreekit.results.exports import Exportable, kept_table
from agreekit.results.numbers import confidence, interval
from agreekit.results.pictures import Line, Picture
from agreekit.results.report import Report, Table, cut_short

DIAGNOSE_ESTIMATORS = ("auto", "ipw", "fleiss_cuzick")
TITLES = {
    "raters": "Raters against the others, least agreeing first",
    "pairs": "Pairs of raters, least agreeing first",
    "categories": "Categories against the rest, least reliable first",
    "confusions": "Pairs of categories, most confused first",
    "subjects": "Most disputed subjects",
}
_PRINTED_ROWS = 10
_PLOTTED_RATERS = 40
_PRINTED_COLUMNS = 14


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Exportable):
    """Polars tables, each with its worst row first. A table that does not apply has no rows."""

    overall: Result
    _parts: Mapping[str, Table]
    level: float
    notices: tuple[Notice, ...]
    # On measurements, the fit behind the table of pairs.
    _limits: BlandAltmanResult | None = None

    raters = kept_table("raters")
    pairs = kept_table("pairs")
    categories = kept_table("categories")
    confusions = kept_table("confusions")
    subjects = kept_table("subjects")

    @property
    def lights_kappa(self) -> float:
        """The mean of the pairs' kappas. NaN unless there are three or more raters, and every pair has one."""
        return lights_kappa(self._parts["pairs"], self.overall._given.raters)

    def _narrow(self, name: str) -> Table:
        """A table with no more label shares than fit on a page."""
        table = self._parts[name]
        if len(table.columns) <= _PRINTED_COLUMNS:
            return table
        kept = table.columns[:_PRINTED_COLUMNS]
        shares = sum(column.startswith("share ") for column in kept)
        scale = self.overall._evidence.sample.ratings.scale
        labels = len(membership(scale)[0]) if self.overall.weight == PER_LABEL else scale.size
        return replace(table.select(kept), title=f"{table.title} (with the shares of {shares} labels, of {labels:,})")

    def to_report(self, rows: int = _PRINTED_ROWS) -> Report:
        """As text, it shows the first `rows` of each table."""
        overall = self.overall.to_report(self.level)
        first = overall.table().records()[0]
        name, estimate, lower, upper = (first[key] for key in ("coefficient", "estimate", "lower", "upper"))
        called = self.overall._family.called(self.overall, name)
        general = [first[key] for key in ("general_lower", "general_upper") if key in first]
        facts = {**overall.facts, "Overall": f"{name} {estimate:.4f} ({lower:.4f} to {upper:.4f})"}
        if general:
            facts["General"] = f"{general[0]:.4f} to {general[1]:.4f} overall; {facts.pop('General')}"
        if isinstance(self.overall, IccResult) and math.isfinite(estimate):
            facts["Error"] = f"SEM {self.overall.sem:.4g}, MDC {self.overall.mdc:.4g}, in the unit of the ratings"
        return Report(
            facts,
            self._parts,
            self.notices,
            [
                replace(self._narrow(key).head(rows), caption=table.title)
                for key, table in self._parts.items()
                if table.rows
            ],
            lambda: (
                {"overall": overall, "lights_kappa": self.lights_kappa}
                | {key: table.records() for key, table in self._parts.items()}
            ),
            overall.sources,
            in_print={**overall.in_print, "Overall": f"Overall, {called} is {interval(estimate, lower, upper)}."},
            picture=self._picture if self._parts["raters"].rows else None,
        )

    def _picture(self) -> Picture:
        raters = self._parts["raters"].head(_PLOTTED_RATERS)
        is_kappa = "kappa" in raters.columns
        lines = raters.select(("rater", "kappa" if is_kappa else "offset", "lower", "upper")).rows
        axis = (
            f"{'Kappa with' if is_kappa else 'Offset from'} the other raters, and its {confidence(self.level)} interval"
        )
        if raters.left_out:
            axis += f"\n(the {len(lines)} who differ most, of {raters.total:,})"
        return Picture.of_intervals(cast(list[Line], lines), axis, "Each rater against the others.", is_kappa)


@public
def diagnose(
    data: Any,
    *,
    estimator: str | Estimator = "auto",
    weight: Weight | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    level: float = 0.95,
    top: int | None = 50,
) -> Diagnosis:
    """Break kappa down by rater, pair of raters, category and subject.

    On measurements, unless a weight or an estimator is given, it gives the ICC with the raters' offsets, each pair's
    limits of agreement and the subjects whose measurements differ most. Sets of labels go label by label, unless a
    weight is given.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        estimator: auto, ipw or fleiss_cuzick.
        level: The confidence level.
        top: How many disputed subjects to list, or None for all.

    The other options are those of `kappa`.

    Returns:
        A `Diagnosis` with the `overall` fit, and the tables `raters`, `pairs`, `categories`, `confusions` and
        `subjects`.

    Example:
        >>> import agreekit as ak
        >>> ak.diagnose(ak.read(ak.EXAMPLE)).raters["rater"][0]
        'reader_e'
    """
    check_level(level)
    if top is not None:
        require_whole(top, 1, "`top`")
    named_estimator(estimator, DIAGNOSE_ESTIMATORS)
    refuse_marks(ratings := as_ratings(data, cluster).with_sorted_scale())
    choices = {"weight": weight, "estimator": estimator}
    if isinstance((analysis := analysis_of(ratings, categories, values, **choices)).measure, Icc):
        return _of_measurements(analysis.fit(ratings, categories, values), level, top)
    analysis = kappa_of(ratings, categories, values, **choices)
    measure, ratings = replace(cast(Kappa, analysis.measure), models_gaps=False), ratings.noting(analysis.notices)
    if isinstance(measure.estimator, str) and measure.estimator not in DIAGNOSE_ESTIMATORS:
        # It comes from a study file.
        ratings = ratings.noting(_uncorrected(ratings, "The diagnostics", measure.estimator))
        measure = replace(measure, estimator="auto")
    if analysis.by_label:
        return _of_sets(ratings.on_scale(categories), level, top, measure.estimator)
    return diagnose_setting(measure, prepare(measure, ratings, categories, values), level, top)


def _uncorrected(ratings: Ratings, what: str, estimator: str) -> list[Notice]:
    sentence = f"{what} use the ratings as given, without {estimator}'s rule for the gaps."
    return [] if ratings.store.complete else [note("uncorrected-diagnostics", sentence)]


def diagnosis_beside(fit: Result, level: float, top: int | None) -> Diagnosis | None:
    """Under the fit's own weights, with only the notices that it adds. None where nothing can be broken down."""
    ratings, added = replace(fit._given, notices=(), rivals=()).with_sorted_scale(), []
    if isinstance(fit, IccResult):
        found = _of_measurements(fit, level, top)
    elif fit.weight in SET_LEVELS:
        found = _of_sets(ratings, level, top, "auto")
    elif fit._family is Kappa and ratings.features is None:
        measure = Kappa(fit.estimator if fit.estimator in DIAGNOSE_ESTIMATORS else "auto", models_gaps=False)
        # The pair of raters is the unit here, whatever g was.
        weight = "nominal" if fit.weight == "hubert" else fit.weight
        setting = replace(fit._setting, kernel=fit._setting.kernel.loss, weight=weight, by_default=False)
        found = diagnose_setting(measure, setting, level, top)
        if found.overall.estimator != fit.estimator:
            added = _uncorrected(ratings, "The diagnostics and alpha", fit.estimator)
    else:
        return None
    # Those on rows that were left out have remedies, and a page says that itself.
    own = [notice for notice in found.notices[len(found.overall.notices) :] if not notice.remedies]
    return replace(found, notices=(*own, *added))


def diagnose_setting(measure: Kappa, setting: Setting, level: float, top: int | None) -> Diagnosis:
    store = setting.ratings.store
    headline = Headline(setting, fit_setting(measure, setting), level)
    tables = rater_table(headline), pair_table(headline), *category_tables(headline), subject_table(headline, top)
    parts = {name: replace(table, title=TITLES[name]) for name, table in zip(TITLES, tables, strict=True)}
    if math.isfinite(light := lights_kappa(parts["pairs"], store.raters)):
        weights = "" if setting.weight in ("nominal", "hubert") else f" with {setting.weight} weights"
        sentence = f"Light's kappa{weights}, the mean over all {len(parts['pairs'].rows):,} pairs, is {light:.4f}."
        parts["pairs"] = replace(parts["pairs"], footnotes=(sentence,))
    notices, labels = list(headline.fit.notices), len(labels_held(setting)[0])
    notices += unpaired(store.raters, MOST_PAIRED_RATERS)
    if store.raters is not None and labels > MOST_SHARES and not setting.measurements:
        sentence = f"The raters' shares are listed for the {MOST_SHARES} commonest labels, of {labels:,}."
        notices.append(note(cut_short("raters"), sentence))
    if labels > MOST_CATEGORIES and not setting.measurements:
        sentence = f"Only the {MOST_CATEGORIES} commonest categories are listed, of {labels:,}."
        notices.append(note("many-categories", sentence))
    notices += _unlisted(setting.ratings, parts["subjects"])
    return Diagnosis(headline.fit, parts, level, tuple(notices))


def _of_sets(ratings: Ratings, level: float, top: int | None, estimator: str | Estimator) -> Diagnosis:
    measure = Kappa(estimator, "nominal", models_gaps=False)
    diagnosis = diagnose_setting(
        measure, pooled_over_labels(prepare(measure, settle_lists(ratings, "sets"))), level, top
    )
    sentence = (
        "Each label is taken as a yes-or-no question, and the kappas overall, of raters and of pairs pool all the "
        "labels. `table()` gives Krippendorff's alpha for the whole sets."
    )
    return replace(diagnosis, notices=(*diagnosis.notices, note("label-by-label", sentence)))


def _of_measurements(fit: Result, level: float, top: int | None) -> Diagnosis:
    """`fit` is that of `icc`."""
    ratings = fit._given
    limits, notices = pair_limits(ratings)
    parts = {
        "raters": replace(offset_table(ratings, level), title="Raters against the others, greatest offset first"),
        "pairs": replace(limits_table(limits), title=TITLES["pairs"]),
        "categories": Table(CATEGORY_COLUMNS, []),
        "confusions": Table(CONFUSION_COLUMNS, []),
        "subjects": replace(spread_table(ratings, top), title=TITLES["subjects"]),
    }
    return Diagnosis(fit, parts, level, (*fit.notices, *notices, *_unlisted(ratings, parts["subjects"])), limits)


def _unlisted(ratings: Ratings, subjects: Table) -> list[Notice]:
    notices, top = [], len(subjects.rows)
    if not ratings.identity.names_rows:
        sentence = "Cross tables and lazy tables do not name their subjects, so none are listed."
        notices.append(note(cut_short("subjects"), sentence))
    if (disputed := subjects.total or 0) > top:
        sentence = (
            f"The raters disagree on {disputed:,} subjects, and the table of subjects holds only the top {top:,}."
        )
        notices.append(note(cut_short("subjects"), sentence, Remedy("To list them all, use", top=disputed)))
    return notices
