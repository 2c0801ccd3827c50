"""Wide tables and arrays: a row per subject, a column per rater."""

from dataclasses import replace

import numpy as np

from agreekit.arrays import Array, Ints, code_type
from agreekit.data.labels import label_array
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.scale import Scale
from agreekit.data.store import Store
from agreekit.errors import AgreementError, Doubt
from agreekit.reading.columns import Column, encode, shared_scale, stacked
from agreekit.reading.junk import without_junk
from agreekit.reading.layout import Labelled, Layout
from agreekit.reading.names import suggests
from agreekit.reading.other_shapes import refuse_cross_table
from agreekit.reading.records import Records, cluster_labels
from agreekit.reading.roles import confirm_raters, plain_roles, transposed_error
from agreekit.reading.table import Table
from agreekit.text import count, listing, option, quote, show

_MANY_VALUES = 10_000


def from_array(array: Array) -> Ratings:
    """Subjects x raters, or subjects x raters x features. An array has no names to go by, so every column counts."""
    labelled = _unsorted_measurements(array) or Layout().labelled([Column("", *encode(array))], lambda *_: "")
    codes, raters = labelled.codes[0], tuple(f"rater{place + 1}" for place in range(array.shape[1]))
    grids = list(codes) if array.ndim == 3 else [codes]
    features = tuple(f"feature{place + 1}" for place in range(len(grids))) if array.ndim == 3 else None
    stores = tuple(Store.from_grid(grid, labelled.scale.size, raters) for grid in grids)
    return Ratings(
        stores,
        labelled.scale,
        Subjects(kept=np.ones(len(array), dtype=bool)),
        features,
        (*labelled.notes, *_if_turned(*array.shape[:2])),
    )


def _if_turned(subjects: int, raters: int) -> list[str]:
    if subjects > 10 or raters < max(8, 3 * subjects):
        return []
    return [
        Doubt(
            f"Read {raters:,} raters of only {count(subjects, 'subject')}. If each row is a rater, add "
            f"{option('raters_in_rows', True)} when reading."
        )
    ]


def _unsorted_measurements(array: Array) -> Labelled | None:
    if (
        type(array) is not np.ndarray
        or array.dtype != np.float64
        or len(np.unique(array.flat[: 2 * _MANY_VALUES])) < _MANY_VALUES
    ):
        return None
    cells = array.T.flatten()
    present = np.isfinite(cells)
    values = cells if present.all() else cells[present]
    if np.isinf(cells[~present]).any():
        return None
    codes = np.cumsum(present, dtype=code_type(len(cells)))
    codes -= 1
    codes[~present] = len(values)
    return Labelled(Scale(values, ordered=True, unsorted=True), [codes.reshape(array.T.shape)], [], frozenset())


def _unsorted_columns(columns: list[Column], layout: Layout) -> Labelled | None:
    if layout.spelling is not None or not all(
        column.labels.dtype == np.float64 and len(column.labels) > _MANY_VALUES for column in columns
    ):
        return None
    labelled = _unsorted_measurements(np.stack([column.values() for column in columns]).T)
    return labelled and replace(labelled, codes=list(labelled.codes[0]))


def from_wide(table: Table, layout: Layout) -> Ratings:
    layout.allow_only("a wide table", "raters", "subject", "cluster", "duplicates", "raters_in_rows")
    table, kept = without_junk(_transposed(table) if layout.raters_in_rows else table)
    notes = list(table.notes)
    raters, subject = wide_columns(table, layout, notes)
    labelled = _unsorted_columns(raters, layout) or layout.labelled(
        raters, lambda place, rows: f"column {quote(raters[place].name)}, {table.where(rows)}"
    )
    labelled = replace(labelled, notes=[*notes, *labelled.notes, *_if_turned(table.rows, len(raters))])
    names = rater_names(raters)
    cluster = None if layout.cluster is None else layout.ids(table.find(layout.cluster), "cluster", labelled.notes)
    if subject is not None:
        subject = _with_every_row_named(subject, table, labelled)
        if not subject.is_distinct:
            if labelled.scale.unsorted:
                labelled = replace(layout.labelled(raters, lambda *_: ""), notes=labelled.notes)
            return _melted(subject, names, labelled, table.lines, cluster).coded(layout.duplicates)
    grid = np.stack(labelled.codes).astype(code_type(labelled.scale.size), copy=False)
    identity = Subjects(
        None if subject is None else subject.labels[subject.codes],
        kept=kept,
        from_index=table.default_index if subject is None else subject is table.index,
    )
    coded = Ratings(
        (Store.from_grid(grid, labelled.scale.size, names),),
        labelled.scale,
        identity,
        None,
        tuple(labelled.notes),
        labelled.taken_for_gaps,
    )
    if cluster is None:
        return coded
    rated = coded.store.sizes > 0
    coded = coded.without_empty_rows()
    return replace(coded, identity=replace(coded.identity, clusters=cluster_labels(cluster.take(rated))))


