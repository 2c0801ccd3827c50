"""One label for each subject, the raters' error rates, and a queue for another look."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agreekit._util.arrays import Bools, ratio
from agreekit._util.text import count, unknown
from agreekit.analyses.consensus.gold import study_beside_gold, with_gold
from agreekit.analyses.consensus.kinds import Decider, Verdict, on_labels, on_measurements, on_sets
from agreekit.analyses.consensus.masks import MaskConsensus, mask_consensus
from agreekit.analyses.subjects import ratings_in_words, subject_ids
from agreekit.data.labels import label_array
from agreekit.data.marks import MARKS, refuse_marks
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.measures.choice import analyses_for
from agreekit.measures.lists import settle_lists
from agreekit.measures.prepare import checked_ratings
from agreekit.messages.errors import AgreementError, refuse_unused, require_whole
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import as_ratings, as_study, masks_in
from agreekit.reading.layout import Layout
from agreekit.reading.lazy.ratings import LazyRatings
from agreekit.reading.source import collector_paused
from agreekit.results.calls import public
from agreekit.results.exports import Exportable, kept_table
from agreekit.results.report import ByColumn, Report, Table, cut_short

METHODS = ("auto", "vote")
_FOLDS, _USUAL_RATINGS = 5, 10
_PRINTED_ROWS = 10
# From fewer subjects, the raters' error rates are mostly noise.
_FEWEST_SUBJECTS = 20


class HeldOut(NamedTuple):
    """Accuracy, or on measurements the mean absolute error, on gold labels that were hidden from the fit."""

    figure: str
    subjects: int
    consensus: float
    vote: float


@dataclass(frozen=True, repr=False, eq=False)
class Consensus(Exportable):
    """`labels`, `raters` and `queue` are Polars tables. `support` ranks subjects; it is no chance of being right."""

    _parts: Mapping[str, Table]
    method: str
    held_out: HeldOut | None
    _facts: Mapping[str, str]
    notices: tuple[Notice, ...]
    _sources: tuple[Path, ...]

    labels = kept_table("labels")
    raters = kept_table("raters")
    queue = kept_table("queue")

    def to_report(self) -> Report:
        def values() -> dict[str, Any]:
            held_out = None if self.held_out is None else self.held_out._asdict()
            tables = {name: table.records() for name, table in self._parts.items()}
            return {"method": self.method, "held_out": held_out, **tables}

        shown = [table.head(_PRINTED_ROWS) for table in self._parts.values() if table.rows]
        return Report(self._facts, self._parts, self.notices, shown, values, self._sources, self._whole)

    def _whole(self) -> list[Table]:
        """A saved sheet is for further work, so it has every label."""
        return list(Report(self._facts, self._parts).published)


@public
@collector_paused()
def consensus(data: Any, gold: Any = None, *, method: str = "auto", top: int | None = 50) -> Consensus | MaskConsensus:
    """Settle on a label for each subject, giving more say to the raters who make fewer errors.

    Categories get the Dawid-Skene model, sets of labels get it for each label, and measurements get a weighted mean.
    Where the raters' errors cannot be told apart, each rating counts the same. A tie gets no label. Masks get STAPLE.

    Args:
        data: A `Study`, `Ratings`, or a table.
        gold: Labels that are known to be right, for some subjects or all: the name of a column or rater, a dict by
            subject id, or one label for each row of a wide table. Those subjects are held at them.
        method: "auto", or "vote" for the majority vote or the plain mean.
        top: How many subjects the queue lists, or None for all that are in doubt.

    Returns:
        A `Consensus` with `labels` (subject, label, support), `raters` and `queue`. With `gold`, `held_out` has its
        accuracy beside the vote's. For masks it is a `MaskConsensus`, with `masks`.

    Example:
        >>> import agreekit as ak
        >>> ak.consensus([["cat", "cat", "dog"], ["dog", "dog", "dog"], ["cat", "dog", None]]).labels["label"].to_list()
        ['cat', 'dog', None]
    """
    if method not in METHODS:
        raise AgreementError(unknown("method", method, METHODS), code="bad-option")
    if top is not None:
        require_whole(top, 1, "`top`")
    if (masks := masks_in(data)) is not None:
        refuse_unused("labels and measurements", gold=gold is not None)
        return mask_consensus(masks, by_vote=method == "vote")
    if isinstance(gold, str) and not isinstance(data, Study | Ratings | LazyRatings):
        data = study_beside_gold(data, Layout(), gold)
    ratings = _usable(as_ratings(data))
    known: dict[int, Any] = {}
    if gold is not None:
        ratings, known = with_gold(as_study(data if isinstance(data, Study) else ratings), ratings, gold)
    ratings = checked_ratings(ratings, None, None)
    is_measured, is_sets = analyses_for(ratings)[0].scale == "measurement", ratings.scale.kind == "sets"
    decide = (on_measurements if is_measured else on_sets if is_sets else on_labels)(ratings, known)
    has_gold = np.zeros(ratings.store.rows, dtype=bool)
    has_gold[list(known)] = True
    obstacle = _why_no_model(ratings, len(known)) if method == "auto" else None
    modelled = method == "auto" and obstacle is None
    verdict = decide(has_gold, modelled)
    by_vote = decide(has_gold, False) if modelled and not is_measured else verdict
    plain = "mean" if is_measured else "majority vote"
    name = plain if not modelled else "weighted mean" if is_measured else "Dawid-Skene"
    if is_sets:
        name += ", label by label"
    facts = ratings.facts(Method=name)
    notices = [*ratings.notices, *_findings(ratings, verdict, by_vote, is_measured)]
    if obstacle:
        notices.append(note("raters-count-alike", f"Each rating counts the same, because {obstacle}."))
    held_out = _held_out(decide, has_gold, modelled, is_measured) if known else None
    if held_out:
        facts["Held out"] = (
            f"{held_out.figure} {held_out.consensus:.4f} on {count(held_out.subjects, 'gold label')}; "
            f"the {plain} has {held_out.vote:.4f}"
        )
        if (held_out.consensus - held_out.vote) * (1 if is_measured else -1) > 1e-9:
            sentence = f"On the gold labels, the {plain} does better."
            notices.append(note("vote-is-better", sentence, Remedy("To take it instead, use", method="vote")))
    ids = ratings.identity.ids
    subjects = ids if ids is not None and ids.dtype == np.int64 else label_array(subject_ids(ratings.identity))
    rows = ByColumn(subjects, verdict.labels, verdict.support)
    queue = _queue(ratings, rows, verdict, by_vote, has_gold, top)
    if (queue.total or 0) > len(queue.rows):
        sentence = f"The queue holds the first {len(queue.rows):,} of {queue.total:,} subjects in doubt."
        notices.append(note(cut_short("queue"), sentence, Remedy("To list them all, use", top=queue.total)))
    parts = {
        "labels": Table(("subject", "label", "support"), rows, "Labels").locating(ratings.text_rows),
        "raters": _raters(ratings, verdict, has_gold, is_measured),
        "queue": queue.locating(ratings.text_rows),
    }
    return Consensus(parts, name, held_out, facts, tuple(notices), ratings.sources)


def _usable(ratings: Ratings) -> Ratings:
    if not ratings.identity.names_rows:
        raise AgreementError(
            "A consensus is a label for each subject, and cross tables, frequencies and lazy tables name no subjects.",
            Remedy("Read a row for each subject or rating, for a lazy table with", lazy=False),
            code="no-subjects",
        )
    if len(ratings.sessions or ()) > 1:
        raise AgreementError(
            "A consensus takes one rating from each rater, and these ratings are from several sessions.",
            Remedy("Keep the rows of one session with", where=...),
            code="several-sessions",
        )
    refuse_marks(ratings, allowed=MARKS)
    if ratings.scale.kind not in MARKS:
        ratings = settle_lists(ratings, None)
    if ratings.scale.kind in (*MARKS, "objects"):
        raise AgreementError(
            "A consensus is of labels, sets of labels or measurements, and these ratings are spans, boxes or other "
            "objects. `conflicts()` lists the subjects on which the raters differ.",
            code="wrong-kind",
        )
    return ratings


def _why_no_model(ratings: Ratings, gold_labels: int) -> str | None:
    store = ratings.store
    if store.raters is None:
        return "the raters are not named"
    if len(store.raters) == 2 and gold_labels < _FEWEST_SUBJECTS:
        return f"it takes a third rater, or {_FEWEST_SUBJECTS} gold labels, to tell which of two makes the errors"
    if max(ratings.compared_count, gold_labels) < _FEWEST_SUBJECTS:
        return f"fewer than {_FEWEST_SUBJECTS} subjects were rated twice or more"
    return None


def _held_out(decide: Decider, has_gold: Bools, modelled: bool, is_measured: bool) -> HeldOut:
    """Each fifth of the gold labels is hidden in turn."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(has_gold))
    by_vote = decide(np.zeros_like(has_gold), False).score
    scores = by_vote.copy()
    for hidden in np.array_split(rows, min(_FOLDS, len(rows))) if modelled else ():
        usable = has_gold.copy()
        usable[hidden] = False
        scores[hidden] = decide(usable, True).score[hidden]
    figure = "mean absolute error" if is_measured else "accuracy"
    return HeldOut(figure, len(rows), float(scores[rows].mean()), float(by_vote[rows].mean()))


