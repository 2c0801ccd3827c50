"""Which coefficients the agreement table gives for a variable."""

from collections.abc import Mapping
from dataclasses import dataclass

from agreekit._util.text import listing
from agreekit.data.marks import with_marks
from agreekit.data.ratings import Ratings
from agreekit.estimators import named_estimator
from agreekit.estimators.base import Estimator
from agreekit.estimators.two_phase import TwoPhase
from agreekit.kernels.chance import CHANCE_MODELS, coefficient_called
from agreekit.kernels.weights import Weight, weight_name
from agreekit.measures.base import Measure
from agreekit.measures.icc import Icc
from agreekit.measures.icc.forms import FORMS
from agreekit.measures.kappa import WEIGHT_OF_KIND, Kappa
from agreekit.measures.kendall import Kendall
from agreekit.measures.krippendorff import LEVELS, Krippendorff
from agreekit.measures.lists import settle_lists
from agreekit.measures.near_misses import behave_as_codes
from agreekit.measures.objects import Objects, is_marked
from agreekit.messages.errors import AgreementError

COEFFICIENTS = (*CHANCE_MODELS, "kappa", "Krippendorff", "ICC", *(name for name in FORMS if "(" in name), "Kendall")
_LEVEL_OF_KIND = {"ordinal": "ordinal", "measurement": "interval", "sets": "masi"}


@dataclass(frozen=True)
class Choice:
    """What the user asked for on one variable. None leaves it to the scale."""

    coefficient: str | None = None
    weight: Weight | None = None
    estimator: Estimator | None = None
    iou: float | None = None
    interval: str | None = None

    def __post_init__(self) -> None:
        if self.coefficient is not None:
            object.__setattr__(self, "coefficient", coefficient_called(self.coefficient, COEFFICIENTS))
        if self.coefficient == "Krippendorff" and isinstance(self.weight, str) and self.weight in LEVELS:
            return
        if self.weight is not None:
            weight_name(self.weight)
            if self.coefficient not in (None, "kappa", *CHANCE_MODELS):
                takes = f"{listing(LEVELS, most=12)} as its" if self.coefficient == "Krippendorff" else "no"
                raise AgreementError(f"{self.coefficient} takes {takes} `weight`.", code="bad-option")

    def completed(self, saved: Mapping[str, str]) -> "Choice":
        """With what a study file chose for this variable. Its weight goes with its own coefficient, or any kappa."""
        weight = saved.get("weight") if self.coefficient in (None, "kappa", *CHANCE_MODELS) else None
        return Choice(
            self.coefficient or saved.get("coefficient"),
            weight if self.weight is None else self.weight,
            self.estimator or named_estimator(saved.get("estimator", "auto")),
            self.iou,
            self.interval or saved.get("interval"),
        )


@dataclass(frozen=True)
class RowPlan:
    """`coefficient` is None for the measure's first."""

    scale: str
    measure: Measure
    coefficient: str | None = None
    interval: str | None = None


def plans_for(ratings: Ratings, choice: Choice) -> list[RowPlan]:
    """A plan for each kind of scale that the ratings may be on."""
    if is_marked(ratings):
        # A kappa or a weight that was chosen for the whole study has no meaning for these.
        return [RowPlan(with_marks(ratings).scale.kind, Objects(choice.iou))]
    scale = settle_lists(ratings, Kappa(weight=choice.weight).compares_lists).scale
    name, weight, kind = choice.coefficient or "", choice.weight, scale.kind
    if kind == "sets" and weight is None and name in ("kappa", *CHANCE_MODELS):
        # A kappa of whole sets would give no credit for shared labels, so there are only the labels' own rows.
        return []
    with_order = "ordinal" if kind == "nominal" else kind
    if name.startswith("ICC"):
        return [RowPlan(with_order, _icc(choice), None if name == "ICC" else name)]
    if name == "Kendall":
        return [RowPlan(with_order, Kendall())]
    if weight is not None:
        kinds = [with_order if scale.may_be_grades and weight not in ("nominal", "identity", "hubert") else kind]
    elif kind == "measurement" and scale.stated_kind is None and behave_as_codes(ratings):
        kinds = ["nominal", kind]
    else:
        kinds = [kind, *["ordinal"] * scale.may_be_grades]
    return [_plan(one, choice) for one in kinds]


def takes_order_as_grades(ratings: Ratings, choice: Choice) -> bool:
    """Whether only the order of the declared categories chose the weights. `kappa` does not go by that."""
    is_open = choice.weight is None and choice.coefficient in (None, "kappa", "Krippendorff", *CHANCE_MODELS)
    return is_open and ratings.scale.stated_kind is None and ratings.scale.kind == "ordinal"


def _icc(choice: Choice) -> Icc:
    return Icc(TwoPhase.name if isinstance(choice.estimator, TwoPhase) else "auto")


def _plan(kind: str, choice: Choice) -> RowPlan:
    is_open = choice.coefficient is None and choice.weight is None
    if choice.coefficient == "Krippendorff" or (is_open and kind == "sets"):
        level = choice.weight if isinstance(choice.weight, str) else _LEVEL_OF_KIND.get(kind, "nominal")
        return RowPlan(kind, Krippendorff(level))
    if is_open and kind == "measurement":
        return RowPlan(kind, _icc(choice))
    weight = WEIGHT_OF_KIND.get(kind) if choice.weight is None else choice.weight
    return RowPlan(kind, Kappa(choice.estimator, weight), None if choice.coefficient == "kappa" else choice.coefficient)
