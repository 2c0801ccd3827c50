"""The labels that are known to be right, matched to the subjects."""

from contextlib import suppress
from typing import Any

import numpy as np

from agreekit._util.text import count, listing, quote, show
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.data.sums import count_matrix
from agreekit.measures.lists import settle_lists
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import note, warning
from agreekit.reading.api import Expected, study_from
from agreekit.reading.formats.series import column_of
from agreekit.reading.layout import Layout
from agreekit.reading.texts import by_name


def study_beside_gold(data: Any, layout: Layout, gold: Any) -> Study:
    """A column of gold labels is kept out of the search for the raters."""
    if not isinstance(gold, str):
        return study_from(data, layout)
    try:
        return study_from(data, layout.adding(ignore=[gold]))
    except AgreementError:
        # It may be no column, but one of the raters in a long table or a folder.
        with suppress(AgreementError):
            study = study_from(data, layout, Expected(raters=(gold,)))
            if gold in (study.single().raters or ()):
                return study
        raise


def with_gold(study: Study, ratings: Ratings, gold: Any) -> tuple[Ratings, dict[int, Any]]:
    """The ratings without the gold column, and the gold label of each row that has one."""
    if isinstance(gold, str) and gold in (ratings.raters or ()):
        is_gold = np.array(ratings.raters) == gold
        if is_gold.all():
            raise AgreementError(f"There are no ratings besides those of {quote(gold)}.", code="bad-gold")
        known, ratings = label_by_subject(ratings.with_raters(is_gold)), ratings.with_raters(~is_gold)
    elif isinstance(gold, str):
        known = label_by_subject(study.answers(gold))
    elif hasattr(gold, "loc") and gold.index.name is None and gold.index.dtype.kind in "iu":
        raise AgreementError(
            "The index of `gold` may hold the subjects' ids, or may only number the rows. Pass a dict to match by id, "
            "or a list to match by position.",
            code="bad-gold",
        )
    elif hasattr(gold, "items"):
        known = _filled([show(key) for key, _ in gold.items()], [label for _, label in gold.items()])
    else:
        known = _by_position(ratings, gold)
    known = by_name(known, ratings.text_rows)
    found = {row: known[name] for row, name in enumerate(ratings.identity.names()) if name in known}
    if not found:
        ids = listing(map(quote, ratings.identity.names()))
        raise AgreementError(
            f"`gold` has no label for any rated subject. Their ids are {ids}.",
            code="bad-gold",
        )
    if unused := len(known) - len(found):
        kind = note if isinstance(gold, str) else warning
        ratings = ratings.noting(
            [kind("unused-gold", f"Left out {count(unused, 'gold label')} with no rated subject.")]
        )
    return ratings, found


def label_by_subject(answers: Ratings, what: str = "`gold`") -> dict[str, Any]:
    answers = settle_lists(answers.with_sorted_scale(), None)
    counts, names = count_matrix(answers.store), answers.identity.names()
    if len(several := np.flatnonzero(np.diff(counts.indptr) > 1)):
        raise AgreementError(
            f"{what} gives more than one label to {count(len(several), 'subject')}: "
            f"{listing((quote(names[row]) for row in several), len(several))}. Keep one for each.",
            code="bad-gold",
        )
    return {names[row]: answers.scale.labels[code] for row, code in zip(*counts.nonzero(), strict=True)}


def _by_position(ratings: Ratings, gold: Any) -> dict[str, Any]:
    """Only the rows of a wide table have an order that the user can know."""
    kept = ratings.identity.kept
    if kept is None or not hasattr(gold, "__len__") or len(gold) != len(kept):
        raise AgreementError(
            "`gold` takes a column's name, a dict of labels by subject id, or one label for each row of a wide table.",
            code="bad-gold",
        )
    return _filled(ratings.identity.names(), [label for label, is_kept in zip(gold, kept, strict=True) if is_kept])


def _filled(names: list[str], labels: list[Any]) -> dict[str, Any]:
    column = column_of("gold", labels)
    known: dict[str, Any] = {}
    for row in np.flatnonzero(column.filled).tolist():
        if known.setdefault(names[row], column.at(row)) != column.at(row):
            raise AgreementError(f"`gold` gives more than one label to {quote(names[row])}.", code="bad-gold")
    return known
