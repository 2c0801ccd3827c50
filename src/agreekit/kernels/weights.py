"""From the user's `weight` to a kernel. docs/methods.md lists the formulas (Gwet, 2014), under Kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, ratio
from agreekit._util.progress import one_by_one
from agreekit._util.text import quote, unknown
from agreekit.data.scale import LabelledMatrix, Scale
from agreekit.kernels.base import Kernel, Loss
from agreekit.kernels.gwise import Frechet, Hubert, Median, Mode
from agreekit.kernels.losses import General, Linear, Nominal, Quadratic, Ratio
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

Weight = Any
"""A name, a square matrix, or a function of two labels."""

_FEWER_CATEGORIES = "Round the scores, or use nominal, linear, quadratic or ratio weights, which have no such limit."


def standardised(scores: Floats) -> Floats:
    """Scores with range 1 around one of them, so that neither unit nor offset costs precision."""
    spread = float(scores.max()) - float(scores.min())
    if not np.isfinite(spread):
        raise AgreementError("The scores are too far apart to compute with. Divide them by a constant.")
    centred: Floats = scores - scores[len(scores) // 2]
    return centred / (spread or 1.0)


def _radical(scores: Floats, a: Ints, b: Ints) -> Floats:
    root: Floats = np.sqrt(np.abs(scores[a] - scores[b]))
    return root


def _ordinal(scores: Floats, a: Ints, b: Ints) -> Floats:
    apart: Floats = np.abs(scores[a] - scores[b])
    return apart * (apart + 1) / 2


def _ratio(scores: Floats, a: Ints, b: Ints) -> Floats:
    return ratio(scores[a] - scores[b], scores[a] + scores[b]) ** 2


def _circular(scores: Floats, a: Ints, b: Ints) -> Floats:
    return np.sin(np.pi * (scores[a] - scores[b]) / len(scores)) ** 2


def _bipolar(scores: Floats, a: Ints, b: Ints) -> Floats:
    total = scores[a] + scores[b]
    return ratio((scores[a] - scores[b]) ** 2, (total - 2 * scores[0]) * (2 * scores[-1] - total))


def _scaled(
    formula: Callable[[Floats, Ints, Ints], Floats], scores: Floats, largest: float, a: Ints, b: Ints
) -> Floats:
    return formula(scores, a, b) / largest


def _from_formula(formula: Callable[[Floats, Ints, Ints], Floats], scores: Floats) -> Loss:
    limits.require(len(scores), limits.FORMULA_CATEGORIES, "distinct ratings under this weight", _FEWER_CATEGORIES)
    # Each of these formulas is at its largest between the lowest score and some other.
    largest = float(formula(scores, np.zeros(1, dtype=int), np.arange(len(scores))).max())
    return General(len(scores), partial(_scaled, formula, scores, largest or 1.0))


def _ratio_loss(scores: Floats) -> Loss:
    if scores[0] < 0:
        raise AgreementError(f"Ratio weights need scores of zero or more, but the lowest is {scores[0]:g}.")
    largest = float(_ratio(scores, np.zeros(1, dtype=int), np.array([-1]))[0]) or 1.0
    return Ratio(len(scores), partial(_scaled, _ratio, scores, largest), scores, largest)


def _circular_loss(scores: Floats) -> Loss:
    steps = np.diff(standardised(scores))
    if len(steps) and not np.allclose(steps, steps.mean(), rtol=1e-6, atol=0):
        raise AgreementError(
            "Circular weights need evenly spaced scores. Declare every point of the circle with `categories`."
        )
    return _from_formula(_circular, np.arange(float(len(scores))))


def _nominal_loss(scores: Floats) -> Loss:
    return Nominal(len(scores))


@dataclass(frozen=True)
class NamedWeight:
    """`reads` is what the loss takes from the scale: its "labels", their "order" or their "scores"."""

    reads: str
    loss: Callable[[Floats], Loss]
    gwise: Callable[[Loss, int], Kernel] | None = Frechet


WEIGHTS = {
    "nominal": NamedWeight("labels", _nominal_loss, Mode),
    "linear": NamedWeight("scores", lambda scores: Linear(standardised(scores)), Median),
    # The variance of g ratings is a multiple of their mean squared difference, so g cannot change the coefficient.
    "quadratic": NamedWeight("scores", lambda scores: Quadratic(standardised(scores)), None),
    "hubert": NamedWeight("labels", _nominal_loss, Hubert),
    "ordinal": NamedWeight("order", partial(_from_formula, _ordinal)),
    "radical": NamedWeight("scores", partial(_from_formula, _radical)),
    "ratio": NamedWeight("scores", _ratio_loss),
    "circular": NamedWeight("scores", _circular_loss),
    "bipolar": NamedWeight("scores", lambda scores: _from_formula(_bipolar, standardised(scores))),
}


def weight_name(weight: Weight) -> str:
    """The name in `WEIGHTS`, or "custom"."""
    if not isinstance(weight, str):
        return "custom"
    name = "nominal" if weight.lower() == "identity" else weight.lower()
    if name not in WEIGHTS:
        raise AgreementError(unknown("weight", weight, WEIGHTS))
    return name


def reads_scores(name: str) -> bool:
    return name in WEIGHTS and WEIGHTS[name].reads == "scores"


def needs_order(name: str) -> bool:
    return name in WEIGHTS and WEIGHTS[name].reads != "labels"


def make_kernel(weight: Weight, scale: Scale, g: int) -> Kernel:
    """For a weight that reads scores, the scale's scores must ascend."""
    name = weight_name(weight)
    if name == "custom":
        loss = from_matrix(_tabulated(weight, scale), scale)
        return loss if g == 2 else Frechet(loss, g)
    if name == "hubert" and g == 2:
        raise AgreementError(
            "Hubert's kernel compares three or more ratings.",
            Remedy("To compare three at a time, use", g=3),
            Remedy("For pairs, the same thing is", weight="nominal"),
            code="bad-option",
        )
    named, purpose = WEIGHTS[name], f"A coefficient with {name} weights"
    if named.reads == "order":
        scale.require_order(purpose)
    loss = named.loss(scale.scores(purpose) if named.reads == "scores" else np.arange(float(scale.size)))
    return loss if g == 2 or named.gwise is None else named.gwise(loss, g)


