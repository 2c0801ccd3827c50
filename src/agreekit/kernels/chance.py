"""Chance models: from margins to the disagreement E expected by chance, and its gradient in the margins.

Margins are (raters, categories), or one row for exchangeable raters. The gradient has the same shape, or one row that
serves every rater, or is None if E does not depend on the margins. Multiplying all margins by one number changes
nothing, so the gradient is orthogonal to them. docs/methods.md gives the models, under Chance models.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import unknown
from agreekit.kernels.base import Kernel
from agreekit.messages.errors import AgreementError

Expected = tuple[float, Floats | None]


def conger(kernel: Kernel, margins: Floats) -> Expected:
    """Different raters draw from their own margins (Conger, 1980; for two raters Cohen, 1960)."""
    return kernel.between_raters(margins)


def fleiss(kernel: Kernel, margins: Floats) -> Expected:
    """Every rating is drawn from the pooled margin (Fleiss, 1971)."""
    return _of_pool(kernel, margins, kernel.from_pool)


def brennan_prediger(kernel: Kernel, margins: Floats) -> Expected:
    """Every category is equally likely (Brennan and Prediger, 1981)."""
    return kernel.from_uniform, None


def gwet(kernel: Kernel, margins: Floats) -> Expected:
    return _of_pool(kernel, margins, partial(_gwet, kernel)) if kernel.categories > 1 else (0.0, None)


def _gwet(kernel: Kernel, shares: Floats) -> tuple[Floats, Floats]:
    """E = 1 - T sum p (1 - p) / (C (C - 1)) and its gradient, for `shares` p of shape (..., C) (Gwet, 2008, 2014).

    T is the sum of all agreement weights, which is C² times one less the mean loss of two uniform draws.
    """
    factor = (1 - kernel.from_uniform) * kernel.categories / max(kernel.categories - 1, 1)
    return 1 - factor * (1 - np.vecdot(shares, shares)), 2 * factor * shares


def for_each_pool(kernel: Kernel, pools: Floats) -> dict[str, Floats]:
    """E by name, (pools,), for the models that need only pooled margins. `pools` is (pools, categories)."""
    shares = pools / (pools @ kernel.mass())[:, None]
    return {
        "Fleiss": kernel.for_each_pool(shares),
        "Brennan-Prediger": np.full(len(pools), kernel.from_uniform),
        "Gwet": _gwet(kernel, shares)[0],
    }


def _of_pool(kernel: Kernel, margins: Floats, function: Callable[[Floats], tuple[float | Floats, Floats]]) -> Expected:
    """A function of the pooled shares, with its gradient carried back through their division by the total."""
    mass, pooled = kernel.mass(), margins.sum(axis=0)
    total = float(pooled @ mass)
    pooled /= total
    expected, gradient = function(pooled)
    return float(expected), ((gradient - (gradient @ pooled) * mass) / total)[None]


@dataclass(frozen=True)
class ChanceModel:
    expected: Callable[[Kernel, Floats], Expected]
    needs_raters: bool = False
    # These count the scale's categories, so they mean nothing for measurements, and they can fall below -1.
    needs_categories: bool = False
    needs_pair_shares: bool = False
    # The model that sizes the adjusted interval's pseudo-subject, where it is not this one.
    baseline: Callable[[Kernel, Floats], Expected] | None = None


OTHER_NAMES = {"cohen": "Conger", "scott": "Fleiss", "pabak": "Brennan-Prediger", "ac1": "Gwet", "ac2": "Gwet"}

CHANCE_MODELS = {
    "Conger": ChanceModel(conger, needs_raters=True),
    "Fleiss": ChanceModel(fleiss),
    "Brennan-Prediger": ChanceModel(brennan_prediger, needs_categories=True),
    "Gwet": ChanceModel(gwet, needs_categories=True, needs_pair_shares=True, baseline=brennan_prediger),
}


def coefficient_called(wanted: str, available: Sequence[str]) -> str:
    key = OTHER_NAMES.get(wanted.casefold(), wanted).casefold()
    for name in available:
        if name.casefold() == key:
            return name
    if key == "kappa" and (first := next((name for name in available if name in CHANCE_MODELS), None)):
        return first
    raise AgreementError(unknown("coefficient", wanted, available))


def also_called(name: str, raters: int | None, categories: int, weight: str, g: int) -> str | None:
    """The name that a coefficient is better known by in this special case."""
    if g > 2:
        return None
    names = {"Conger": "Cohen", "Fleiss": "Scott"} if raters == 2 else {}
    names |= {"Brennan-Prediger": "PABAK"} if categories == 2 else {}
    return (names | {"Gwet": "AC1" if weight == "nominal" or categories == 2 else "AC2"}).get(name)
