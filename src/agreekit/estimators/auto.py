"""The default choice between ipw and fleiss_cuzick."""

from agreekit.data.store import Store
from agreekit.errors import LimitError
from agreekit.estimators.base import Estimator, subjects_with
from agreekit.estimators.fleiss_cuzick import FleissCuzick
from agreekit.estimators.ipw import IPW
from agreekit.estimators.overlap import NoOverlapError, overlap_of, set_noun
from agreekit.text import option

_ENOUGH_SHARED = 30
_ENOUGH_EFFICIENCY = 0.75


def choose(stores: tuple[Store, ...], g: int) -> tuple[Estimator, tuple[str, ...]]:
    """ipw, unless the raters' overlap is too thin for it in some feature; then fleiss_cuzick, with a note."""
    choices = (_choose(store, g) for store in stores if store.sizes.any())
    return next((choice for choice in choices if not isinstance(choice[0], IPW)), (IPW(), ()))


def _choose(store: Store, g: int) -> tuple[Estimator, tuple[str, ...]]:
    if store.raters is None:
        return FleissCuzick(), ()
    if store.complete:
        return IPW(), ()
    informative = subjects_with(store, g)
    remedy = f"pick raters who overlap with {option('raters')}, or use {option('estimator', 'latent_class')}"
    try:
        overlap = overlap_of(store, g)
    except NoOverlapError as error:
        finding = error.finding
    except LimitError:
        finding = f"There are too many {set_noun(g)} of raters for ipw to visit"
        remedy = f"use fewer raters or a smaller {option('g')}"
    else:
        if overlap.shared.min() >= _ENOUGH_SHARED or overlap.effective_subjects >= _ENOUGH_EFFICIENCY * informative:
            return IPW(), ()
        finding = f"Some {set_noun(g)} of raters share few subjects ({overlap.sets_sharing_under(_ENOUGH_SHARED)})"
        remedy = (
            f"leave those raters out with {option('raters')}, or accept a noisy estimate with "
            f"{option('estimator', 'ipw')}"
        )
    return FleissCuzick(), (
        f"{finding}, so raters were treated as interchangeable (fleiss_cuzick). For Conger's kappa, {remedy}.",
    )
