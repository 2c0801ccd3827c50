"""F1 on spans and boxes (Hripcsak and Rothschild, 2005), and its three parts, as ratios of sums over the subjects.

Each pair of a subject's r raters has the weight 1 / (r - 1). See docs/methods.md, under Spans and boxes.
"""

from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats, Ints, Sparse, effective_count, ratio, renumber, sparse
from agreekit.data.marks import MarkTable
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.store import Store
from agreekit.inference.delta import Coefficient, chance_corrected, chance_corrected_each, ratio_of_sums
from agreekit.inference.from_sums import TRUSTED, FromSums, sums_of, together
from agreekit.kernels.matching import best_matches, links_between, most_matches
from agreekit.measures.base import Measured, Model

F1 = "F1"
UNLABELLED = "unlabelled F1"
LABEL_KAPPA = "label kappa"
OVERLAP = "overlap"


@dataclass(frozen=True)
class Matches:
    """What was matched in each distinct pair of cells. Resamples hold the same pairs, so they match nothing anew."""

    marks: MarkTable
    iou: float
    keys: Ints
    # Keys x labels: the matches with that label, in a largest matching of equal labels.
    labelled: Sparse
    # Of a largest matching whatever the labels, (3, keys): its matches, those whose labels differ, and their overlap.
    unlabelled: Floats
    # Keys x labels: how many of the objects in that matching have the label.
    uses: Sparse
    # Whether it is the best of the largest matchings, so that its labels and overlaps mean something.
    is_best: bool

    @classmethod
    def of(cls, marks: MarkTable, store: Store, iou: float) -> "Matches":
        from scipy.sparse import vstack

        cells, labels = len(marks.sizes), len(marks.labels)
        keys = renumber(RaterPairs.of(store).keys(cells), cells**2)[0]
        labelled, sums, uses, is_best = [], [], [], True
        # Many raters have millions of links between them, so only the sums are kept.
        for pairs, links in links_between(marks, keys // cells, keys % cells, iou):
            alike = most_matches(links.take(links.same_label))
            labelled.append(sparse(alike.pair, alike.left_label, (pairs, labels)))
            best = best_matches(links, labels) if is_best else None
            found, is_best = best or most_matches(links), best is not None
            sums.append([np.bincount(found.pair, own, pairs) for own in (None, ~found.same_label, found.overlap)])
            uses.append(sparse(np.tile(found.pair, 2), np.append(found.left_label, found.right_label), (pairs, labels)))
        return cls(marks, iou, keys, vstack(labelled), np.hstack(sums, dtype=float), vstack(uses), is_best)

    def places(self, pairs: RaterPairs) -> Ints:
        return np.searchsorted(self.keys, pairs.keys(len(self.marks.sizes)))

    def f1_terms(self, pairs: RaterPairs) -> tuple[Floats, Floats]:
        (agreeing, objects), places = self.f1_terms_by_key(), self.places(pairs)
        return agreeing[places], objects[places]

    def f1_terms_by_key(self) -> tuple[Floats, Floats]:
        """For each pair of ratings, how many of its objects are matched, and how many it has."""
        cells = np.stack(np.divmod(self.keys, len(self.marks.sizes)))
        return 2.0 * self.labelled.sum(axis=1), self.marks.sizes[cells].sum(axis=0, dtype=float)


def share(store: Store, part: Floats, whole: Floats) -> Coefficient:
    """sum(part) / sum(whole) over the subjects, for a share between 0 and 1. Both arrays are (rows,)."""
    return Coefficient(ratio_of_sums(store.frequency, part, whole), least=0.0, sizes=whole)


@dataclass(frozen=True)
class ObjectsModel(Model):
    matches: Matches
    counts_work = True

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, (ratios, uses) = stores[0], self._by_row(stores[0])
        of, (_, objects), (_, matched) = partial(share, store), ratios[F1], ratios[OVERLAP]
        coefficients = {name: of(*ratios[name]) for name in (F1, UNLABELLED)}
        # A few long documents are worth less than their number.
        worth = effective_count(matched, store.frequency)
        if self.matches.is_best and len(self.matches.marks.labels) > 1:
            differ, totals = of(*ratios[LABEL_KAPPA]), store.frequency @ uses
            alike = of(uses @ ratio(totals, totals.sum()) / 2, matched).statistic
            # The shares enter the chance agreement twice, so a subject moves it twice as far as this mean.
            kappa = chance_corrected(differ.statistic, alike.through(1 - alike.value, -2.0))
            coefficients[LABEL_KAPPA] = Coefficient(kappa, lambda most: (1 - alike.value) * min(most, worth))
        if self.matches.is_best and self.matches.iou < 1:
            coefficients[OVERLAP] = Coefficient(
                of(*ratios[OVERLAP]).statistic, partial(min, worth), least=self.matches.iou
            )
        why = None
        if store.total(matched):
            why = "every matched object has the same label"
        elif store.total(objects):
            why = "no object was matched"
        return Measured(coefficients, why_undefined=why)

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]]:
        ratios, uses = self._by_row(stores[0])

        def figures(sums: list[Floats]) -> dict[str, Floats]:
            *pairs, totals = sums
            found = {
                name: part / np.where(whole > TRUSTED, whole, np.nan)
                for name, (part, whole) in zip(ratios, pairs, strict=True)
            }
            by_chance = 1 - np.square(totals / totals.sum(axis=1, keepdims=True)).sum(axis=1)
            return found | {LABEL_KAPPA: chance_corrected_each(found[LABEL_KAPPA], by_chance, TRUSTED)[0]}

        return together(*starmap(sums_of, ratios.values()), FromSums(uses, np.asarray)).then(figures)

    def _by_row(self, store: Store) -> tuple[dict[str, tuple[Floats, Floats]], Sparse]:
        """Each row's part in the top and the bottom of each ratio, and its uses of each label in matched objects.

        The ratio behind the label kappa is the share of matches with different labels.
        """
        matches, pairs = self.matches, RaterPairs.of(store)
        holds = sparse(pairs.row, matches.places(pairs), (store.rows, len(matches.keys)), pairs.weight)
        agreeing, objects = (holds @ terms for terms in matches.f1_terms_by_key())
        matched, unlike, overlap = (holds @ sums for sums in matches.unlabelled)
        ratios: dict[str, tuple[Any, Any]] = {
            F1: (agreeing, objects),
            UNLABELLED: (2 * matched, objects),
            LABEL_KAPPA: (unlike, matched),
            OVERLAP: (overlap, matched),
        }
        return ratios, holds @ matches.uses