def _findings(ratings: Ratings, verdict: Verdict, by_vote: Verdict, is_measured: bool) -> list[Notice]:
    notices = [note("support", "Support puts the subjects in order of doubt. It is not the chance of being right.")]
    if verdict.ties:
        sentence = f"A tie leaves {count(len(verdict.ties), 'subject')} without a label. Ties come first in the queue."
        notices.append(warning("ties", sentence))
    if settled := len(by_vote.ties.keys() - verdict.ties.keys()):
        sentence = f"The vote is tied on {count(settled, 'subject')}, where the raters' error rates decided."
        notices.append(note("split-votes", sentence))
    if ratings.scale.numbers is not None and ratings.scale.stated_kind is None and is_measured:
        remedy = Remedy("If they are codes, read them with", scale="nominal")
        notices.append(note("averaged", "The numbers were taken as measurements, and averaged.", remedy))
    if not verdict.converged:
        remedy = Remedy("Compare the labels with those of", method="vote")
        notices.append(warning("not-converged", "The raters' error rates did not settle.", remedy))
    return notices


def _raters(ratings: Ratings, verdict: Verdict, has_gold: Bools, is_measured: bool) -> Table:
    """A lone rating is its own consensus and a tie has none, so neither is counted."""
    store, title = ratings.store, "Raters against the consensus, most errors first"
    header = ("rater", "ratings", "compared", *(("error", "offset") if is_measured else ("error_rate",)))
    if store.raters is None:
        return Table(header, [], title)
    telling = (store.sizes > 1) | has_gold
    telling[list(verdict.ties)] = False
    row, rater, code = store.entries()
    counted, rater = telling[row], rater.astype(np.intp)
    errors = verdict.errors(row, code) * counted
    given, compared, sums = (np.bincount(rater, amounts, len(store.raters)) for amounts in (None, counted, errors))
    squares = np.bincount(rater, errors**2, len(store.raters)) if is_measured else sums
    means = ratio(sums, compared, np.nan)
    figures = [np.sqrt(ratio(squares, compared, np.nan)), means] if is_measured else [means]
    # A rater with a few ratings is drawn towards the rest, since two slips say little.
    drawn = (squares + _USUAL_RATINGS * ratio(squares.sum(), compared.sum())) / (compared + _USUAL_RATINGS)
    order = np.argsort(np.where(compared > 0, -drawn, np.inf), kind="stable")
    columns = (np.array(store.raters, dtype=object), given, compared.astype(int), *figures)
    return Table(header, list(zip(*(column[order].tolist() for column in columns), strict=True)), title)


