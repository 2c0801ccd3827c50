"""The default choice between ipw and fleiss_cuzick. docs/methods.md gives the rule, under Estimators."""

import numpy as np

from agreekit.data.store import Store
from agreekit.data.sums import workloads
from agreekit.estimators.base import Estimator, subjects_with
from agreekit.estimators.ipw import IPW
from agreekit.estimators.overlap import NoOverlapError, overlap_of, set_noun
from agreekit.estimators.pooled import FleissCuzick
from agreekit.messages.errors import LimitError
from agreekit.messages.notices import Notice, Remedy, note

_ENOUGH_SHARED = 30
_ENOUGH_EFFICIENCY = 0.75
_ENOUGH_WORK = 10
# Past this many ratings a model is too slow to suggest, and so is finding out whether one would run.
_MODELLED_RATINGS = 300_000


def choose(stores: tuple[Store, ...], g: int) -> tuple[Estimator, tuple[Notice, ...]]:
    """ipw, unless the raters' overlap is too thin for it in some feature; then fleiss_cuzick, with a note."""
    choices = (_choose(store, g) for store in stores if store.size_range[1])
    return next((choice for choice in choices if not isinstance(choice[0], IPW)), (IPW(), ()))


def _choose(store: Store, g: int) -> tuple[Estimator, tuple[Notice, ...]]:
    if store.raters is None:
        return FleissCuzick(), ()
    if store.complete:
        return IPW(), ()
    informative = subjects_with(store, g)
    try:
        overlap = overlap_of(store, g)
    except NoOverlapError as error:
        finding = error.finding
        remedies = [Remedy("For Conger's kappa, pick raters who overlap with", raters=...)]
        if store.stored_ratings <= _MODELLED_RATINGS:
            lead = "Or fill the gaps from a model, in which every rater counts alike however little they rated, with"
            remedies += [Remedy(lead, estimator=name) for name in ("latent_class", "nt_fiml_cs")]
    except LimitError:
        finding = f"There are too many {set_noun(g)} of raters for ipw to visit"
        remedies = [Remedy("For Conger's kappa, pick fewer raters with", raters=...)]
        remedies += [Remedy("Or use a smaller", g=...)] if g > 2 else []
    else:
        efficient = overlap.effective_subjects >= _ENOUGH_EFFICIENCY * informative
        if overlap.shared.min() >= _ENOUGH_SHARED or (efficient and not _has_thin_rater(store)):
            return IPW(), ()
        finding = f"Some {set_noun(g)} of raters share few subjects ({overlap.sets_sharing_under(_ENOUGH_SHARED)})"
        remedies = [
            Remedy("For Conger's kappa, leave those raters out with", raters=...),
            Remedy("Or accept a noisy estimate with", estimator="ipw"),
        ]
    sentence = (
        f"{finding}. So the ratings of each subject were compared without regard to who gave them, and busy raters "
        "count for more (the fleiss_cuzick estimator, for interchangeable raters)."
    )
    return FleissCuzick(), (note("interchangeable-raters", sentence, *remedies),)


def _has_thin_rater(store: Store) -> bool:
    """Whether a rater has very few subjects. `effective_subjects` counts those again in each of the rater's sets."""
    work = workloads(store)
    return len(work) > 2 and bool((least := work.min()) < _ENOUGH_WORK and least < np.median(work) / 4)
