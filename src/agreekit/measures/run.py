"""The one way from ratings to a result, for any measure."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from agreekit.data.marks import MARKS, refuse_marks, with_marks
from agreekit.data.masks import as_volumes
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.inference.evidence import Evidence
from agreekit.measures.base import Measure, Method
from agreekit.measures.explain import explanations, skew_warning
from agreekit.measures.lists import settle_lists
from agreekit.measures.near_misses import look_like_grades
from agreekit.measures.prepare import checked_ratings, one_raters_sessions
from agreekit.measures.result import Frozen, Result
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note, warning

_NOTABLE_DIFFERENCE = 0.05
_KIND_IN_WORDS = {
    "nominal": "labels with no order",
    "ordinal": "grades",
    "measurement": "measurements",
    "sets": "sets of labels",
    "objects": "lists or other objects",
}


def run(
    measure: Measure,
    data: Any,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> Result:
    ratings = measure.read(data, cluster)
    measure = measure.completed(ratings.choices) if ratings.choices else measure
    return fit_setting(measure, prepare(measure, ratings, categories, values))


def prepare(
    measure: Measure, ratings: Ratings, categories: Iterable[Any] | None = None, values: Values | None = None
) -> Setting:
    """The first half of `run`, for the analyses that need the ratings on their scale and their kernel."""
    setting = _setting(measure, ratings, categories, values)
    rivals = []
    for rival in ratings.rivals:
        # The user did not ask for this reading, so its refusal must not stop theirs.
        with suppress(AgreementError):
            rivals.append((rival, _setting(measure, rival.ratings, categories, values)))
    return replace(setting, rivals=tuple(rivals)) if rivals else setting


def fit_setting(measure: Measure, setting: Setting) -> Result:
    method = measure.method(setting)
    measured = method.model.measure(method.sample.stores)
    evidence = Evidence.of(
        method.sample, measured.coefficients, method.model, measure.default_interval(setting), measured.rules
    )
    agreement = math.nan if setting.measurements else 1 - measured.disagreement
    notices = [*setting.ratings.notices, *method.notices, *measured.notices]
    notices += explanations(evidence, agreement, measured.why_undefined or measure.why_undefined)
    notices += skew_warning(method.sample) if setting.measurements and measure.minds_skew else []
    headline, (point, *_) = next(iter(evidence.points.items()))
    for rival, its_setting in setting.rivals:
        with suppress(AgreementError):
            name, value = _headline(measure, its_setting, headline)
            if math.isfinite(value) and not abs(value - point.estimate) < _NOTABLE_DIFFERENCE:
                notices.append(warning("rival-reading", f"{rival.sentence}, {name} is {value:.4f}.", rival.remedy))
    return measure.result(
        title=method.title,
        estimator=method.estimator,
        weight=method.weight,
        g=method.g,
        _family=type(measure),
        _setting=replace(setting, rivals=()),
        observed_agreement=agreement,
        _evidence=evidence,
        _first_notices=tuple(notices),
        _find_later_notices=partial(_if_grades, measure, setting, headline) if setting.by_default else tuple,
        _find_exact_agreement=partial(_exact_agreement, method, agreement),
        convergence=Frozen(measured.convergence) if measured.convergence else None,
        _gaps_p_value=method.gaps_p_value,
    ).with_interval(setting.ratings.choices.get("interval"))


def _setting(measure: Measure, ratings: Ratings, categories: Iterable[Any] | None, values: Values | None) -> Setting:
    # Plain lists that the user asked to compare whole stay lists, even if they look like spans.
    if measure.compares_lists != "whole":
        ratings = with_marks(ratings)
    if ratings.scale.kind == "masks" and measure.takes_volumes():
        ratings = as_volumes(ratings)
    kinds = (*measure.kinds, *(MARKS if measure.takes_marks else ()))
    if ratings.scale.kind not in kinds:
        refuse_marks(ratings)
    ratings = settle_lists(ratings, measure.compares_lists)
    ratings = ratings if measure.has_facets else one_raters_sessions(ratings)
    ratings = checked_ratings(ratings, categories, values, measure.takes_unsorted, measure.has_facets)
    # Short scales count as nominal until someone says what they are, and asking for a measure of scores says so.
    is_open = ratings.scale.kind == "nominal" and ratings.scale.stated_kind is None and "ordinal" in measure.kinds
    if ratings.scale.kind not in kinds and not is_open:
        raise AgreementError(
            f"The ratings are {_KIND_IN_WORDS[ratings.scale.kind]}, which this coefficient cannot compare. "
            "For a coefficient that suits them, use `table()`.",
            code="wrong-kind",
        )
    return measure.setting(ratings, values is not None)


def _headline(measure: Measure, setting: Setting, preferred: str) -> tuple[str, float]:
    """An estimate alone, which costs much less than one with its standard error."""
    method = measure.method(setting)
    coefficients = method.model(method.sample.stores)
    name = preferred if preferred in coefficients else next(iter(coefficients))
    return name, coefficients[name].statistic.value


def _if_grades(measure: Measure, setting: Setting, headline: str) -> tuple[Notice, ...]:
    graded = measure.for_grades()
    if graded is None:
        return ()
    weighted, remedy = graded
    if setting.ratings.scale.kind == "ordinal":
        sentence = "The categories were given in order, so `table()` gives a near miss credit. This result does not."
    elif look_like_grades(setting.ratings):
        sentence = "Ratings that disagree are mostly close on the scale, but this result gives a near miss no credit."
    else:
        return ()
    with suppress(AgreementError):
        other = weighted.setting(setting.ratings, has_values=False)
        name, value = _headline(weighted, other, headline)
        sentence += f" With {other.weight} weights, {name} is {value:.4f}."
    return (note("near-misses", sentence, remedy),)


def _exact_agreement(method: Method, observed: float) -> float:
    if math.isnan(observed) or (method.weight, method.g) == ("nominal", 2):
        return observed
    with suppress(AgreementError):
        if model := method.model.unweighted():
            return 1 - model.measure(method.sample.stores).disagreement
    return math.nan