def _queue(
    ratings: Ratings, labels: ByColumn, verdict: Verdict, by_vote: Verdict, has_gold: Bools, top: int | None
) -> Table:
    store = ratings.store
    overruled = verdict.labels != by_vote.labels
    is_tied = np.zeros(store.rows, dtype=bool)
    is_tied[list(verdict.ties)] = True
    doubted = np.flatnonzero((verdict.contested | is_tied | overruled | (store.sizes == 1)) & ~has_gold)
    first = doubted
    if top is not None and top < len(doubted):
        # Only ties and the least supported can make the queue, so the rest need no sorting.
        support = verdict.support[doubted]
        first = doubted[is_tied[doubted] | ~(support > np.partition(support, top)[top])]
    order = first[np.lexsort((verdict.support[first], ~is_tied[first]))][:top]

    def reason(row: int) -> str:
        if row in verdict.ties:
            return f"tie: {verdict.ties[row]}"
        if row in by_vote.ties:
            return "tied vote"
        if overruled[row]:
            return "against the vote"
        return "rated once" if store.sizes[row] == 1 else "raters differ"

    given = zip(order.tolist(), ratings_in_words(ratings, order), strict=True)
    rows = [(*labels[row], reason(row), own) for row, own in given]
    return Table(("subject", "label", "support", "reason", "given"), rows, "For another look", len(doubted))
