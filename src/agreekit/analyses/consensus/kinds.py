"""The consensus on each kind of scale: single labels, sets of labels, and measurements."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Bools, Floats, Ints
from agreekit._util.progress import progress
from agreekit._util.text import listing, quote, show
from agreekit.analyses.consensus.models import Shares, dawid_skene, mean, vote
from agreekit.analyses.per_label import label_by_label, labels_in_sets
from agreekit.data.labels import as_number, label_array
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix, from_counts_of_rows
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.results.report import own_labels

# In votes. No panel of five or fewer that differs has such a lead, so there every difference is looked at.
_CLEAR_LEAD = 4


@dataclass(frozen=True)
class Verdict:
    """`labels` are None where there is a tie, and `ties` has the tied labels of those rows."""

    labels: Array
    support: Floats
    ties: dict[int, str]
    # For each row, the credit for matching its gold label; on measurements, the distance from it.
    score: Floats
    # Given rows and codes, whether each of those ratings differs from the consensus; on measurements, by how much.
    errors: Callable[[Ints, Ints], Floats]
    converged: bool
    # The rows on which the raters differ enough to put the label in doubt.
    contested: Bools


# Takes the rows whose gold label may be used, and whether to model the raters.
Decider = Callable[[Bools, bool], Verdict]


def _shares(store: Store, held: Floats, modelled: bool) -> Shares:
    votes = vote(store, held)
    return dawid_skene(store, held, votes) if modelled else votes


def _contested(store: Store) -> Bools:
    """In a crowd somebody differs on nearly every subject, which is no reason to look at it again."""

    def is_close(_: Ints, counts: Ints) -> Floats:
        second, most = np.sort(np.pad(counts, ((1, 0), (0, 0))), axis=0)[-2:]
        return np.asarray((second > 0) & (most - second < _CLEAR_LEAD), dtype=float)

    return from_counts_of_rows(store, 1, is_close, needs_counts=True) > 0


def _credit_for(credit: Floats, truth: Floats) -> Floats:
    return np.asarray(credit[np.nan_to_num(truth).astype(int), np.arange(len(truth))])


def _refuse_unknown(labels: list[Any], remedy: Remedy) -> None:
    if labels:
        shown = listing(dict.fromkeys(map(quote, labels)))
        raise AgreementError(f"`gold` holds {shown}, which no rater gave. Check the spelling.", remedy, code="bad-gold")


def on_labels(ratings: Ratings, gold: dict[int, Any]) -> Decider:
    store, scale = ratings.store, ratings.scale
    truth, places = np.full(store.rows, np.nan), scale.places(gold.values())
    unknown = [label for label, place in zip(gold.values(), places, strict=True) if place < 0]
    _refuse_unknown(unknown, Remedy("If it is right, list all the labels when reading, with", categories=...))
    truth[list(gold)] = places
    names = label_array([*own_labels(scale.labels.tolist()), None])
    # Whole numbers make a table far faster as an array of their own type, which has no place for a tie.
    plain = names[:-1].astype(np.int64) if scale.labels.dtype.kind in "if" and type(names[0]) is int else names
    contested = _contested(store)
    in_words = cache(lambda is_best: listing(map(quote, scale.labels[list(is_best)])))

    def decide(usable: Bools, modelled: bool) -> Verdict:
        shares = _shares(store, np.where(usable, truth, np.nan), modelled)
        credit = shares.credit()
        is_tied = credit.max(axis=0) < 1
        # Without a tie all the credit is on one label, and a sum finds it faster than `argmax` along a short axis.
        best = np.where(is_tied, scale.size, np.einsum("c,cr->r", np.arange(scale.size), credit).astype(int))
        tied_rows = np.flatnonzero(is_tied)
        patterns = map(tuple, (credit[:, tied_rows] > 0).T.tolist())
        ties = dict(zip(tied_rows.tolist(), map(in_words, patterns), strict=True))
        return Verdict(
            (names if ties else plain).take(best),
            shares.values.max(axis=0),
            ties,
            _credit_for(credit, truth),
            lambda row, code: (best[row] != code).astype(float),
            shares.converged,
            contested,
        )

    return decide


def on_sets(ratings: Ratings, gold: dict[int, Any]) -> Decider:
    labels, rows, sets = labels_in_sets(ratings), ratings.store.rows, ratings.scale.labels
    limits.require(rows * len(labels), limits.CELLS, "subjects x labels", "Merge or drop rare labels.")
    known = [frozenset(one if isinstance(one, frozenset | set | list | tuple) else [one]) for one in gold.values()]
    unknown = sorted(frozenset().union(*known) - set(labels), key=show)
    _refuse_unknown(unknown, Remedy("If several labels share a cell, read it with", separator=...))
    contested = np.zeros(rows, dtype=bool)
    for presence in label_by_label(ratings, labels):
        contested |= _contested(presence.store)

    def decide(usable: Bools, modelled: bool) -> Verdict:
        chosen: list[set[Any]] = [set() for _ in range(rows)]
        tied: dict[int, list[str]] = {}
        support, score, converged = np.ones(rows), np.ones(rows), True
        with progress("Labels", len(labels)) as advance:
            for label, presence in zip(labels, label_by_label(ratings, labels), strict=True):
                advance(1)
                truth = np.full(rows, np.nan)
                truth[list(gold)] = [label in one for one in known]
                shares = _shares(presence.store, np.where(usable, truth, np.nan), modelled)
                credit = shares.credit()
                for row in np.flatnonzero(credit[1] == 1).tolist():
                    chosen[row].add(label)
                for row in np.flatnonzero(credit[1] == 0.5).tolist():
                    tied.setdefault(row, []).append(quote(label))
                support, score = np.minimum(support, shares.values.max(axis=0)), score * _credit_for(credit, truth)
                converged &= shares.converged
        return Verdict(
            label_array(None if row in tied else frozenset(one) for row, one in enumerate(chosen)),
            support,
            {row: f"with or without {listing(names)}" for row, names in tied.items()},
            score,
            lambda row, code: np.array([chosen[a] != sets[b] for a, b in zip(row, code, strict=True)], dtype=float),
            converged,
            contested,
        )

    return decide


def on_measurements(ratings: Ratings, gold: dict[int, Any]) -> Decider:
    scores, truth = ratings.scale.scores("A mean"), np.full(ratings.store.rows, np.nan)
    for row, label in gold.items():
        if (number := as_number(show(label))) is None:
            raise AgreementError(f"The ratings are measurements, but `gold` holds {quote(label)}.", code="bad-gold")
        truth[row] = number

    def decide(usable: Bools, modelled: bool) -> Verdict:
        found = mean(ratings.store, scores, np.where(usable, truth, np.nan), modelled)
        values, error = found.values, 1 / found.support - 1
        return Verdict(
            values,
            found.support,
            {},
            np.abs(values - truth),
            lambda row, code: scores[code] - values[row],
            found.converged,
            # Measurements always differ a little.
            (np.diff(count_matrix(ratings.store).indptr) > 1) & (error >= error.mean() * (1 - 1e-9)),
        )

    return decide
