"""The one place that picks a variable's analysis: its scale, coefficient, weights, estimator and interval."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from agreekit._util.text import joined, listing, quote
from agreekit.data.marks import DRAWN, with_marks
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.estimators import named_estimator
from agreekit.kernels.chance import coefficient_called
from agreekit.measures.base import MEASURES, Measure
from agreekit.measures.icc import ICC_ESTIMATORS
from agreekit.measures.kappa import Kappa
from agreekit.measures.kappa.default_estimator import with_one_estimator
from agreekit.measures.lists import settle_lists
from agreekit.measures.near_misses import behave_as_codes, look_like_grades, taken_as_codes
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.messages.errors import AgreementError, refuse_unused
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.layout import for_variables

_NOT_CHOSEN = {"estimator": "auto", "g": 2}
# Where no coefficient is named, any of these asks for a kappa.
_OF_KAPPA = ("weight", "g", "feature_weights")
_WITHOUT_ORDER = ("nominal", "identity", "hubert")
_ORDER_AS_GRADES = note(
    "order-as-grades",
    "The categories were taken for grades in the order given, so a near miss gets credit.",
    Remedy("If they have no order, add", scale="nominal"),
)


@dataclass(frozen=True)
class Analysis:
    """`coefficient` is None for the measure's headline, and `interval` for its default."""

    scale: str
    measure: Measure
    coefficient: str | None = None
    interval: str | None = None
    # The names of the user's choices that it follows.
    follows: frozenset[str] = frozenset()
    # Whether each label in sets of labels is to be a yes-or-no question of its own.
    by_label: bool = False
    notices: tuple[Notice, ...] = ()

    def fit(self, ratings: Any, categories: Iterable[Any] | None = None, values: Values | None = None) -> Result:
        return run(self.measure, ratings, categories, values).with_interval(self.interval)

    def with_one_estimator(
        self, fits: Mapping[str, Result], read: Callable[[str], Any], whole: Result | None = None
    ) -> dict[str, Result]:
        """Its fits to several groups, redone where the default estimator would differ between them."""
        if getattr(self.measure, "estimator", None) != "auto":
            return dict(fits)

        def refit(group: str, estimator: str) -> Result:
            return replace(self, measure=replace(cast(Any, self.measure), estimator=estimator)).fit(read(group))

        return with_one_estimator(fits, refit, whole)


def coefficient_names() -> dict[str, type[Measure]]:
    """What `coefficient` takes, and whose it is."""
    return {name: family for family in MEASURES.values() for name in family.coefficients}


