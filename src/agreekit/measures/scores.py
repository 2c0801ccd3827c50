"""What the measures that read ratings as numbers share."""

from dataclasses import dataclass, replace

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints
from agreekit._util.text import listing, quote
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.scale import Scale
from agreekit.data.store import Store
from agreekit.measures.setting import Setting, setting_for
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

NUMERIC_KINDS = ("ordinal", "measurement")
# Input options that have no meaning for scores.
FOR_LABELS = ("separator", "feature")
_HUGE = 1e140


def numeric_setting(ratings: Ratings, purpose: str) -> Setting:
    scale = ratings.scale
    _ = ratings.store
    if scale.numbers is None and scale.values is None and not scale.ordered:
        raise AgreementError(
            f"{purpose} needs numbers, but the ratings are text ({listing(map(quote, scale.labels[:6]), scale.size)}). "
            "For labels, use `kappa()`.",
            Remedy("If they are equally spaced grades, list them from lowest to highest with", categories=...),
            code="wrong-kind",
        )
    checked_scores(scale, purpose)
    return replace(setting_for(ratings, "quadratic"), measurements=True)


def checked_scores(scale: Scale, purpose: str) -> Floats:
    scores = scale.scores(purpose)
    least, most = float(scores.min()), float(scores.max())
    if max(most, -least) > _HUGE or 0 < most - least < 1 / _HUGE:
        raise AgreementError(
            f"The ratings run from {least:g} to {most:g}, and their squares are beyond what a computer's numbers hold. "
            "Give them in another unit.",
            code="out-of-range",
        )
    return scores


def scores_of(setting: Setting) -> Floats:
    return setting.ratings.scale.scores("This coefficient")


def require_named_raters(ratings: Ratings, purpose: str) -> None:
    if ratings.raters is None:
        raise AgreementError(
            f"{purpose} needs to know who gave each rating, and counts do not say.", code="needs-raters"
        )


def listed(store: Store) -> tuple[Ints, Ints, Ints]:
    """The row, rater and code of every rating. Without names, each rating has a rater of its own."""
    if store.raters is not None:
        return store.entries()
    limits.require(store.sizes.sum(), limits.CELLS, "ratings in memory")
    row, _, code = store.listed().entries()
    return row, np.arange(len(row)), code


@dataclass(frozen=True)
class Slots:
    """Ratings with a row for each subject, in which a rater has a slot for each session."""

    ratings: Ratings
    raters: int
    sessions: int
    # As in `Ratings.occasions`.
    has_own_sessions: bool = False

    @classmethod
    def of(cls, ratings: Ratings) -> "Slots":
        identity, store = ratings.identity, ratings.store
        raters = len(store.raters or ("",))
        if identity.subjects is None or identity.sessions is None or identity.clusters is None or store.raters is None:
            return cls(ratings, raters, 1)
        ids, first, subject = np.unique(identity.subjects, return_index=True, return_inverse=True)
        sessions, session, are_own = ratings.occasions()
        row, rater, code = store.entries()
        names = tuple(f"{name} / {when}" for name in store.raters for when in sessions.tolist())
        slot = rater.astype(np.int64) * len(sessions) + session[row]
        merged = Store.from_entries(subject[row], slot, code, np.ones(len(ids)), store.categories, names)
        clusters = identity.clusters[first]
        subjects = Subjects(ids, clusters if len(np.unique(clusters)) < len(ids) else None)
        return cls(replace(ratings, stores=(merged,), identity=subjects), raters, len(sessions), are_own)
