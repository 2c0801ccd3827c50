"""Which estimators can run on given ratings, so that no message recommends one that cannot."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.estimators import ESTIMATORS
from agreekit.estimators.base import Estimator
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy

_SUBJECTS_PER_PATTERN = 10
# Each of these stands in for the one before it, so a message names only the first that can run.
_FOR_SCORES = ("nt_fiml", "nt_fiml_cs")


@dataclass(frozen=True)
class Task:
    """What an estimator would be asked to do. `choices` are the names that the analysis takes, if not all."""

    stores: tuple[Store, ...]
    weight: str
    g: int = 2
    measurements: bool = False
    choices: Sequence[str] | None = None

    def suits(self, name: str) -> bool:
        """Whether the estimator takes these ratings. Only a fit can show whether it converges."""
        if self.choices is not None and name not in self.choices:
            return False
        if name not in ESTIMATORS:
            return name == "auto"
        estimator = ESTIMATORS[name]()
        if estimator.likelihood and len(self.stores) > 1:
            return False
        try:
            for store in self.stores:
                estimator.check_input(store, self.weight)
                if not store.complete:
                    estimator.check_design(store.take(store.sizes > 0), self.g)
        except AgreementError:
            return False
        return True

    def likelihoods(self) -> Iterator[str]:
        """The likelihood estimators that suit, best first."""
        store = self.stores[0]
        if self.measurements:
            return filter(self.suits, _FOR_SCORES)
        used = int(np.count_nonzero(tally(store, store.frequency, by_rater=False)))
        # With few subjects for each pattern cat_fiml comes out too low, so it is then a last resort.
        ample = used ** min(store.full_size, 64) * _SUBJECTS_PER_PATTERN <= store.subjects
        if ample or store.full_size == 2:
            names = ["cat_fiml", "latent_class"]
        else:
            names = (
                ["latent_class", "cat_fiml"] if store.raters is None or self.choices is not None else ["latent_class"]
            )
        return filter(self.suits, [*names, *_FOR_SCORES])

    def workable(self, notice: Notice, current: Estimator | None = None) -> Notice:
        """The notice without the remedies whose estimator would fail."""
        kept: list[Remedy] = []
        named: set[str] = set()
        for remedy in notice.remedies:
            name = remedy.options.get("estimator")
            if name is None:
                kept.append(remedy)
            elif not (name in _FOR_SCORES and named.intersection(_FOR_SCORES)) and self.suits(name):
                named.add(name)
                kept.append(self._keeping_the_weight(remedy, current))
            elif name in _FOR_SCORES and not named.intersection(_FOR_SCORES) and self._suits_if_quadratic(name):
                named.add(name)
                kept.append(Remedy(remedy.lead, estimator=name, weight="quadratic"))
        if notice.remedies and not kept and self.suits("auto"):
            kept = [self._keeping_the_weight(Remedy("Use", estimator="auto"), current)]
        if kept and kept[0].lead.startswith("Or "):
            kept[0] = Remedy(kept[0].lead[3].upper() + kept[0].lead[4:], **kept[0].options)
        return replace(notice, remedies=tuple(kept))

    def _suits_if_quadratic(self, name: str) -> bool:
        return self.measurements and replace(self, weight="quadratic").suits(name)

    def _keeping_the_weight(self, remedy: Remedy, current: Estimator | None) -> Remedy:
        """The remedy with the weight named, if that was only the default of the present estimator."""
        other = ESTIMATORS.get(remedy.options["estimator"])
        implied = self.choices is None and current is not None and current.only_weight == self.weight
        if implied and (other is None or other.only_weight is None):
            return Remedy(remedy.lead, **remedy.options, weight=self.weight)
        return remedy

    @contextmanager
    def advising(self, current: Estimator | None) -> Iterator[None]:
        """Errors leave this block with workable remedies only."""
        try:
            yield
        except AgreementError as error:
            error.notice = self.workable(error.notice, current)
            raise