def chosen(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set, with a coefficient under its own name."""
    found = {
        name: value
        for name, value in options.items()
        if value is not None and not (name in _NOT_CHOSEN and _NOT_CHOSEN[name] == value)
    }
    if found.get("estimator", "auto") not in ICC_ESTIMATORS:
        named_estimator(found["estimator"])
    if "coefficient" in found:
        found["coefficient"] = coefficient_called(found["coefficient"], list(coefficient_names()))
    return found


def analyses_for(ratings: Ratings, **choices: Any) -> list[Analysis]:
    """One analysis, or two where the ratings may be codes or may have an order. The one for codes is then first.

    `choices` are `coefficient`, `interval` and the options of the measures. What they leave open is taken from the
    study file, and then from the scale. A choice that the measure cannot follow is left for the caller to refuse.
    """
    options = with_saved(chosen(choices), ratings.choices)
    name, interval = options.pop("coefficient", None), options.pop("interval", None)
    family = None if name is None else coefficient_names()[name]
    if (kind := with_marks(ratings).scale.kind) in DRAWN:
        if kind == "masks" and family and family.takes_volumes():
            return [_analysis("measurement", family, name, interval, options)]
        # A coefficient that was chosen for the whole study may have no meaning for these.
        name, family = (name, family) if family and kind in family.kinds else (None, _default_for(kind))
        return [_analysis(kind, family, name, interval, options)]
    if family is not None and "weight" in options and not family.takes("weight", options["weight"]):
        raise AgreementError(f"{name} takes no `weight`.", code="bad-option")
    if family is None and (ratings.features is not None or any(one in options for one in _OF_KAPPA)):
        family = Kappa
    weight = options.get("weight")
    scale = settle_lists(ratings, Kappa(weight=weight).compares_lists).scale
    kinds = [scale.kind, "ordinal"] if scale.may_be_grades else [scale.kind]
    if weight is not None or scale.values is not None:
        kinds = kinds[:1] if isinstance(weight, str) and weight in _WITHOUT_ORDER else kinds[-1:]
    elif family is not None and scale.kind == "nominal" and "nominal" not in family.kinds:
        kinds = ["ordinal"]
    elif scale.kind == "measurement" and scale.stated_kind is None and behave_as_codes(ratings):
        kinds = ["nominal", scale.kind]
    found = [_analysis(kind, family or _default_for(kind), name, interval, options) for kind in kinds]
    if len(found) > 1 and found[0].measure == found[1].measure:
        found = found[-1:]
    (first, *_), is_open = found, weight is None and "metric" not in options
    if scale.kind == "sets" and family is Kappa and is_open:
        # A kappa of whole sets would give no credit for the labels that two sets share.
        return [replace(first, by_label=True)]
    if scale.kind == "ordinal" and scale.stated_kind is None and is_open and first.measure.takes("weight", "nominal"):
        return [replace(first, notices=(_ORDER_AS_GRADES,))]
    return found


def analysis_of(
    ratings: Ratings, categories: Iterable[Any] | None = None, values: Values | None = None, **choices: Any
) -> Analysis:
    """For what gives one answer: the first of `analyses_for`, with a notice of any other."""
    if categories is not None or values is not None:
        ratings = settle_lists(with_marks(ratings), Kappa(weight=choices.get("weight")).compares_lists)
        ratings = ratings.with_sorted_scale().on_scale(categories, values)
    first, *others = analyses_for(ratings, **(choices := chosen(choices)))
    if "estimator" in choices.keys() - first.follows and "coefficient" not in choices:
        first, *others = analyses_for(ratings, coefficient="kappa", **choices)
    if not others:
        return first
    remedies = _say_which(others[0].scale)
    ratings = taken_as_codes(ratings.with_sorted_scale(), *remedies)
    sentence = (
        "The ratings may be codes or may have an order, so `table()` has a row for each case. Here they were taken as "
        "codes, and a near miss gets no credit."
    )
    say = warning if look_like_grades(ratings) else note
    return replace(first, notices=(say("scale-open", sentence, *remedies),))


def kappa_of(
    ratings: Ratings, categories: Iterable[Any] | None = None, values: Values | None = None, **choices: Any
) -> Analysis:
    """For what works on pairs of raters, whatever coefficient a study file names."""
    analysis, saved = analysis_of(ratings, categories, values, coefficient="kappa", **choices), chosen(ratings.choices)
    if saved.get("coefficient", "kappa") in ("kappa", "Conger") or not isinstance(analysis.measure, Kappa):
        return analysis
    sentence = f"The study file names {saved['coefficient']}, but this analysis rests on Cohen's and Conger's kappa."
    return replace(analysis, notices=(*analysis.notices, note("saved-choice-unused", sentence)))


def scale_open(variables: Sequence[str], kind: str | None = None) -> Notice:
    """For where both analyses are shown. `kind` is the scale of the second."""
    sentence = (
        f"The ratings of {listing(map(quote, variables), most=12)} may be codes or may have an order, so there is a "
        "row for each case. Report the one that is true of the scale."
    )
    if kind is None:
        return note("scale-open", sentence, Remedy("To get only that row, name the kind with", scale=...))
    remedies = (for_variables(remedy, variables) for remedy in _say_which(kind))
    return note("scale-open", sentence.replace("a row", "a result"), *remedies)


def _say_which(kind: str) -> tuple[Remedy, Remedy]:
    return Remedy("If they have an order, add", scale=kind), Remedy("If they are codes, add", scale="nominal")


def refuse_unfollowed(choices: Mapping[str, Any], analyses: Iterable[Analysis]) -> None:
    """Each of the `chosen` options has to have an effect on at least one analysis."""
    followed = {name for analysis in analyses for name in analysis.follows}
    for name in (name for name in choices if name not in followed):
        takers = [family.in_a_sentence for family in MEASURES.values() if family.takes(name, choices[name])]
        refuse_unused(joined(takers) if takers else "labels and measurements", **{name: True})


def with_saved(choices: dict[str, Any], saved: Mapping[str, Any]) -> dict[str, Any]:
    """A study file's weight belongs to the family of its own coefficient."""
    saved, names = chosen(saved), coefficient_names()
    if "coefficient" in choices and names[choices["coefficient"]] is not names[saved.get("coefficient", "kappa")]:
        saved.pop("weight", None)
    return saved | choices


def _default_for(kind: str) -> type[Measure]:
    return next(family for family in reversed(MEASURES.values()) if kind in family.default_for)


def _analysis(
    kind: str, family: type[Measure], name: str | None, interval: str | None, options: Mapping[str, Any]
) -> Analysis:
    taken = {option: value for option, value in options.items() if family.takes(option, value)}
    follows = frozenset({*taken, "interval"} | ({"coefficient"} if name else set()))
    return Analysis(kind, family.suited(kind, **taken), family.coefficients[name] if name else None, interval, follows)