def wide_columns(table: Table, layout: Layout, notes: list[str]) -> tuple[list[Column], Column | None]:
    """The raters' columns and the subject ids, as named by the user or as is plain from the table."""
    rest = table.without(map(table.find, layout.id_columns()))
    subject = None if layout.subject is None else layout.subject_ids(table, notes)
    raters = None
    if layout.raters is None and layout.subject is None:
        refuse_cross_table(table.columns, table.index)
        first = table.columns[0]
        if (
            suggests(first.name, "rater")
            and first.is_distinct
            and not first.is_numeric
            and len(table.columns) > table.rows
        ):
            raise transposed_error(f"{quote(first.name)} names a different rater in each row")
    if layout.raters is not None:
        free = {id(column) for column in rest}
        raters = [column for column in table.select(layout.raters) if id(column) in free]
        if subject is not None:
            return raters, subject
        # The other columns are of no concern, except that ids let fits be paired and subjects be named.
        rest = [
            *raters[:10],
            *(column for column in table.without(raters) if id(column) in free and column.is_distinct),
        ]
    blanked = [layout.blanked(column) for column in rest]
    original = {id(seen): column for seen, column in zip(blanked, rest, strict=True)}
    roles = plain_roles(blanked)
    if raters is None:
        confirm_raters(roles.rest)
        raters = [original[id(column)] for column in roles.rest]
        notes += roles.notes()
    if (
        subject is None
        and roles.subject is not None
        and not any(original[id(roles.subject)] is rater for rater in raters)
    ):
        subject = layout.ids(original[id(roles.subject)], "subject", notes)
    if subject is None and table.index is not None and table.index.is_distinct:
        subject = table.index
    if not raters:
        raise AgreementError(f"There are no ratings: no column holds any. {' '.join(notes)}")
    return raters, subject


def rater_names(raters: list[Column]) -> tuple[str, ...]:
    names = [column.name for column in raters]
    if len(set(names)) == len(names):
        return tuple(names)
    return tuple(f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names, 1))


def _with_every_row_named(subject: Column, table: Table, labelled: Labelled) -> Column:
    """A wide row is a subject even without an id, so it is kept under its row number."""
    if subject.filled.all():
        return subject
    lacking = np.flatnonzero(~subject.filled)
    rated = lacking[np.any([codes[lacking] < labelled.scale.size for codes in labelled.codes], axis=0)]
    if len(rated):
        labelled.notes.append(
            Doubt(f"There is no subject id in {table.where(rated)}; each was counted as a subject of its own.")
        )
    codes = subject.codes.astype(np.int64)
    codes[lacking] = len(subject.labels) + np.arange(len(lacking))
    return Column(
        subject.name,
        codes,
        label_array([*subject.labels.tolist(), *(f"(row {line})" for line in table.lines[lacking])]),
    )


def _melted(
    subject: Column, names: tuple[str, ...], labelled: Labelled, lines: Ints, cluster: Column | None
) -> Records:
    def repeated(column: Column) -> Column:
        return replace(column, codes=np.tile(column.codes, len(names)))

    rater = Column("rater", np.repeat(np.arange(len(names)), len(lines)), label_array(names))
    labelled = replace(labelled, codes=[np.concatenate(labelled.codes)])
    return Records(repeated(subject), rater, labelled, np.tile(lines, len(names)), None, cluster and repeated(cluster))


def _transposed(table: Table) -> Table:
    """A table with a row per rater, turned so that each is a column."""
    table = without_junk(table)[0]
    first, columns = table.columns[0], list(table.columns)
    names = [f"rater{place + 1}" for place in range(table.rows)]
    if first.is_distinct and (
        suggests(first.name, "rater", "id", "row number")
        or plain_roles([first, stacked(columns[1:] or columns)]).subject is first
    ):
        names = [show(first.at(row)) for row in range(table.rows)]
        columns = columns[1:]
    elif table.index is not None:
        names = [show(table.index.at(row)) for row in range(table.rows)]
    if not columns:
        raise AgreementError(f"There are no ratings: the table holds only names ({listing(names)}).")
    cells = stacked(columns)
    if any(column.scale is not None for column in columns):
        scale, codes = shared_scale(columns)
        cells = Column("", np.concatenate(codes), scale.labels, scale if scale.declared else None)
    turned = [
        replace(cells, name=name).take(np.arange(row, len(cells.codes), table.rows)) for row, name in enumerate(names)
    ]
    ids = [Column("subject id", *encode(label_array(column.name for column in columns)))] if table.named else []
    return Table((*ids, *turned), np.arange(1, len(columns) + 1), notes=table.notes)
