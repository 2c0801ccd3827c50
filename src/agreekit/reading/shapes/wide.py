"""A row per subject and a column per rater, which is already the form that ratings are stored in."""

from dataclasses import replace

import numpy as np

from agreekit._util.arrays import Array, code_type
from agreekit._util.text import count
from agreekit.data.labels import label_array
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.messages.notices import Notice, Remedy, warning
from agreekit.reading.cells.labelled import Labelled, labelled, unsorted_measurements
from agreekit.reading.cells.spelling import Spelling
from agreekit.reading.columns import Column, encode
from agreekit.reading.layout import Layout
from agreekit.reading.shapes.keys import Keys, cluster_labels
from agreekit.reading.table import Table, rows_in_words

_AS_THEY_ARE = Spelling(Layout())


def from_array(array: Array) -> Ratings:
    """Subjects x raters, or subjects x raters x features. Every column counts."""
    found = unsorted_measurements(array) or labelled([Column("", *encode(array))], _AS_THEY_ARE)
    codes, raters = found.codes[0], tuple(f"rater{place + 1}" for place in range(array.shape[1]))
    grids = list(codes) if array.ndim == 3 else [codes]
    features = tuple(f"feature{place + 1}" for place in range(len(grids))) if array.ndim == 3 else None
    stores = tuple(Store.from_grid(grid, found.scale.size, raters) for grid in grids)
    identity = Subjects(kept=np.ones(len(array), dtype=bool))
    notices = (*found.notices, *_if_raters_in_rows(*array.shape[:2]))
    return Ratings(stores, found.scale, identity, features, notices).without_empty_rows()


def _if_raters_in_rows(subjects: int, raters: int) -> list[Notice]:
    if subjects > 10 or raters < max(8, 3 * subjects):
        return []
    remedy = Remedy("If each row is a rater, read the table with", raters_in_rows=True)
    return [warning("maybe-turned", f"Read {raters:,} raters of only {count(subjects, 'subject')}.", remedy)]


def from_grid(table: Table, keys: Keys, found: Labelled, raters: tuple[str, ...]) -> Ratings:
    """The ratings of a table whose rows are all different subjects."""
    grid = np.array(found.codes, dtype=code_type(found.scale.size))
    identity = Subjects(
        None if keys.subject is None else keys.subject.labels[keys.subject.codes],
        kept=table.kept_rows(),
        from_index=table.default_index if keys.subject is None else keys.subject is table.index,
    )
    return with_row_clusters(Ratings((Store.from_grid(grid, found.scale.size, raters),), found.scale, identity), keys)


def with_row_clusters(ratings: Ratings, keys: Keys) -> Ratings:
    """The ratings with each row's cluster and group. Rows without a rating are dropped, so they need neither."""
    if keys.group is not None:
        ratings = replace(ratings, identity=replace(ratings.identity, groups=cluster_labels(keys.group)))
    if keys.cluster is None:
        return ratings.without_empty_rows()
    rated, ratings = ratings.store.sizes > 0, ratings.without_empty_rows()
    identity = replace(ratings.identity, clusters=cluster_labels(keys.cluster.take(rated)))
    return replace(ratings, identity=identity, own_names=keys.own_names)


def with_every_row_named(keys: Keys, found: Labelled, notices: list[Notice]) -> Keys:
    """A wide row is a subject even without an id, so it is kept under its row number."""
    subject = keys.subject
    if subject is None or subject.filled.all():
        return keys
    lacking = np.flatnonzero(~subject.filled)
    rated = lacking[np.any([codes[lacking] < found.scale.size for codes in found.codes], axis=0)]
    if len(rated):
        finding = (
            f"There is no subject id in {rows_in_words(keys.lines[rated])}; each was counted as a subject of its own."
        )
        notices.append(warning("ids-missing", finding))
    codes = subject.codes.astype(np.int64)
    codes[lacking] = len(subject.labels) + np.arange(len(lacking))
    labels = label_array([*subject.labels.tolist(), *(f"(row {line})" for line in keys.lines[lacking])])
    return replace(keys, subject=Column(subject.name, codes, labels))