def require_tabulable(scale: Scale) -> None:
    limits.require(scale.size, limits.TABULATED_CATEGORIES, "distinct ratings under this weight", _FEWER_CATEGORIES)


def _tabulated(weight: Weight, scale: Scale) -> Floats:
    require_tabulable(scale)
    if callable(weight):
        labels = scale.labels.tolist()
        with one_by_one("Comparing ratings", labels) as each:
            entries = [[weight(a, b) for b in labels] for a in each]
    elif isinstance(weight, LabelledMatrix):
        entries = weight.entries[np.ix_(*weight.places(scale))].tolist()
    elif hasattr(weight, "loc") and (places := _labelled_places(weight, scale)) is not None:
        entries = np.asarray(weight)[np.ix_(*places)].tolist()
    else:
        scale.require_order("A weight matrix")
        entries = weight
    try:
        return np.array(entries, dtype=float)
    except (TypeError, ValueError):
        raise AgreementError(
            "`weight` takes a name, a square matrix of numbers, or a function of two labels that returns one."
        ) from None


def _labelled_places(frame: Any, scale: Scale) -> tuple[Ints, Ints] | None:
    """Where the scale's labels stand in a pandas matrix that is labelled with them."""
    rows, columns = (
        Scale(np.asarray(axis, dtype=object)).places(scale.labels) for axis in (frame.index, frame.columns)
    )
    return (rows, columns) if min(rows.min(), columns.min()) >= 0 else None


def from_matrix(matrix: Floats, scale: Scale) -> Loss:
    """A loss from a matrix of losses (zero diagonal) or agreement weights (unit diagonal)."""
    if matrix.shape != (scale.size, scale.size):
        raise AgreementError(
            f"The weight matrix has shape {matrix.shape}, but the scale has {scale.describe()}. It needs one row and "
            f"one column for each; declare unused categories with `categories`."
        )
    if not np.isfinite(matrix).all():
        raise AgreementError("The weights hold a missing or infinite value. Every pair of labels needs a finite one.")
    tolerance = 1e-9 * np.abs(matrix).max()
    for a, b in np.argwhere(np.abs(matrix - matrix.T) > tolerance)[:1]:
        raise AgreementError(
            f"The weights must be symmetric, but {quote(scale.labels[a])} against {quote(scale.labels[b])} is "
            f"{matrix[a, b]:g} one way and {matrix[b, a]:g} the other."
        )
    if np.abs(matrix.diagonal() - 1).max() <= 1e-9:
        matrix = 1 - matrix
    if np.abs(matrix.diagonal()).max() > tolerance or matrix.min() < -tolerance:
        raise AgreementError(
            "The weights must be losses (0 on the diagonal, none negative) or agreement weights (1 on the diagonal, "
            "none above 1)."
        )
    losses = np.maximum(matrix + matrix.T, 0)
    np.fill_diagonal(losses, 0)
    return General(scale.size, partial(_looked_up, losses / (losses.max() or 1.0)))


def _looked_up(losses: Floats, a: Ints, b: Ints) -> Floats:
    return losses[a, b]
